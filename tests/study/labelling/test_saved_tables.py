"""Tables of items and outputs, as people save them."""

import json
import tomllib

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.wording import Wording
from crowdtrial.study.labelling.task import LabellingTask
from crowdtrial.study.new_study import study_text
from tests.support.items import BETTER, MARKED, asked, write_items

OUTPUTS = "item,system,input,text\n1,a,Why?,So.\n1,b,Why?,Just so.\n"
CHOICES = "id,question,option_a,option_b,answer\n1,Which one?,red,blue,A\n2,And now?,up,down,B\n"


def initial_settings(folder, preset, content, name="c.csv"):
    (folder / name).write_text(content)
    return tomllib.loads(study_text(preset, folder, name="own", corpus=folder / name))


def pair_task(folder, question, cells, **settings):
    """Return a task on one input and two systems, whose rows have these cells in the column `extra`."""
    rows = [
        {"item": "i", "system": system, "input": "Why?", "text": f"By {system}.", "extra": cell}
        for system, cell in zip("ab", cells, strict=True)
    ]
    return LabellingTask(load_study(write_items(folder, [question], rows, **settings)), folder)


def gold_answers(task):
    return [answer for item in task.materials.items.values() for answer in item.gold.values()]


@pytest.mark.parametrize("above", ["Our outputs\n\n", "# Exported: today\n# Rows: 2\n", "About,,Values,\n", "```\n"])
@pytest.mark.parametrize(("preset", "table"), [("pairs", OUTPUTS), ("assisted", CHOICES)])
def test_init_passes_over_rows_above_the_header(tmp_path, preset, table, above):
    clean = initial_settings(tmp_path, preset, table)

    assert initial_settings(tmp_path, preset, above + table) == clean


def test_init_takes_span_classes_that_differ_in_case_or_spacing_for_one(tmp_path):
    lines = [json.dumps({"text": "a word", "spans": [[2, 6, name]]}) for name in ("ORG", "ORG", "org", " ORG ")]

    settings = initial_settings(tmp_path, "spans", "\n".join(lines), "c.jsonl")

    assert settings["task"]["questions"][0]["options"] == ["ORG"]


@pytest.mark.parametrize("scores", [("1,234.5", "987.5"), ("1.234", "987,5"), ("1 234", "987"), ("0.6", "55%")])
def test_the_higher_score_wins_a_pair_however_numbers_are_written(tmp_path, scores):
    assert gold_answers(pair_task(tmp_path, BETTER | {"gold_column": "extra"}, scores)) == ["A"]


def test_a_score_that_could_be_two_numbers_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"'1,234' could mean 1234 or 1\.234"):
        pair_task(tmp_path, BETTER | {"gold_column": "extra"}, ("1,234", "987"))


@pytest.mark.parametrize(
    ("keys", "cells", "gold"),
    [
        ({"type": "number"}, ("1.234", "0,125"), [1234, 0.125]),
        ({"type": "likert", "options": ["Poor", "Very good"]}, ("very good", "1"), [2, 1]),
        ({"type": "likert", "options": ["0", "1", "2"]}, ("1", "1.0"), [2, 2]),
    ],
)
def test_a_gold_number_or_rating_is_read_as_it_was_meant(tmp_path, keys, cells, gold):
    question = asked("q", "number", gold_column="extra") | keys

    assert gold_answers(pair_task(tmp_path, question, cells)) == gold


def test_check_finds_a_value_of_a_planned_split_that_is_spelt_in_two_ways(tmp_path):
    [report] = pair_task(tmp_path, BETTER, ("web", "WEB"), plan={"split_by": ["extra"]}).corpora()

    assert report.problems[0].startswith("The extra values 'web' and 'WEB' differ only in spelling.")


def test_check_counts_the_outputs_that_lack_a_shown_column_as_merged_cells_leave_them(tmp_path):
    task = pair_task(tmp_path, BETTER, ("Context", ""), task={"show": ["extra", "text"]})

    assert "Outputs that are shown without their extra, since its cell is empty: 1" in task.summary()


def test_a_studys_own_word_for_a_document_also_counts_its_items():
    wording = Wording("fr", {"Document {number} of {total}": "Texte {number} sur {total}"})

    assert wording.for_scripts["Item {number} of {total}"] == "Texte {number} sur {total}"


@pytest.mark.parametrize(("span", "lines"), [([4, 9, "who"], 0), ([5, 10, "who"], 1)])
def test_check_finds_spans_whose_offsets_are_shifted(tmp_path, span, lines):
    rows = [{"text": "Ask Maria today.", "spans": json.dumps([span])}]
    task = LabellingTask(load_study(write_items(tmp_path, [MARKED | {"gold_column": "spans"}], rows)), tmp_path)

    assert sum("inside a word" in line for line in task.summary()) == lines
