"""Every type of question about an item, in Chromium: by keyboard alone, by mouse and by touch."""

import json
import re
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect

from crowdtrial.config.question_types import TYPES
from crowdtrial.study.new_study import study_text
from tests.browser.test_labelling import at, keys
from tests.support.clicking import saved, serious_findings
from tests.support.items import BETTER, MARKED, RATED, SYSTEMS, TAGS, asked, outputs, write_items
from tests.support.needs import shared
from tests.support.servers import served
from tests.support.site import exported

TEXT = "👩‍👩‍👧 Zoe\u0308 met Ann Lee, at 北京大学."
EVERY_TYPE = [
    MARKED,
    asked("kind", "choice", options=["News", "Story"], not_sure=True),
    TAGS,
    RATED | {"rows": [{"name": "clear", "question": "Clear"}, {"name": "true", "question": "True"}]},
    asked("sure", "slider"),
    asked("count", "number", min=0),
    asked("why", "text"),
]


@contextmanager
def working(page, folder):
    with served(folder) as site:
        page.goto(f"{site.url}/join?id=ann")
        for step in ("consent", "start"):
            page.locator(f"[value={step}]").click()
        at(page, "labelling")
        yield site


def answers(page, site, *columns):
    saved(page)
    return exported(site.workspace)["answers"][list(columns or ["answer"])].astype(str).to_numpy().tolist()


def passages(answer):
    return [(TEXT[start:end], name) for start, end, name in json.loads(answer)]


def word(page, text):
    return page.locator(".markable span").get_by_text(text, exact=True)


def test_every_type_is_answered_by_keyboard_alone_and_survives_a_reload(page, tmp_path):
    with working(page, write_items(tmp_path, EVERY_TYPE, [{"text": TEXT}, {"text": "Next"}])) as site:
        keys(page, "Enter")
        expect(page.locator(".problem:visible")).to_have_count(8)
        expect(page.locator(".markable")).to_be_focused()
        keys(page, "Space", "ArrowRight", "Space", "End", "2", "Shift+ArrowLeft", "Home", "Delete")
        keys(page, "1", "Space", "ArrowRight", "Space")
        keys(page, "Tab", "Tab", "Tab", "Tab", "2", "3", "1", "2", "2")  # Past two marks and "nothing", to the choice.
        keys(page, "Tab", "Tab", "Tab", "Tab", "5", "2", "Tab", "End", "ArrowLeft", "Tab")
        page.keyboard.type("1,5")
        keys(page, "Tab")
        page.keyboard.type("A 1 note")
        page.reload()
        at(page, "labelling")
        assert not serious_findings(page)
        keys(page, "Enter")
        at(page, "labelling", 2)
        expect(page.locator(".markable .in, :checked")).to_have_count(0)
        [marked], *others = answers(page, site)
    assert passages(marked) == [("👩‍👩‍👧 Zoe\u0308", "who"), ("北京大学", "where")]
    assert others == [["Story"], ["x; z"], ["5"], ["2"], ["99"], ["1.5"], ["A 1 note"]]


def test_a_mouse_corrects_suggested_spans_and_feedback_names_the_right_ones(page, tmp_path):
    row = {"text": TEXT, "model": '[["met", "who"], ["北京", "where"]]', "truth": '[["Ann Lee", "who"]]'}
    question = MARKED | {"suggestion_column": "model", "gold_column": "truth"}
    condition = {"suggestions": "before", "prefill": True, "feedback": True}
    with working(page, write_items(tmp_path, [question], [row], condition)) as site:
        expect(page.locator(".marked li")).to_have_count(2)
        word(page, "met").click()
        word(page, "Lee").drag_to(word(page, "Ann"))
        page.locator("#confirm").click()
        at(page, "feedback")
        expect(page.locator("#verdict .right")).to_contain_text("Ann Lee")
        [[marked]] = answers(page, site)
    assert passages(marked) == [("Ann Lee", "who"), ("北京", "where")]


