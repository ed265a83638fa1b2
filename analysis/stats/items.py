"""A test of a difference in shares that treats the items as a sample, as well as the people."""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtr

Floats = NDArray[np.float64]
_NO_VARIANCE = 1e-20


@dataclass(frozen=True)
class _Margin:
    """What each person, or each item, adds to one condition's mean. It is 0 for those not in the condition."""

    weight: Floats
    residual: Floats

    @property
    def inflation(self) -> Floats:
        """Undoes the shrinking of residuals towards a mean that they are part of, as n / (n - 1) does."""
        return 1 / np.sqrt(1 - self.weight)


def item_p(a: pd.DataFrame, b: pd.DataFrame) -> float:
    """The two-sided p-value of the difference between two conditions' means of people's shares.

    Each frame has a row for an answer: `participant`, `item`, and `value`, which is 0 or 1. People and items may each
    be in one condition or in both, and cells may be missing. It is NaN unless each condition has two people and two
    items, and something varies.

    The variance is that by person, plus that by item, less the person-by-item part that both hold, and never less than
    either alone. Degrees of freedom are Satterthwaite's. With no cell missing, this is the quasi-F test of an
    analysis of variance with crossed random people and items, in Welch's form where the people differ.
    """
    if min(side[name].nunique() for side in (a, b) for name in ("participant", "item")) < 2:
        return nan
    both = pd.concat([a, b])
    person, item = pd.factorize(both["participant"])[0], pd.factorize(both["item"])[0]
    values, shape = both["value"].to_numpy(float), (person.max() + 1, item.max() + 1)
    difference, people, items, cells = 0.0, list[_Margin](), list[_Margin](), sparse.csr_array(shape)
    for sign, rows in ((1, slice(len(a))), (-1, slice(len(a), None))):
        who, what, answers = person[rows], item[rows], np.bincount(person[rows])
        weight = 1 / (answers[who] * np.count_nonzero(answers))
        mean = float(weight @ values[rows])
        residual = sign * weight * (values[rows] - mean)
        difference += sign * mean
        for margins, codes, size in ((people, who, shape[0]), (items, what, shape[1])):
            margins.append(_Margin(*(np.bincount(codes, each, size).astype(float) for each in (weight, residual))))
        cells += sparse.csr_array(
            (residual * people[-1].inflation[who] * items[-1].inflation[what], (who, what)), shape
        )
    (by_person, person_df), (by_item, item_df) = _variance(*people), _variance(*items)
    shared = min(_interaction(cells, people, items), by_person, by_item)
    if (variance := by_person + by_item - shared) < _NO_VARIANCE:
        return nan
    df = variance**2 / (by_person**2 / person_df + by_item**2 / item_df + shared**2 / (person_df * item_df))
    return float(2 * stdtr(max(df, 1), -abs(difference) / np.sqrt(variance)))


def _variance(a: _Margin, b: _Margin) -> tuple[float, float]:
    """The difference's variance over people or over items, and its degrees of freedom."""
    squares = (a.residual * a.inflation + b.residual * b.inflation) ** 2
    in_a, in_b, doubt = a.weight > 0, b.weight > 0, 0.0
    for group in (in_a & in_b, in_a & ~in_b, in_b & ~in_a):
        if group.any():
            sizes = (a.weight + b.weight)[group] ** 2
            effective = sizes.sum() ** 2 / (sizes**2).sum()  # their number, if they weigh the same
            doubt += squares[group].sum() ** 2 / max(effective - 1, 1)
    return float(squares.sum()), float(squares.sum() ** 2 / doubt) if doubt else 1


def _interaction(cells: sparse.csr_array, people: list[_Margin], items: list[_Margin]) -> float:
    """The sum of squares of the person-by-item table once its margins are taken out, without making it dense."""
    left = np.column_stack([part * side.inflation for side in people for part in (side.residual, side.weight)])
    right = np.column_stack([part * side.inflation for side in items for part in (side.weight, side.residual)])
    total = (cells.data**2).sum() - 2 * (left * (cells @ right)).sum() + ((left.T @ left) * (right.T @ right)).sum()
    return max(float(total), 0.0)
