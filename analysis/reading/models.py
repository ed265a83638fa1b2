"""The random walk and the accumulator of Lee and Corlett (2003), sections 3.2, 3.3 and 5.1."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from crowdtrial.analysis.reading.evidence import Floats, Lexicon
from crowdtrial.config.errors import UserError


class Model(StrEnum):
    ACCUMULATOR = "accumulator"
    RANDOM_WALK = "random-walk"

    @property
    def label(self) -> str:
        return self.value.replace("-", " ").capitalize()


@dataclass(frozen=True)
class Thresholds:
    """The evidence, in nats, that each answer must exceed. Both are sizes: `no` is not negative."""

    yes: float
    no: float

    def __post_init__(self) -> None:
        if not (0 <= self.yes < math.inf and 0 <= self.no < math.inf):
            raise UserError(f"Thresholds are finite numbers from 0 up, not {self.yes:g} and {self.no:g}.")

    def __str__(self) -> str:
        return f"{self.yes:g}–{self.no:g}"


@dataclass(frozen=True)
class ModelAnswer:
    """A model's decision. `forced` says that the text ended first.

    Confidences run from 0 to 1, and only the accumulator has a `balance`.
    """

    yes: bool
    words_read: int
    forced: bool
    balance: float | None

    @property
    def speed(self) -> float:
        """Return the words-read measure of confidence."""
        return float(speed_confidence(self.words_read))

    @property
    def confidence(self) -> float:
        """Return the balance of evidence where the model has one, and otherwise the words-read measure."""
        return self.speed if self.balance is None else self.balance


def classify(lexicon: Lexicon, text: str, topic: str, model: Model, thresholds: Thresholds) -> ModelAnswer:
    """Decide whether the text is about the topic, from as few of its words as the thresholds allow."""
    return decide(lexicon.stream(text, topic), model, thresholds, lexicon.prior(topic))


def decide(evidence: Iterable[float], model: Model, thresholds: Thresholds, prior: float = 0) -> ModelAnswer:
    """Read until a threshold is exceeded, and no further. At the end of the text the stronger side wins; a tie is no.

    The random walk starts at `prior`, the log prior odds. The accumulator's totals start at zero.
    """
    walking = Model(model) is Model.RANDOM_WALK
    pro, con = (prior, -prior) if walking else (0.0, 0.0)
    read = 0
    forced = True
    for value in evidence:
        read += 1
        pro += value if walking else max(value, 0)
        con -= value if walking else min(value, 0)
        if pro > thresholds.yes or con > thresholds.no:
            forced = False
            break
    return ModelAnswer(
        yes=bool(pro > (con if forced else thresholds.yes)),
        words_read=read,
        forced=forced,
        balance=None if walking else float(balance_confidence(pro, con, thresholds.yes, thresholds.no)),
    )


def balance_confidence(pro: ArrayLike, con: ArrayLike, yes_threshold: ArrayLike, no_threshold: ArrayLike) -> Floats:
    """Evaluate equation 3, multiplied through by both thresholds, so that a threshold of zero gives its limit."""
    first, second = np.multiply(pro, no_threshold, dtype=float), np.multiply(con, yes_threshold, dtype=float)
    total = first + second
    if total.all():
        return np.asarray(np.abs(first - second) / total)
    limit = np.array(np.add(pro, con) > 0, dtype=float)
    return np.asarray(np.divide(np.abs(first - second), total, out=limit, where=total > 0))


def speed_confidence(words_read: ArrayLike) -> Floats:
    """Return one over the words read, or 0 for none. The paper says only that more words mean less confidence."""
    return np.asarray(np.greater(words_read, 0) / np.maximum(words_read, 1))
