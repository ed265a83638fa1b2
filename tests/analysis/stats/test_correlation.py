import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crowdtrial.analysis.stats.correlation import fisher_interval, spearman

X, Y = (pd.Series(row) for row in np.random.default_rng(0).integers(0, 5, (2, 30)).cumsum(axis=0))


def test_spearman_of_a_constant_is_nan_and_of_a_perfect_order_is_certain():
    assert math.isnan(spearman(X, X * 0).r)
    assert spearman(X, -X).p == 0


def test_fishers_interval_is_scipys():
    expected = stats.pearsonr(X, Y)

    found = fisher_interval(expected.statistic, 30, 0.1)

    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval(0.9)))


def test_the_interval_of_ranks_covers_the_true_correlation():
    generator, true = np.random.default_rng(1), 6 / math.pi * math.asin(0.3)
    draws = generator.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (1000, 21))
    found = [fisher_interval(stats.spearmanr(draw).statistic, 21, 0.05, ranks=True) for draw in draws]

    assert 0.93 < np.mean([each.low < true < each.high for each in found]) < 0.975
