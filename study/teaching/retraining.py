"""Retrains recorded trials, on every core. Worker processes import this module, so it stays light."""

import math
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from multiprocessing import get_context
from typing import NamedTuple

from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.teaching.learning.labels import Labels, current_labels
from crowdtrial.study.teaching.learning.plugins import failures_named
from crowdtrial.study.teaching.learning.trainer import Score, Trainer

RETRAININGS_PER_PROCESS = 200  # Fewer would not repay the second that a process takes to start.

_trainer: Trainer


class RecordedAction(NamedTuple):
    seconds: float
    action: str
    item: str
    label: str


@dataclass(frozen=True)
class RecordedTrial:
    participant: str
    block: int
    condition: TeachingCondition
    """Only its learner and that learner's options matter."""
    actions: tuple[RecordedAction, ...]
    times: tuple[float, ...]
    """The trial retrains at these times, in seconds."""

    def labels(self, seconds: float = math.inf) -> Labels:
        """Return the labels after every action up to and including this moment."""
        made = (each for each in self.actions if each.seconds <= seconds)
        return current_labels((each.action, each.item, each.label) for each in made)


def curves(study: TeachingStudy, corpus: Corpus, trials: Sequence[RecordedTrial]) -> Iterator[list[Score]]:
    """Yield each trial's learning curve: its score at each of its times."""
    retrainings = sum(len(trial.times) for trial in trials)
    processes = min(_cores(), len(trials), retrainings // RETRAININGS_PER_PROCESS)
    if processes <= 1:
        trainer = Trainer(study, corpus)
        yield from (_curve(trainer, trial) for trial in trials)
        return
    with ProcessPoolExecutor(processes, get_context("spawn"), _start_worker, (study, corpus)) as workers:
        yield from workers.map(_curve_in_worker, trials)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _curve(trainer: Trainer, trial: RecordedTrial) -> list[Score]:
    """Score a trial at each of its times, retraining only where its labels have changed."""
    runs = [(labels, len(list(run))) for labels, run in groupby(map(trial.labels, trial.times))]
    with failures_named(trial.condition.learner):
        scores = trainer.scores(trial.condition, [labels for labels, _ in runs])
    return [score for score, (_, length) in zip(scores, runs, strict=True) for _ in range(length)]


def _start_worker(study: TeachingStudy, corpus: Corpus) -> None:
    global _trainer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    _trainer = Trainer(study, corpus)


def _curve_in_worker(trial: RecordedTrial) -> list[Score]:
    return _curve(_trainer, trial)
