"""The console of a real `serve`, in Chromium, on a phone."""

import psutil
from playwright.sync_api import expect

from devtools.processes import ServerProcess, wait_until
from devtools.studies import write_study
from tests.support.clicking import press, serious_findings, start_trial
from tests.support.console import sign_in_link


def test_a_pilot_is_launched_followed_and_stopped(tmp_path, page):
    def look(heading):
        expect(page.get_by_role("heading", level=1)).to_have_text(heading, timeout=90_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert serious_findings(page) == []

    def go(tab):
        page.get_by_role("navigation").get_by_role("link", name=tab, exact=True).click()

    def agree():
        page.get_by_role("button", name="Yes").dblclick()
        expect(page.locator("#state")).to_have_text("done", timeout=90_000)
        page.get_by_role("link", name="Continue").click()

    page.set_default_timeout(90_000)
    page.set_viewport_size({"width": 360, "height": 700})
    with ServerProcess(write_study(tmp_path / "study")) as server:
        page.goto(f"{server.url}/dashboard")
        look("Sign in")
        page.goto(sign_in_link(server))
        look("Not launched")
        go("Study file")
        text = page.get_by_label("study.toml")
        text.fill(text.input_value().replace("Teach a computer", "Show a computer"))
        press(page, "Check and save")
        page.get_by_role("link", name="Continue").click()
        look("Ready to launch")
        press(page, "Launch a pilot…")
        look("Launch a pilot")
        agree()
        link = page.locator("#link").inner_text()
        go("Overview")
        look("Piloting")

        participant = page.context.browser.new_page()
        participant.goto(link)
        expect(participant.get_by_text("Show a computer")).to_be_visible()
        start_trial(participant)
        expect(page.get_by_role("link", name="p0001")).to_be_visible(timeout=90_000)
        participant.close()

        press(page, "Stop")
        agree()
        look("Stopped")
        go("History")
        expect(page.get_by_role("link", name="Launch a pilot")).to_have_count(1)
        press(page, "Sign out")
        look("Sign in")
        children = psutil.Process(server.process.pid).children()
    assert children
    wait_until(lambda: all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children))
