"""Factorial, mixed, within-people and pre/post designs, against what `designs/expected.R` found."""

from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from crowdtrial.analysis import sample_size
from crowdtrial.analysis.outcomes import tables
from tests.support.outcomes import ratings, results_of

FOLDER = Path(__file__).with_name("designs")
EXPECTED = pd.read_csv(FOLDER / "expected.csv")
CELLS = [
    {"name": f"{pay}-{advice}", "factors": {"pay": pay, "advice": advice}}
    for advice in ("none", "before", "after")
    for pay in ("flat", "bonus")
]
CONTRASTS = {
    "factorial": [["bonus-after", "flat-after"], {"flat-before": 0.5, "bonus-before": 0.5, "flat-none": -1}],
    "mixed": [{"bonus-after": 1, "bonus-none": -1, "flat-after": -1, "flat-none": 1}],
    "within": [["bonus-none", "flat-none"]],
    "prepost": [],
}


def design(name, **plan):
    frames = ratings(pd.read_csv(FOLDER / f"{name}.csv"))
    return results_of(frames, {} if name == "prepost" else {"conditions": CELLS}, **plan)


@cache
def found(name):
    results = design(name, contrasts=CONTRASTS[name], equivalence_margin=1.5, equal_variances=True)
    rows = {f"contrast {at}": row for at, row in enumerate(results.confirmatory.to_dict("records"), 1)}
    rows |= {row["effect"]: row for row in tables.factorial(results)}
    rows |= {f"block {row['a']}": row for row in tables.order_effects(results) if row["term"] == "block"}
    return rows | {
        f"{row['a']} - {row['b']}" + (f" at {row['block']}" if row["block"] else ""): row
        for row in tables.pairs(results)
    }


@pytest.mark.parametrize(("name", "what"), EXPECTED.query("design != 'power'").groupby(["design", "what"]).groups)
def test_it_matches_r(name, what):
    expected = EXPECTED.query("design == @name and what == @what").set_index("column")["value"].to_dict()

    assert {column: found(name)[what][column] for column in expected} == pytest.approx(expected, rel=1e-9)


def test_after_a_shared_first_block_the_test_is_of_the_last_allowing_for_the_first():
    expected = EXPECTED.query("column == 'adjusted_p' and what.str.endswith('at 3')")["value"]

    test = design("prepost").confirmatory

    assert test[["method", "by", "block"]].drop_duplicates().to_numpy().tolist() == [["baseline", "sequence", 3]]
    assert test["p"].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("name", ["factorial", "mixed", "within"])
def test_the_plan_can_name_an_interaction_in_either_order(name):
    expected = EXPECTED.query("design == @name and what == 'pay:advice' and column == 'p'")["value"]

    test = design(name, effect="advice:pay", equal_variances=True).confirmatory

    assert test["p"].tolist() == pytest.approx(expected.tolist())


def test_a_paired_sample_size_matches_r():
    size = sample_size(0.05, 0.12, conditions=3, power=0.9, paired=True)

    assert [size.per_condition] == [size.recruits] == EXPECTED.query("design == 'power'")["value"].tolist()
