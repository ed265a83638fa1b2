"""End a trial in two steps: close it, and then score it.

Closing needs only the store, so nobody's code or reward depends on the task. Scoring needs the corpus and the learner.
If either fails, the trial says why and is scored on a later try.
"""

import secrets
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import (
    JUST_ENDED,
    OPEN,
    Participant,
    ParticipantStatus,
    ScreenOut,
    Trial,
    TrialStatus,
)
from crowdtrial.study.task import StillWorking
from crowdtrial.study.trials.checks import screen_out
from crowdtrial.study.trials.lookup import UnknownToken, by_token, log_of
from crowdtrial.study.workspace import Workspace

PRESENT_SECONDS = 30
"""A timed trial is complete if its browser, which reports every 10 seconds, was heard from this near the deadline."""

TUTORIAL_SECONDS = 30 * 60
"""How long a place is kept for someone who has consented or finished a block, and not started the next."""

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_LONGEST_REASON = 300


def close_trial(participant: Participant, now: float, *, done: bool = False) -> None:
    """End the open trial of a locked participant, if they have one. If it is complete, their next block opens.

    `done` says that the task had no more for them.
    """
    _close(participant, now, done=done, may_go_on=not participant.gave_back)


def end_participation(participant: Participant, now: float) -> None:
    """End the open trial of a locked participant, and open no further block."""
    _close(participant, now, done=False, may_go_on=False)


def _close(participant: Participant, now: float, *, done: bool, may_go_on: bool) -> None:
    trial = participant.trial
    if trial is None or trial.status not in OPEN:
        return
    if trial.status is TrialStatus.RUNNING:
        trial.unscored = JUST_ENDED
    stayed = stayed_to_the_end(trial.seconds_at(trial.last_seen_at or 0), trial.limit)
    is_complete = done or (stayed and trial.timed)
    trial.status = TrialStatus.COMPLETE if is_complete else TrialStatus.INCOMPLETE
    trial.ended_at = now
    following = participant.trial_in(trial.block + 1)
    if is_complete and not following:
        participant.status = ParticipantStatus.COMPLETE
        participant.ended_at = now
        participant.code = new_code()
    elif is_complete and following and may_go_on:
        following.status = TrialStatus.TUTORIAL
        following.expires_at = min(now, trial.expires_at or now) + TUTORIAL_SECONDS
    else:
        participant.status = ParticipantStatus.INCOMPLETE
        participant.ended_at = now


def stayed_to_the_end(seconds: float, limit: float) -> bool:
    """Return whether someone who was still there after so many seconds saw a timed trial out."""
    return seconds > max(limit - PRESENT_SECONDS, 0.75 * limit)


def new_code() -> str:
    return "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))


def score_trial(workspace: Workspace, token: str, block: int) -> None:
    """Store the last entries and the score of a closed trial together, or else the reason why there are none.

    A score under the block's pass mark screens them out. Without a score they go on, since that is not their fault.
    """
    with workspace.store.read() as session:
        participant = by_token(session, token)
        closed = participant.trial_in(block)
        if not closed or not closed.unscored:
            return
        history = log_of(session, participant, closed)
    seconds = round(min(closed.seconds_at(closed.ended_at or 0), closed.limit), 3)
    value = None
    pass_mark = None
    problem = ""
    try:
        design = workspace.design_named(participant.design)
        pass_mark = design.block(participant.sequence, block).settings.pass_mark
        task = workspace.task_for(design, participant.sequence, block)
        last = task.conclude(history, seconds)
        scores = history.plus(last).of(EntryKind.SCORE)
        value = float(scores[-1].data["value"]) if scores else None
    except StillWorking as work:
        work.job.add_done_callback(lambda _: _score_unless_forgotten(workspace, token, block))
        return
    except Exception as error:  # A plug-in can raise anything.
        last = []
        problem = _reason(error)
    with workspace.store.write() as session:
        participant = by_token(session, token, lock=True)
        trial = participant.trial_in(block)
        if trial and trial.unscored:
            log.append(session, trial.id, last)
            trial.score = value
            trial.unscored = problem
            failed = pass_mark and value is not None and round(value, 9) < pass_mark
            if failed and participant.trial is participant.trial_in(block + 1):
                screen_out(participant, ScreenOut.PASS_MARK, trial.ended_at or 0)


def score_closed_trials(
    workspace: Workspace, skip: Collection[tuple[str, int]] = (), *, only_awaited: bool = False
) -> set[tuple[str, int]]:
    """Try to score each trial that lacks its score, except those in `skip`. Return the tokens and blocks tried.

    A score is awaited by someone who is still taking part, since their next block may depend on it.
    """
    unscored = select(Participant.token, Trial.block).join(Trial).where(Trial.unscored != "").order_by(Trial.id)
    if only_awaited:
        unscored = unscored.where(Participant.status == ParticipantStatus.TAKING_PART)
    with workspace.store.read() as session:
        waiting = [(token, block) for token, block in session.execute(unscored) if (token, block) not in skip]
    for token, block in waiting:
        _score_unless_forgotten(workspace, token, block)
    return set(waiting)


def _score_unless_forgotten(workspace: Workspace, token: str, block: int) -> None:
    """Score a trial outside any request. Requests go on while this waits for the disk."""
    with suppress(UnknownToken), workspace.store.database.group_commit():
        score_trial(workspace, token, block)


def _reason(error: Exception) -> str:
    """Return why scoring failed, as one short line of printable text."""
    text = str(error) if isinstance(error, UserError) else f"Scoring raised {type(error).__name__}: {error}"
    return "".join(character if character.isprintable() else " " for character in text[:_LONGEST_REASON]) or "?"
