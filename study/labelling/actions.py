"""From what a browser sent to what is logged. Each entry holds all that its row in a table needs."""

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


class _Step(BaseModel):
    round: NonNegativeInt
    step: NonNegativeInt


class _Choice(BaseModel):
    """The number of a class, of "Not sure" after the classes, or of a level of confidence."""

    choice: StrictInt = Field(ge=0)


class _Answers(BaseModel):
    answers: dict[str, list[str]]
    unfinished: bool = False
    """The time ran out, so required questions may be left."""


def placed(name: str, data: Json, progress: ItemState, condition: LabellingCondition, item: Item) -> Json:
    """Refuses an action that is not the one due. Otherwise gives its place, and what the person could see."""
    sent = _Step.model_validate(data)
    if name not in progress.steps and (name != REQUEST or condition.suggestions != "on_request"):
        raise RefusedAction(phrase("That action is not part of your task."))
    if sent.round < progress.first_round or sent.step < progress.step or (name == REQUEST and progress.has_requested):
        raise RefusedAction(phrase("That document was answered already."))
    seen = [entry.name for entry in progress.rounds[: sent.round - progress.first_round + 1]]
    if sent.round >= progress.first_round + len(progress.rounds) or NEEDS_ROUND.get(name, ITEM) not in seen:
        raise RefusedAction(phrase("That document has not been shown."))
    if sent.step > progress.step or progress.due != (LABEL if name == REQUEST else name):
        raise RefusedAction(phrase("That action was not understood."))
    return {
        "position": progress.position,
        "step": sent.step,
        "item": item.id,
        "gold": item.gold,
        "attention": item.is_attention,
        "suggested": item.advice.label,
        "suggestion_confidence": item.advice.confidence,
        "suggestion_shown": condition.suggestions == "before" or SUGGESTION in seen,
        "shown_at": progress.rounds[0].seconds,
    }


def content(
    name: str, data: Json, labels: Sequence[str], percents: Sequence[int], questions: Sequence[Question]
) -> Json:
    """What the person said. `labels` are the answers on offer."""
    if name in (LABEL, REVISE, RATE):
        choice = _Choice.model_validate(data).choice
        if choice >= len(percents if name == RATE else labels):
            raise RefusedAction(phrase("That action was not understood."))
        return {"confidence": percents[choice] / 100} if name == RATE else {"label": labels[choice]}
    if name == ANSWER:
        sent = _Answers.model_validate(data)
        answers = read_answers(questions, sent.answers)
        if answers.problems and not sent.unfinished:
            raise RefusedAction(phrase("That action was not understood."))
        return {"answers": answers.given}
    return {}
