"""Finding a participant, and the log of their trial."""

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.study.store import log
from crowdtrial.study.store.models import Participant, ParticipantStatus, Trial
from crowdtrial.study.task import TrialLog

_BY_TOKEN = select(Participant).where(Participant.token == bindparam("token"))
_LOCKED_BY_TOKEN = _BY_TOKEN.with_for_update()


class UnknownToken(Exception):
    """No participant of this study, in this mode, has the token."""


def by_token(session: Session, token: str, *, lock: bool = False) -> Participant:
    participant = session.scalar(_LOCKED_BY_TOKEN if lock else _BY_TOKEN, {"token": token}) if token.isalnum() else None
    if participant is None or participant.status is ParticipantStatus.FORGOTTEN:
        raise UnknownToken
    return participant


def by_pseudonym(session: Session, pseudonym: str, *, lock: bool = False) -> Participant:
    query = select(Participant).filter_by(pseudonym=pseudonym.strip().lower())
    participant = session.scalar(query.with_for_update() if lock else query) if pseudonym.isprintable() else None
    if participant is None:
        mode = session.info["mode"]
        raise UserError(f"The {mode} study has no participant {pseudonym[:40]!r}. Use a pseudonym, such as p0007.")
    return participant


def log_of(session: Session, participant: Participant, trial: Trial) -> TrialLog:
    return TrialLog(participant.pseudonym, trial.condition, log.read(session, trial.id), trial.block)
