"""Mean curves and their differences, by resampling people."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from crowdtrial.analysis.stats.contrasts import CONSTANT

Floats = NDArray[np.float64]
MIN_PEOPLE = 5
"""With fewer, resampling says too little about the spread."""
_CHUNK = 250


@dataclass(frozen=True)
class Resampled:
    people: int
    mean: Floats
    se: Floats
    means: Floats
    """One resampled mean curve in each row."""

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Percentiles, one time at a time."""
        low, high = np.quantile(self.means, [alpha / 2, 1 - alpha / 2], axis=0)
        return low, high


def resample(curves: Floats, resamples: int, generator: np.random.Generator) -> Resampled:
    """`curves` has a row for each person."""
    people = len(curves)
    sizes = [min(_CHUNK, resamples - done) for done in range(0, resamples, _CHUNK)]
    draws = (generator.multinomial(people, np.full(people, 1 / people), size) for size in sizes)
    means = np.vstack([counts.astype(float) @ curves / people for counts in draws])
    return Resampled(people, curves.mean(axis=0), means.std(axis=0), means)


def simultaneous_band(a: Resampled, b: Resampled, alpha: float) -> tuple[Floats, Floats, Floats]:
    """The curve a - b, and a band meant to hold the true difference at all times at once, with chance 1 - alpha.

    Its width in standard errors is the bootstrap quantile of the largest standardised deviation (the sup-t band). For
    small samples the errors are made unbiased, and that quantile is carried from the normal to Student's t.
    """
    difference, spread = a.mean - b.mean, np.hypot(a.se, b.se)
    varies = spread > CONSTANT
    largest = (np.abs(a.means - b.means - difference)[:, varies] / spread[varies]).max(axis=1, initial=0)
    of_a, of_b = (np.maximum(group.se, CONSTANT) ** 2 * group.people / (group.people - 1) for group in (a, b))
    freedom = (of_a + of_b) ** 2 / (of_a**2 / (a.people - 1) + of_b**2 / (b.people - 1))
    margin = -stdtrit(freedom, ndtr(-np.quantile(largest, 1 - alpha))) * np.sqrt(of_a + of_b) * varies
    return difference, difference - margin, difference + margin
