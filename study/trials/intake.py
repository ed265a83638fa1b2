"""Turn what a browser sent into log entries: once each, on the trial's clock, and only if the task allows them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field, ValidationError

from crowdtrial.config.design import MAX_BLOCKS
from crowdtrial.config.phrases import phrase
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import RefusedAction, TrialLog

MAX_ENTRIES = 20_000
MAX_ACTIONS_PER_REQUEST = 200
TICK = 0.001
"""Actions are at least this far apart, so that sorting a table by time gives their order."""

Accept = Callable[[TrialLog, str, Json], Json]
"""See `Task.accept`."""

_EVENTS = ("away", "offline")


class SentAction(BaseModel):
    """An action as a page sends it. The browser makes its `id`, so that sending it again is harmless."""

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    name: str = Field(max_length=40)
    seconds: float = Field(ge=0, allow_inf_nan=False)
    data: Json = {}
    block: int | None = Field(None, ge=1, le=MAX_BLOCKS)
    """The block in which it was made, if that may not be the request's."""
    evidence: object = None
    """What `evidence.js` saw. Nothing in it can get the action refused."""

    @property
    def key(self) -> str:
        """Return the action's key in the log."""
        return f"@{self.id}"


class _Absence(BaseModel):
    """How many seconds a participant was away or offline, from the action's time on."""

    value: float = Field(ge=0, allow_inf_nan=False)


@dataclass
class Intake:
    """`stored` has the IDs of `entries` and of actions that were in the log already. `refused` gives reasons by ID."""

    entries: list[LogEntry] = field(default_factory=list)
    stored: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)


def accept_actions(
    accept: Accept, trial: TrialLog, actions: Sequence[SentAction], received: float, limit: float
) -> Intake:
    """Return the log entries for new actions, and the reasons for those that are refused.

    `received` is the time of arrival on the trial's clock. Actions made at `limit` or later are refused.
    """
    intake = Intake()
    keys = {entry.key for entry in trial.entries}
    for action in actions:
        if action.key not in keys:
            try:
                entry = _entry(accept, trial.plus(intake.entries), action, received, limit)
            except RefusedAction as refusal:
                intake.refused[action.id] = str(refusal)
                continue
            except ValidationError:
                intake.refused[action.id] = phrase("That action was not understood.")
                continue
            intake.entries.append(entry)
            keys.add(entry.key)
        intake.stored.append(action.id)
    return intake


def _entry(accept: Accept, trial: TrialLog, action: SentAction, received: float, limit: float) -> LogEntry:
    if len(trial.entries) >= MAX_ENTRIES:
        raise RefusedAction(phrase("A trial holds at most {most} actions.", most=MAX_ENTRIES))
    seconds = round(min(action.seconds, received), 3)
    if action.name not in _EVENTS:
        previous = next((entry.seconds for entry in reversed(trial.entries) if entry.kind == EntryKind.ACTION), 0.0)
        seconds = max(seconds, round(previous + TICK, 3))
    if seconds >= limit:
        raise RefusedAction(phrase("The time is up."))
    if action.name in _EVENTS:
        lasted = min(_Absence.model_validate(action.data).value, min(received, limit) - seconds)
        kind = EntryKind.EVENT
        data = {"value": round(max(lasted, 0), 3)}
    else:
        kind = EntryKind.ACTION
        data = accept(trial, action.name, action.data)
    return LogEntry(action.key, kind, action.name, seconds, data, round(received, 3))
