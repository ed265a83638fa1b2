"""The append-only log of a trial: the one source of truth for what happened in it."""

import json
import threading
from collections import OrderedDict
from collections.abc import Sequence
from enum import StrEnum
from sys import intern
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection, Text, bindparam, cast, insert, select
from sqlalchemy.orm import Session

from crowdtrial.study.store.models import Json, LogRow
from crowdtrial.study.store.raw_sql import RawSql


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
    """One entry. Its `key` is unique in its trial, and `seconds` is when it was made, on the trial's clock."""

    key: str
    kind: str
    name: str
    seconds: float
    data: Json
    received_seconds: float = 0.0


POSSIBLE_REPEAT = LogEntry("@visit:unknown", EntryKind.EVENT, "possible_repeat", 0, {})
"""They came with no ID, in a browser that keeps no cookie, so an earlier trial of theirs could not be recognised."""

_LOG = LogRow.__table__.c
_INSERT = RawSql(insert(LogRow).values({name: bindparam(name) for name in ("trial_id", *LogEntry._fields)}).inline())
# The sum keeps the planner to the trial's own index, which on SQLite holds the IDs too.
_AFTER = RawSql(
    select(_LOG.id, _LOG.key, _LOG.kind, _LOG.name, _LOG.seconds, cast(_LOG.data, Text), _LOG.received_seconds).where(
        _LOG.trial_id == bindparam("trial_id"), _LOG.id + 0 > bindparam("after")
    )
)


def append(to: Session | Connection, trial_id: int, entries: Sequence[LogEntry]) -> None:
    connection = to.connection() if isinstance(to, Session) else to
    for entry in entries:
        _INSERT(connection, trial_id=trial_id, **entry._asdict() | {"data": json.dumps(entry.data)})


def read(session: Session, trial_id: int) -> list[LogEntry]:
    """Return a trial's entries in the order in which they were stored."""
    return _with_new_entries(session.connection(), trial_id, _CachedLog(0, [], 0), 0).entries


class _CachedLog(NamedTuple):
    last_id: int
    entries: list[LogEntry]
    used_at: float


def _with_new_entries(connection: Connection, trial_id: int, cached: _CachedLog, now: float) -> _CachedLog:
    rows = sorted(_AFTER(connection, trial_id=trial_id, after=cached.last_id))
    new = [
        LogEntry(key, intern(kind), intern(name), seconds, from_json(data), received)
        for _, key, kind, name, seconds, data, received in rows
    ]
    return _CachedLog(rows[-1][0] if rows else cached.last_id, cached.entries + new, now)


class RecentLogs:
    """A cache that spares each request the decoding of a whole log. A log only grows, so it never goes stale."""

    def __init__(self, kept_seconds: float = 60, most: int = 10_000) -> None:
        self._kept_seconds = kept_seconds
        self._most = most
        self._logs: OrderedDict[tuple[str, int], _CachedLog] = OrderedDict()
        self._lock = threading.Lock()

    def read(self, connection: Connection, trial_id: int, token: str, now: float) -> list[LogEntry]:
        """Return a trial's entries. Call it before appending. `token` is needed, since an ID can be used again."""
        earlier = self._logs.get((token, trial_id)) or _CachedLog(0, [], now)
        cached = _with_new_entries(connection, trial_id, earlier, now)
        with self._lock:
            self._logs[token, trial_id] = cached
            self._logs.move_to_end((token, trial_id))
            while len(self._logs) > self._most or next(iter(self._logs.values())).used_at < now - self._kept_seconds:
                self._logs.popitem(last=False)
        return cached.entries
