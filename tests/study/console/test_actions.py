"""Spending money from the console: only what was shown, and only once."""

import io
import time
import zipfile

import pytest

from crowdtrial.config.modes import Mode
from crowdtrial.study.api import back_up_study, open_study
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.store.models import ConsoleAction
from crowdtrial.study.workspace import open_workspace
from tests.support.console import console_for, form_on

REASON = "You did not do the task, and handed in a code that we never gave you. " * 2


@pytest.fixture
def world(make_live_world):
    return make_live_world("prolific", per_condition=2, payment={"budget_cents": 5000, "best_bonus_cents": 0})


@pytest.fixture
def researcher(world):
    with console_for(world.workspace) as opened:
        opened.sign_in()
        yield opened


def test_a_launch_shows_its_cost_first_and_a_stale_tab_does_not_undo_a_stop(world, researcher):
    questions = [researcher.send(form_on(researcher.open("/launch"), "/pilot"), people="2") for _ in range(2)]
    assert "Rewards, 2 at" in questions[0].text and "real money, up to $50.00" in questions[0].text
    assert not world.run().launched
    assert "Places added: 2" in researcher.send(form_on(questions[0], "/pilot")).text
    assert "Recruitment has stopped" in researcher.do("", "stop").text
    assert "Nothing was done" in researcher.send(form_on(questions[1], "/pilot")).text
    assert "Places added: 2" in researcher.send(form_on(questions[0], "/pilot")).text  # It is the first result again.
    assert not world.run().admitting and world.places("pilot") == [2]
    for people in ("0", "1001", "two", "٢" * 5000):
        assert "A pilot has from 1" in researcher.do("/launch", "pilot", people=people).text


def test_a_launch_is_refused_if_the_study_file_has_changed_since_its_question(world, researcher):
    question = researcher.send(form_on(researcher.open("/launch"), "/launch"))
    file = world.folder / "study.toml"
    file.write_text(file.read_text().replace("per_condition = 2", "per_condition = 3"))
    assert "Nothing was done" in researcher.send(form_on(question, "/launch")).text
    assert not world.run().launched


def test_a_launch_says_that_it_deletes_a_rehearsal_on_another_marketplace_and_then_does(make_world):
    world = make_world("prolific", now=time.time())
    launch(world.market)
    world.work(1)
    world.edit("recruitment.marketplace", "link")
    with console_for(world.workspace) as researcher:
        researcher.sign_in()
        question = researcher.send(form_on(researcher.open("/launch"), "/launch"))
        assert "deletes the last rehearsal, which was on prolific" in question.text
        assert len(world.workspace.store.records().participants) == 1
        assert "Places added" in researcher.send(form_on(question, "/launch")).text
    assert not world.workspace.store.records().participants


def test_it_pays_only_what_it_showed_and_a_double_click_pays_once(world, researcher):
    launch(world.market)
    shown = world.work(1)
    page = researcher.open("/pay")
    world.work(2)
    question = researcher.send(form_on(page, "/pay"))
    assert "of real money on Prolific" in question.text and not world.received()
    first, second = researcher.send_twice(form_on(question, "/pay"))
    assert first.url == second.url
    assert "1 paid" in researcher.send(form_on(question, "/pay")).text
    assert list(world.received()) == [shown.worker]
    assert "Nothing was done" in researcher.send(form_on(page, "/pay")).text
    assert researcher.open("/history").text.count(">Pay</a></th>") == 1


def test_a_bonus_that_prolific_pays_later_is_confirmed_by_opening_the_page_again(world, researcher):
    launch(world.market)
    first = world.work(1)
    researcher.do("/pay", "pay")
    researcher.do("/trials/p0001", "bonus", amount="0.50", reason="Thanks")
    researcher.do("/pay", "pay")
    assert "then shows it as paid" in researcher.open("/pay").text
    world.wait(600)
    page = researcher.open("/pay").text
    assert "Not settled yet" not in page
    assert page.index(">Cap<") < page.index("Charged by the marketplace")  # The rows above the cap add up to it.
    assert world.received() == {first.worker: world.workspace.study.payment.reward_cents + 50}


def test_erasing_by_the_code_that_everyone_shares_says_what_to_give(world, researcher):
    launch(world.market)
    world.work(1)
    assert "the reference from their last page" in researcher.do("/people", "forget", who="C1EBBC7F").text


