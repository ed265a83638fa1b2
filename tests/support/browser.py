"""Chromium for the tests that need one. `tests/conftest.py` makes the fixtures available."""

import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.needs import program


@contextmanager
def chromium(*flags):
    """A browser that can reach loopback only."""
    path = program("chromium", "chromium-browser", "google-chrome")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        sandbox = os.geteuid() != 0
        launched = playwright.chromium.launch(
            executable_path=path, chromium_sandbox=sandbox, args=[only_loopback, *flags]
        )
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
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
