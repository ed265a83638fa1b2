"""The append-only log of a trial: the one source of truth for what happened in it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, insert, select
from sqlalchemy.orm import Session

from crowdtrial.study.store.models import Json, LogRow


class Kind(StrEnum):
    ACTION = "action"
    """Something that the participant did in the task."""
    ROUND = "round"
    """What the server showed."""
    SCORE = "score"
    """How well they were doing, such as test accuracy after a retraining. Never sent to the browser."""
    EVENT = "event"
    """Something that happened around the task: time away, an outage, a prompt."""


class Entry(NamedTuple):
    """`key` is unique in its trial. `seconds` is when it was made, on the trial's clock."""

    key: str
    kind: str
    name: str
    seconds: float
    data: Json
    received_seconds: float = 0.0


def append(session: Session, participant_id: int, entries: Sequence[Entry]) -> None:
    if entries:
        rows = [{"participant_id": participant_id, **entry._asdict()} for entry in entries]
        session.connection().execute(insert(LogRow), rows)


def read(session: Session, participant_id: int) -> list[Entry]:
    return _read(session, LogRow.participant_id == participant_id)[participant_id]


def read_many(session: Session, participant_ids: Collection[int]) -> dict[int, list[Entry]]:
    """Each participant's entries in the order in which they were stored; an empty list for one with none."""
    wanted = set(participant_ids)
    found = _read(session, LogRow.participant_id.between(min(wanted, default=0), max(wanted, default=0)))
    return {participant_id: found[participant_id] for participant_id in participant_ids}


def _read(session: Session, which: ColumnElement[bool]) -> defaultdict[int, list[Entry]]:
    columns = (LogRow.__table__.c[name] for name in ("participant_id", *Entry._fields))
    entries = defaultdict(list)
    for participant_id, *fields in session.connection().execute(select(*columns).where(which).order_by(LogRow.id)):
        entries[participant_id].append(Entry(*fields))
    return entries
