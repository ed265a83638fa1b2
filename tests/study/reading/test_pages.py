"""The reading trial in Chromium."""

from contextlib import contextmanager

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from crowdtrial.analysis import read_tables
from devtools.processes import wait_until
from devtools.studies import write_study
from tests.support.clicking import block_storage, press, run_out_the_clock, set_hidden
from tests.support.servers import served
from tests.support.site import exported

LONG = " ".join(f"w{number}" for number in range(1, 401))
SHORT = "<b>one</b> two three"
WATCH = """() => {
  window.seen = [];
  new MutationObserver(() => word.textContent && seen.push([word.textContent, performance.now()]))
    .observe(word, {childList: true});
}"""


@contextmanager
def reading(page, folder, text, items=1, rate=10, **task):
    """A served study whose items all have this text, with the page at the first."""
    listed = [{"id": f"secret{number}", "topic": "corn", "type": "hidden"} for number in range(items)]
    settings = {"items": listed, "words_per_second": rate, **task}
    write_study(folder, "reading", task=settings, corpus={"path": "corpus.csv"}, pages={"survey": []})
    rows = ["a,w1 w2,corn,train", "b,w3 two,oil,train", *(f"{item['id']},{text},corn,test" for item in listed)]
    (folder / "corpus.csv").write_text("\n".join(["id,text,label,split", *rows]))
    with served(folder) as site:
        page.goto(f"{site.url}/join?id=ann")
        page.locator("[value=consent]").click()
        expect(page.get_by_text("Decide as")).to_be_visible()
        page.get_by_role("button", name="Start the task").click()
        expect(page.locator("#question")).to_have_text("Is this document about corn?")
        yield site


def word_number(page, at_least=1):
    wait_until(lambda: int(page.locator("#word").text_content()[1:] or 0) >= at_least)
    return int(page.locator("#word").text_content()[1:])


def finished(page, site):
    expect(page.locator("#code")).to_be_visible()
    return exported(site.workspace)


def test_words_replace_each_other_at_the_rate_and_their_real_times_are_recorded(page, tmp_path):
    with reading(page, tmp_path, LONG, rate=5) as site:
        expect(page.get_by_role("button", name="Yes")).to_be_disabled()
        page.evaluate(WATCH)
        press(page, "Start")
        word_number(page, 8)
        press(page, "No")
        expect(page.locator("#word")).to_be_empty()
        words, times = zip(*page.evaluate("seen"), strict=True)
        press(page, "4 definitely no")
        tables = finished(page, site)
    assert list(words) == LONG.split()[: len(words)]
    assert np.diff(times).min() > 150
    assert np.median(np.diff(times)) == pytest.approx(200, abs=40)
    offsets = tables["display"]["onset_ms"] - times
    assert np.median(abs(offsets - offsets.median())) < 25
    row = tables["decisions"].iloc[0]
    assert (row.decision, row.confidence, row.words_read) == ("no", 4, len(words))
    assert (row.reached_end, row.reloaded, row.pauses) == (False, False, 0)
    assert read_tables(tmp_path / "tables")["words"]["evidence"].iloc[0] > 0


def test_the_keyboard_alone_does_it_and_the_end_of_a_document_stays(page, tmp_path):
    sent = []
    page.on("response", lambda response: response.ok and response.url.endswith("sync") and sent.append(response))
    with reading(page, tmp_path, SHORT, items=2) as site:
        page.evaluate(WATCH)
        page.get_by_text("Withdraw", exact=True).click()
        page.keyboard.press("y")
        page.keyboard.press("Space")
        expect(page.locator("#word")).to_have_text("(end-of-document)")
        page.wait_for_timeout(300)
        assert [word for word, _ in page.evaluate("seen")] == [*SHORT.split(), "(end-of-document)"]
        page.keyboard.press("y")
        assert Axe().run(page).violations_count == 0
        page.keyboard.press("0")
        expect(page.get_by_text("Document 2 of 2")).to_be_visible()
        received = page.content() + "".join(response.text() for response in sent)
        page.keyboard.press("Space")
        expect(page.locator("#word")).to_have_text("(end-of-document)")
        page.keyboard.press("n")
        page.keyboard.press("3")
        decisions = finished(page, site)["decisions"]
    assert decisions[["decision", "confidence", "words_read", "reached_end"]].to_numpy().tolist() == [
        ["yes", 0, 3, True],
        ["no", 3, 3, True],
    ]
    assert "three" in received
    assert not any(secret in received for secret in ("secret", "gold", '"evidence"', "13.1"))


