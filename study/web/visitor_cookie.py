"""Recognise someone who comes again by an open link, with no ID. Their consent page leaves their token in a cookie."""

from collections.abc import Mapping

from crowdtrial.study.participants.admission import VISITOR
from crowdtrial.study.store import log
from crowdtrial.study.store.log import POSSIBLE_REPEAT
from crowdtrial.study.store.models import Participant, ParticipantStatus, TrialStatus
from crowdtrial.study.trials.lookup import UnknownToken, arrival_of, by_token
from crowdtrial.study.workspace import Workspace


def cookie_for(workspace: Workspace, participant: Participant) -> str:
    """Return the name of the cookie that a consent page should set. It is empty for someone who came with an ID."""
    with workspace.store.read() as session:
        arrival = arrival_of(session, participant)
    return _cookie_name(workspace) if arrival and arrival.worker.startswith(VISITOR) else ""


def earlier_token(workspace: Workspace, cookies: Mapping[str, str]) -> str | None:
    """Return the token of this browser's participant, unless they declined or found no place, and so may come again."""
    try:
        with workspace.store.read() as session:
            participant = by_token(session, cookies.get(_cookie_name(workspace), ""))
    except UnknownToken:
        return None
    return participant.token if participant.trial or participant.status is ParticipantStatus.ARRIVED else None


def flag_possible_repeat(workspace: Workspace, token: str) -> None:
    """Flag someone who has just consented in a browser that keeps no cookie."""
    with workspace.store.write() as session:
        trial = by_token(session, token, lock=True).trial
        if trial and trial.status is TrialStatus.TUTORIAL and POSSIBLE_REPEAT not in log.read(session, trial.id):
            log.append(session, trial.id, [POSSIBLE_REPEAT])


def _cookie_name(workspace: Workspace) -> str:
    return f"crowdtrial-{workspace.store.keys.identity}"
