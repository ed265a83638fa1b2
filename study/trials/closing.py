"""The end of a trial, in two steps. Closing needs only the store, so nobody's code or reward depends on the task.

Scoring needs the corpus and the learner. If either fails, the trial says why and is scored on a later try.
"""

import secrets
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import OPEN, Participant, ParticipantStatus, Trial, TrialStatus
from crowdtrial.study.trials.lookup import UnknownToken, by_token, log_of
from crowdtrial.study.workspace import Workspace

PRESENT_SECONDS = 30
"""A trial is complete if its browser, which reports every 10 seconds, was heard from this near the deadline."""

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_LONGEST_REASON = 300


def close(participant: Participant, now: float, *, done: bool = False) -> None:
    """Ends the open trial of a locked participant, if they have one. `done` says that the task had no more for them."""
    trial = participant.trial
    if trial is None or trial.status not in OPEN:
        return
    if trial.status is TrialStatus.RUNNING:
        trial.unscored = "It has only just ended."
    stayed = trial.seconds_at(trial.last_seen_at or 0) > max(trial.limit - PRESENT_SECONDS, 0.75 * trial.limit)
    trial.ended_at = participant.ended_at = now
    if done or stayed:
        trial.status, participant.status, participant.code = (
            TrialStatus.COMPLETE,
            ParticipantStatus.COMPLETE,
            new_code(),
        )
    else:
        trial.status, participant.status = TrialStatus.INCOMPLETE, ParticipantStatus.INCOMPLETE


def new_code() -> str:
    return "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))


def score(workspace: Workspace, token: str) -> None:
    """Stores the last entries and the score of their closed trial together, or else why there are none."""
    with workspace.store.read() as session:
        participant = by_token(session, token)
        if not (closed := participant.trial) or not closed.unscored:
            return
        history = log_of(session, participant, closed)
    seconds = round(min(closed.seconds_at(closed.ended_at or 0), closed.limit), 3)
    last, value, problem = [], None, ""
    try:
        last = workspace.task_for(workspace.design_named(participant.design)).conclude(history, seconds)
        value = next((float(entry.data["value"]) for entry in reversed(history.plus(last).of(EntryKind.SCORE))), None)
    except Exception as error:  # A plug-in can raise anything.
        last, problem = [], _reason(error)
    with workspace.store.write() as session:
        if (trial := by_token(session, token, lock=True).trial) and trial.unscored:
            log.append(session, trial.id, last)
            trial.score, trial.unscored = value, problem


def score_closed_trials(workspace: Workspace, skip: Collection[str] = ()) -> set[str]:
    """Tries each that lacks its score, except those whose tokens are in `skip`. Returns the tokens of those tried."""
    with workspace.store.read() as session:
        waiting = session.scalars(select(Participant.token).join(Trial).where(Trial.unscored != "").order_by(Trial.id))
        tokens = [token for token in waiting if token not in skip]
    for token in tokens:
        with suppress(UnknownToken):
            score(workspace, token)
    return set(tokens)


def _reason(error: Exception) -> str:
    text = str(error) if isinstance(error, UserError) else f"Scoring raised {type(error).__name__}: {error}"
    return "".join(character if character.isprintable() else " " for character in text[:_LONGEST_REASON]) or "?"
