"""Alpha on imported sets and spans, against NLTK 3.10.4.

Each expected value is `nltk.metrics.agreement.AnnotationTask(triples, distance).alpha()`, with `masi_distance` for sets
and the default distance otherwise. A triple of spans is a rater, a word of a text, and that word's class.
"""

import json
import random

import pandas as pd
import pytest

from crowdtrial.analysis import import_table, read_tables
from tests.support.labels import Told

OPTIONS = ("food", "noise", "price", "staff")
WORDS = ("The", "naïve", "cook", "𐐀𐐨", "met", "Ольга", "in", "New", "York", "today")


def ratings(answer_about):
    """Two to four raters of each of 30 items, who copy the item's usual answer part by part, with some slips."""
    draw = random.Random(1).random
    for item in range(30):
        usual = [draw() for _ in WORDS]
        for rater in range(2 + item % 3):
            yield f"r{(item + rater) % 5}", item, answer_about(item, [draw() if draw() < 0.3 else own for own in usual])


def chosen(item, draws):
    return frozenset(option for option, draw in zip(OPTIONS, draws, strict=False) if draw < 0.4) or frozenset({"none"})


def classes(item, draws):
    return ["person" if draw < 0.2 else "place" if draw < 0.35 else "" for draw in draws[: 5 + item % 6]]


def passages(own_classes):
    starts = [len(" ".join([*WORDS[:at], ""])) for at in range(len(WORDS))]
    return [[starts[at], starts[at] + len(WORDS[at]), name] for at, name in enumerate(own_classes) if name]


def told(rows, folder):
    pd.DataFrame(rows, columns=["rater", "item", "answer", "text"]).to_csv(folder / "answers.csv", index=False)
    import_table(folder / "answers.csv", folder / "tables")
    return Told(read_tables(folder / "tables"))


def test_sets(tmp_path):
    report = told([(rater, item, json.dumps(sorted(own)), "") for rater, item, own in ratings(chosen)], tmp_path)

    assert report["rater_agreement"]["alpha"].item() == pytest.approx(0.3031185125, abs=1e-9)
    by_option = report["option_agreement"].set_index("option")["alpha"]
    assert list(by_option[list(OPTIONS)]) == pytest.approx([0.5458356114, 0.1730545877, 0.555, 0.555], abs=1e-9)


def test_spans(tmp_path):
    rows = [
        (rater, item, json.dumps(passages(own)), " ".join(WORDS[: len(own)])) for rater, item, own in ratings(classes)
    ]

    assert told(rows, tmp_path)["rater_agreement"]["alpha"].item() == pytest.approx(0.5031622526, abs=1e-9)
