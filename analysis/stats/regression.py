"""Ordinary least squares, with robust errors and a measure of collinearity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr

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
    without: pd.DataFrame
    """By person, what the fit would be without them: `r2`, and each term's t, positive while it keeps its sign."""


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
    x, freedom = design[kept].to_numpy(), len(y) - len(kept)
    inverse = np.linalg.pinv(x)
    beta = inverse @ y.to_numpy()
    residuals, spread = y.to_numpy() - x @ beta, y.to_numpy() - y.mean()
    error, total = float(residuals @ residuals), float(spread @ spread)
    if error / total < CONSTANT:
        raise CannotFitError("its terms fit every person exactly, which leaves no error to judge them by")
    variances = np.square(inverse).sum(axis=1)
    slack = 1 - (x * inverse.T).sum(axis=1)  # one less the leverage, and so zero for whoever alone decides a term
    slack[slack < 1e-9] = np.nan
    shifts = inverse.T * (residuals / slack)[:, None]  # how far each person moves each coefficient
    terms = pd.DataFrame({"beta": beta, "se": np.sqrt(variances * error / freedom)}, index=kept)
    terms["p"] = 2 * stdtr(freedom, -(terms["beta"] / terms["se"]).abs())
    terms["robust_se"] = np.sqrt(np.square(shifts).sum(axis=0))
    terms["robust_p"] = 2 * stdtr(freedom, -(terms["beta"] / terms["robust_se"]).abs())
    terms["vif"] = [np.nan, *np.diag(np.linalg.inv(design[kept[1:]].corr()))]
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = error - residuals**2 / slack
        ses = np.sqrt((variances + inverse.T**2 / slack[:, None]) * errors[:, None] / (freedom - 1))
        without = pd.DataFrame((beta - shifts) / ses * np.sign(beta), y.index, kept)
        without["r2"] = 1 - errors / (total - spread**2 * len(y) / (len(y) - 1))
    f = (total - error) / (len(kept) - 1) / (error / freedom)
    return Regression(
        terms.reindex(["intercept", *predictors.columns]),
        r2=1 - error / total,
        adjusted_r2=1 - error / total * (len(y) - 1) / freedom,
        f=f,
        f_p=float(fdtrc(len(kept) - 1, freedom, max(f, 0))),
        n=len(y),
        dropped=[term for term in predictors.columns if term not in kept],
        without=without,
    )