def test_a_finger_marks_by_two_taps_and_each_output_has_its_own_questions(phone, tmp_path):
    rows = [row | {"text": f"{row['text'].split()[0]} {TEXT}"} for row in outputs(2)[:5]]
    folder = write_items(tmp_path, [MARKED, RATED], rows, task={"outputs": "all"}, pages={"language": "ar"})
    with working(phone, folder) as site:
        shown = []
        for number, count in ((1, 3), (2, 2)):
            cards = phone.locator(".output:visible")
            expect(cards).to_have_count(count)
            at(phone, "labelling")
            assert phone.evaluate("document.documentElement.scrollWidth") <= 360
            for position, card in enumerate(cards.all()):
                first = card.locator(".markable").inner_text().split()[0]
                shown.append([next(name for name in SYSTEMS if SYSTEMS[name][0] == first), str(position + number)])
                word(card, "Ann").tap()
                word(card, "Lee").tap()
                card.locator(".type-likert label").nth(position + number - 1).tap()
            expect(cards.first.locator(".by-touch")).to_be_visible()
            assert not serious_findings(phone)
            phone.locator("#confirm").tap()
        expect(phone.locator("#code")).to_be_visible()
        table = exported(site.workspace)["answers"]
    assert table[table.question == "good"][["system", "answer"]].to_numpy().tolist() == shown
    start = len("Fine ") + TEXT.index("Ann")
    assert set(table[table.question == "names"].answer) == {json.dumps([[start, start + 7, "who"]])}


def test_markdown_runs_nothing_and_fetches_nothing(page, tmp_path):
    text = (
        "<img src=x onerror=alert(1)> ![a](/picture) [b](/link)\n\n```\n<b>\n```\n\n|h|\n|-|\n|c|\n\n" + "line\n\n" * 60
    )
    show = [{"column": "text", "markdown": True}]
    folder = write_items(tmp_path, [BETTER], [row | {"text": text} for row in outputs(1)], task={"show": show})
    with working(page, folder):
        expect(page.locator("#item :is(img, a, b, script)")).to_have_count(0)
        expect(page.locator(".output pre")).to_have_text(["<b>", "<b>"])
        expect(page.locator(".output td")).to_have_count(2)
        assert page.locator(".output .passage").first.bounding_box()["height"] > 1500
        expect(page.locator("#confirm")).to_be_in_viewport()


def test_a_new_type_needs_one_class_and_one_widget(page, tmp_path, request):
    from tests.study.toys import stars

    request.addfinalizer(lambda: TYPES.pop(stars.Stars.name))
    rows = [{"text": "a", "truth": "**"}, {"text": "b", "truth": "*"}]
    with working(page, write_items(tmp_path, [asked("nice", "stars", gold_column="truth")], rows)) as site:
        page.get_by_role("combobox").select_option("★★")
        page.locator("#confirm").click()
        at(page, "labelling", 2)
        assert answers(page, site, "answer", "correct") == [["**", "True"]]


@pytest.mark.parametrize(
    ("preset", "table", "presses", "entered"),
    [
        ("pairs", "evaluations/vicuna2023", ["a", "t", "b"], ["A", "tie", "B"]),
        ("ratings", "evaluations/rankme2018", ["15", "42", "33"], list("154233")),
        ("assisted", "studies/zhang2023", ["2", "4", "1"], ["B", "D", "A"]),
    ],
)
def test_a_published_table_goes_from_init_to_an_export_of_what_was_entered(
    page, tmp_path, preset, table, presses, entered
):
    path = shared(f"data/{table}/items.csv")
    text = study_text(preset, tmp_path, name="own", corpus=path, marketplace="link")
    (tmp_path / "study.toml").write_text(text.replace('name = "alone"', 'name = "alone"\nsuggestions = "before"'))
    source = pd.read_csv(path, dtype=str, keep_default_na=False)
    with working(page, tmp_path) as site:
        read = []
        for number, pressed in enumerate(presses, 1):
            read.append(page.locator(".passage:visible").all_text_contents())
            keys(page, *pressed, "Enter")
            at(page, "labelling", number + 1)
        saved(page)
        exported_answers = exported(site.workspace)["answers"].astype(str)
    assert exported_answers.answer.tolist() == entered
    for texts, (_, row) in zip(read, exported_answers.drop_duplicates("position").iterrows(), strict=True):
        own = source[source.item == row["item"]]
        systems = [row[name] for name in ("system", "system_a", "system_b") if name in row]
        columns = [own.input.iloc[0], *own.set_index("system").text[systems]] if systems else own.question.tolist()
        assert list(map(letters, texts)) == list(map(letters, columns))


def letters(text):
    """Markdown's marks and the name of a code block's language are not on the page."""
    return "".join(filter(str.isalpha, re.sub(r"```[\w+]*", "", text)))
