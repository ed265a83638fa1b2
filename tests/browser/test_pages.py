"""How the participant's pages look and answer."""

import csv

from playwright.sync_api import expect

from devtools.studies import write_study
from tests.support.clicking import (
    label,
    press,
    read_code,
    run_out_the_clock,
    saved,
    serious_findings,
    start_trial,
    submit,
    type_word,
)
from tests.support.servers import served
from tests.support.site import FULL, exported_for

MARKUP = "<img/src=x/onerror=alert(1)></script>"


def own_corpus(folder, classes, text):
    with (folder / "texts.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((f"{n} {text}", c) for c in classes for n in range(4))])
    return write_study(folder, conditions=[FULL], corpus={"path": "texts.csv", "classes": {}, "words": "dualist"})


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


def test_markup_in_documents_classes_and_typed_words_shows_as_text(tmp_path, page):
    with served(own_corpus(tmp_path, [MARKUP, "plain"], f"some words {MARKUP}")) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        type_word(page, "plain", f"a{MARKUP}z")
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
    actions = exported_for(site.workspace, page.url)["actions"]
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
    expect(page.get_by_role("heading", name="You have withdrawn")).to_be_visible()
    assert exported_for(site.workspace, page.url)["actions"].empty


def test_survey_text_keeps_its_joiners(site, page):
    answer = "می\u200cروم 👩\u200d🔬"
    run_out_the_clock(page, site)
    page.locator("textarea").fill(answer)
    read_code(page)
    assert answer in list(exported_for(site.workspace, page.url)["participants"].iloc[0])


def taught(site, page):
    saved(page)
    return [f"{a.action} {a.label}".strip() for a in exported_for(site.workspace, page.url)["actions"].itertuples()]


def chosen(page):
    """What is pressed under each text."""
    saved(page)
    pressed = "all => all.map(card => card.querySelector('[aria-pressed=true]')?.lastChild.textContent)"
    return page.locator(".document").evaluate_all(pressed)


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def test_a_key_goes_to_the_text_that_was_meant_and_overwrites_no_label(site, page):
    keys(page, "1", "u", "2")
    assert chosen(page) == ["Gardening", None]
    keys(page, "k", "s", "u")
    assert chosen(page) == ["Gardening", None]
    page.reload()
    saved(page)
    keys(page, "3", "4")
    assert chosen(page) == ["Gardening", "Travel"]
    before = taught(site, page)
    page.context.set_offline(True)
    keys(page, "k", "Enter", "1")
    page.context.set_offline(False)
    assert taught(site, page) == before


def test_a_double_click_or_press_acts_once(site, page):
    def rounds():
        saved(page)
        return exported_for(site.workspace, page.url)["rounds"]["round"].max()

    page.locator(".suggested button").first.dblclick()
    assert taught(site, page) == ["label_word cooking"]
    page.locator("#submit").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        saved(page)
    assert rounds() == 1
    page.evaluate("() => { const now = performance.now(); performance.now = () => now }")
    keys(page, "1", "Enter")
    saved(page)
    keys(page, "Enter")
    assert rounds() == 2


def test_shortcuts_work_on_other_layouts_and_not_through_an_input_method(site, page):
    browser = page.context.new_cdp_session(page)

    def strike(key, code, number, **more):
        browser.send(
            "Input.dispatchKeyEvent",
            {"type": "keyDown", "key": key, "code": code, "windowsVirtualKeyCode": number, **more},
        )

    strike("Process", "Digit1", 229)
    strike("é", "Digit2", 50)  # AZERTY
    strike("ы", "KeyS", 83)  # Russian
    strike("\u0433", "KeyU", 85)
    strike("w", "KeyZ", 87)  # AZERTY
    expect(page.get_by_label("Type a word for Cooking")).to_be_focused()
    browser.send("Input.imeSetComposition", {"text": "kao", "selectionStart": 3, "selectionEnd": 3})
    strike("Enter", "Enter", 229, text="\r")
    strike("Escape", "Escape", 229)
    assert taught(site, page) == ["label_doc gardening", "skip_doc", "unlabel_doc"]
    page.keyboard.insert_text("烤箱、“Oven.”")
    keys(page, "Enter")
    saved(page)
    assert list(exported_for(site.workspace, page.url)["actions"].item[3:]) == ["烤箱", "oven"]


def test_a_translator_is_kept_off_the_stimuli_and_cannot_break_the_word_buttons(site, page):
    assert not page.locator(".text, .suggested button, [data-label]").evaluate_all("all => all.some(n => n.translate)")
    button = page.locator(".suggested button").first
    word = button.inner_text()
    button.evaluate("node => node.innerHTML = '<font>translated</font>'")
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")
    saved(page)
    assert list(exported_for(site.workspace, page.url)["actions"].item) == [word]
