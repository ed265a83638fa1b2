"""Find a participant, their visits and the log of their trial."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, joinedload

from crowdtrial.config.errors import UserError
from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.store import log
from crowdtrial.study.store.models import UNPLACED, Participant, ParticipantStatus, Trial, Visit, Worker
from crowdtrial.study.task import TrialLog
from crowdtrial.study.trials.tokens import is_well_formed, sibling_range

_BY_TOKEN = select(Participant).where(Participant.token == bindparam("token"))
_LOCKED_BY_TOKEN = _BY_TOKEN.with_for_update()  # The trials are read in a second query, once the lock is held.
_WITH_TRIALS = _BY_TOKEN.options(joinedload(Participant.trials))
_BY_STEM = select(Participant).where(Participant.token.between(bindparam("first"), bindparam("last")))
_LOCKED_SIBLING = _BY_STEM.with_for_update()
_SIBLING = _BY_STEM.options(joinedload(Participant.trials))
_VISITS = select(Visit).where(Visit.participant_id == bindparam("whose")).order_by(Visit.id)


class UnknownToken(Exception):
    """No participant of this study, in this mode, has the token."""


def by_token(session: Session, token: str, *, lock: bool = False) -> Participant:
    """Return the participant whose URL has this token, or raise `UnknownToken`."""
    if not token.isalnum():
        raise UnknownToken
    query = _LOCKED_BY_TOKEN if lock else _WITH_TRIALS
    participant = session.scalars(query, {"token": token}).unique().one_or_none()
    if participant is None and is_well_formed(token):
        query = _LOCKED_SIBLING if lock else _SIBLING
        sibling = session.scalars(query, sibling_range(token)).unique().first()
        participant = sibling if sibling and sibling.status in UNPLACED else None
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
    query = (
        select(Worker.worker_id, Visit.assignment, Visit.batch)
        .join(Visit, Visit.participant_id == Worker.participant_id)
        .where(Worker.participant_id == participant.id, ~Visit.repeat)
    )
    row = session.execute(query).first()
    return Arrival(row.worker_id or "", row.assignment, row.batch) if row else None


def log_of(session: Session, participant: Participant, trial: Trial) -> TrialLog:
    return TrialLog(participant.pseudonym, trial.condition, log.read(session, trial.id), trial.block)
