"""Questionnaires in a real browser."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from devtools.studies import write_study
from tests.support.clicking import block_storage, press, serious_findings
from tests.support.questionnaires import ABOUT_YOU, RATING
from tests.support.servers import served
from tests.support.site import exported_for

WHOLE = RATING | {"when": "before", "questions": [*RATING["questions"], *ABOUT_YOU["questions"]]}
SETTINGS = {"conditions": [{"name": "b", "participants": 100}], "questionnaires": [WHOLE]}
GIVEN = {"easy": "5", "tiring": "1", "awake": "2", "effort": "50", "words": "", "age": "41"}
GIVEN |= {"device": "Phone", "tools": "Spreadsheets; R", "colour": "Green", "job": "می‌خواهم\nCook"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(write_study(tmp_path_factory.mktemp("study"), **SETTINGS)) as running:
        yield running


def open_page(server, page):
    page.goto(f"{server.url}/join?id={uuid4().hex}")
    page.locator("[value=consent]").click()
    expect(page.locator(".type-slider output")).not_to_be_empty()


def fill_in(page):
    chosen = {"was easy": "Strongly agree", "was tiring": "Strongly disagree", "Choose Disagree": "Disagree"}
    for name, option in (chosen | {"device": "Phone", "colour": "Green", "words": "Yes"}).items():
        page.get_by_role("radiogroup", name=name).get_by_role("radio", name=option, exact=True).check()
    press(page, "Clear")
    page.locator(".track").click()
    for tool in ("R", "Spreadsheets"):
        page.get_by_role("checkbox", name=tool, exact=True).check()
    page.get_by_role("textbox", name="age").fill("41")
    page.get_by_role("textbox", name="job").fill(GIVEN["job"])


@pytest.mark.parametrize("has_storage", [True, False])
def test_answers_outlast_a_reload_and_a_lost_connection(server, page, has_storage):
    if not has_storage:
        block_storage(page.context)
    open_page(server, page)
    fill_in(page)
    page.get_by_role("textbox", name="age").press("Enter")
    page.reload()
    expect(page.get_by_role("textbox", name="age")).to_have_value("41")
    page.route("**/t/*", lambda route: route.abort())
    press(page, "Continue")
    expect(page.get_by_text("Your answers are kept")).to_be_visible()
    page.unroute("**/t/*")
    expect(page.get_by_role("button", name="Start the task")).to_be_visible()
    answers = exported_for(server.workspace, page.url)["answers"]
    assert dict(zip(answers.question, answers.answer, strict=True)) == GIVEN
    assert not has_storage or page.evaluate("localStorage.length") == 0


def test_what_is_missing_is_marked_and_an_untouched_slider_is_no_answer(server, page):
    open_page(server, page)
    page.get_by_role("textbox", name="age").fill("17")
    press(page, "Continue")
    expect(page.get_by_text("Please answer this question.")).to_have_count(6)
    expect(page.get_by_text("Please enter a number that fits.")).to_be_visible()
    expect(page.get_by_role("radio").first).to_be_focused()
    assert serious_findings(page) == []
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("output")).to_have_text("55")
    expect(page.get_by_text("Please answer this question.")).to_have_count(5)


def test_it_fits_a_phone_and_runs_from_the_right_in_arabic(tmp_path, page):
    with served(write_study(tmp_path, **SETTINGS, pages={"language": "ar"})) as site:
        page.set_viewport_size({"width": 320, "height": 700})
        open_page(site, page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert min(label.bounding_box()["height"] for label in page.locator(".asked label").all()) >= 40
        lowest, _, highest = (each.bounding_box()["x"] for each in page.locator("[name=survey_words]").all())
        low_end, high_end = (each.bounding_box()["x"] for each in page.locator(".ends span").all())
        assert lowest > highest and low_end > high_end
        slider = page.locator(".track")
        slider.click(position={"x": slider.bounding_box()["width"] - 3, "y": 20})
        expect(page.locator("output")).to_have_text("0")
        assert serious_findings(page) == []
