"""Simulated teachers as the runner drives them: what a page shows goes in, and a browser's actions come out."""

import numpy as np

from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step
from crowdtrial.study.teaching.actions import SUBMIT
from crowdtrial.study.teaching.simulated import Knowledge, SimulatedTeacher
from crowdtrial.study.teaching.task import TeachingTask

_SUBMIT_SECONDS = (0.6, 2.0)


def teaching_crowd(task: TeachingTask) -> Crowd:
    knowledge, classes = Knowledge(task.corpus, task.display, task.terms), task.corpus.classes

    def recruit(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        teacher = SimulatedTeacher(knowledge, rng, spammer=spammer, volunteering=page["volunteering"])

        def play(shown: Json, state: Json) -> list[Step]:
            words = dict(zip(classes, shown["words"], strict=True)) if page["word_queries"] else {}
            prompt = shown["prompt"] and ("" if shown["prompt"]["label"] is None else classes[shown["prompt"]["label"]])
            moves = teacher.round(shown["documents"], words, prompt)
            steps = []
            for move in moves:
                label = classes.index(move.label) if move.label else None
                data = {"round": shown["round"], "position": move.document, "word": move.word or "", "label": label}
                steps.append(Step(move.pause, move.action, data))
            return [*steps, Step(rng.uniform(*_SUBMIT_SECONDS), SUBMIT, {"round": shown["round"]})] if steps else []

        return play

    return recruit