def test_a_hidden_tab_pauses_the_text(page, tmp_path):
    with reading(page, tmp_path, LONG) as site:
        press(page, "Start")
        word_number(page, 2)
        set_hidden(page, True)
        stopped = word_number(page)
        page.wait_for_timeout(1500)
        assert word_number(page) == stopped
        set_hidden(page, False)
        word_number(page, stopped + 2)
        press(page, "Yes")
        press(page, "2")
        tables = finished(page, site)
    row = tables["decisions"].iloc[0]
    assert (row.pauses, row.reloaded) == (1, False)
    assert row.paused_ms >= 1500 > tables["display"]["duration_ms"][stopped - 1]


@pytest.mark.parametrize("storage", [True, False])
def test_a_reload_resumes_at_the_same_word_and_marks_only_that_item(page, tmp_path, storage):
    if not storage:
        block_storage(page.context)
    with reading(page, tmp_path, LONG, items=2) as site:
        page.reload()
        press(page, "Start")
        reached = word_number(page, 5)
        page.reload()
        expect(page.get_by_role("button", name="Continue")).to_be_visible()
        page.evaluate(WATCH)
        press(page, "Continue")
        word_number(page)
        press(page, "Yes")
        seen = [int(word[1:]) for word, _ in page.evaluate("seen")]
        page.reload()
        press(page, "4 definitely yes")
        press(page, "Start")
        press(page, "No")
        press(page, "1")
        decisions = finished(page, site)["decisions"]
    assert seen[0] >= reached
    assert decisions["words_read"][0] == seen[-1]
    assert decisions[["decision", "reloaded"]].to_numpy().tolist() == [["yes", True], ["no", False]]


def test_an_answer_given_offline_arrives_later(page, tmp_path):
    with reading(page, tmp_path, SHORT) as site:
        page.context.set_offline(True)
        for name in ("Start", "Yes", "3"):
            press(page, name)
        expect(page.get_by_role("alert")).to_contain_text("3 unsent")
        page.context.set_offline(False)
        assert finished(page, site)["decisions"]["confidence"].tolist() == [3]


def test_the_time_limit_ends_the_trial_and_keeps_an_unrated_decision(page, tmp_path):
    with reading(page, tmp_path, LONG, items=2, minutes=10) as site:
        press(page, "Start")
        press(page, "Yes")
        run_out_the_clock(page, site)
        tables = finished(page, site)
    assert tables["decisions"][["decision", "confidence"]].to_numpy().tolist() == [["yes", ""]]
    assert tables["participants"]["status"].tolist() == ["complete"]


def test_an_item_that_the_clock_cuts_off_has_a_row_without_a_decision(page, tmp_path):
    with reading(page, tmp_path, LONG, items=2, minutes=10) as site:
        press(page, "Start")
        reached = word_number(page, 3)
        run_out_the_clock(page, site)
        tables = finished(page, site)
    [row] = tables["decisions"].itertuples()
    assert (row.decision, row.confidence) == ("", "") and reached <= row.words_read == len(tables["display"])
    assert read_tables(tmp_path / "tables")["decisions"].empty


def test_the_question_and_the_scale_are_in_view_on_a_phone_either_way_up(page, tmp_path):
    with reading(page, tmp_path, SHORT):
        press(page, "Start")
        press(page, "Yes")
        for width, height in [(390, 664), (844, 340), (568, 300)]:
            page.set_viewport_size({"width": width, "height": height})
            for part in page.locator("#timer, #question, .stage, #yes, #no, .scale button").all():
                expect(part).to_be_in_viewport(ratio=0.99)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
