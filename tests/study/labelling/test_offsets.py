"""Offsets count in a text as it was saved, whatever the format of its table."""

import csv
import json

import pytest
from openpyxl import Workbook

from crowdtrial.config.labelling import ItemsCorpus
from crowdtrial.config.load import load_study
from crowdtrial.study.labelling.highlights import parse_spans
from crowdtrial.study.labelling.materials import LabellingMaterials
from crowdtrial.study.labelling.sources import corpus_without_classes, written_text
from tests.support.items import MARKED, write_items

TEXTS = ["Ask Maria.", "   Ask Maria now. ", '\n Well, "ask"\r\nMaria.', "\u00a0\tSee Maria."]


def save(path, rows):
    if path.suffix == ".xlsx":
        book = Workbook()
        for row in rows:
            book.active.append([cell.replace("\r", "_x000D_") for cell in row])
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)


def materials(folder, rows, name, question, **task):
    study = load_study(write_items(folder, [question], rows))
    if name:
        save(folder / name, [["A title"], list(rows[0]), [], *(list(row.values()) for row in rows)])
    corpus = study.corpus.model_copy(update={"path": name or study.corpus.path})
    study = study.model_copy(update={"corpus": corpus, "task": study.task.model_copy(update=task)})
    return LabellingMaterials(study, folder)


@pytest.mark.parametrize("name", [None, "c.csv", "c.tsv", "c.xlsx"])
def test_gold_spans_and_highlights_mark_what_their_offsets_name(tmp_path, name):
    starts = [text.index("Maria") for text in TEXTS]
    rows = [
        {"id": f"d{number}", "text": text, "spans": json.dumps([[start, start + 5]])}
        for number, (text, start) in enumerate(zip(TEXTS, starts, strict=True))
    ]
    question = {key: value for key, value in MARKED.items() if key != "options"} | {"gold_column": "spans"}

    items = materials(tmp_path, rows, name, question, highlights_column="spans").items.values()

    assert sorted(written_text(item.documents[0]) for item in items) == sorted(TEXTS)
    for item in items:
        [document] = item.documents
        [(start, end, *_)] = json.loads(item.gold[question["name"]])
        [highlight] = item.advice[0].spans
        assert written_text(document)[start:end] == "Maria"
        assert document.text[highlight.start : highlight.end] == "Maria"


@pytest.mark.parametrize(
    ("content", "settings", "saved"),
    [
        ('id, text\n1, a b\n2, " c, d"\n', {}, ["a b", " c, d"]),
        ('id,text\n1, "a\nb"\n2,  c\n', {}, ["a\nb", "  c"]),
        ("1,  a\n2,b \n", {"header": False, "text_column": 2}, ["  a", "b "]),
        ("id,body\n1,  a\n2,  \n3,'=b\n", {"text_column": 2}, ["  a", "=b"]),
    ],
)
def test_spaces_that_only_lay_a_file_out_are_not_in_its_texts(tmp_path, content, settings, saved):
    (tmp_path / "c.csv").write_text(content)

    corpus = corpus_without_classes(ItemsCorpus(**settings), tmp_path / "c.csv")

    assert list(map(written_text, corpus.pool)) == saved


def test_an_earlier_study_keeps_the_texts_and_columns_of_its_fingerprint(tmp_path):
    (tmp_path / "c.csv").write_text('id,text\n1,"  a "\n')

    [document] = corpus_without_classes(ItemsCorpus(rows_as_written=True), tmp_path / "c.csv").pool

    assert (document.text, document.columns) == ("a", {})


def test_without_weights_a_fraction_is_a_class():
    [span] = parse_spans("[[0, 1, 0.5]]", "a", "a", str, weighted=False)

    assert (span.label, span.weight) == ("0.5", None)
