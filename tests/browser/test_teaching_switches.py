"""The teaching page with suggestions, with words alone, and with a budget of labels."""

from playwright.sync_api import expect

from devtools.studies import write_study
from tests.support.clicking import label, press, read_code, serious_findings, start_trial, submit, type_word
from tests.support.servers import served
from tests.support.site import FULL, exported

WORDS = {"Cooking": "oven", "Gardening": "soil", "Travel": "train", "Music": "guitar"}


def test_the_classifiers_guess_is_shown_as_it_is_logged(tmp_path, page):
    condition = FULL | {"suggestions": "before", "learner": "balanced"}
    # Under this word rule, the first document that is asked about is no exact tie, which would have no guess.
    with served(write_study(tmp_path, conditions=[condition], corpus={"words": "dualist"})) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        expect(page.locator(".guess")).to_have_text(["The computer has no guess yet."] * 2)
        for topic, word in WORDS.items():
            type_word(page, topic, word)
        submit(page)
        guess = page.locator(".guess").first.inner_text()
        assert not serious_findings(page)
        label(page, 0, "Music")
        submit(page)
        row = exported(site.workspace)["actions"].iloc[-1]
    words = ", ".join(row.suggestion_words.split())
    assert guess == f"The computer's guess: {row.suggested.title()} · Strongest words: {words}"


def test_words_alone_end_on_their_budget_even_offline(tmp_path, page):
    with served(write_study(tmp_path, conditions=[FULL | {"documents": "none"}], task={"label_budget": 3})) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        expect(page.get_by_role("heading", name="Label the texts")).to_be_hidden()
        assert not serious_findings(page)
        type_word(page, "Music", "guitar")
        expect(page.locator("#budget")).to_have_text("2")
        press(page, "Undo")
        expect(page.locator("#budget")).to_have_text("3")
        page.context.set_offline(True)
        type_word(page, "Cooking", "oven pan garlic onion")
        expect(page.locator("#budget")).to_have_text("0")
        page.context.set_offline(False)
        assert read_code(page)
        assert list(exported(site.workspace)["actions"]["item"]) == ["guitar", "guitar", "oven", "pan", "garlic"]


def test_a_wait_for_the_learner_is_shown_and_is_not_taken_for_being_offline(tmp_path, page):
    with served(write_study(tmp_path, conditions=[FULL])) as site:
        page.goto(f"{site.url}/join")
        start_trial(page)
        held = []
        page.route("**/sync", lambda route: held.append(route))
        press(page, "Submit and get more")
        expect(page.locator("#learning")).to_have_text("The computer is learning from your work…")
        with page.expect_request("**/sync"):
            held[0].fulfill(json={"waiting": True})
        expect(page.locator("#banner")).to_be_hidden()
        page.unroute("**/sync")
        expect(page.locator("#learning")).to_be_empty()
        assert set(exported(site.workspace)["rounds"]["round"]) == {0, 1}
