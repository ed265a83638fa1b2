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

    @classmethod
    def summed_by(cls, codes: NDArray[np.intp], size: int, weight: Floats, residual: Floats) -> "_Margin":
        """Return the sums of the answers' weights and residuals for each of `size` people or items."""
        return cls(np.bincount(codes, weight, size).astype(float), np.bincount(codes, residual, size).astype(float))

    @property
    def inflation(self) -> Floats:
        """Return the factor that undoes the shrinking of residuals towards their own mean, as n / (n - 1) does."""
        return 1 / np.sqrt(1 - self.weight)


def item_p(a: pd.DataFrame, b: pd.DataFrame) -> float:
    """Return the two-sided p-value of the difference between two conditions' means of people's shares.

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
    person_codes, person_names = pd.factorize(both["participant"])
    item_codes, item_names = pd.factorize(both["item"])
    values = both["value"].to_numpy(float)
    shape = (len(person_names), len(item_names))

    difference = 0.0
    people: list[_Margin] = []
    items: list[_Margin] = []
    cells = sparse.csr_array(shape)
    for sign, rows in ((1, slice(len(a))), (-1, slice(len(a), None))):
        person, item = person_codes[rows], item_codes[rows]
        answers_per_person = np.bincount(person)
        weight = 1 / (answers_per_person[person] * np.count_nonzero(answers_per_person))
        mean = float(weight @ values[rows])
        residual = sign * weight * (values[rows] - mean)
        difference += sign * mean
        people.append(_Margin.summed_by(person, len(person_names), weight, residual))
        items.append(_Margin.summed_by(item, len(item_names), weight, residual))
        inflated = residual * people[-1].inflation[person] * items[-1].inflation[item]
        cells += sparse.csr_array((inflated, (person, item)), shape)

    by_person, person_df = _variance(*people)
    by_item, item_df = _variance(*items)
    shared = min(_interaction(cells, people, items), by_person, by_item)
    variance = by_person + by_item - shared
    if variance < _NO_VARIANCE:
        return nan
    df = variance**2 / (by_person**2 / person_df + by_item**2 / item_df + shared**2 / (person_df * item_df))
    return float(2 * stdtr(max(df, 1), -abs(difference) / np.sqrt(variance)))


def _variance(a: _Margin, b: _Margin) -> tuple[float, float]:
    """Return the difference's variance over people or over items, and its degrees of freedom."""
    squares = (a.residual * a.inflation + b.residual * b.inflation) ** 2
    in_a = a.weight > 0
    in_b = b.weight > 0
    denominator = 0.0
    for group in (in_a & in_b, in_a & ~in_b, in_b & ~in_a):
        if group.any():
            sizes = (a.weight + b.weight)[group] ** 2
            effective_n = sizes.sum() ** 2 / (sizes**2).sum()  # their number, if they weigh the same
            denominator += squares[group].sum() ** 2 / max(effective_n - 1, 1)
    variance = float(squares.sum())
    return variance, variance**2 / denominator if denominator else 1


def _interaction(cells: sparse.csr_array, people: list[_Margin], items: list[_Margin]) -> float:
    """Return the sum of squares of the person-by-item table less its margins, without making the table dense."""
    left = np.column_stack([part * side.inflation for side in people for part in (side.residual, side.weight)])
    right = np.column_stack([part * side.inflation for side in items for part in (side.weight, side.residual)])
    cell_squares = (cells.data**2).sum()
    cross_products = (left * (cells @ right)).sum()
    margin_squares = ((left.T @ left) * (right.T @ right)).sum()
    return max(float(cell_squares - 2 * cross_products + margin_squares), 0.0)
