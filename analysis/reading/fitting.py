"""Thresholds that account for readers: decisions first, then words read (Lee and Corlett 2003, section 5.1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crowdtrial.analysis.reading.correlation import correlate_balance, correlate_words, pearson
from crowdtrial.analysis.reading.evidence import Floats
from crowdtrial.analysis.reading.first_passage import Bools, Cells, FirstPassage
from crowdtrial.analysis.reading.models import Model, Thresholds, speed_confidence

GRID_STEP = 0.25
GRID_MAX = 500
FOLDS = 5
MIN_DOCUMENTS = 4
"""With fewer, a correlation has no Fisher interval."""
_Z_95 = 1.959964


def paper_grid() -> Floats:
    """Return the thresholds that the paper tries, for yes and for no alike."""
    return np.arange(0, GRID_MAX + GRID_STEP, GRID_STEP, dtype=np.float64)


@dataclass(frozen=True)
class Observed:
    """For each stream of a `FirstPassage`: the readers' decision, words read and confidence."""

    yes: Bools
    words_read: Floats
    confidence: Floats

    def take(self, streams: Cells) -> "Observed":
        return Observed(self.yes[streams], self.words_read[streams], self.confidence[streams])


@dataclass(frozen=True)
class ThresholdFit:
    """The fitting region: every pair of thresholds that reproduces `matched` decisions, the most that any does.

    `yes` and `no` index `first_passage.levels`, with an entry for each pair of the region. `words_r` is the pair's
    correlation with the words read, NaN where either does not vary.
    """

    first_passage: FirstPassage
    observed: Observed
    matched: int
    yes: Cells
    no: Cells
    words_r: Floats

    @cached_property
    def best(self) -> int:
        """Return the index of the pair with the highest correlation, or of the middle one among several."""
        r = np.nan_to_num(self.words_r, nan=-2)  # below any correlation
        tied = np.flatnonzero(r >= r.max() - 1e-12)
        return int(tied[len(tied) // 2])

    @property
    def best_pair(self) -> tuple[int, int]:
        return int(self.yes[self.best]), int(self.no[self.best])

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(*(float(self.first_passage.levels[index]) for index in self.best_pair))

    @cached_property
    def close(self) -> Bools:
        """Mark the close region: the pairs whose correlation lies within the Fisher 95% interval of the best."""
        best, documents = self.words_r[self.best], len(self.observed.yes)
        if np.isnan(best) or documents < MIN_DOCUMENTS:
            return np.ones(len(self.yes), dtype=bool)
        z = np.arctanh(np.clip(best, -1 + 1e-9, 1 - 1e-9)) - _Z_95 / np.sqrt(documents - 3)
        return np.asarray(self.words_r >= min(np.tanh(z), best - 1e-12))

    def at(self, thresholds: Thresholds) -> Bools:
        """Mark the pair of the fitting region, if any, that is the grid's nearest to these thresholds."""
        yes, no = (np.abs(self.first_passage.levels - value).argmin() for value in (thresholds.yes, thresholds.no))
        return np.asarray((self.yes == yes) & (self.no == no))

    def confidence_r(self, pairs: slice = slice(None)) -> tuple[Floats, Floats]:
        """Correlate the readers' confidence with the balance of evidence, and with the words-read measure."""
        first_passage, rated = self.first_passage, self.observed.confidence
        yes, no = self.yes[pairs], self.no[pairs]
        speed = correlate_words(first_passage, yes, no, rated, speed_confidence)
        if first_passage.model is Model.RANDOM_WALK:
            return np.full(len(yes), np.nan), speed
        return correlate_balance(first_passage, yes, no, rated), speed


@dataclass(frozen=True)
class Validation:
    """How well thresholds fitted to the other folds predict each document."""

    matched: int
    words_r: float
    balance_r: float
    speed_r: float


def fit_thresholds(first_passage: FirstPassage, observed: Observed) -> ThresholdFit:
    """Return the pairs of thresholds that reproduce the most decisions, each with its fit to the words read."""
    matches = _matches(first_passage, observed.yes)
    matched = matches.max()
    region = matches == matched
    cells = np.arange(len(matches), dtype=np.int16)
    yes = cells.repeat(np.count_nonzero(region, axis=1))
    no = np.broadcast_to(cells, region.shape)[region]
    return ThresholdFit(
        first_passage, observed, int(matched), yes, no, correlate_words(first_passage, yes, no, observed.words_read)
    )


def cross_validate(first_passage: FirstPassage, observed: Observed) -> Validation:
    """Hold out every fifth document in turn, and correlate over all the held-out predictions."""
    streams = np.arange(len(observed.yes))
    decisions, words, balance = np.empty((3, len(streams)))
    for fold in range(min(FOLDS, len(streams))):
        held, rest = streams[streams % FOLDS == fold], streams[streams % FOLDS != fold]
        fit = fit_thresholds(first_passage.take(rest), observed.take(rest))
        pair, unseen = fit.best_pair, first_passage.take(held)
        decisions[held], words[held] = unseen.decisions(*pair), unseen.words_read(*pair)
        balance[held] = unseen.balance(*pair) if first_passage.model is Model.ACCUMULATOR else np.nan
    return Validation(
        matched=int((decisions == observed.yes).sum()),
        words_r=float(pearson(words, observed.words_read)),
        balance_r=float(pearson(balance, observed.confidence)),
        speed_r=float(pearson(speed_confidence(words), observed.confidence)),
    )


def _matches(first_passage: FirstPassage, yes: Bools) -> NDArray[np.int16]:
    """Count the decisions that each pair reproduces. Along the no axis, that changes only where an answer flips."""
    size = len(first_passage.levels)
    changes = np.zeros((size, size + 1), dtype=np.int16)
    changes[:, 0] = np.count_nonzero(~yes)
    for flips, wanted in zip(first_passage.first_yes().T, yes, strict=True):
        changes[np.arange(size), flips] += 1 if wanted else -1
    return changes[:, :size].cumsum(axis=1, dtype=np.int16)
