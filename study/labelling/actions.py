"""Checks what a labeller's browser sent, and makes its log entry. An entry holds all that its table row needs."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, NonNegativeInt, StrictInt

from crowdtrial.config.labelling import LabellingCondition
from crowdtrial.config.phrases import phrase
from crowdtrial.config.questions import Question
from crowdtrial.study.answers import read_answers
from crowdtrial.study.labelling.items import Item
from crowdtrial.study.labelling.steps import (
    ANSWER,
    ITEM,
    LABEL,
    NEEDS_ROUND,
    RATE,
    REQUEST,
    REVISE,
    SUGGESTION,
    ItemState,
)
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import RefusedAction


class _SentStep(BaseModel):
    round: NonNegativeInt
    step: NonNegativeInt
    open_seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    """The item has been on the page for this long, without the waits for the server."""


class _SentChoice(BaseModel):
    """The number of a class, of "Not sure" after the classes, or of a level of confidence."""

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
        raise RefusedAction(phrase("That document was answered already."))
    seen = [entry.name for entry in state.rounds[: sent.round - state.first_round + 1]]
    if sent.round >= state.first_round + len(state.rounds) or NEEDS_ROUND.get(name, ITEM) not in seen:
        raise RefusedAction(phrase("That document has not been shown."))
    if sent.step > state.step or state.due != (LABEL if is_request else name):
        raise RefusedAction(phrase("That action was not understood."))
    return {
        "position": state.position,
        "step": sent.step,
        "item": item.id,
        "gold": item.gold,
        "attention": item.is_attention,
        "suggested": item.advice.label,
        "suggestion_confidence": item.advice.confidence,
        "suggestion_shown": condition.suggestions == "before" or SUGGESTION in seen,
        "shown_at": state.rounds[0].seconds,
        "open_seconds": None if sent.open_seconds is None else round(sent.open_seconds, 3),
    }


def checked_answer(
    name: str, data: Json, labels: Sequence[str], percents: Sequence[int], questions: Sequence[Question]
) -> Json:
    """Return what the person said in an action. `labels` and `percents` are the answers and confidences on offer."""
    if name in (LABEL, REVISE):
        return {"label": labels[_choice(data, len(labels))]}
    if name == RATE:
        return {"confidence": percents[_choice(data, len(percents))] / 100}
    if name == ANSWER:
        sent = _SentAnswers.model_validate(data)
        answers = read_answers(questions, sent.answers)
        if answers.problems and not sent.unfinished:
            raise RefusedAction(phrase("That action was not understood."))
        return {"answers": answers.given}
    return {}


def _choice(data: Json, options: int) -> int:
    choice = _SentChoice.model_validate(data).choice
    if choice >= options:
        raise RefusedAction(phrase("That action was not understood."))
    return choice
