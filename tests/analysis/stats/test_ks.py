from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from crowdtrial.analysis.stats import ks
from crowdtrial.analysis.stats.ks import ks_test

tied = st.lists(st.integers(0, 4), min_size=1, max_size=5)


def gap(a, b):
    return max(abs(sum(x <= v for x in a) * len(b) - sum(x <= v for x in b) * len(a)) for v in a + b)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(tied, tied)
def test_p_is_the_share_of_all_splits_that_part_as_far(a, b):
    pool = a + b
    splits = [
        gap([pool[i] for i in chosen], [v for i, v in enumerate(pool) if i not in chosen])
        for chosen in combinations(range(len(pool)), len(a))
    ]

    result = ks_test(a, b)

    assert result.statistic == pytest.approx(gap(a, b) / (len(a) * len(b)))
    assert result.p == pytest.approx(np.mean(np.array(splits) >= gap(a, b)))


@pytest.mark.parametrize("shift", [0, 0.3, 3])
def test_without_ties_it_is_scipys_exact_test_even_far_in_the_tail(shift):
    generator = np.random.default_rng(1)
    a, b = generator.normal(size=150), generator.normal(shift, size=110)

    assert ks_test(a, b).p == pytest.approx(ks_2samp(a, b, method="exact").pvalue, rel=1e-9, abs=0)


def test_above_the_stated_size_p_is_close_and_marked(monkeypatch):
    generator = np.random.default_rng(2)
    a, b = generator.normal(size=900), generator.normal(0.1, size=800)
    exact = ks_test(a, b)
    monkeypatch.setattr(ks, "EXACT_PRODUCT", 1000)

    quick = ks_test(a, b)

    assert (exact.exact, quick.exact) == (True, False)
    assert quick.p == pytest.approx(exact.p, rel=0.1)
