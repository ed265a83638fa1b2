"""Chromium for the tests that need a browser, or Firefox if `CROWDTRIAL_TEST_BROWSER=firefox`.

`tests/conftest.py` makes the fixtures available.
"""

import os
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.needs import program

IN_FIREFOX = os.environ.get("CROWDTRIAL_TEST_BROWSER") == "firefox"


def launch_options(*flags):
    """For a browser that can reach loopback only."""
    return {
        "executable_path": program("chromium", "chromium-browser", "google-chrome"),
        "chromium_sandbox": os.geteuid() != 0,
        "args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1", *flags],
    }


@contextmanager
def chromium(*flags):
    options = launch_options(*flags)
    with sync_playwright() as playwright, closing(playwright.chromium.launch(**options)) as launched:
        yield launched


@contextmanager
def firefox():
    """An ordinary build, through WebDriver BiDi. Every name resolves to loopback."""
    options = {
        "channel": "moz-firefox",
        "executable_path": program("firefox-esr", "firefox"),
        "firefox_user_prefs": {"network.dns.forceResolve": "127.0.0.1"},
    }
    with sync_playwright() as playwright, closing(playwright.firefox.launch(**options)) as launched:
        yield launched


@pytest.fixture(scope="module")
def browser():
    with firefox() if IN_FIREFOX else chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A fresh 1280 by 800 tab. A script error, or a breach of the content security policy, fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    problems = []
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    yield context.new_page()
    context.close()
    assert not problems
