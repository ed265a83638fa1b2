"""Any mix of questions, systems and judges, and any amount of data, gives a report that reads well."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from crowdtrial.analysis import tables_from
from devtools.evaluations import pairs, ratings
from tests.support.systems import folder_of
from tests.support.tables import notes, report_of, table

pytestmark = [pytest.mark.soak(sample=6), pytest.mark.filterwarnings("error")]

CELLS = {
    "likert": ["1", "2", "5"],
    "number": ["0.5", "17", "1000"],
    "choice": ["x", "y", "z"],
    "choices": ["x; y", "[]", "z"],
    "spans": ['[[0, 3, "x"]]', "[]", '[[0, 7, "y"]]'],
    "text": ["Fine", "Odd", "Bad"],
    "preference": ["A", "B", "tie"],
}


def drawn(seed):
    rng = np.random.default_rng(seed)
    systems, items, raters = rng.choice([2, 3, 7]), rng.choice([1, 2, 12]), rng.choice([1, 3, 8])
    parts, questions = [], []
    for kind in dict.fromkeys([list(CELLS)[seed % len(CELLS)], rng.choice(list(CELLS))]):
        rows = (pairs if kind == "preference" else ratings)(seed, (0,) * systems, items, raters, min(raters, 2))
        cells = [*CELLS[kind][: rng.choice([1, 3], p=[0.2, 0.8])], *[""] * rng.integers(2)]
        rows = rows.assign(question=kind, answer=rng.choice(cells, len(rows)))
        for column in ("gold", "suggested", "judge_m"):
            rows[column] = rng.choice(cells, len(rows)) if rng.random() < 0.5 else ""
        parts.append(rows.sample(frac=rng.choice([0.3, 1]), random_state=seed) if len(rows) > 4 else rows)
        questions.append({"name": kind, "type": kind, "options": ["x", "y", "z"] if "choice" in kind else []})
    answers = pd.concat(parts, ignore_index=True).fillna("")
    if "system" in answers and "system_a" not in answers and rng.random() < 0.3:
        answers = answers.assign(item=answers["item"] + answers["system"], system="")
    described = pd.DataFrame({"item": answers["item"].unique(), "word_offsets": json.dumps([[0, 3], [4, 7]])})
    described["topic"] = rng.choice(["p", "q", ""], len(described))
    plan = [{}, {"split_by": ["topic", "condition"]}, {"compare": "topic"}, {"compare": "condition"}][rng.integers(4)]
    frames, info = folder_of(answers, described, questions, **plan)
    conditions = rng.choice(["c", "d"][: rng.integers(1, 3)], len(frames["trials"]))
    for stem in ("participants", "trials"):
        frames[stem]["condition"] = conditions
    frames["participants"]["status"] = np.where(rng.random(len(conditions)) < 0.15, "incomplete", "complete")
    return tables_from(frames, info)


@pytest.mark.parametrize("seed", range(56))
def test_nothing_breaks(seed):
    report = report_of(drawn(seed), keep_all=True)

    cells = [" ".join(each.printed.to_numpy(str).ravel()) for each in report.tables if each.printed is not None]
    text = " ".join([*map(str, report.findings), *report.warnings, report.facts["methods"], notes(report), *cells])
    assert not re.search(r"\b(nan|inf|None|NA)\b|= –|\(–|was –|averaged \.", text), text
    assert table(report, "codebook").query("meaning == ''").empty
    assert all(list(each.data.columns) for each in report.tables)
    for figure in report.figures:
        figure.draw(Figure())
