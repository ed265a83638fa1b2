"""Ordinary least squares by statsmodels, with robust errors and a measure of collinearity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.stats.contrasts import CONSTANT

_FULL_LEVERAGE = 1 - 1e-9
"""A person with more leverage than this decides a term alone."""


class CannotFitError(ValueError):
    """The regression cannot be fitted. The message says why, as the end of a sentence."""


@dataclass(frozen=True)
class Regression:
    """A fitted regression."""

    terms: pd.DataFrame
    """Each term has `beta`, `se`, `p`, `robust_se`, `robust_p` (HC3) and `vif`. All are NaN if it was dropped."""
    r2: float
    adjusted_r2: float
    f: float
    f_p: float
    n: int
    dropped: list[str]
    """These terms have no values, do not vary, or follow from earlier ones."""
    without: pd.DataFrame
    """A person's row has the fit without them: `r2`, and each term's t, which is positive while it keeps its sign."""


def regress(outcome: "pd.Series[float]", predictors: pd.DataFrame) -> Regression:
    """Fit the outcome on the predictors and an intercept. As in R's `lm`, people who lack a value are left out."""
    from statsmodels.regression.linear_model import OLS

    design = predictors.dropna(axis=1, how="all").assign(outcome=outcome).dropna().astype(float)
    y = design.pop("outcome")
    design.insert(0, "intercept", 1.0)
    varying = ["intercept", *design.columns[design.std() > CONSTANT]]
    if len(y) <= len(varying):
        raise CannotFitError(f"it needs more people than its terms ({len(varying)}), and has {len(y)}")
    if y.std() < CONSTANT:
        raise CannotFitError("everyone has the same final accuracy")
    kept = _independent_terms(design[varying])
    if kept == ["intercept"]:
        raise CannotFitError("everyone behaved alike")
    fit = OLS(y.to_numpy(), design[kept].to_numpy(), hasconst=True).fit()
    if fit.ssr / fit.centered_tss < CONSTANT:
        raise CannotFitError("its terms fit every person exactly, which leaves no error to judge them by")

    leverage = fit.get_influence().hat_matrix_diag
    leverage = np.where(leverage > _FULL_LEVERAGE, np.nan, leverage)
    terms = pd.DataFrame({"beta": fit.params, "se": fit.bse, "p": fit.pvalues}, index=kept)
    terms["robust_se"] = terms["robust_p"] = np.nan
    if not np.isnan(leverage).any():
        robust = fit.get_robustcov_results("HC3", use_t=True)
        terms["robust_se"] = robust.bse
        terms["robust_p"] = robust.pvalues
    terms["vif"] = [np.nan, *np.diag(np.linalg.inv(design[kept[1:]].corr()))]
    return Regression(
        terms.reindex(["intercept", *predictors.columns]),
        r2=float(fit.rsquared),
        adjusted_r2=float(fit.rsquared_adj),
        f=float(fit.fvalue),
        f_p=float(fit.f_pvalue) if fit.fvalue > 0 else 1.0,  # Rounding can put an F of zero just below it.
        n=len(y),
        dropped=[term for term in predictors.columns if term not in kept],
        without=pd.DataFrame(_leave_one_out(fit, leverage), index=y.index, columns=[*kept, "r2"]),
    )


def _independent_terms(design: pd.DataFrame) -> list[str]:
    """Return the columns that are no linear combination of earlier ones."""
    kept: list[str] = []
    for term in design.columns:
        if np.linalg.matrix_rank(design[[*kept, term]].to_numpy(), rtol=1e-9) > len(kept):
            kept.append(term)
    return kept


def _leave_one_out(fit: Any, leverage: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a row for each person, with each term's t and then R² in the fit without that person.

    These are the closed forms of Belsley, Kuh and Welsch (1980). statsmodels would fit the model once for each person.
    """
    n = fit.nobs
    weights = fit.model.exog @ fit.normalized_cov_params  # how much each person's outcome counts in each coefficient
    deleted_residuals = fit.resid / (1 - leverage)
    betas = fit.params - weights * deleted_residuals[:, None]
    error_squares = fit.ssr - fit.resid * deleted_residuals
    deviations = fit.model.endog - fit.model.endog.mean()
    total_squares = fit.centered_tss - deviations**2 * n / (n - 1)
    unscaled_variances = np.diag(fit.normalized_cov_params) + weights**2 / (1 - leverage)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        standard_errors = np.sqrt(unscaled_variances * error_squares[:, None] / (fit.df_resid - 1))
        t_values = betas / standard_errors * np.sign(fit.params)
        return np.column_stack([t_values, 1 - error_squares / total_squares])
