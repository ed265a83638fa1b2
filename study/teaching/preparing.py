"""Before anyone arrives: how long each condition's learner takes, and warming it up."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.learning.plugins import LEARNERS, STRATEGIES
from crowdtrial.study.slow_tasks import Timing
from crowdtrial.study.teaching.apart import TrainerApart
from crowdtrial.study.teaching.learning.trainer import Trainer

INLINE_SECONDS = 0.05
"""A built-in learner whose round takes more of the processor than this gets a process of its own, as plug-ins do."""


def timings(study: TeachingStudy, trainer: Trainer) -> Iterator[Timing]:
    for condition in study.conditions:
        what = f"the {condition.learner} learner of {condition.name}"
        remedy = "Make it quicker, or lower task.max_documents, which caps the pool."
        try:
            warm_up = _seconds(partial(trainer.warm_up, condition), time.perf_counter)
            yield Timing(what, warm_up, _seconds(partial(trainer.sample_round, condition), time.perf_counter), remedy)
        except Exception as error:  # A plug-in can raise anything.
            yield Timing(what, 0, 0, remedy, f"{type(error).__name__}: {error}")


@contextmanager
def warmed_up(study: TeachingStudy, corpus: Corpus, trainer: Trainer) -> Iterator[dict[str, TrainerApart]]:
    """Gives the trainers that run apart, by condition. One learner's failure does not stop the other conditions."""
    with ExitStack() as stack:
        apart, warming = {}, {}
        for condition in study.conditions:
            if not _is_quick(condition, trainer):
                alone = TrainerApart(study.model_copy(update={"conditions": (condition,)}), corpus)
                apart[condition.name] = stack.enter_context(closing(alone))
                warming[condition.name] = alone.begin("warm_up", condition)
        for name, job in warming.items():
            if error := job.exception():
                logging.getLogger(__name__).error("The condition %r failed its warm-up. %s", name, error)
        yield apart


def _is_quick(condition: TeachingCondition, trainer: Trainer) -> bool:
    if condition.learner not in LEARNERS or (condition.has_documents and condition.documents not in STRATEGIES):
        return False
    trainer.warm_up(condition)
    return _seconds(partial(trainer.sample_round, condition), time.thread_time) <= INLINE_SECONDS


def _seconds(work: Callable[[], None], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start
