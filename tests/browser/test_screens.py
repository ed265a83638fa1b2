"""The pages on small screens, and with many or long class names."""

import csv
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from devtools.studies import write_study
from tests.support.clicking import press, read_code, run_out_the_clock, saved, serious_findings, start_trial
from tests.support.servers import served
from tests.support.site import DOCUMENTS_ONLY, FULL, exported

LAPTOPS, PHONES = [(1366, 650), (910, 650)], [(390, 664), (844, 340), (320, 560)]
LONG_NAMES = [
    "Politics, government and international relations",
    "Business, finance and the economy",
    "Science, technology and engineering",
    "Entertainment, celebrities and the arts",
    "Health, medicine and well-being",
    "Telecommunications infrastructure",
]
TOO_WIDE_OR_CUT = """() => [...document.querySelectorAll("html, h2, h3, h3 span, .labels, .document, .column")]
    .filter((node) => node.scrollWidth > node.clientWidth + 1
        || (node.matches("h3, .document") && node.scrollHeight > node.clientHeight + 1))
    .map((node) => node.outerHTML.slice(0, 80))"""


@contextmanager
def with_classes(folder, classes, condition=FULL, **changes):
    text = "unbroken" * 100 + " many plain words" * 200
    with (folder / "texts.csv").open("w", newline="") as file:
        rows = ((f"{n} of {name} {text}", name) for name in classes for n in range(4))
        csv.writer(file).writerows([("text", "label"), *rows])
    corpus = {"path": "texts.csv", "classes": {}}
    with served(write_study(folder, conditions=[condition], corpus=corpus, **changes)) as site:
        yield site


def sizes(page, each):
    for width, height in each:
        page.set_viewport_size({"width": width, "height": height})
        yield


@pytest.mark.parametrize("classes", [LONG_NAMES, [f"Topic number {n}" for n in range(10)]], ids=len)
def test_long_names_and_texts_fit_every_screen_uncut(tmp_path, page, classes):
    with with_classes(tmp_path, classes) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        for _ in sizes(page, LAPTOPS + PHONES):
            assert page.evaluate(TOO_WIDE_OR_CUT) == []
        for _ in sizes(page, LAPTOPS):
            assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
            for part in page.locator("#submit, summary, .document:first-child, .column input").all():
                expect(part).to_be_in_viewport(ratio=0.99, timeout=1000)


def test_a_study_without_words_can_be_done_on_a_phone(tmp_path, page):
    with with_classes(tmp_path, LONG_NAMES, DOCUMENTS_ONLY) as site:
        page.set_viewport_size({"width": 320, "height": 560})
        page.goto(f"{site.url}/join")
        for button in ("I agree to take part", "Start the task", LONG_NAMES[0]):
            expect(page.get_by_role("button", name=button).last).to_be_enabled()
            assert page.evaluate(TOO_WIDE_OR_CUT) == []
            page.get_by_role("button", name=button).last.click()
        expect(page.locator("#submit")).to_be_in_viewport()
        run_out_the_clock(page, site)
        expect(page.get_by_role("heading", name="Your work is saved")).to_be_visible()
        assert page.evaluate(TOO_WIDE_OR_CUT) == []
        assert read_code(page) and page.evaluate(TOO_WIDE_OR_CUT) == []


def test_one_of_a_hundred_classes_is_chosen_by_searching(tmp_path, page):
    classes = ["Café culture", "Art history", "Martial arts", "art", *(f"Topic {n}" for n in range(96))]
    with with_classes(tmp_path, classes) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        assert page.locator(".document button").all_inner_texts() == ["Skip", "Skip"]
        page.keyboard.type("1fART")
        expect(page.get_by_role("option")).to_have_text(["art", "Art history", "Martial arts"])
        assert serious_findings(page, "#documents") == []
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        page.keyboard.type("cafe")
        page.get_by_role("option").click()
        expect(page.locator(".picked")).to_have_text(["Art history", "Café culture"])
        page.get_by_label("Find a topic's column").fill("martial")
        page.locator(".column:visible input").fill("karate")
        press(page, "Add the word to Martial arts")
        saved(page)
        assert list(exported(site.workspace)["actions"].label) == ["Art history", "Café culture", "Martial arts"]
