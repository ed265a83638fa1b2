"""Simulated teachers as the runner drives them: what a page shows goes in, and a browser's actions come out."""

import numpy as np

from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step
from crowdtrial.study.teaching.actions import SUBMIT
from crowdtrial.study.teaching.simulated import Knowledge, SimulatedTeacher
from crowdtrial.study.teaching.task import TeachingTask

_SUBMIT_SECONDS = (0.6, 2.0)
_LABELS_ADDED = {"skip_doc": 0, "unlabel_doc": -1, "unlabel_word": -1}
_PATIENCE = 5
"""Teaching by words alone, someone stops after this many rounds in a row with nothing to teach."""


def teaching_crowd(task: TeachingTask) -> Crowd:
    knowledge, classes = Knowledge(task.corpus, task.display, task.terms), task.corpus.classes

    def recruit(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        teacher = SimulatedTeacher(
            knowledge, rng, spammer=spammer, volunteering=page["volunteering"], words_alone=not page["documents"]
        )
        idle_rounds = 0

        def play(shown: Json, state: Json) -> list[Step]:
            nonlocal idle_rounds
            words = dict(zip(classes, shown["words"], strict=True)) if page["word_queries"] else {}
            prompt = shown["prompt"] and ("" if shown["prompt"]["label"] is None else classes[shown["prompt"]["label"]])
            guesses = [each and classes[each["label"]] for each in shown.get("suggestions", ())]
            moves = teacher.round(shown["documents"], words, prompt, guesses)
            steps, given = [], state["labelled"] + len(state["words"])
            for move in moves:
                label = classes.index(move.label) if move.label else None
                data = {"round": shown["round"], "position": move.document, "word": move.word or "", "label": label}
                steps.append(Step(move.pause, move.action, data))
                given += _LABELS_ADDED.get(move.action, 1)
                if given == page["budget"]:
                    return steps
            idle_rounds = 0 if steps else idle_rounds + 1
            if idle_rounds >= (1 if page["documents"] else _PATIENCE):
                return []
            return [*steps, Step(rng.uniform(*_SUBMIT_SECONDS), SUBMIT, {"round": shown["round"]})]

        return play

    return recruit
