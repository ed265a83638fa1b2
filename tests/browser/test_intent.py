"""The page records what the person meant: on a phone, after a sleep, on a bad connection and in an old browser."""

import math
import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from devtools.studies import write_study
from tests.browser.test_labelling import answers, at, keys, labelling
from tests.support.clicking import (
    block_storage,
    label,
    pass_time,
    press,
    read_code,
    run_out_the_clock,
    saved,
    set_hidden,
)
from tests.support.labelling import documents
from tests.support.questionnaires import question
from tests.support.servers import served
from tests.support.site import exported_for

SPACE = [question(f"note{number}", "text", required=False) for number in range(4)]
QUESTIONS = [question("hours", "number", required=False), question("effort", "slider", required=False), *SPACE]
ASKING = {
    "conditions": [{"name": "only", "participants": 100}],
    "questionnaires": [{"name": "first", "when": "before", "questions": QUESTIONS}],
    "pages": {"min_width": 320},
}


@pytest.fixture(scope="module")
def asking(tmp_path_factory):
    with served(write_study(tmp_path_factory.mktemp("asking"), **ASKING)) as running:
        yield running


def open_questions(site, page):
    page.goto(f"{site.url}/join?id={uuid4().hex}")
    page.locator("[value=consent]").click()
    expect(page.locator(".type-slider output")).not_to_be_empty()


def stored(site, page):
    expect(page.locator("[value=start]")).to_be_visible()
    table = exported_for(site.workspace, page.url)["answers"]
    return {name: str(answer) for name, answer in zip(table.question, table.answer, strict=True)}


def along_slider(page, share):
    line = page.get_by_role("slider").bounding_box()
    return line["x"] + 13 + share * (line["width"] - 26), line["y"] + line["height"] / 2


def swipe(page, start, end):
    session = page.context.new_cdp_session(page)
    for step in range(11):
        x, y = (a + (b - a) * step / 10 for a, b in zip(start, end, strict=True))
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def move_the_date(page, seconds):
    """To a page, a sleep is a leap of the date in which `performance.now()` stands still."""
    page.evaluate("ms => { const now = Date.now; Date.now = () => now() + ms }", 1000 * seconds)


def seconds_left(page):
    minutes, seconds = page.locator("#timer").inner_text().split(":")
    return 60 * int(minutes) + int(seconds)


def test_a_slider_takes_a_tap_and_a_drag_and_ignores_a_scroll(asking, phone):
    open_questions(asking, phone)
    phone.get_by_role("slider").scroll_into_view_if_needed()
    phone.touchscreen.tap(*along_slider(phone, 0.5))
    expect(phone.locator("output")).to_have_text("50", timeout=2000)
    swipe(phone, along_slider(phone, 0.5), along_slider(phone, 0.18))
    expect(phone.locator("output")).to_have_text("18")
    before = phone.evaluate("scrollY")
    x, y = along_slider(phone, 0.82)
    swipe(phone, (x, y), (x + 8, y - 150))
    phone.wait_for_function("before => scrollY > before + 50", arg=before)
    press(phone, "Continue")
    assert stored(asking, phone)["effort"] == "18"


def test_a_number_is_read_as_it_was_meant_or_asked_for_again(asking, page):
    open_questions(asking, page)
    box = page.get_by_label("hours")
    for typed in ("1,500", "12 000", "1.200,5", "1,000,000"):
        box.fill(typed)
        press(page, "Continue")
        expect(page.locator(".problem:visible")).to_contain_text("thousands")
    for typed in ("1,5,", "2-3", "5 hours", "1e3"):
        box.fill(typed)
        press(page, "Continue")
        expect(page.locator(".problem:visible")).to_contain_text("a number that fits")
    for typed, value in {"3.142": "3.142", "0,125": "0.125", "−2": "-2", "١٫٥": "1.5", "４２": "42"}.items():  # noqa: RUF001
        box.fill(typed)
        expect(page.locator("[name=survey_hours]")).to_have_value(value)
    box.clear()
    box.press_sequentially("1,5")
    page.reload()
    press(page, "Continue")
    assert stored(asking, page)["hours"] == "1.5"


def test_a_german_page_reads_its_own_decimal_mark(tmp_path, page):
    with served(write_study(tmp_path, **ASKING | {"pages": {"language": "de"}})) as site:
        open_questions(site, page)
        page.get_by_label("hours").fill("1.500")
        page.locator("[value=survey]").click()
        expect(page.locator(".problem:visible")).to_contain_text("Tausender")
        page.get_by_label("hours").fill("3,142")
        page.reload()
        expect(page.get_by_label("hours")).to_have_value("3,142")
        page.locator("[value=survey]").click()
        assert stored(site, page)["hours"] == "3.142"


def test_a_second_tab_is_told_only_if_its_answers_differ(asking, page):
    open_questions(asking, page)
    same, other = page.context.new_page(), page.context.new_page()
    for tab, hours in ((same, "1"), (other, "2"), (page, "1")):
        tab.goto(page.url)
        tab.get_by_label("hours").fill(hours)
    for tab in (page, same):
        press(tab, "Continue")
        expect(tab.locator("[value=start]")).to_be_visible()
    press(other, "Continue")
    expect(other.get_by_role("heading", name="These answers were not saved")).to_be_visible()
    other.get_by_role("link", name="Continue").click()
    assert stored(asking, other)["hours"] == "1"


