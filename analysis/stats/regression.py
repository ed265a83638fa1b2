"""Ordinary least squares, with robust errors and a measure of collinearity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr
from statsmodels.regression.linear_model import OLS

from crowdtrial.analysis.stats.contrasts import CONSTANT


class CannotFitError(ValueError):
    """The message says why, as the end of a sentence."""


@dataclass(frozen=True)
class Regression:
    terms: pd.DataFrame
    """`beta`, `se`, `p`, `robust_se`, `robust_p` (HC3) and `vif`, by term. All are NaN for a term that was dropped."""
    r2: float
    adjusted_r2: float
    f: float
    f_p: float
    n: int
    dropped: list[str]
    """Terms that nobody has a value for, that do not vary, or that follow from earlier ones."""


def regress(outcome: "pd.Series[float]", predictors: pd.DataFrame) -> Regression:
    """With an intercept. As in R's `lm`, people who lack a value are left out."""
    design = predictors.dropna(axis=1, how="all").assign(outcome=outcome).dropna().astype(float)
    y = design.pop("outcome")
    design.insert(0, "intercept", 1.0)
    varying = ["intercept", *design.columns[design.std() > CONSTANT]]
    if len(y) <= len(varying):
        raise CannotFitError(f"it needs more people than its terms ({len(varying)}), and has {len(y)}")
    if y.std() < CONSTANT:
        raise CannotFitError("everyone has the same final accuracy")
    kept: list[str] = []
    for term in varying:
        if np.linalg.matrix_rank(design[[*kept, term]].to_numpy(), rtol=1e-9) > len(kept):
            kept.append(term)
    if len(kept) == 1:
        raise CannotFitError("everyone behaved alike")
    x = design[kept]
    fit = OLS(y, x).fit()
    if fit.rsquared > 1 - CONSTANT:
        raise CannotFitError("its terms fit every person exactly, which leaves no error to judge them by")
    terms = pd.DataFrame({"beta": fit.params, "se": fit.bse, "p": fit.pvalues})
    leverage = np.square(np.linalg.qr(x.to_numpy()).Q).sum(axis=1)
    terms["robust_se"] = fit.HC3_se if leverage.max() < 1 - 1e-9 else np.nan  # HC3 divides by 1 - leverage
    terms["robust_p"] = 2 * stdtr(fit.df_resid, -(terms["beta"] / terms["robust_se"]).abs())
    terms["vif"] = [np.nan, *np.diag(np.linalg.inv(x[kept[1:]].corr()))]
    dropped = [term for term in predictors.columns if term not in kept]
    statistics = (float(value) for value in (fit.rsquared, fit.rsquared_adj, fit.fvalue, fit.f_pvalue))
    r2, adjusted, f, f_p = statistics
    return Regression(terms.reindex(["intercept", *predictors.columns]), r2, adjusted, f, f_p, len(y), dropped)
