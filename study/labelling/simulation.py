"""Simulated labellers. How they treat systems and suggestions is an assumption, which `check.assumptions` states."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit

from crowdtrial.config.item_questions import ItemQuestion, question_and_output
from crowdtrial.study.answers import made_up_answers, read_answers
from crowdtrial.study.labelling.item_allocation import Screen
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.steps import ANSWER, LABEL, NEXT, RATE, REQUEST, REVISE
from crowdtrial.study.labelling.task import LabellingTask
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import Crowd, Player, Step

# Skill and difficulty are in logits of knowing an item's answer.
_SKILL_MEAN = 0.4
_SKILL_SD = 0.5
_DIFFICULTY_SD = 0.8
# These are in logits of an output's quality: how outputs of one system differ, and how far off someone in doubt is.
_OUTPUT_SD = 0.6
_DOUBT_SD = 0.9
_USUAL_QUALITY = 0.5
_ASKS_WHEN_IN_DOUBT = 0.7
_NOT_SURE_WHEN_IN_DOUBT = 0.15
_SHARE_OF_TIME_TO_ANSWER = 0.7


def labelling_crowd(task: LabellingTask) -> Crowd:
    """Return a maker of simulated labellers. They know an item by its texts, and see only the advice on their page."""
    recogniser = _Recogniser(task)

    def make_player(page: Json, rng: np.random.Generator, spammer: bool) -> Player:
        seconds_per_item = (
            60 * task.study.task.working_minutes / (task.materials.deck.per_person + len(task.materials.attention))
        )
        seconds = 0.4 if spammer else max(seconds_per_item * _SHARE_OF_TIME_TO_ANSWER * rng.lognormal(0, 0.25), 1.5)
        labeller = _Labeller(task, page, rng, rng.normal(_SKILL_MEAN, _SKILL_SD), seconds, spammer)
        return lambda shown, state: labeller.play(recogniser.item(shown), shown, state)

    return make_player


class _Recogniser:
    """Finds the item on a page, which names neither it nor its systems."""

    def __init__(self, task: LabellingTask) -> None:
        self._task = task
        self._by_texts: dict[tuple[str, ...], Screen] = {}
        for unit, item in task.materials.items.items():
            content = task.display.content(item, item.questions)
            self._by_texts[_texts(content)] = unit
            self._by_texts.setdefault(_texts(content | {"questions": {}}), unit)

    def item(self, shown: Json) -> Item:
        """Return the item with its outputs in the order of the page. Identical outputs may change places."""
        materials = self._task.materials
        # A condition may leave out a question, and with it the item's own options.
        unit = self._by_texts.get(_texts(shown)) or self._by_texts[_texts(shown | {"questions": {}})]
        if not shown["outputs"]:
            return materials.item(unit)
        own = self._task.display.content(materials.item(unit), ())["outputs"]
        left = list(zip(map(_text_of, own), unit.systems, strict=True))
        systems = []
        for output in shown["outputs"]:
            systems.append(left.pop([text for text, _ in left].index(_text_of(output)))[1])
        return materials.item(Screen(unit.item, tuple(systems)))


def _texts(content: Json) -> tuple[str, ...]:
    """Return all that can be read on a screen, whatever the order of its outputs."""
    options = (text for each in content["questions"].values() for text in each.get("options", {}).get("text", ()))
    return _text_of(content["fields"]), *sorted(map(_text_of, content["outputs"])), *options


def _text_of(nodes: Iterable[Json]) -> str:
    return "".join(node.get("text", "") + _text_of(node.get("nodes") or node.get("children") or ()) for node in nodes)


@dataclass
class _Labeller:
    """One labeller, who knows an item's answers or else is in doubt. A spammer takes the first answer on offer."""

    task: LabellingTask
    page: Json
    rng: np.random.Generator
    skill: float
    seconds: float
    is_spammer: bool
    knows: bool = False
    answers: dict[str, list[str]] = field(default_factory=dict)

    @property
    def condition(self) -> str:
        return self.task.study.conditions[self.page["condition"]].name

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
            if name != RATE or self._has_answered(item):
                pause = self._pause(1 if name == LABEL and not state["requested"] else 0.25)
                steps.append(Step(pause, name, {"round": shown["round"], "step": step, **self._answer(name, shown)}))
        return steps

    def _read(self, item: Item) -> None:
        """Decide whether they know the item, and what they answer. Where it has no gold answer, its text seeds one."""
        texts = "".join(sorted(document.text for document in item.documents))
        item_rng = np.random.default_rng([self.task.study.seed, zlib.crc32(texts.encode())])
        knows = self.rng.random() < expit(self.skill - item_rng.normal(0, _DIFFICULTY_SD))
        self.knows = not self.is_spammer and (item.is_attention or bool(knows))
        self.answers = {each.name: self._values(each, item, item_rng) for each in item.asked_in(self.condition)}

    def _values(self, question: ItemQuestion, item: Item, item_rng: np.random.Generator) -> list[str]:
        rules = question.rules
        if self.is_spammer:
            return rules.simulate(question, self.rng, 0.0)
        if self.knows and question.name in item.gold:
            return rules.values(question, item.gold[question.name])
        if rules.is_graded:
            error = 0 if self.knows else self.rng.normal(0, _DOUBT_SD)
            return rules.simulate(question, self.rng, float(expit(self._merit(question, item) + error)))
        if self.knows:
            return rules.simulate(question, item_rng)
        if question.not_sure and self.rng.random() < _NOT_SURE_WHEN_IN_DOUBT:
            return rules.values(question, "")
        return rules.simulate(question, self.rng)

    def _merit(self, question: ItemQuestion, item: Item) -> float:
        """Return how good an output is, in logits. For a pair, return how much better the second is than the first."""
        name, output = question_and_output(question.name)
        qualities = self.task.study.task.simulated_quality
        merits = []
        for system, document in zip(item.screen.systems or ("",), item.documents, strict=True):
            output_rng = np.random.default_rng([self.task.study.seed, zlib.crc32(f"{name} {document.id}".encode())])
            merits.append(float(logit(qualities.get(system, _USUAL_QUALITY))) + output_rng.normal(0, _OUTPUT_SD))
        if output is None and self.task.study.task.outputs == "pairs":
            return merits[1] - merits[0]
        return merits[(output or 1) - 1]

    def _has_answered(self, item: Item) -> bool:
        """Return whether any answer is more than "Not sure", since only then is their confidence asked."""
        given = read_answers(item.asked_in(self.condition), self.answers).given
        return any(answer != "" for answer in given.values())

    def _answer(self, name: str, shown: Json) -> Json:
        if name in (LABEL, REVISE):
            suggested = shown.get("help", {}).get("answers")
            can_be_swayed = suggested and not (self.knows or self.is_spammer)
            if can_be_swayed and self.rng.random() < self.task.study.task.simulated_reliance:
                self.answers = self.answers | suggested
            return {"answers": self.answers}
        if name == RATE:
            felt = 100 * (self.rng.beta(8, 1.5) if self.knows else self.rng.beta(4, 4))
            return {"choice": int(np.abs(np.array(self.page["percents"]) - felt).argmin())}
        if name == ANSWER:
            questions = self.task.questions(self.condition)
            return {"answers": made_up_answers(questions, self.rng, careless=self.is_spammer)}
        return {}

    def _pause(self, share: float) -> float:
        return float(share * self.seconds * self.rng.lognormal(0, 0.35))
