"""The statistics of counts: drop-out, the natural break and the Bayes factor."""

import numpy as np
import pytest
from scipy import integrate, stats

from crowdtrial.analysis.stats import dropout
from crowdtrial.analysis.stats.breaks import natural_break
from crowdtrial.analysis.stats.dropout import fisher_test
from crowdtrial.analysis.stats.guessing import guessing_bayes_factor


@pytest.mark.parametrize(("lost", "totals"), [([1, 7], [25, 24]), ([3, 3], [10, 10]), ([0, 5], [5, 5])])
def test_two_conditions_give_scipys_fisher_test(lost, totals):
    expected = stats.fisher_exact([lost, np.subtract(totals, lost)]).pvalue

    assert fisher_test(lost, totals, None) == (pytest.approx(expected), True)


def test_more_conditions_sum_the_tables_that_are_as_rare(monkeypatch):
    lost, totals = [1, 2, 7], [20, 25, 22]
    law = stats.multivariate_hypergeom(totals, 10)
    chances = law.pmf([(a, b, 10 - a - b) for a in range(11) for b in range(11 - a)])
    expected = chances[chances <= law.pmf(lost) * (1 + 1e-9)].sum()

    assert fisher_test(lost, totals, None) == (pytest.approx(expected), True)
    monkeypatch.setattr(dropout, "EXACT_TABLES", 10)
    assert fisher_test(lost, totals, np.random.default_rng(0)) == (pytest.approx(expected, abs=0.003), False)


@pytest.mark.parametrize("seed", range(5))
def test_the_break_leaves_the_least_variance_within_groups(seed):
    counts = np.random.default_rng(seed).geometric(0.08, 25)

    def within(cut):
        return sum(np.sqrt(part).var() * len(part) for part in (counts[counts < cut], counts[counts >= cut]))

    assert natural_break(counts) == min(np.unique(counts)[1:], key=within)


@pytest.mark.parametrize(("counts", "expected"), [([2, 3, 3, 5, 30, 34, 900], 34), ([2, 2, 90], 90), ([1, 2], 2)])
def test_an_outlier_is_a_group_alone_only_if_there_is_no_other_split(counts, expected):
    assert natural_break(counts) == expected


@pytest.mark.parametrize("counts", [[], [4], [4, 4, 4]])
def test_equal_counts_have_no_break(counts):
    assert natural_break(counts) is None


@pytest.mark.parametrize(("right", "wrong", "options"), [(10, 10, 2), (18, 2, 2), (4, 9, 4), (0, 0, 3)])
def test_the_bayes_factor_is_the_ratio_of_integrated_likelihoods(right, wrong, options):
    honest, _ = integrate.quad(lambda e: stats.binom.pmf(wrong, right + wrong, e) * stats.beta.pdf(e, 1.5, 8.5), 0, 1)
    guessing = stats.binom.pmf(right, right + wrong, 1 / options)

    assert guessing_bayes_factor(right, wrong, options, (1.5, 8.5)) == pytest.approx(guessing / honest)
