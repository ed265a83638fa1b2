"""Awkward data give a report, with a plain note in place of what cannot be computed."""

import re

import pytest
from matplotlib.figure import Figure

from crowdtrial.analysis import analyze, tables_from
from tests.support.tables import made_up, notes, report_of

pytestmark = pytest.mark.filterwarnings("error")


def changed(stem, change, **options):
    frames = made_up(**options)
    return frames | {stem: change(frames[stem])}


CASES = {
    "one condition": (lambda: made_up({"dualist": 0.8}), "a comparison needs two conditions"),
    "two participants": (lambda: made_up(people=1), "need three people in each condition"),
    "constant accuracy": (lambda: changed("accuracy", lambda rows: rows.assign(accuracy=0.7)), "same final accuracy"),
    "nobody volunteers": (
        lambda: changed("actions", lambda rows: rows.query("action != 'volunteer_word'")),
        "nobody volunteered a word",
    ),
    "more terms than people": (lambda: made_up(people=5), "needs more people than its"),
    "a handful": (lambda: made_up(people=4), "need 5 people in a condition, and passive has 4 and dualist has 4"),
    "no document labels": (
        lambda: changed("actions", lambda rows: rows.query("action != 'label_doc'")),
        "label query docs and human error rate had no values",
    ),
    "no words": (lambda: made_up(words=(), people=2), "need 5 people"),
    "no actions": (lambda: changed("actions", lambda rows: rows[:0]), "nobody is left to analyse"),
    "no accuracies": (lambda: changed("accuracy", lambda rows: rows[:0]), "there is no regression"),
    "one accuracy each": (
        lambda: changed("accuracy", lambda rows: rows.groupby("participant").tail(1).assign(seconds=0)),
        "too few retrainings for a LOESS curve",
    ),
    "nobody finished": (
        lambda: changed("participants", lambda rows: rows.assign(status="active")),
        "nobody is left to analyse",
    ),
    "untimed actions": (lambda: changed("actions", lambda rows: rows.assign(seconds=None), people=3), "need 5 people"),
}


def assert_reads_well(text):
    assert not re.search(r"\b(nan|inf|None)\b|= –", text)


@pytest.mark.parametrize("case", CASES)
def test_a_note_stands_in(case):
    frames, note = CASES[case]

    report = report_of(frames())

    assert note in notes(report)
    cells = [" ".join(table.printed.to_numpy(str).ravel()) for table in report.tables if table.printed is not None]
    assert_reads_well(" ".join([*map(str, report.findings), report.facts["results"], notes(report), *cells]))
    if case in ("no words", "one accuracy each", "untimed actions"):  # these have panels with nothing to show
        for figure in report.figures:
            figure.draw(Figure())


@pytest.mark.soak(sample=2)
@pytest.mark.parametrize("keep_all", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_the_whole_report_is_written(case, keep_all, tmp_path):
    result = analyze(tables_from(CASES[case][0]()), tmp_path, keep_all=keep_all)

    assert_reads_well(re.sub(r'src="[^"]*"', "", result.path.read_text()))
