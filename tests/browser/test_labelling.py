"""The labelling trial in Chromium."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.clicking import (
    block_storage,
    pass_time,
    press,
    run_out_the_clock,
    saved,
    serious_findings,
    start_trial,
)
from tests.support.labelling import EVERYTHING, QUESTIONS, documents, write_labelling
from tests.support.servers import served
from tests.support.site import exported

EVERY_STEP = {"suggestions": "after", "ask_confidence": True, "feedback": True, **EVERYTHING}


@contextmanager
def labelling(page, folder, *arguments, **settings):
    with served(write_labelling(folder, *arguments, **settings)) as site:
        site.link = f"{site.url}/join?id=ann"
        page.goto(site.link)
        for step in ("consent", "start"):
            page.locator(f"[value={step}]").click()
        at(page, "labelling")
        yield site


def at(page, panel, number=None):
    """Returns when that step takes input."""
    if number:
        expect(page.locator("#count")).to_contain_text(f"Item {number} of")
    expect(page.locator(f"#item:not(.settling) #{panel}")).to_be_visible()


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def answers(page, site, *columns):
    saved(page)
    return exported(site.workspace)["actions"][list(columns or ["label"])].to_numpy().tolist()


@pytest.mark.parametrize(("language", "width"), [("en", 1280), ("ar", 390)])
def test_every_step_is_accessible_fits_the_screen_and_survives_a_reload(page, tmp_path, language, width):
    def check(panel):
        at(page, panel)
        page.reload()
        at(page, panel)
        assert not serious_findings(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.set_viewport_size({"width": width, "height": 700})
    settings = {"questionnaires": QUESTIONS, "pages": {"language": language}, "task": {"not_sure": True}}
    with labelling(page, tmp_path, EVERY_STEP, documents(1), **settings) as site:
        expect(page.locator(".timer, #help, mark")).to_have_count(2)
        expect(page.locator(".timer:visible, #help:visible")).to_have_count(0)
        page.get_by_role("radio", name="Bad").click()
        check("labelling")
        page.locator("#confirm").click()
        check("rating")
        page.get_by_role("button", name="25%").click()
        expect(page.locator("#suggestion strong")).to_have_text("Good")
        check("labelling")
        expect(page.locator("#confirm")).to_be_disabled()
        expect(page.locator("#text")).to_have_text("Text 0 is <b>fine</b>.")
        expect(page.locator("#explanation")).to_have_text("because <i>0</i>")
        expect(page.locator("#model-confidence")).to_contain_text("73")
        expect(page.locator("mark[data-number='2']")).to_have_text("Text")
        expect(page.locator("#legend")).to_have_text("2 Bad")
        keys(page, "n", "Enter")
        at(page, "questions")
        page.locator("textarea").fill("so 1 n")
        page.locator("#questions .primary").click()
        expect(page.locator("#questions .problem:visible")).to_have_count(1)
        check("questions")
        page.get_by_label("So-so").check()
        page.locator("#questions .primary").click()
        check("feedback")
        expect(page.locator("#verdict .wrong")).to_contain_text("Good")
        keys(page, "Enter")
        expect(page.locator("#code")).to_be_visible()
        tables = exported(site.workspace)
    assert tables["actions"][["label", "confidence"]].to_numpy().tolist() == [["neg-key", "0.25"], ["", ""]]
    assert tables["answers"].answer.tolist() == ["", "2", "so 1 n"]


def test_double_clicks_and_stray_keys_answer_nothing_else(page, tmp_path):
    with labelling(page, tmp_path, {"ask_confidence": True, "feedback": True}) as site:
        keys(page, "Enter", "7", "n", "m", "2", "u", "Enter")
        page.get_by_role("radio", name="Good").dblclick()
        page.locator("#confirm").dblclick()
        at(page, "rating")
        page.evaluate(
            "for (const key of ['4', '1', 'Enter']) "
            "document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
        )
        at(page, "feedback")
        page.keyboard.down("Enter")
        at(page, "labelling", 2)
        keys(page, "2")
        page.keyboard.down("Enter")  # It is still held, and repeats.
        page.keyboard.up("Enter")
        at(page, "labelling", 2)
        assert answers(page, site, "label", "confidence") == [["pos-key", 0.75]]
        assert exported(site.workspace)["automation"].untrusted_keys.tolist() == [3]


def test_help_that_comes_after_the_first_answer_is_brought_into_sight(page, tmp_path):
    page.set_viewport_size({"width": 340, "height": 400})
    classes = {"pos-key": "Good", "neg-key": "Bad"} | {f"c{n}": f"A class with a long name {n}" for n in range(8)}
    with labelling(page, tmp_path, {"suggestions": "after"}, corpus={"classes": classes}):
        page.get_by_role("radio", name="name 7").click()
        page.locator("#confirm").click()
        expect(page.locator("#suggestion")).to_have_text("The model suggests: Good")
        expect(page.locator("#suggestion")).to_be_in_viewport(ratio=1)


def test_keys_work_on_other_layouts(page, tmp_path):
    with labelling(page, tmp_path, {"suggestions": "on_request"}) as site:
        for key, code in (("ь", "KeyM"), ("é", "Digit2")):
            page.locator("body").dispatch_event("keydown", {"key": key, "code": code})
        expect(page.locator("#suggestion")).to_have_text("The model suggests: Good")
        expect(page.locator("#request")).to_be_hidden()
        keys(page, "Enter")
        at(page, "labelling", 2)
        expect(page.locator("#help")).to_be_hidden()
        assert answers(page, site, "label", "suggestion_shown") == [["", False], ["neg-key", True]]


def test_work_done_offline_outlives_its_tab(page, tmp_path):
    with labelling(page, tmp_path, {"ask_confidence": True}) as site:
        page.context.set_offline(True)
        keys(page, "2", "Enter")
        at(page, "rating")
        keys(page, "5")
        expect(page.locator("#banner")).to_contain_text("2 unsent")
        expect(page.locator("#waiting")).to_be_visible()
        page.close()
        page.context.set_offline(False)
        again = page.context.new_page()
        again.goto(site.link)
        at(again, "labelling", 2)
        assert answers(again, site, "label", "confidence") == [["neg-key", 1]]


def test_a_second_tab_is_told_that_its_answer_came_too_late_and_catches_up(page, tmp_path):
    block_storage(page.context)
    with labelling(page, tmp_path) as site:
        other = page.context.new_page()
        other.goto(site.link)
        at(other, "labelling")
        keys(other, "1", "Enter")
        at(other, "labelling", 2)
        keys(page, "2", "Enter")
        expect(page.locator("#reasons")).to_have_text("That item was answered already.")
        at(page, "labelling", 2)
        assert answers(page, site) == [["pos-key"]]


def test_a_choice_that_is_not_yet_confirmed_counts_at_the_time_limit(page, tmp_path):
    with labelling(page, tmp_path, task={"minutes": 2}) as site:
        keys(page, "2")
        run_out_the_clock(page, site)
        expect(page.locator("#code")).to_be_visible()
        assert exported(site.workspace)["actions"].label.tolist() == ["neg-key"]


def test_many_classes_are_searched_and_a_clock_appears_before_the_place_lapses(page, tmp_path):
    classes = {"pos-key": "Good", "neg-key": "Bad"} | {f"c{number}": f"Class {number}" for number in range(60)}
    with served(write_labelling(tmp_path, corpus={"classes": classes})) as site:
        page.goto(f"{site.url}/join?id=ann")
        start_trial(page)
        at(page, "labelling")
        keys(page, "f")
        page.keyboard.type("ss 47")
        assert not serious_findings(page)
        keys(page, "Enter")
        expect(page.locator(".chosen")).to_have_text("Class 47")
        press(page, "Confirm")
        assert answers(page, site) == [["c47"]]
        pass_time(site, 41 * 60, page)
        expect(page.locator("#timer")).to_be_visible()


def test_a_choice_that_the_clock_cut_off_is_not_offered_in_the_next_block(page, tmp_path):
    task, design = {"minutes": 1, "repeat_items": True}, {"practice": {}}
    with labelling(page, tmp_path, EVERY_STEP, task=task, design=design) as site:
        page.get_by_role("radio", name="Bad").click()
        expect(page.locator("#confirm")).to_be_enabled()
        run_out_the_clock(page, site)
        press(page, "Start the task")
        at(page, "labelling")
        expect(page.locator("#confirm")).to_be_disabled(timeout=1000)
