"""Times and warms up each condition's learner before anyone arrives, and decides which process it runs in."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.task import Timing
from crowdtrial.study.teaching.learning.plugins import LEARNERS, STRATEGIES
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.offload import OffloadingTrainer
from crowdtrial.study.teaching.trainer_process import TrainerProcess

INLINE_SECONDS = 0.05
"""A built-in learner whose round takes more of the processor than this gets a process of its own, as plug-ins do."""
WORTH_SENDING_SECONDS = 0.002
"""A quicker round costs the server less than sending it to another process would."""


def timings(study: TeachingStudy, trainer: Trainer) -> Iterator[Timing]:
    """Time the warm-up and one round of each condition's learner, for `check`."""
    for condition in study.conditions:
        what = f"the {condition.learner} learner of {condition.name}"
        remedy = "Make it quicker, or lower task.max_documents, which caps the pool."
        try:
            warm_up = _seconds(partial(trainer.warm_up, condition), time.perf_counter)
            one_round = _seconds(partial(trainer.sample_round, condition), time.perf_counter)
            yield Timing(what, warm_up, one_round, remedy)
        except Exception as error:  # A plug-in can raise anything.
            yield Timing(what, 0, 0, remedy, f"{type(error).__name__}: {error}")


@contextmanager
def warmed_up(
    study: TeachingStudy, corpus: Corpus, trainer: Trainer
) -> Iterator[dict[str, TrainerProcess | OffloadingTrainer]]:
    """Warm up every learner, and yield by condition the trainers that may use another process.

    One learner's failure does not stop the other conditions.
    """
    with ExitStack() as stack:

        def process_for(*conditions: TeachingCondition) -> TrainerProcess:
            narrowed = study.model_copy(update={"conditions": conditions})
            return stack.enter_context(closing(TrainerProcess(narrowed, corpus)))

        trainers: dict[str, TrainerProcess | OffloadingTrainer] = {}
        warm_ups = {}
        quick = []
        for condition in study.conditions:
            seconds = _round_seconds(condition, trainer)
            if seconds > INLINE_SECONDS:
                process = process_for(condition)
                trainers[condition.name] = process
                warm_ups[condition.name] = process.begin("warm_up", condition)
            elif seconds > WORTH_SENDING_SECONDS:
                quick.append(condition)
        if quick and (os.cpu_count() or 1) > 1:
            shared = OffloadingTrainer(trainer, process_for(*quick))
            for condition in quick:
                trainers[condition.name] = shared
        for name, job in warm_ups.items():
            if error := job.exception():
                logging.getLogger(__name__).error("The condition %r failed its warm-up. %s", name, error)
        yield trainers


def _round_seconds(condition: TeachingCondition, trainer: Trainer) -> float:
    """Return the processor time of a round. A plug-in counts as infinitely slow, and is never run in the server."""
    if condition.learner not in LEARNERS or (condition.has_documents and condition.documents not in STRATEGIES):
        return math.inf
    trainer.warm_up(condition)
    return _seconds(partial(trainer.sample_round, condition), time.thread_time)


def _seconds(work: Callable[[], None], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start