def test_the_offline_banner_covers_no_button_on_a_phone(phone, tmp_path):
    rows = [row | {"text": "A long text. " * 60} for row in documents()]
    with labelling(phone, tmp_path, {"ask_confidence": True}, rows):
        phone.context.set_offline(True)
        phone.get_by_role("radio", name="Bad").tap()
        phone.locator("#confirm").tap()
        at(phone, "rating")
        expect(phone.locator("#banner")).to_be_in_viewport(ratio=1)
        phone.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
        banner = phone.locator("#banner").bounding_box()
        for button in phone.locator("#rating button").all():
            box = button.bounding_box()
            assert box["y"] + box["height"] <= banner["y"]
        phone.get_by_text("Withdraw", exact=True).tap(timeout=2000)


@pytest.mark.parametrize("is_told", [True, False])
def test_a_sleep_is_time_away_and_runs_the_clock(site, page, is_told):
    label(page, 0, "Music")
    saved(page)
    page.context.set_offline(True)  # So that the server cannot put the clock right.
    if is_told:
        set_hidden(page, True)
    site.ahead += 100
    move_the_date(page, 100)
    if is_told:
        set_hidden(page, False)
    page.evaluate("new Promise(done => setTimeout(done, 600))")  # The page looks for a sleep twice a second.
    label(page, 1, "Music")
    expect(page.locator("#timer")).to_have_text(re.compile(r"^(1:[012]\d|0:\d\d)$"))
    page.context.set_offline(False)
    saved(page)
    tables = exported_for(site.workspace, page.url)
    assert 99 <= tables["participants"].away_seconds[0] < 130
    assert tables["actions"].seconds.diff()[1] >= 99


def test_a_date_that_is_set_forward_takes_no_time_from_the_trial(site, page):
    with page.expect_response("**/sync"):
        move_the_date(page, 3600)
    label(page, 0, "Music")
    saved(page)
    assert seconds_left(page) > 120
    tables = exported_for(site.workspace, page.url)
    assert list(tables["actions"].label) == ["music"] and tables["participants"].away_seconds[0] < 30


def test_after_a_slow_load_the_clock_shows_what_is_left(site, page):
    def slowly(route):
        page.wait_for_timeout(3000)
        route.continue_()

    page.route("**/sync", lambda route: route.abort())
    page.route("**/task.js", slowly)
    page.reload()
    saved(page)
    told = page.evaluate("JSON.parse(document.getElementById('trial-data').textContent).reply.seconds")
    assert seconds_left(page) <= math.ceil(180 - told - 3)


@pytest.mark.parametrize("has_storage", [True, False])
def test_an_items_time_has_no_wait_for_a_lost_reply_and_outlasts_a_reload(page, tmp_path, has_storage):
    if not has_storage:
        block_storage(page.context)
    with labelling(page, tmp_path, {"suggestions": "after"}) as site:
        for number in (1, 2):  # The replies with the suggestion and with the next item are both lost.
            page.route("**/sync", lambda route: (route.fetch(), route.abort()))
            keys(page, "1", "Enter")
            expect(page.locator("#banner")).to_be_visible()
            pass_time(site, 200, page)
            page.unroute_all(behavior="wait")
            at(page, "labelling", number)
        pass_time(site, 60, page)
        keys(page, "2")
        with page.expect_response("**/sync"):
            page.evaluate("dispatchEvent(new Event('online'))")
        page.wait_for_timeout(200)
        page.reload()
        at(page, "labelling", 2)
        keys(page, "2", "Enter")
        [first], [revised], [second] = answers(page, site, "item_seconds")
    assert first < revised < 50 and 60 <= second < 110


def test_safari_15_does_a_whole_study(asking, page):
    page.context.add_init_script("delete AbortSignal.timeout; delete HTMLFormElement.prototype.requestSubmit")
    open_questions(asking, page)
    press(page, "Continue")
    press(page, "Start the task")
    label(page, 0, "Music")
    run_out_the_clock(page, asking)
    assert read_code(page)


def test_an_older_browser_is_stopped_before_consent(asking, page):
    page.context.add_init_script("delete HTMLElement.prototype.inert")
    page.goto(f"{asking.url}/join?id={uuid4().hex}")
    expect(page.get_by_role("alert")).to_contain_text("Safari 15.5")
    expect(page.locator("[value=consent]")).to_be_disabled()
    press(page, "No, thank you")
    expect(page.get_by_role("heading", name="chosen not to take part")).to_be_visible()


@pytest.mark.parametrize("closes_the_tab", [False, True])
def test_a_withdrawal_made_offline_is_sent_later(site, page, closes_the_tab):
    url = page.url
    page.context.set_offline(True)
    label(page, 0, "Music")
    page.get_by_text("Withdraw", exact=True).click()
    press(page, "Withdraw from the study")
    expect(page.get_by_text("You will be withdrawn")).to_be_visible()
    if closes_the_tab:
        page, closed = page.context.new_page(), page
        closed.close()
    page.context.set_offline(False)
    if closes_the_tab:
        page.goto(url)
    expect(page.get_by_role("heading", name="You have withdrawn")).to_be_visible()
    assert list(exported_for(site.workspace, url)["participants"].status) == ["withdrawn"]


def test_a_text_runs_in_the_direction_of_most_of_its_words(page, tmp_path):
    texts = {"iPhone هاتف ممتاز وسعره مناسب": "rtl", "سلام is a common greeting": "ltr", "Plain English": "ltr"}
    rows = [row | {"text": text} for row, text in zip(documents(3), texts, strict=True)]
    with labelling(page, tmp_path, rows=rows, task={"question": "GPT هل النص إيجابي؟"}):
        expect(page.locator(".wording bdi")).to_have_css("direction", "rtl")
        for number, direction in enumerate(texts.values(), 1):
            at(page, "labelling", number)
            expect(page.locator("#text .passage")).to_have_css("direction", direction)
            keys(page, "1", "Enter")
