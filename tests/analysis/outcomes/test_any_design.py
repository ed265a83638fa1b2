"""Any design, plan and amount of data gives a report that reads well, or a refusal of the plan."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure

from crowdtrial.analysis import tables_from
from crowdtrial.config.errors import UserError
from tests.support.outcomes import in_blocks
from tests.support.tables import notes, report_of, table

pytestmark = [pytest.mark.soak, pytest.mark.filterwarnings("error")]

CELLS = [{"name": name, "factors": {"p": at % 2, "q": at // 2}} for at, name in enumerate("abcd")]
DESIGNS = ["a,b,c,d", "ab,ba", "ab,ba,cd,dc", "ab,cd", "aaa,aba,aca", "abcd,bdac,cadb,dcba", "aa,bb", "aba", "a,ab,abc"]
PLANS = [
    {},
    {"test": "rank"},
    {"test": "adjusted"},
    {"test": "items"},
    {"test": "equivalence", "equivalence_margin": 1},
    {"effect": "p:q"},
    {"effect": "q"},
    {"block": 1},
    {"contrasts": [["a", "b"], {"a": 2, "b": -1, "c": -1}], "equivalence_margin": 0.5},
    {"primary_outcome": "survey_once"},
    {"primary_outcome": "survey_once", "effect": "q"},
]


SEEDS = range(len(DESIGNS) * len(PLANS))
"""There is one for each design with each plan."""
REFUSED = dict.fromkeys((18, 21, 24, 26), "needs conditions that the same people meet") | {63: "does not compare"}
"""These designs cannot follow their plan. Every other seed must give a report."""


def drawn(seed):
    rng = np.random.default_rng(seed)
    most, points = rng.choice([2, 4, 9]), rng.choice([1, 3, 50], p=[0.1, 0.5, 0.4])
    frames = in_blocks(
        {
            " > ".join(order): [
                rng.integers(points, size=len(order) if rng.random() < 0.85 else 1) + (order[0] == "b") * points
                for _ in range(rng.integers(1, most + 1))
            ]
            for order in DESIGNS[seed % len(DESIGNS)].split(",")
        }
    )
    people = frames["participants"]
    people["survey_once"] = rng.integers(5, size=len(people))
    people["status"] = np.where(rng.random(len(people)) < rng.choice([0, 0.2, 0.9]), "incomplete", "complete")
    info = {"conditions": CELLS, "plan": PLANS[seed // len(DESIGNS)]}
    return tables_from(frames, info)


@pytest.mark.parametrize(("seed", "reason"), REFUSED.items())
def test_an_impossible_plan_is_refused(seed, reason):
    with pytest.raises(UserError, match=reason):
        report_of(drawn(seed))


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed not in REFUSED])
def test_nothing_breaks(seed):
    report = report_of(drawn(seed))

    cells = [" ".join(each.printed.to_numpy(str).ravel()) for each in report.tables if each.printed is not None]
    text = " ".join([*map(str, report.findings), *report.warnings, report.facts["methods"], notes(report), *cells])
    assert not re.search(r"\b(nan|inf|None|NA)\b|= –|\(–|averaged \.", text), text
    assert table(report, "codebook").query("meaning == ''").empty
    for figure in report.figures:
        figure.draw(Figure())
