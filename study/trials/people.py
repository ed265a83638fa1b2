"""Finding a participant, their trial and the assignment that they came with."""

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.store import log
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, Role, Status, Visit, Worker
from crowdtrial.study.trials.task import Trial

_BY_TOKEN = select(Participant).where(Participant.token == bindparam("token"), Participant.mode == bindparam("mode"))
_LOCKED_BY_TOKEN = _BY_TOKEN.with_for_update()


class UnknownToken(Exception):
    """No trial of this study, in this mode, has the token."""


def by_token(session: Session, store: Store, token: str, *, lock: bool = False) -> Participant:
    query = _LOCKED_BY_TOKEN if lock else _BY_TOKEN
    participant = session.scalar(query, {"token": token, "mode": store.mode}) if token.isalnum() else None
    if participant is None or participant.status is Status.FORGOTTEN:
        raise UnknownToken
    return participant


def trial_of(session: Session, participant: Participant) -> Trial:
    return Trial(participant.pseudonym, participant.condition or "", log.read(session, participant.id))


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
