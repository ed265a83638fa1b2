"""Simulated readers, as the actions that their browsers would send."""

from collections.abc import Sequence

import numpy as np

from crowdtrial.analysis.reading.models import Thresholds
from crowdtrial.study.reading.actions import DECIDE, RATE, START
from crowdtrial.study.reading.readers import Reader, Style
from crowdtrial.study.reading.task import ReadingTask
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step

_SPAM = tuple(style for style in Style if style is not Style.HONEST)


def reading_crowd(task: ReadingTask) -> Crowd:
    """They know the evidence of the words that they are shown, and nothing of the corpus's labels."""
    evidence = {(stimulus.question, stimulus.words): stimulus.evidence for stimulus in task.materials.stimuli}

    def recruit(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        thresholds = Thresholds(*task.study.conditions[page["condition"]].simulated_thresholds)
        reader = Reader.around(thresholds, _SPAM[rng.integers(len(_SPAM))] if spammer else Style.HONEST, rng)
        interval = 1000 / page["words_per_second"]

        def play(shown: Json, state: Json) -> Sequence[Step]:
            response = reader.respond(evidence[shown["question"], tuple(shown["words"])], rng)
            onsets = [round(word * interval) for word in range(response.words_read + response.reached_end)]
            response_ms = onsets[-1] + int(rng.uniform(0.3, 0.95) * interval)
            which = {"round": shown["round"]}
            decided = which | {"yes": response.yes, "onsets": onsets, "response_ms": response_ms}
            return [
                Step(rng.uniform(1, 3), START, which),
                Step(response_ms / 1000, DECIDE, decided),
                Step(rng.uniform(0.8, 2), RATE, which | {"confidence": response.confidence}),
            ]

        return play

    return recruit
