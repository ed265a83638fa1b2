"""Finding a participant, their trial and the assignment that they came with."""

from typing import Protocol

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.store import log
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role, Visit, Worker
from crowdtrial.study.task import TrialLog

_BY_TOKEN = select(Participant).where(Participant.token == bindparam("token"), Participant.mode == bindparam("mode"))
_LOCKED_BY_TOKEN = _BY_TOKEN.with_for_update()
_COLUMNS = Participant.__table__.c
_HEARD_FROM = (
    update(Participant)
    .where(_COLUMNS.token == bindparam("given"), _COLUMNS.mode == bindparam("in_mode"))
    .where(_COLUMNS.status == ParticipantStatus.RUNNING, _COLUMNS.expires_at >= bindparam("now"))
    .values(last_seen_at=bindparam("now"))
    .returning(*(_COLUMNS[name] for name in ("id", "pseudonym", "condition", "started_at", "deadline")))
)


class Timed(Protocol):
    """The part of a participant that their trial needs."""

    @property
    def id(self) -> int: ...
    @property
    def pseudonym(self) -> str: ...
    @property
    def condition(self) -> str | None: ...
    @property
    def started_at(self) -> float | None: ...
    @property
    def deadline(self) -> float | None: ...


class UnknownToken(Exception):
    """No trial of this study, in this mode, has the token."""


def by_token(session: Session, store: Store, token: str, *, lock: bool = False) -> Participant:
    query = _LOCKED_BY_TOKEN if lock else _BY_TOKEN
    participant = session.scalar(query, {"token": token, "mode": store.mode}) if token.isalnum() else None
    if participant is None or participant.status is ParticipantStatus.FORGOTTEN:
        raise UnknownToken
    return participant


def heard_from(session: Session, store: Store, token: str, now: float) -> Timed | None:
    """If their trial is running and has time left: notes the time and locks them, in one quick statement."""
    values = {"given": token, "in_mode": store.mode, "now": now}
    return session.connection().execute(_HEARD_FROM, values).first() if token.isalnum() else None


def trial_of(session: Session, participant: Timed) -> TrialLog:
    return TrialLog(participant.pseudonym, participant.condition or "", log.read(session, participant.id))


def arrival_of(session: Session, participant: Participant) -> Arrival | None:
    """None for the researcher's preview."""
    query = (
        select(Worker.worker_id, Visit.assignment, Visit.batch)
        .join(Visit, Visit.participant_id == Worker.participant_id)
        .where(Worker.participant_id == participant.id, ~Visit.repeat)
    )
    row = session.execute(query).first()
    return Arrival(row.worker_id or "", row.assignment, row.batch) if row else None


def count_real_trials(store: Store) -> int:
    """How many trials were started by people, not counting previews."""
    started = select(func.count(Participant.started_at)).where(
        Participant.mode == store.mode, Participant.role != Role.PREVIEW
    )
    with store.read() as session:
        return 0 if store.run(session).simulated else session.execute(started).scalar_one()
