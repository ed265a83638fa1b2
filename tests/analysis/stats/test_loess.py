import numpy as np
import pytest
from skmisc.loess import loess as netlib

from crowdtrial.analysis.stats import loess as module
from crowdtrial.analysis.stats.loess import loess


def sample(n, decimals):
    generator = np.random.default_rng(n)
    x = np.append(np.zeros(n // 10), generator.uniform(0, 100, n - n // 10).round(decimals))
    return x, np.log1p(x) / 8 + generator.normal(0, 0.05, n)


@pytest.mark.parametrize(("n", "decimals"), [(12, 2), (41, 2), (200, 0), (200, -1), (303, 3)])
def test_fits_and_errors_are_those_of_clevelands_code(n, decimals):
    x, y = sample(n, decimals)
    at = np.linspace(x.min(), x.max(), 23)
    model = netlib(x, y, span=0.75, degree=2, surface="direct", statistics="exact")
    model.fit()
    expected = model.predict(at, stderror=True)

    smooth = loess(x, y, at)

    assert smooth.exact
    np.testing.assert_allclose(smooth.fit, expected.values, rtol=1e-9)
    np.testing.assert_allclose(smooth.se, expected.stderr, rtol=1e-9)


def test_above_the_stated_size_errors_are_close_and_marked(monkeypatch):
    x, y = sample(1500, 3)
    at = np.arange(0.0, 100, 5)
    exact = loess(x, y, at)
    monkeypatch.setattr(module, "EXACT_POINTS", 1000)

    quick = loess(x, y, at)

    assert not quick.exact
    np.testing.assert_allclose(quick.fit, exact.fit, rtol=1e-12)
    np.testing.assert_allclose(quick.se, exact.se, rtol=1e-4)


@pytest.mark.parametrize("x", [[], [0, 1, 2], [0] * 20, [0, 60] * 10, [0] * 30 + [1, 2, 3]])
def test_too_few_distinct_times_give_no_curve(x):
    assert loess(np.array(x, float), np.linspace(0, 1, len(x)), np.zeros(1)) is None
