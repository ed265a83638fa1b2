"""A study that people met under 0.2.0 keeps the documents that it had, though a new study reads the file otherwise.

The earlier readings are what 0.2.0 returns for these files.
"""

import json

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.labelling import ItemsCorpus
from crowdtrial.config.upgrade import EARLY_DEFAULTS, TODAYS_DEFAULTS, upgrade
from crowdtrial.study.corpus.entries import labelled_entries
from crowdtrial.study.designs.protocol import check_segmenter
from crowdtrial.study.reading.stimuli import read_items

ARFF = "@relation r\n@attribute text string\n@attribute label {x,y}\n@data\n"
OPTIONS = [{"id": 0, "text": "food"}, {"id": 1, "text": "sport"}]
PRODIGY = json.dumps({"text": "a", "options": OPTIONS, "accept": [1], "answer": "accept"})


def reading(path, kept, **corpus):
    settings = ItemsCorpus(**upgrade({"corpus": corpus}, kept)["corpus"])
    try:
        entries = labelled_entries(path, settings, bool)
    except UserError:
        return "refused"
    return [(entry.text, entry.label) for entry in entries if not entry.left_out]


@pytest.mark.parametrize(
    ("name", "format", "content", "earlier", "today"),
    [
        ("c.arff", "arff", ARFF + "'a',x % sure\n", [("a", "x % sure")], [("a", "x")]),
        ("c.arff", "arff", ARFF + "50% off,x\n", [("50% off", "x")], "refused"),
        ("c.arff", "arff", ARFF + "a\tb,x\n", [("a\tb", "x")], "refused"),
        ("c.arff", "arff", ARFF + "a,\n", [("a", "")], "refused"),
        ("c.jsonl", "prodigy", PRODIGY, [("a", "1")], [("a", "sport")]),
        ("c.jsonl", "prodigy", PRODIGY.replace("1", "1.0"), [("a", "1")], [("a", "sport")]),
        ("c.jsonl", None, '{"text": NaN, "label": NaN}', [("NaN", "NaN")], [("", "")]),
        ("c.csv", None, "text,label\na,NA\n", [("a", "NA")], [("a", "")]),
        ("c.csv", None, "text,label\na,x\nb,x#y\n", [("a", "x"), ("b", "x#y")], [("a", "x")]),
        ("c.csv", None, "```\ntext,label\na,x\n```\n", [("a", "x"), ("```", "")], [("a", "x")]),
        ("c.csv", None, 'text;label\na;x\n"b, c;x"\n', [("a", "x"), ("b, c;x", "")], [("a", "x")]),
    ],
)
def test_a_file_is_read_as_its_study_began_by_reading_it(tmp_path, name, format, content, earlier, today):
    (tmp_path / name).write_text(content)

    assert reading(tmp_path / name, EARLY_DEFAULTS, format=format) == earlier
    assert reading(tmp_path / name, TODAYS_DEFAULTS, format=format) == today


def test_a_listed_class_may_be_spelt_as_a_missing_value_is(tmp_path):
    (tmp_path / "c.csv").write_text("text,label\na,NA\n")

    assert reading(tmp_path / "c.csv", TODAYS_DEFAULTS, classes={"NA": "North America"}) == [("a", "NA")]


@pytest.mark.parametrize("stem", ["train", "texts"])
def test_a_feather_file_beside_a_table_is_passed_over(tmp_path, stem):
    (tmp_path / f"{stem}.csv").write_text("text,label\na,x\n")
    (tmp_path / f"{stem}.feather").write_bytes(b"ARROW1")

    assert reading(tmp_path, EARLY_DEFAULTS) == [("a", "x")]


@pytest.mark.parametrize("name", ["texts.txt", "texts"])
def test_an_earlier_study_never_reads_a_feather_file(tmp_path, name):
    (tmp_path / name).write_text("text,label\na,x\n")
    (tmp_path / "texts.feather").write_bytes(b"ARROW1")

    assert reading(tmp_path, EARLY_DEFAULTS) == [("a", "x")]


def test_an_earlier_reading_study_passes_over_a_count_below_its_items(tmp_path):
    (tmp_path / "items.csv").write_text("id,topic\n7,grain\n9,trade\nCount,2\n")

    assert [item.id for item in read_items(tmp_path / "items.csv", as_written=True)] == ["7", "9"]


def test_another_version_of_icu_is_named_as_the_cause_of_a_changed_fingerprint():
    then = {"variants": {"a": {"segmenter": "ICU 1, rules 1"}, "b": {}}}
    check_segmenter(then, {"segmenter": "ICU 1, rules 1"})

    with pytest.raises(UserError, match=r"with ICU 1, rules 1, and this installation has ICU 2"):
        check_segmenter(then, {"segmenter": "ICU 2, rules 1"})
