"""The statistics that statsmodels and SciPy compute, held to what R computes from the same numbers."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis.stats.correlation import spearman
from crowdtrial.analysis.stats.ranks import mann_whitney, signed_rank
from crowdtrial.analysis.stats.regression import regress
from tests.support.needs import program


def vector(values):
    return f"c({', '.join(repr(float(value)) for value in values)})"


def in_r(*expressions):
    """Return the numbers that each expression gives."""
    script = "\n".join(f'cat(sprintf("%.17g", suppressWarnings({each})), "\\n")' for each in expressions)
    words = [program("Rscript"), "--vanilla", "--default-packages=stats", "-"]
    done = subprocess.run(words, input=script, capture_output=True, text=True, check=True)
    lines = done.stdout.replace("NA", "nan").splitlines()
    return [pytest.approx(list(map(float, line.split())), rel=1e-8, abs=1e-20, nan_ok=True) for line in lines]


def samples(size, seed):
    """Return samples without ties, with ties and zeros, and with a single zero."""
    values = np.random.default_rng(seed).normal(0.3, 1, size).round(8)
    return [values, values.round(), np.append(values[1:], 0)]


def test_mann_whitney_is_exact_or_normal_where_r_is():
    sizes = [(1, 1), (3, 5), (9, 12), (49, 49), (50, 6), (6, 50), (70, 80)]
    pairs = [pair for m, n in sizes for pair in zip(samples(m, m), samples(n, n + 100), strict=True)]
    pairs += [([1, 1], [1, 1, 1]), ([1, 4], [2, 3]), (range(49), range(100, 149))]

    found = [mann_whitney(a, b) for a, b in pairs]

    expected = in_r(*(f"with(wilcox.test({vector(a)}, {vector(b)}), c(statistic, p.value))" for a, b in pairs))
    assert [[test.statistic, test.p] for test in found] == expected
    assert found[-1].excess == -49 * 49 / 2


def test_the_signed_rank_test_is_exact_or_normal_where_r_is():
    cases = [sample for size in (1, 2, 8, 13, 49, 50, 51, 90) for sample in samples(size, size)]
    cases += [[0, 0, 0], [1, -1], [1, 2, -3], range(1, 50), range(-49, 0)]

    found = [signed_rank(differences) for differences in cases]

    expected = in_r(*(f"with(wilcox.test({vector(case)}), c(statistic, p.value))" for case in cases))
    assert [[test.statistic, test.p] for test in found] == expected
    assert found[-2].excess == -found[-1].excess == 49 * 50 / 4


def test_spearman_with_ties_is_rs():
    x, y = (pd.Series(row) for row in np.random.default_rng(0).integers(0, 5, (2, 30)).cumsum(axis=0))

    found = spearman(x, y)

    test = f'cor.test({vector(x)}, {vector(y)}, method = "spearman", exact = FALSE)'
    assert [[found.r, found.p]] == in_r(f"with({test}, c(estimate, p.value))")


def test_the_regression_and_its_fit_without_each_person_are_rs():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)).cumsum(axis=1), columns=["a", "b"])
    y = x["a"] + np.random.default_rng(1).normal(size=20) * x["b"].abs()

    fit = regress(y, x)

    assert [
        fit.terms[["beta", "se", "p"]].to_numpy().T.ravel().tolist(),
        [fit.r2, fit.adjusted_r2, fit.f],
        fit.without.to_numpy().ravel().tolist(),
    ] == in_r(
        f"{{d <- data.frame(y = {vector(y)}, a = {vector(x['a'])}, b = {vector(x['b'])});"
        "s <- summary(lm(y ~ a + b, d)); coef(s)[, -3]}",
        "c(s$r.squared, s$adj.r.squared, s$fstatistic[1])",
        "sapply(1:20, function(i) with(summary(lm(y ~ a + b, d[-i, ])),"
        "c(coefficients[, 3] * sign(coef(s)[, 1]), r.squared)))",
    )
