"""LOESS (Cleveland, Grosse and Shyu 1992), as R's `loess` with the direct surface and exact statistics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
SPAN = 0.75
EXACT_POINTS = 4_000
"""With more distinct x than this, the residual variance is interpolated from `_VERTICES` fits. Fits stay exact."""
_VERTICES = 200
_CHUNK = 50_000
_HANKEL = np.add.outer(np.arange(3), np.arange(3))


@dataclass(frozen=True)
class Smooth:
    """The fitted values and their standard errors. Those are not `exact` above `EXACT_POINTS`."""

    fit: Floats
    se: Floats
    exact: bool


def loess(x: Floats, y: Floats, at: Floats) -> Smooth | None:
    """Fit local quadratics with tricube weights at the points `at`. Return None if a neighbourhood is too sparse.

    A fit is l(x)·y, and its standard error s|l(x)|, where s² = RSS / (n - 2 tr L + tr LL') and L stacks each row's l.
    """
    if len(x) < 6:
        return None
    distinct, which, counts = np.unique(x, return_inverse=True, return_counts=True)
    exact = len(distinct) <= EXACT_POINTS
    vertices = distinct if exact else np.quantile(distinct, np.linspace(0, 1, _VERTICES))
    targets = np.concatenate([at, vertices])
    radii = _radii(np.sort(x), targets)
    if not radii.all():
        return None
    centre = y.mean()
    sums = np.bincount(which, y - centre).astype(float)
    part_count = min(len(targets), 1 + len(targets) * len(distinct) // _CHUNK)
    parts = np.array_split(np.arange(len(targets)), part_count)
    fits = [_local_fits(distinct, counts.astype(float), sums, targets[part], radii[part]) for part in parts]
    local = np.hstack(fits)
    fit, hat, norm = (np.interp(x, vertices, values[len(at) :]) for values in local)
    df = len(x) - 2 * hat.sum() + norm.sum()
    if np.isnan(local).any() or df < 1e-6:
        return None
    variance = ((y - centre - fit) ** 2).sum() / df
    return Smooth(centre + local[0, : len(at)], np.sqrt(variance * local[2, : len(at)]), exact)


def _radii(ordered: Floats, targets: Floats) -> Floats:
    """Return the distance from each target to its q-th nearest x. The q nearest are neighbours in sorted order."""
    q = int(len(ordered) * SPAN + 1e-5)
    left, right = ordered[: len(ordered) - q + 1], ordered[q - 1 :]
    after = np.searchsorted((left + right) / 2, targets)
    windows = np.clip([after - 1, after], 0, len(left) - 1)
    return np.asarray(np.maximum(targets - left[windows], right[windows] - targets).min(axis=0))


def _local_fits(distinct: Floats, counts: Floats, sums: Floats, targets: Floats, radii: Floats) -> Floats:
    """Return three rows: each target's fit, the weight that a row at the target would have in it, and |l|²."""
    u = (distinct - targets[:, None]) / radii[:, None]
    near = np.maximum(1 - np.abs(u) * u * u, 0)
    weight = near * near * near
    moments, squared, products = (np.empty((len(targets), size)) for size in (5, 5, 3))
    term = weight.copy()
    for power in range(5):
        moments[:, power], squared[:, power] = term @ counts, (term * weight) @ counts
        if power < 3:
            products[:, power] = term @ sums
        term *= u
    gram = moments[:, _HANKEL]
    first = np.linalg.pinv(gram, hermitian=True)[:, 0]
    norm = np.einsum("ti,tij,tj->t", first, squared[:, _HANKEL], first)
    solvable = np.linalg.matrix_rank(gram, hermitian=True, rtol=1e-12) == 3
    return np.where(solvable, [(first * products).sum(axis=1), first[:, 0], norm], np.nan)
