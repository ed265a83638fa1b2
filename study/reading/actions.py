"""What a reader's browser may send about an item, in this order: `start`, `decide`, `rate`.

`reload` may come in between, and so may `progress`, which says how far the text had got when it was interrupted.
The browser knows an item only by its round. Times are milliseconds on the item's own clock, which starts with the
first word and stands still while the text is paused.
"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt, StrictBool

from crowdtrial.config.phrases import phrase
from crowdtrial.config.reading import MAX_CONFIDENCE, MAX_WORDS
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import RefusedAction, TrialLog

START = "start"
DECIDE = "decide"
RATE = "rate"
STEPS = (START, DECIDE, RATE)
RELOAD = "reload"
PROGRESS = "progress"

_Milliseconds = Annotated[int, Field(ge=0, lt=2**31)]


class _SentRound(BaseModel):
    round: NonNegativeInt


class _SentProgress(_SentRound):
    """`onsets` has the time at which each word appeared, and then "(end-of-document)" if it did."""

    onsets: list[_Milliseconds] = Field(min_length=1, max_length=MAX_WORDS + 1)
    response_ms: _Milliseconds
    pauses: Annotated[int, Field(ge=0, lt=2**31)] = 0
    paused_ms: _Milliseconds = 0


class _SentDecision(_SentProgress):
    yes: StrictBool


class _SentRating(_SentRound):
    confidence: int = Field(ge=0, le=MAX_CONFIDENCE)


def actions_on(trial: TrialLog, number: int) -> dict[str, LogEntry]:
    """Return the latest action of each name in the round with this number."""
    return {action.name: action for action in trial.of(EntryKind.ACTION) if action.data["round"] == number}


def furthest_progress(trial: TrialLog, number: int) -> Json | None:
    """Return the report of a round's progress that got furthest, if there is one."""
    reports = (a.data for a in trial.of(EntryKind.ACTION) if a.name == PROGRESS and a.data["round"] == number)
    return max(reports, key=lambda report: (len(report["onsets"]), report["response_ms"]), default=None)


def accept(trial: TrialLog, name: str, data: Json) -> Json:
    """Return the data to log for an action, or raise `RefusedAction` if it is out of order or its times do not fit."""
    number = _SentRound.model_validate(data).round
    rounds = trial.of(EntryKind.ROUND)
    if name not in (*STEPS, RELOAD, PROGRESS):
        raise RefusedAction(phrase("That action is not part of your task."))
    if number >= len(rounds):
        raise RefusedAction(phrase("That document has not been shown."))
    done = [step for step in STEPS if step in actions_on(trial, number)]
    if RATE in done or (name == DECIDE and DECIDE in done):
        raise RefusedAction(phrase("That document was answered already."))
    if name in STEPS and STEPS.index(name) > len(done):
        raise RefusedAction(phrase("Start the document, then answer, then say how sure you are."))
    if name in (DECIDE, PROGRESS):
        read = (_SentDecision if name == DECIDE else _SentProgress).model_validate(data)
        _check_times(read.onsets, read.response_ms, rounds[number].data["words"])
        return read.model_dump()
    if name == RATE:
        return _SentRating.model_validate(data).model_dump()
    return {"round": number}


def _check_times(onsets: Sequence[int], response_ms: int, words: int) -> None:
    times = [*onsets, response_ms]
    if len(onsets) > words + 1 or times != sorted(times):
        raise RefusedAction(phrase("The times of that answer do not fit the document."))
