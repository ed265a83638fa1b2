"""Simulated labellers. How they treat a suggestion is an assumption: see `describing.ASSUMPTION`."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.steps import ANSWER, LABEL, NEXT, RATE, REQUEST, REVISE
from crowdtrial.study.labelling.task import LabellingTask
from crowdtrial.study.simulated_answers import made_up_answers
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step, shortened

_SKILL_MEAN, _SKILL_SD, _DIFFICULTY_SD = 0.4, 0.5, 0.8
"""In logits of knowing an item's class."""
_ASKS_WHEN_IN_DOUBT, _NOT_SURE_WHEN_IN_DOUBT = 0.7, 0.15
_SHARE_OF_TIME_TO_ANSWER = 0.7


def labelling_crowd(task: LabellingTask) -> Crowd:
    """They know an item by its text. Of the model's advice they know only what their page is sent."""
    items = {shortened(item.text): item for item in task.materials.items.values()}

    def recruit(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        usual = 60 * task.study.task.working_minutes / (task.materials.deck.each + len(task.materials.attention))
        seconds = 0.4 if spammer else max(usual * _SHARE_OF_TIME_TO_ANSWER * rng.lognormal(0, 0.25), 1.5)
        labeller = _Labeller(task, page, rng, rng.normal(_SKILL_MEAN, _SKILL_SD), seconds, spammer)
        return lambda shown, state: labeller.play(items[shown["text"]], shown, state)

    return recruit


@dataclass
class _Labeller:
    """They know an item's class, or are in doubt and guess. A spammer takes the first class at once."""

    task: LabellingTask
    page: Json
    rng: np.random.Generator
    skill: float
    seconds: float
    is_spammer: bool
    knows: bool = False
    choice: int = 0

    def play(self, item: Item, shown: Json, state: Json) -> Sequence[Step]:
        """Until they have to wait for the server."""
        steps: list[Step] = []
        if state["step"] == 0 and not state["requested"]:
            self._read(item)
            asks = self.page["suggestions"] == "on_request" and not (self.knows or self.is_spammer)
            if asks and self.rng.random() < _ASKS_WHEN_IN_DOUBT:
                return [Step(self._pause(0.8), REQUEST, {"round": shown["round"], "step": 0})]
        for step, name in list(enumerate(self.page["steps"]))[state["step"] :]:
            if name in (REVISE, NEXT) and steps:
                break
            if name != RATE or self.task.labels[self.choice]:
                pause = self._pause(1 if name == LABEL and not state["requested"] else 0.25)
                steps.append(Step(pause, name, {"round": shown["round"], "step": step, **self._said(name, shown)}))
        return steps

    def _read(self, item: Item) -> None:
        """An item without a gold label gets a true class that is drawn from its text."""
        classes, rng = self.task.materials.corpus.classes, self.rng
        nature = np.random.default_rng([self.task.study.seed, zlib.crc32(item.text.encode())])
        knows = rng.random() < expit(self.skill - nature.normal(0, _DIFFICULTY_SD))
        self.knows = not self.is_spammer and (item.is_attention or bool(knows))
        if self.knows:
            self.choice = classes.index(item.gold) if item.gold else int(nature.integers(len(classes)))
        elif not self.is_spammer:
            is_unsure = self.page["not_sure"] and rng.random() < _NOT_SURE_WHEN_IN_DOUBT
            self.choice = len(classes) if is_unsure else int(rng.integers(len(classes)))

    def _said(self, name: str, shown: Json) -> Json:
        if name in (LABEL, REVISE):
            suggested = shown.get("help", {}).get("label")
            is_open = suggested is not None and not (self.knows or self.is_spammer)
            if is_open and self.rng.random() < self.task.study.task.simulated_reliance:
                self.choice = suggested
            return {"choice": self.choice}
        if name == RATE:
            felt = 100 * (self.rng.beta(8, 1.5) if self.knows else self.rng.beta(4, 4))
            return {"choice": int(np.abs(np.array(self.page["percents"]) - felt).argmin())}
        if name == ANSWER:
            condition = self.task.study.conditions[self.page["condition"]].name
            return {"answers": made_up_answers(self.task.questions(condition), self.rng, careless=self.is_spammer)}
        return {}

    def _pause(self, share: float) -> float:
        return float(share * self.seconds * self.rng.lognormal(0, 0.35))
