"""A whole live study from a deployment folder alone, through the console, behind Caddy with HTTPS on loopback."""

import re
import shutil
from contextlib import ExitStack, closing
from itertools import count

import pytest
from playwright.sync_api import expect

from crowdtrial.config.load import load_study
from crowdtrial.hits.connect import open_standin
from crowdtrial.study.api import open_study
from crowdtrial.study.store.backup import automatic_backups
from devtools.processes import wait_until
from devtools.studies import write_study
from tests.support.clicking import label, press, start_trial
from tests.support.commands import printed
from tests.support.deployed import deployed

PASSWORD = "a password for this test"
SLOW = 180_000


class Researcher:
    def __init__(self, page, url):
        self.page = page
        self.url = f"{url}/dashboard"

    def open(self, path=""):
        self.page.goto(self.url + path)
        if self.page.get_by_label("Password").count():
            self.page.get_by_label("Password").fill(PASSWORD)
            press(self.page, "Sign in")
            self.page.goto(self.url + path)
        return self.page

    def do(self, button, asks=True):
        """Press a button, agree, and return the result's text."""
        self.page.get_by_role("button", name=re.compile(f"^{button}")).click()
        if asks:
            press(self.page, "Yes")
        expect(self.page.locator("#state")).to_have_text(re.compile("done|failed"), timeout=SLOW)
        said = self.page.locator("main").inner_text()
        assert self.page.locator("#state").inner_text().lower() == "done", said
        return said

    def edit(self, old, new):
        box = self.open("/study-file").get_by_label("study.toml")
        assert old in box.input_value()
        box.fill(box.input_value().replace(old, new))
        return self.do("Check and save", asks=False)

    def download(self, path, link):
        with self.open(path).expect_download() as download:
            self.page.get_by_role("link", name=link).click()
        return download.value.path()


@pytest.mark.soak
@pytest.mark.parametrize("marketplace", ["prolific", "link"])
def test_a_study_runs_from_check_to_backup_with_no_shell(tmp_path, browser, marketplace):
    folder = write_study(
        tmp_path / "laptop",
        task={"label_budget": 1},
        conditions=[{"name": "only"}],
        recruitment={"marketplace": marketplace, "per_condition": 2, "link": {"single_use": True}},
        payment={"best_bonus_cents": 0},
        pages={"consent": "You may stop at any time.", "contact": "lab@example.org", "survey": []},
        plan={"exclude_automation": []},
    )
    printed("deploy", folder, "--out", tmp_path / "online")
    recruitment = load_study(folder).recruitment
    shutil.rmtree(folder)

    with ExitStack() as stack:
        secrets = {"CROWDTRIAL_DASHBOARD_PASSWORD": PASSWORD}
        if marketplace == "prolific":
            standin = stack.enter_context(open_standin(recruitment, tmp_path / "prolific").serving())
            secrets |= {"PROLIFIC_API_TOKEN": "a-dummy", "PROLIFIC_API_URL": standin.url}
        container = stack.enter_context(deployed(tmp_path / "online", secrets))

        def new_page():
            context = stack.enter_context(closing(browser.new_context(ignore_https_errors=True)))
            context.set_default_timeout(SLOW)
            return context.new_page()

        researcher = Researcher(new_page(), container.url)
        page = researcher.page
        used = set()
        workers = count(1)

        def unused_link():
            page.wait_for_timeout(2000)
            links = re.findall(r"https://\S+", researcher.download("/files", "Download the links").read_text())
            return next((link for link in links if link not in used), None)

        def someone_takes_part():
            """They wait for a place, as people do."""
            if marketplace == "prolific":
                worker = standin.worker_id(next(workers))
                place = wait_until(lambda: standin.accept(worker), 180)
            link = place.url if marketplace == "prolific" else wait_until(unused_link, 180)
            used.add(link)
            theirs = new_page()
            theirs.goto(link)
            start_trial(theirs)
            label(theirs, 0, "Music")
            code = theirs.locator("#code").inner_text()
            if marketplace == "prolific":
                standin.hand_in(place, code)
            theirs.close()

        expect(researcher.open("/launch").locator("h1")).to_have_text("1 problem to fix")
        researcher.edit("[payment]", "[payment]\nbudget_cents = 2000")
        expect(researcher.open("/launch").locator("h1")).to_have_text("Ready to launch")

        page.get_by_label("People in all").fill("1")
        researcher.do("Launch a pilot")
        someone_takes_part()
        assert "is now 120" in researcher.edit("reward_cents = 100", "reward_cents = 120")
        researcher.open("/files")
        researcher.do("Register")
        researcher.open("/launch")
        researcher.do("Launch the study")
        someone_takes_part()

        container.kill()
        container.start()
        researcher.open("/trials/p0002").get_by_label("Why, for the report").fill("Told us that they guessed")
        researcher.do("Exclude", asks=False)
        someone_takes_part()
        someone_takes_part()  # Only the restarted server can have made this place.
        expect(researcher.open().locator("h1")).to_have_text("Stopped", timeout=SLOW)

        expect(researcher.open("/pay").get_by_role("heading", name="proposed for approval (3)")).to_be_visible()
        if marketplace == "prolific":
            assert standin.truth().payments == ()
            researcher.do("Pay")
            assert sorted(payment.cents for payment in standin.truth().payments) == [100, 120, 120, 120]
        else:
            researcher.do("List")
            researcher.open("/pay")
            researcher.do("Mark all 4")
        expect(researcher.open("/pay").locator("main")).to_contain_text("Nothing is due now")

        researcher.open("/files")
        researcher.do("Make the report", asks=False)
        report = researcher.open("/open/report").locator("body")
        expect(report).to_contain_text("2 of 3 participants analysed")
        expect(report).to_contain_text("differs from the registration in overrides.")
        shutil.unpack_archive(researcher.download("/files", "Download a backup"), tmp_path, "zip")
        assert automatic_backups(container.root / "data" / "study")

    with open_study(tmp_path / "backup", "live") as copy:
        people = copy.status().people
    assert sorted(person.paid_cents for person in people) == [100, 120, 120, 120]
