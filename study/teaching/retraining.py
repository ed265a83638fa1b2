"""Retrains recorded trials, on every core. Worker processes import this module, so it stays light."""

import math
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import NamedTuple

from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.teaching.learning.labels import Labels, standing_labels
from crowdtrial.study.teaching.learning.trainer import Trainer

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
    learner: str
    actions: tuple[RecordedAction, ...]
    times: tuple[float, ...]
    """When it retrains, in seconds."""

    def labels(self, seconds: float = math.inf) -> Labels:
        """The labels that stand once every action up to and including this moment is made."""
        return standing_labels(action[1:] for action in self.actions if action.seconds <= seconds)


def curves(study: TeachingStudy, corpus: Corpus, trials: Sequence[RecordedTrial]) -> Iterator[list[float]]:
    """Each trial's test accuracy at each of its times. Every trial's learner must be that of a condition."""
    processes = min(_cores(), len(trials), sum(len(trial.times) for trial in trials) // RETRAININGS_PER_PROCESS)
    if processes <= 1:
        trainer = Trainer(study, corpus)
        yield from (_curve(trainer, trial) for trial in trials)
        return
    with ProcessPoolExecutor(processes, get_context("spawn"), _start_worker, (study, corpus)) as workers:
        yield from workers.map(_curve_in_worker, trials)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _curve(trainer: Trainer, trial: RecordedTrial) -> list[float]:
    condition = TeachingCondition(name="replay", learner=trial.learner)
    return [trainer.accuracy(condition, trial.labels(seconds)) for seconds in trial.times]


def _start_worker(study: TeachingStudy, corpus: Corpus) -> None:
    global _trainer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    _trainer = Trainer(study, corpus)


def _curve_in_worker(trial: RecordedTrial) -> list[float]:
    return _curve(_trainer, trial)
