import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.meta_analysis import effectsize_smd

from crowdtrial.analysis.stats.contrasts import contrast, hedges_g, holm

A = np.random.default_rng(1).normal(0.7, 0.1, 24)
B = np.random.default_rng(2).normal(0.6, 0.03, 11)


@pytest.mark.parametrize(
    ("groups", "weights", "expected"),
    [([A, B], [1, -1], stats.ttest_ind(A, B, equal_var=False)), ([A - 0.66], [1], stats.ttest_1samp(A - 0.66, 0))],
)
def test_contrasts_are_scipys_t_tests(groups, weights, expected):
    found = contrast(groups, weights, alpha=0.1)

    assert found.p == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval(0.9)))


def test_hedges_g_is_as_worked_by_hand_up_to_its_approximate_correction():
    g, variance = effectsize_smd(A.mean(), A.std(ddof=1), len(A), B.mean(), B.std(ddof=1), len(B))
    margin = 1.959964 * math.sqrt(variance)

    found = hedges_g(A, B, 0.05)

    assert found[0] == pytest.approx(g, rel=1e-4)
    assert found[1:] == pytest.approx((g - margin, g + margin), abs=0.02)


def test_holm_is_as_worked_by_hand_and_skips_missing_tests():
    p = [0.04, 0.001, 0.03, 0.6, 0.03, 0.7]

    adjusted = holm([math.nan, *p])

    assert math.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx([0.15, 0.006, 0.15, 1, 0.15, 1])
    assert math.isnan(holm([math.nan])[0])


@pytest.mark.parametrize("groups", [[[0.7], [0.5, 0.5]], [[0.7] * 3, [0.5] * 7]])
def test_without_a_spread_there_is_only_the_difference(groups):
    found = contrast(groups, [1, -1], 0.05)

    assert found.difference == pytest.approx(0.2)
    assert np.isnan([found.low, found.high, found.p, *hedges_g(*map(np.array, groups), 0.05)]).all()
