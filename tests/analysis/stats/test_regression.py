import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

from crowdtrial.analysis.stats.regression import CannotFitError, regress

X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)).cumsum(axis=1), columns=list("abc"))
Y = X["a"] + np.random.default_rng(1).normal(size=20) * X["b"].abs()


def test_robust_errors_collinearity_and_f_follow_their_definitions():
    design = np.column_stack([np.ones(20), X])
    inverse = np.linalg.pinv(design)
    residuals = Y.to_numpy() - design @ inverse @ Y
    robust = np.sqrt(inverse**2 @ (residuals / (1 - np.diag(design @ inverse))) ** 2)
    f = (Y.var(ddof=0) - residuals.var()) / 3 / (residuals.var() / 16)

    fit = regress(Y, X)

    assert fit.terms["robust_se"].to_numpy() == pytest.approx(robust)
    assert fit.terms["robust_p"].to_numpy() == pytest.approx(2 * stats.t.sf(abs(inverse @ Y) / robust, 16))
    assert fit.terms["vif"][1:].tolist() == pytest.approx([variance_inflation_factor(design, at) for at in (1, 2, 3)])
    assert (fit.f, fit.f_p) == pytest.approx((f, stats.f.sf(f, 3, 16)))


def test_empty_constant_and_aliased_terms_are_dropped_and_change_nothing():
    fit = regress(Y, X.assign(empty=np.nan, constant=3.0, twice=2 * X["a"] + 1))

    assert fit.dropped == ["empty", "constant", "twice"]
    pd.testing.assert_frame_equal(fit.terms.dropna(how="all"), regress(Y, X).terms)


def test_a_term_that_one_person_decides_has_no_robust_errors():
    fit = regress(Y, X.assign(alone=np.arange(20) == 3))

    assert fit.terms["se"].notna().all()
    assert fit.terms["robust_se"].isna().all()


@pytest.mark.parametrize(
    ("outcome", "predictors", "reason"),
    [
        (Y[:4], X[:4], r"more people than its terms \(4\)"),
        (Y * 0 + 0.7, X, "same final accuracy"),
        (Y, X * 0, "behaved alike"),
        (2 * X["a"], X, "exactly"),
    ],
)
def test_what_cannot_be_fitted_says_why(outcome, predictors, reason):
    with pytest.raises(CannotFitError, match=reason):
        regress(outcome, predictors)
