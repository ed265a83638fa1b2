"""Checks what a labeller's browser sent, and makes its log entry. An entry holds all that its table rows need."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, NonNegativeInt, StrictInt

from crowdtrial.config.item_questions import ItemQuestion
from crowdtrial.config.labelling import LabellingCondition
from crowdtrial.config.phrases import phrase
from crowdtrial.config.questions import Question
from crowdtrial.config.upgrade import upgrade_sent_answers
from crowdtrial.study.answers import read_answers
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.steps import ITEM, LABEL, NEEDS_ROUND, REQUEST, SUGGESTION, ItemState
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import RefusedAction


class _SentStep(BaseModel):
    round: NonNegativeInt
    step: NonNegativeInt
    open_seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    """The item has been on the page for this long, without the waits for the server."""


class _SentConfidence(BaseModel):
    """The number of a level of confidence."""

    choice: StrictInt = Field(ge=0)


class _SentAnswers(BaseModel):
    answers: dict[str, list[str]]
    unfinished: bool = False
    """The time ran out, so required questions may be left."""


def checked_context(name: str, data: Json, state: ItemState, condition: LabellingCondition, item: Item) -> Json:
    """Refuse an action that is not the one due. Otherwise return its item and step, and what the person could see."""
    sent = _SentStep.model_validate(data)
    is_request = name == REQUEST
    if name not in state.steps and not (is_request and condition.suggestions == "on_request"):
        raise RefusedAction(phrase("That action is not part of your task."))
    if sent.round < state.first_round or sent.step < state.step or (is_request and state.has_requested):
        raise RefusedAction(phrase("That item was answered already."))
    seen = [entry.name for entry in state.rounds[: sent.round - state.first_round + 1]]
    if sent.round >= state.first_round + len(state.rounds) or NEEDS_ROUND.get(name, ITEM) not in seen:
        raise RefusedAction(phrase("That item has not been shown."))
    if sent.step > state.step or state.due != (LABEL if is_request else name):
        raise RefusedAction(phrase("That action was not understood."))
    return {
        "position": state.position,
        "step": sent.step,
        "item": item.screen.item,
        "systems": list(item.screen.systems),
        "gold": dict(item.gold),
        "attention": item.is_attention,
        "suggested": dict(item.suggested),
        "suggestion_confidence": item.suggestion_confidence,
        "suggestion_shown": condition.suggestions == "before" or SUGGESTION in seen,
        "shown_at": state.rounds[0].seconds,
        "open_seconds": None if sent.open_seconds is None else round(sent.open_seconds, 3),
    }


def checked_answers(data: Json, questions: Sequence[Question]) -> Json:
    """Return the `answers` that an action gives to these questions, and whether the clock left them `unfinished`."""
    sent = _SentAnswers.model_validate(data)
    answers = read_answers(questions, sent.answers)
    if answers.problems and not (sent.unfinished and answers.given):
        raise RefusedAction(phrase("That action was not understood."))
    return {"answers": answers.given, "unfinished": bool(answers.problems)}


def checked_item_answers(data: Json, item: Item, questions: Sequence[ItemQuestion]) -> Json:
    """Return the answers to the task's own questions, with which are `correct` and what the `judges` said."""
    entry = checked_answers(upgrade_sent_answers(data), questions)
    answers = {}
    correct = {}
    for question in questions:
        blank = None if data.get("unfinished") else question.rules.blank
        answer = entry["answers"].get(question.name, blank)
        if answer is not None:
            answers[question.name] = answer
        if answer is not None and question.name in item.gold:
            correct[question.name] = question.is_right(answer, item.gold[question.name])
    return entry | {"answers": answers, "correct": correct, "judges": dict(item.judges)}


def checked_confidence(data: Json, percents: Sequence[int]) -> Json:
    """Return the `confidence` that an action gives, from 0 to 1. `percents` are the levels on offer."""
    choice = _SentConfidence.model_validate(data).choice
    if choice >= len(percents):
        raise RefusedAction(phrase("That action was not understood."))
    return {"confidence": percents[choice] / 100}
