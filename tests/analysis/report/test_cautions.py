"""Floors, ceilings, and results that a few people decide."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crowdtrial.analysis.report.cautions import floors_and_ceilings, too_few
from crowdtrial.analysis.stats.fragility import (
    FloorOrCeiling,
    extremes,
    floor_or_ceiling,
    influential_participants,
    refit_without_few,
)
from crowdtrial.analysis.stats.regression import regress
from tests.support.tables import made_up, notes, report_of, table

SPREAD = np.linspace(0.55, 0.7, 7).tolist()


@pytest.mark.parametrize(
    ("values", "bounds", "expected"),
    [
        ([0.5] * 28 + SPREAD, (0, 1), FloorOrCeiling(0.5, 28, 35, "floor")),
        ([0.5] * 27 + [0.49] + SPREAD, (0, 1), FloorOrCeiling(0.5, 27, 35, "floor")),
        ([1.0] * 4 + SPREAD, (0, 1), FloorOrCeiling(1, 4, 11, "ceiling")),
        ([5, 5, 5, 4, 3, 2], (1, 5), FloorOrCeiling(5, 3, 6, "ceiling")),
        ([0.7] * 6, (0, 1), FloorOrCeiling(0.7, 6, 6, "")),
        ([0.84] * 28 + [0.85, 0.861, 0.9], (0, 1), FloorOrCeiling(0.84, 28, 31, "")),
        ([4, 4, 4, 4, 4, 3], (1, 5), None),
        ([0.2] * 7 + [0, 0.4, 0.4], (0, 1), None),
        ([0.5] * 27 + [0.495, 0.505, 0.505, 0.51], (0, 1), FloorOrCeiling(0.5, 27, 31, "floor")),
        ([0.6] * 8 + SPREAD, (0, 1), None),
        (SPREAD, (0, 1), None),
        ([1, 1, 1, np.nan, np.nan], (0, 1), None),
    ],
)
def test_what_counts_as_a_floor_or_a_ceiling(values, bounds, expected):
    assert floor_or_ceiling(values, bounds, chance=0.5) == expected


def test_a_pile_is_named_with_its_group_and_its_count():
    said = floors_and_ceilings({"spread": SPREAD, "stuck": [0.5] * 28 + SPREAD}, "accuracy", 3, (0, 1), 0.5)

    assert said == "accuracy has a floor: 28 of 35 people in stuck are at exactly 0.500"
    assert floors_and_ceilings({"spread": SPREAD}, "accuracy", 3) == ""


def test_too_few_says_how_many_are_needed_and_who_lacks_them():
    assert (
        too_few("bands", {"a": 5, "b": 2, "c": 0}) == "bands need 5 people in a condition, and b has 2 and c has none."
    )
    assert too_few("bands", {"a": 5}) == ""


@pytest.mark.parametrize("seed", range(12))
def test_the_few_who_decide_a_test_are_found_whenever_trying_every_pair_finds_them(seed):
    generator = np.random.default_rng(seed)
    a, b = pd.Series(generator.normal(1.3, 1, 10)), pd.Series(generator.normal(0, 1, 10), range(10, 20))

    def p_without(people):
        return stats.ttest_ind(*(g.to_numpy()[~g.index.isin(people)] for g in (a, b)), equal_var=False).pvalue

    gone, p = influential_participants(p_without, extremes([a, b]), 20, 0.05)

    assert bool(gone) == any(p_without(pair) >= 0.05 for pair in combinations(range(20), 2))
    assert not gone or p == p_without(gone) >= 0.05


def test_two_people_who_hold_up_a_fit_are_named_and_a_sound_fit_is_left_alone():
    x = pd.DataFrame({"words": [*np.arange(28) % 5, 40, 45]})
    noise = pd.Series(np.random.default_rng(0).normal(0, 0.02, 30))
    propped, sound = noise + 0.2 * (x["words"] > 30), noise + 0.05 * x["words"]

    def search(y):
        return refit_without_few(y, x, regress(y, x), "r2", lambda fit: fit.r2 > 0.5)

    gone, refit = search(propped)
    assert sorted(gone) == [28, 29]
    _, (error,), *_ = np.linalg.lstsq(x[:28].assign(one=1), propped[:28])
    assert refit.r2 == pytest.approx(1 - error / (28 * np.var(propped[:28])))
    assert search(sound) is None


def ending_at(passive, dualist):
    frames = made_up(people=len(passive))
    last = frames["accuracy"].groupby("participant").tail(1).index
    frames["accuracy"].loc[last, "accuracy"] = [*passive, *dualist]
    return frames


def test_a_floor_and_the_people_who_decide_the_test_stand_beside_the_finding_and_in_the_text_for_a_paper():
    passive, dualist = np.linspace(0.49, 0.51, 20), [0.5] * 14 + [0.6, 0.62, 0.65, 0.7, 0.8, 0.9]
    report = report_of(ending_at(passive, dualist), keep_all=True)

    floor, few = (text for text in report.warnings if "at chance" not in text)
    assert floor.startswith("pets: final accuracy has a floor: 14 of 20 people in dualist are at exactly 0.500.")
    gone = {int(name[1:]) - 21 for name in re.findall(r"p\d{3}", few)}
    rest = [value for at, value in enumerate(dualist) if at not in gone]
    p = stats.ttest_ind(rest, passive, equal_var=False).pvalue
    assert table(report, "confirmatory")["p"].item() < 0.05 < p
    assert float(few.rpartition("without them p = ")[2][:-1]) == pytest.approx(p, abs=5e-4)
    assert "14 of 20 people in dualist" in report.facts["results"]
    assert "14 of 20 people in the regression" in notes(report)


def test_a_handful_of_teachers_get_their_curves_and_no_tests_or_subgroups():
    report = report_of(made_up(people=1))

    assert list(map(str, report.findings)) == [
        "pets: there are too few people to answer the study's question. Tests need 3 people in a condition, and "
        "passive has 1 and dualist has 1."
    ]
    assert [figure.name for figure in report.figures] == ["figure2"]
    assert {each.name for each in report.tables if each.is_shown} == {"summary", "effort", "flow", "plan", "codebook"}
    assert table(report, "ks").empty
    assert "KS" not in report.facts["results"] and "bootstrap" not in report.facts["methods"]