def test_decisions_overrides_bonuses_and_erasure(world, researcher):
    launch(world.market)
    kept, rejected = world.work(1), world.work(2)
    form = form_on(researcher.open("/pay"), "/reject", assignment=rejected.place.assignment)
    question = researcher.send(form, reason=REASON)
    assert "p0002 will be rejected" in researcher.send(form_on(question, "/reject")).text
    assert "p0001 is excluded" in researcher.do("/trials/p0001", "override", verdict="exclude", reason="A bot").text
    assert "A bot" in researcher.open("/pay").text
    for amount in ("-1", "1.505", "1,000", "nan"):
        assert "such as 1.50" in researcher.do("/trials/p0001", "bonus", amount=amount, reason="Thanks").text
    assert "$0.50 for p0001" in researcher.do("/trials/p0001", "bonus", amount="0,5", reason="Thanks").text
    assert "Sent to p0001" in researcher.do("/trials/p0001", "message", text="Two\r\nlines").text
    assert "still be owed" in researcher.do("/people", "forget", who=kept.worker).text
    researcher.do("/pay", "pay")
    world.wait(3600)
    assert world.received() == {kept.worker: world.workspace.study.payment.reward_cents + 50}
    assert "Erased the data of p0002" in researcher.do("/people", "forget", who=rejected.worker).text
    with world.workspace.store.read() as session:
        assert rejected.worker not in str([vars(row) for row in session.query(ConsoleAction)])


def test_a_link_studys_rows_are_marked_as_paid(make_live_world):
    world = make_live_world("link")
    launch(world.market)
    for name in ("ann-smith", "bob-jones"):
        world.finish(world.follow_link(name))
    with console_for(world.workspace) as researcher:
        researcher.sign_in()
        assert "No money has moved" in researcher.do("/pay", "pay").text
        assert "Rows still to pay: 2 of 2" in researcher.open("/pay").text
        with open_study(world.folder, "live") as study:
            first = study.payout_rows()[0]
        researcher.do("/pay", "mark-paid", row=first.references)
        page = researcher.open("/pay").text
        assert "Rows still to pay: 1 of 2" in page and "bob-jones" in page and "ann-smith" not in page
        researcher.do("/pay", "mark-unpaid", row=first.references)
        assert "Rows still to pay: 2 of 2" in researcher.open("/pay").text
        researcher.do("/pay", "mark-paid", row=first.references)
        assert researcher.open("/download/payouts").text.count("for you to pay") == 1


def test_a_restored_link_study_catches_up_from_a_pasted_sheet(make_live_world, tmp_path):
    world = make_live_world("link", payment={"budget_cents": 2000, "best_bonus_cents": 0})
    launch(world.market)
    world.finish(world.follow_link("ann-smith"))
    copy = back_up_study(world.folder, tmp_path / "copy").out
    world.pay()
    sheet = (world.folder / "payouts-live.csv").read_text(encoding="utf-8")
    with open_workspace(copy, Mode.LIVE) as workspace, console_for(workspace) as researcher:
        researcher.sign_in()
        assert "now knows" in researcher.do("/pay", "reconcile", sheet=sheet).text
        page = researcher.open("/pay").text
        assert "Catch up" not in page and "Nothing is due now" in page and "Rows still to pay: 1 of 1" in page


def test_files_are_made_opened_and_downloaded(world, researcher, tmp_path):
    assert "not been made" in researcher.open("/download/report").text
    assert researcher.open("/download/study.sqlite").status_code == 404
    researcher.do("/files", "register")
    assert researcher.open("/download/preregistration").content == (world.folder / "preregistration.md").read_bytes()
    launch(world.market)
    world.work(1)
    assert "Open the report" in researcher.do("/files", "report").text
    report = researcher.open("/open/report")
    assert report.headers["content-security-policy"].startswith("sandbox;") and "<h1" in report.text
    assert (
        "tables/participants.csv" in zipfile.ZipFile(io.BytesIO(researcher.open("/download/tables").content)).namelist()
    )
    zipfile.ZipFile(io.BytesIO(researcher.open("/download/backup").content)).extractall(tmp_path / "restored")
    with open_study(tmp_path / "restored" / "backup", "live") as copy:
        assert len(copy.status().people) == 1
    assert "Download the deposit" in researcher.do("/files", "deposit").text
    assert "deposit/README.md" in zipfile.ZipFile(io.BytesIO(researcher.open("/download/deposit").content)).namelist()
    assert "Download a backup" in researcher.open("/history").text
