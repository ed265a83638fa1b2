"""Mean curves and their differences, by resampling people."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from crowdtrial.analysis.stats.contrasts import CONSTANT

Floats = NDArray[np.float64]
MIN_PEOPLE = 5
"""With fewer people, resampling says too little about the spread."""
_CHUNK = 250


@dataclass(frozen=True)
class Resampled:
    """A group's mean curve, with its standard error at each time."""

    people: int
    mean: Floats
    se: Floats
    means: Floats
    """Each row is one resampled mean curve."""

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the percentile interval at each time, taken on its own."""
        low, high = np.quantile(self.means, [alpha / 2, 1 - alpha / 2], axis=0)
        return low, high


def resample(curves: Floats, resamples: int, generator: np.random.Generator) -> Resampled:
    """Resample the rows of `curves`, of which each is one person's."""
    people = len(curves)
    sizes = [min(_CHUNK, resamples - done) for done in range(0, resamples, _CHUNK)]
    draws = (generator.multinomial(people, np.full(people, 1 / people), size) for size in sizes)
    means = np.vstack([counts.astype(float) @ curves / people for counts in draws])
    return Resampled(people, curves.mean(axis=0), means.std(axis=0), means)


def simultaneous_band(a: Resampled, b: Resampled, alpha: float) -> tuple[Floats, Floats, Floats]:
    """Return the curve a - b, and a band that holds the true difference at all times at once with chance 1 - alpha.

    Its width in standard errors is the bootstrap quantile of the largest standardised deviation (the sup-t band). For
    small samples the errors are made unbiased, and that quantile is carried from the normal to Student's t.
    """
    difference = a.mean - b.mean
    spread = np.hypot(a.se, b.se)
    varies = spread > CONSTANT
    deviations = np.abs(a.means - b.means - difference)[:, varies] / spread[varies]
    normal_quantile = np.quantile(deviations.max(axis=1, initial=0), 1 - alpha)
    variance_a, variance_b = _unbiased_variance(a), _unbiased_variance(b)
    df = (variance_a + variance_b) ** 2 / (variance_a**2 / (a.people - 1) + variance_b**2 / (b.people - 1))
    t_quantile = -stdtrit(df, ndtr(-normal_quantile))
    margin = np.where(varies, t_quantile * np.sqrt(variance_a + variance_b), 0.0)
    return difference, difference - margin, difference + margin


def _unbiased_variance(group: Resampled) -> Floats:
    variance: Floats = np.maximum(group.se, CONSTANT) ** 2
    return variance * group.people / (group.people - 1)
