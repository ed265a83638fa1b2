"""Simulated readers. They check the machinery, and say nothing about people."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from crowdtrial.analysis.reading.models import Model, Thresholds, decide
from crowdtrial.config.reading import MAX_CONFIDENCE
from crowdtrial.study.reading.actions import DECIDE, RATE, START
from crowdtrial.study.reading.task import ReadingTask
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step

PERSON_SPREAD = 0.1
ITEM_SPREAD = 0.15
"""Standard deviations of the log thresholds: between readers, and between one reader's items."""
CONFIDENCE_SPREAD = 0.6
SLIP_RATE = 0.01


class ReaderStyle(StrEnum):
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

    style: ReaderStyle
    thresholds: Thresholds

    @classmethod
    def around(cls, thresholds: Thresholds, style: ReaderStyle, rng: np.random.Generator) -> Self:
        """Draw a reader whose thresholds are near these."""
        return cls(style, _wobble(thresholds, PERSON_SPREAD, rng))

    def respond(self, evidence: Sequence[float], rng: np.random.Generator) -> Response:
        """Decide about a text, given the evidence of each of its words."""
        if self.style is not ReaderStyle.HONEST:
            words = rng.integers(1, 3) if self.style is ReaderStyle.CLICKER else rng.integers(5, 30)
            yes = self.style is ReaderStyle.YEA_SAYER or rng.random() < 0.5
            return Response(yes, min(int(words), len(evidence)), int(rng.integers(2, MAX_CONFIDENCE + 1)))
        decision = decide(evidence, Model.ACCUMULATOR, _wobble(self.thresholds, ITEM_SPREAD, rng))
        if rng.random() < SLIP_RATE:
            return Response(not decision.yes, decision.words_read, 0, decision.forced)
        rating = rng.normal(1.5 + 2.5 * decision.confidence, CONFIDENCE_SPREAD)
        return Response(decision.yes, decision.words_read, min(max(round(rating), 0), MAX_CONFIDENCE), decision.forced)


def _wobble(thresholds: Thresholds, spread: float, rng: np.random.Generator) -> Thresholds:
    yes, no = rng.lognormal(0, spread, 2)
    return Thresholds(thresholds.yes * yes, thresholds.no * no)


_SPAM = tuple(style for style in ReaderStyle if style is not ReaderStyle.HONEST)


def reading_crowd(task: ReadingTask) -> Crowd:
    """Return a maker of simulated readers, who know the evidence of the words shown and none of the corpus's labels."""
    evidence = {(stimulus.question, stimulus.words): stimulus.evidence for stimulus in task.materials.stimuli}

    def make_player(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        thresholds = Thresholds(*task.study.conditions[page["condition"]].simulated_thresholds)
        style = _SPAM[rng.integers(len(_SPAM))] if spammer else ReaderStyle.HONEST
        reader = Reader.around(thresholds, style, rng)
        interval = 1000 / page["words_per_second"]

        def play(shown: Json, state: Json) -> Sequence[Step]:
            response = reader.respond(evidence[shown["question"], tuple(shown["words"])], rng)
            onsets = [round(word * interval) for word in range(response.words_read + response.reached_end)]
            response_ms = onsets[-1] + int(rng.uniform(0.3, 0.95) * interval)
            in_round = {"round": shown["round"]}
            decided = in_round | {"yes": response.yes, "onsets": onsets, "response_ms": response_ms}
            return [
                Step(rng.uniform(1, 3), START, in_round),
                Step(response_ms / 1000, DECIDE, decided),
                Step(rng.uniform(0.8, 2), RATE, in_round | {"confidence": response.confidence}),
            ]

        return play

    return make_player
