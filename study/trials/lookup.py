"""Find a participant, their visits and the log of their trial."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, FromClause, bindparam, case, or_, select
from sqlalchemy.orm import Session, joinedload

from crowdtrial.config.errors import UserError
from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.store import log
from crowdtrial.study.store.models import OPEN, UNPLACED, Participant, ParticipantStatus, Role, Trial, Visit, Worker
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.task import PeerTrial, TrialLog
from crowdtrial.study.trials.tokens import sibling_range


def _is_opened_by_token(participants: FromClause) -> ColumnElement[bool]:
    """Return the condition that a row has the token, or a sibling of it and no place yet. Only one index fits it."""
    token = participants.c.token
    status = participants.c.status
    is_sibling = token.between(bindparam("first"), bindparam("last"))
    has_no_place = or_(*(status == each for each in UNPLACED))
    return is_sibling & (token == case((has_no_place, token), else_=bindparam("token")))


_OF_ANY_MODE = Participant.__table__.alias()
# With the mode in the same query, SQLite would go by the mode's index, and so read every participant.
_ID_OF_TOKEN = select(_OF_ANY_MODE.c.id).where(_is_opened_by_token(_OF_ANY_MODE)).limit(1).scalar_subquery()
_BY_TOKEN = select(Participant).where(Participant.id == _ID_OF_TOKEN, _is_opened_by_token(Participant.__table__))
_LOCKED_BY_TOKEN = _BY_TOKEN.with_for_update()  # The trials are read in a second query, once the lock is held.
_WITH_TRIALS = _BY_TOKEN.options(joinedload(Participant.trials))
_ARRIVAL = RawSql(
    select(Worker.worker_id, Visit.assignment, Visit.batch)
    .join(Visit, Visit.participant_id == Worker.participant_id)
    .where(Worker.participant_id == bindparam("whose"), ~Visit.repeat)
)
_VISITS = select(Visit).where(Visit.participant_id == bindparam("whose")).order_by(Visit.id)


class UnknownToken(Exception):
    """No participant of this study, in this mode, has the token."""


def by_token(session: Session, token: str, *, lock: bool = False) -> Participant:
    """Return the participant whose URL has this token, or raise `UnknownToken`."""
    if not token.isalnum():
        raise UnknownToken
    needs_row_lock = lock and session.get_bind().dialect.name != "sqlite"  # SQLite's one writer has it all locked.
    query = _LOCKED_BY_TOKEN if needs_row_lock else _WITH_TRIALS
    participant = session.scalars(query, {"token": token, **sibling_range(token)}).unique().one_or_none()
    if participant is None or participant.status is ParticipantStatus.FORGOTTEN:
        raise UnknownToken
    return participant


def by_pseudonym(session: Session, pseudonym: str, *, lock: bool = False) -> Participant:
    """Return the participant whose pseudonym a researcher typed, or raise `UserError`."""
    query = select(Participant).filter_by(pseudonym=pseudonym.strip().lower())
    participant = session.scalar(query.with_for_update() if lock else query) if pseudonym.isprintable() else None
    if participant is None:
        mode = session.info["mode"]
        raise UserError(f"The {mode} study has no participant {pseudonym[:40]!r}. Use a pseudonym, such as p0007.")
    return participant


def visits_of(session: Session, participant: Participant) -> Sequence[Visit]:
    return session.scalars(_VISITS, {"whose": participant.id}).all()


def arrival_of(session: Session, participant: Participant) -> Arrival | None:
    """Return the worker and assignment that a participant came with, or None for the researcher's preview."""
    for worker, assignment, batch in _ARRIVAL.within(session, whose=participant.id):
        return Arrival(worker or "", assignment, batch)
    return None


def peer_trials(session: Session, role: Role, sequence: str, block: int, now: float) -> list[PeerTrial]:
    """Return one block's trials of the people in a sequence who are usable, or still at work."""
    statuses = (ParticipantStatus.COMPLETE, ParticipantStatus.TAKING_PART)
    query = select(Participant).filter_by(role=role, sequence=sequence, excluded=False)
    peers = []
    for person in session.scalars(query.where(Participant.status.in_(statuses)).order_by(Participant.id)):
        trial = person.trial_in(block)
        if trial and (person.status is ParticipantStatus.COMPLETE or (person.is_active(now) and not person.gave_back)):
            peers.append(PeerTrial(log_of(session, person, trial), trial.status not in OPEN))
    return peers


def log_of(session: Session, participant: Participant, trial: Trial) -> TrialLog:
    return TrialLog(participant.pseudonym, trial.condition, log.read(session, trial.id), trial.block)
