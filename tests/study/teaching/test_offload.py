"""A busy server's rounds, in a real second process."""

import time
from contextlib import closing

import numpy as np
import psutil
import pytest

from crowdtrial.study.task import StillWorking
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.offload import BUSY_ROUNDS, OffloadingTrainer
from crowdtrial.study.teaching.trainer_process import TrainerProcess
from tests.support.learning import study_of, topical_corpus


def test_they_are_the_same_rounds_only_when_busy_and_survive_that_process():
    study, corpus, now = study_of("dualist"), topical_corpus([20, 20]), 0.0
    trainer, condition = Trainer(study, corpus), study.conditions[0]
    labels = Labels({document.id: document.label for document in corpus.pool[::4]}, frozenset())
    expected, before = (
        trainer.next_queries(condition, labels, (), np.random.default_rng(1)),
        psutil.Process().children(),
    )

    def ask():
        return offloading.result("key", "next_queries", condition, labels, (), np.random.default_rng(1))

    def offloaded_job():
        give_up = time.monotonic() + 60
        with pytest.raises(StillWorking) as work:
            while ask() == expected and time.monotonic() < give_up:
                time.sleep(0.01)
        return work.value.job

    def learners():
        return [
            each for each in psutil.Process().children() if each not in before and "spawn_main" in str(each.cmdline())
        ]

    with closing(TrainerProcess(study, corpus)) as process:
        offloading = OffloadingTrainer(trainer, process, lambda: now)
        for _ in range(2 * BUSY_ROUNDS):
            now += 1
            assert ask() == expected
        assert learners() == []

        assert offloaded_job().result() == expected
        now += 60
        assert ask() == expected and "key" not in process

        [process] = learners()
        process.kill()
        assert offloaded_job().exception() and ask() == expected
