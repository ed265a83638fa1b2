"""Pearson's r of a model's predictions with what readers did, for up to millions of pairs of thresholds at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from crowdtrial.analysis.reading.evidence import Floats
from crowdtrial.analysis.reading.first_passage import Cells, FirstPassage, Ints

_CHUNK_VALUES = 16_000
_FLAT = 1e-12
"""Values whose variance is under this share of their mean square do not vary, and have no correlation."""


def pearson(rows: ArrayLike, observed: Floats) -> Floats:
    """Return each row's correlation with `observed`, or NaN where either does not vary."""
    x = np.asarray(rows, dtype=float)
    return _from_sums(x @ np.ones(len(observed)), np.einsum("...i,...i", x, x), x @ _centred(observed), observed)


def correlate_balance(first_passage: FirstPassage, yes: Cells, no: Cells, observed: Floats) -> Floats:
    """Correlate the balance of evidence, a few hundred pairs at a time so as to stay within the processor's cache."""
    step = max(_CHUNK_VALUES // len(observed), 1)
    chunks = (first_passage.balance(yes[at : at + step], no[at : at + step]) for at in range(0, len(yes), step))
    return np.concatenate([pearson(chunk, observed) for chunk in chunks])


def correlate_words(
    first_passage: FirstPassage,
    yes: Cells,
    no: Cells,
    observed: Floats,
    measure: Callable[[Ints], ArrayLike] = np.asarray,
) -> Floats:
    """Correlate a `measure` of the words read, at a cost for each pair that does not grow with the streams.

    A stream ends at its yes time once the no threshold is high enough, and otherwise at its no time. So a sum over
    streams is two running totals of steps, one along each axis.
    """
    yes_time, rows = _distinct(np.minimum(first_passage.yes.time, first_passage.length), yes)
    no_time, columns = _distinct(np.minimum(first_passage.no.time, first_passage.length), no)
    streams = list(zip(yes_time.T, no_time.T, strict=True))
    yes_from = np.column_stack([np.searchsorted(n, y, side="left") for y, n in streams])
    no_from = np.column_stack([np.searchsorted(y, n, side="right") for y, n in streams])
    a, b = (np.asarray(measure(time), dtype=float) for time in (yes_time, no_time))
    y = _centred(observed)
    sums = (
        _running(on_yes, yes_from, len(b)) + _running(on_no, no_from, len(a)).T
        for on_yes, on_no in ((a, b), (a * a, b * b), (a * y, b * y))
    )
    return np.asarray(_from_sums(next(sums), next(sums), next(sums), observed)[rows, columns])


def _distinct(times: Ints, cells: Cells) -> tuple[Ints, Cells]:
    """Return the different rows of `times` that `cells` span, and each cell's place among them."""
    used = np.arange(cells.min(), cells.max() + 1)
    starts = np.r_[True, (times[used[1:]] != times[used[:-1]]).any(axis=1)]
    place = np.zeros(len(times), dtype=np.int16)
    place[used] = starts.cumsum() - 1
    return times[used[starts]], place[cells]


def _running(values: Floats, start: Cells, width: int) -> Floats:
    """Return a matrix whose cell (i, j) is the sum of the `values` in row i whose `start` is j or less."""
    flat = np.arange(len(values))[:, None] * (width + 1) + start
    steps = np.bincount(flat.ravel(), values.ravel(), len(values) * (width + 1)).reshape(-1, width + 1)
    return np.asarray(np.cumsum(steps, axis=1, out=steps)[:, :width], dtype=float)


def _centred(observed: Floats) -> Floats:
    return np.asarray(observed - observed.mean())


def _from_sums(total: Floats, squares: Floats, products: Floats, observed: Floats) -> Floats:
    """Return Pearson's r from the sums of x, of its square, and of its product with the centred observations."""
    spread, observed_spread = squares - total**2 / len(observed), len(observed) * observed.var()
    varies = (spread > _FLAT * squares) & (observed_spread > _FLAT * (observed @ observed))
    return np.asarray(np.clip(products / np.sqrt(np.where(varies, spread * observed_spread, np.nan)), -1, 1))
