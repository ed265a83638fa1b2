"""How the participant's pages look and answer."""

import csv

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from devtools.studies import write_study
from tests.support.clicking import label, press, read_code, run_out_the_clock, saved, start_trial, submit, type_word
from tests.support.servers import served
from tests.support.site import FULL, exported

MARKUP = "<img/src=x/onerror=alert(1)></script>"
FITS = """() => [...document.querySelectorAll("#timer, #submit, summary, .document:first-child button, .column")]
    .map((node) => node.getBoundingClientRect())
    .every((box) => box.width > 0 && box.left >= 0 && box.right <= innerWidth && box.bottom <= innerHeight)
    && document.documentElement.scrollWidth <= innerWidth && document.documentElement.scrollHeight <= innerHeight"""


def serious_findings(page):
    violations = Axe().run(page).response["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]


def own_corpus(folder, classes, text):
    with (folder / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((f"{n} {text}", c) for c in classes for n in range(4))])
    return write_study(folder, conditions=[FULL], corpus={"path": "texts.csv", "classes": {}})


def test_no_page_has_a_serious_accessibility_finding(tmp_path, page):
    check = {"question": "Ready?", "options": ["Yes", "No"], "answer": "Yes"}
    with served(
        write_study(tmp_path, conditions=[FULL | {"coaching": True}], pages={"comprehension": [check]})
    ) as site:
        page.goto(f"{site.url}/t/unknown")
        found = serious_findings(page)
        page.goto(f"{site.url}/join")
        found += serious_findings(page)
        press(page, "I agree to take part")
        page.get_by_label("Yes").check()
        found += serious_findings(page)
        press(page, "Start the task")
        submit(page)
        label(page, 0, "Music")
        type_word(page, "Music", "zymurgy")
        page.locator(".suggested button").first.click()
        saved(page)
        found += serious_findings(page)
        run_out_the_clock(page, site)
        page.get_by_label("None").check()
        found += serious_findings(page)
        read_code(page)
        assert found + serious_findings(page) == []


@pytest.mark.parametrize("classes", [2, 10])
def test_the_trial_fits_small_and_large_screens_with_very_long_documents(tmp_path, page, classes):
    text = "unbroken" * 300 + " many plain words" * 6000
    with served(own_corpus(tmp_path, [f"Topic number {n}" for n in range(classes)], text)) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        for width, height in [(1024, 700), (1920, 1000)]:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(FITS)


def test_markup_in_documents_classes_and_typed_words_shows_as_text(tmp_path, page):
    with served(own_corpus(tmp_path, [MARKUP, "plain"], f"some words {MARKUP}")) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        type_word(page, "plain", MARKUP)
        saved(page)
        page.reload()
        for place in (".text", ".column h3", ".chosen button"):
            expect(page.locator(place).first).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0


def test_the_keyboard_labels_skips_undoes_types_and_submits(site, page):
    for key in ["4", "s", "u", "k", "2", "u", "w", *"pan 1", "Enter", "Escape", "u", "w", *"oven", "Escape", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".document [aria-pressed=true]")).to_have_count(0)
    saved(page)
    actions = exported(site.workspace)["actions"]
    assert [f"{a.action} {a.label}".strip() for a in actions.itertuples()] == [
        *("label_doc music", "skip_doc", "unlabel_doc", "label_doc gardening", "label_doc music"),
        *("volunteer_word cooking", "volunteer_word cooking", "unlabel_word cooking", "volunteer_word cooking"),
    ]
    assert list(actions.item[5:]) == ["pan", "1", "1", "oven"]


def test_a_typed_word_gets_feedback_and_coaching_follows_the_words(site, page):
    feedback = page.locator(".feedback").first
    for word, said in [("Oven", "Added “oven”"), ("oven", "already"), ("zymurgy", "no effect"), ("a" * 41, "at most")]:
        type_word(page, "Cooking", word)
        expect(feedback).to_contain_text(said)
    expect(page.locator(".coverage span")).to_have_text(["2 words", "0 words", "0 words", "0 words"])
    submit(page)
    expect(page.locator("#coach")).to_contain_text("Gardening has the fewest")
    type_word(page, "Gardening", "soil")
    expect(page.locator("#coach")).not_to_contain_text("Tip")


def test_a_small_screen_is_told_before_it_takes_a_place(tmp_path, page):
    with served(write_study(tmp_path)) as site:
        page.set_viewport_size({"width": 400, "height": 800})
        page.goto(f"{site.url}/join")
        expect(page.get_by_role("alert")).to_contain_text("too narrow")
        expect(page.get_by_role("button", name="I agree")).to_be_disabled()
        page.set_viewport_size({"width": 1024, "height": 800})
        expect(page.get_by_role("button", name="I agree")).to_be_enabled()


def test_a_participant_can_withdraw_in_mid_trial(site, page):
    label(page, 0, "Music")
    page.get_by_text("Withdraw", exact=True).click()
    press(page, "Withdraw from the study")
    expect(page.get_by_role("heading")).to_have_text("You have withdrawn")
    assert exported(site.workspace)["actions"].empty
