"""Simulated labellers. How they treat a suggestion is an assumption, which `check.ASSUMPTION` states."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crowdtrial.study.answers import made_up_answers
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.steps import ANSWER, LABEL, NEXT, RATE, REQUEST, REVISE
from crowdtrial.study.labelling.task import LabellingTask
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step

# Skill and difficulty are in logits of knowing an item's class.
_SKILL_MEAN = 0.4
_SKILL_SD = 0.5
_DIFFICULTY_SD = 0.8
_ASKS_WHEN_IN_DOUBT = 0.7
_NOT_SURE_WHEN_IN_DOUBT = 0.15
_SHARE_OF_TIME_TO_ANSWER = 0.7


def labelling_crowd(task: LabellingTask) -> Crowd:
    """Return a maker of simulated labellers. They know an item by its text, and see only the advice on their page."""
    items = {task.display(item.text): item for item in task.materials.items.values()}

    def make_player(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        seconds_per_item = (
            60 * task.study.task.working_minutes / (task.materials.deck.per_person + len(task.materials.attention))
        )
        seconds = 0.4 if spammer else max(seconds_per_item * _SHARE_OF_TIME_TO_ANSWER * rng.lognormal(0, 0.25), 1.5)
        labeller = _Labeller(task, page, rng, rng.normal(_SKILL_MEAN, _SKILL_SD), seconds, spammer)
        return lambda shown, state: labeller.play(items[shown["text"]], shown, state)

    return make_player


@dataclass
class _Labeller:
    """One labeller, who knows an item's class or else is in doubt and guesses. A spammer takes the first class."""

    task: LabellingTask
    page: Json
    rng: np.random.Generator
    skill: float
    seconds: float
    is_spammer: bool
    knows: bool = False
    choice: int = 0

    def play(self, item: Item, shown: Json, state: Json) -> Sequence[Step]:
        """Return the steps that the labeller takes before they have to wait for the server."""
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
                steps.append(Step(pause, name, {"round": shown["round"], "step": step, **self._answer(name, shown)}))
        return steps

    def _read(self, item: Item) -> None:
        """Decide whether they know the item, and what they choose. Without a gold label, its text seeds its class."""
        classes = self.task.materials.corpus.classes
        rng = self.rng
        item_rng = np.random.default_rng([self.task.study.seed, zlib.crc32(item.text.encode())])
        knows = rng.random() < expit(self.skill - item_rng.normal(0, _DIFFICULTY_SD))
        self.knows = not self.is_spammer and (item.is_attention or bool(knows))
        if self.knows:
            self.choice = classes.index(item.gold) if item.gold else int(item_rng.integers(len(classes)))
        elif not self.is_spammer:
            is_unsure = self.page["not_sure"] and rng.random() < _NOT_SURE_WHEN_IN_DOUBT
            self.choice = len(classes) if is_unsure else int(rng.integers(len(classes)))

    def _answer(self, name: str, shown: Json) -> Json:
        if name in (LABEL, REVISE):
            suggested = shown.get("help", {}).get("label")
            can_be_swayed = suggested is not None and not (self.knows or self.is_spammer)
            if can_be_swayed and self.rng.random() < self.task.study.task.simulated_reliance:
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
