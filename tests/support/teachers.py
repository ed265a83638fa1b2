"""Simulated teachers run straight against the trainer, with no server between them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from crowdtrial.study.teaching.learning.labels import current_labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.simulated_knowledge import Knowledge
from crowdtrial.study.teaching.simulation import SimulatedTeacher
from tests.support.corpora import preset_study

SUBMIT_SECONDS = 1.5


class Trial(NamedTuple):
    """`actions` has (seconds, action, item, label, gold) rows, and `accuracies` (seconds, accuracy) rows."""

    teacher: SimulatedTeacher
    actions: list
    accuracies: list


class Classroom:
    def __init__(self, preset):
        self.study, corpus = preset_study(preset)
        self.documents = {document.id: document for document in corpus.pool}
        self.knowledge = Knowledge(corpus)
        self.trainer = Trainer(self.study, corpus)

    def trial(self, condition, seed, *, spammer=False, scored=True):
        """Unless it is `scored` it has no accuracies."""
        rng = np.random.default_rng(seed)
        teacher = SimulatedTeacher(self.knowledge, rng, spammer=spammer, volunteering=condition.volunteering)
        now, actions, accuracies, shown = 0.0, [], [], set()
        while True:
            labels = current_labels(row[1:4] for row in actions)
            queries = self.trainer.next_queries(condition, labels, shown, rng)
            names, words = queries.documents, queries.words
            if scored:
                accuracies.append((min(now, self.study.task.seconds), queries.score.accuracy))
            if now >= self.study.task.seconds:
                return Trial(teacher, actions, accuracies)
            shown.update(names)
            documents = [self.documents[name] for name in names]
            for move in teacher.round([document.text for document in documents], words, None):
                now += move.pause
                item, gold = (
                    (move.word, "") if move.word else (documents[move.document].id, documents[move.document].label)
                )
                if now < self.study.task.seconds:
                    actions.append((now, move.action, item, move.label, gold))
            now += SUBMIT_SECONDS


classroom = cache(Classroom)
