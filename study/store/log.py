"""The append-only log of a trial: the one source of truth for what happened in it."""

from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select
from sqlalchemy.orm import Session

from crowdtrial.study.store.models import Json, LogRow


class EntryKind(StrEnum):
    ACTION = "action"
    """Something that the participant did in the task."""
    OPENING = "opening"
    """What the task settled as the clock started, such as the work that it gave out. Never sent to the browser."""
    ROUND = "round"
    """What the server showed."""
    SCORE = "score"
    """How well they were doing, such as test accuracy after a retraining. Never sent to the browser."""
    EVENT = "event"
    """Something that happened around the task: time away, an outage, a prompt."""
    LATE = "late"
    """An action that was made in time, and came after the trial had closed. It counts for no score."""
    UNCHECKED = "unchecked"
    """A late action as the browser sent it, because the task that checks it could not be had."""


class LogEntry(NamedTuple):
    """`key` is unique in its trial. `seconds` is when it was made, on the trial's clock."""

    key: str
    kind: str
    name: str
    seconds: float
    data: Json
    received_seconds: float = 0.0


POSSIBLE_REPEAT = LogEntry("@visit:unknown", EntryKind.EVENT, "possible_repeat", 0, {})
"""They came with no ID, in a browser that keeps no cookie, so an earlier trial of theirs could not be recognised."""

# Made once, since every request runs them.
_INSERT = insert(LogRow)
_ENTRIES = select(*(LogRow.__table__.c[name] for name in LogEntry._fields)).where(LogRow.trial_id == bindparam("id"))
_ENTRIES_FROM = _ENTRIES.order_by(LogRow.id).offset(bindparam("skip"))


def append(session: Session, trial_id: int, entries: Sequence[LogEntry]) -> None:
    if entries:
        rows = [{"trial_id": trial_id, **entry._asdict()} for entry in entries]
        session.connection().execute(_INSERT, rows)


def read(session: Session, trial_id: int, skip: int = 0) -> list[LogEntry]:
    """In the order in which they were stored, without the first `skip`."""
    rows = session.connection().execute(_ENTRIES_FROM, {"id": trial_id, "skip": skip})
    return list(map(LogEntry._make, rows.all()))


class RecentLogs:
    """Spares each request the decoding of a whole log. A log only grows, so what was read once stays true."""

    def __init__(self, trials: int = 1000) -> None:
        self._known = lru_cache(trials)(_nothing_yet)

    def read(self, session: Session, trial_id: int, token: str) -> list[LogEntry]:
        """Call it before appending in the same transaction. `token` is needed, since an ID can be used again."""
        known = self._known(token, trial_id)
        entries = known[:]
        entries += read(session, trial_id, skip=len(entries))
        known[:] = entries
        return entries


def _nothing_yet(token: str, trial_id: int) -> list[LogEntry]:
    return []
