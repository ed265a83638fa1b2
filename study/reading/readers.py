"""How simulated readers answer. They check the machinery, and say nothing about people."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from crowdtrial.analysis.reading.models import Model, Thresholds, decide
from crowdtrial.config.reading import MAX_CONFIDENCE

PERSON_SPREAD = 0.1
ITEM_SPREAD = 0.15
"""Standard deviations of the log thresholds: between readers, and between one reader's items."""
CONFIDENCE_SPREAD = 0.6
SLIP_RATE = 0.01


class Style(StrEnum):
    HONEST = "honest"
    CLICKER = "clicker"
    """Answers at random on the first words."""
    GUESSER = "guesser"
    """Waits a plausible time, then answers at random."""
    YEA_SAYER = "yea-sayer"
    """Waits a plausible time, then always says yes."""


@dataclass(frozen=True)
class Response:
    yes: bool
    words_read: int
    confidence: int
    reached_end: bool = False


@dataclass(frozen=True)
class Reader:
    """An honest reader is an accumulator whose thresholds wobble, and who now and then presses the wrong button."""

    style: Style
    thresholds: Thresholds

    @classmethod
    def around(cls, thresholds: Thresholds, style: Style, rng: np.random.Generator) -> Self:
        return cls(style, _wobble(thresholds, PERSON_SPREAD, rng))

    def respond(self, evidence: Sequence[float], rng: np.random.Generator) -> Response:
        if self.style is not Style.HONEST:
            words = rng.integers(1, 3) if self.style is Style.CLICKER else rng.integers(5, 30)
            yes = self.style is Style.YEA_SAYER or rng.random() < 0.5
            return Response(yes, min(int(words), len(evidence)), int(rng.integers(2, MAX_CONFIDENCE + 1)))
        decision = decide(evidence, Model.ACCUMULATOR, _wobble(self.thresholds, ITEM_SPREAD, rng))
        if rng.random() < SLIP_RATE:
            return Response(not decision.yes, decision.words_read, 0, decision.forced)
        rating = rng.normal(1.5 + 2.5 * decision.confidence, CONFIDENCE_SPREAD)
        return Response(decision.yes, decision.words_read, min(max(round(rating), 0), MAX_CONFIDENCE), decision.forced)


def _wobble(thresholds: Thresholds, spread: float, rng: np.random.Generator) -> Thresholds:
    yes, no = rng.lognormal(0, spread, 2)
    return Thresholds(thresholds.yes * yes, thresholds.no * no)
