"""Store actions that were made in time, but came after their trial had closed. They count for no score."""

import json
from collections.abc import Sequence
from dataclasses import replace

from crowdtrial.config.phrases import phrase
from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import OPEN, Json, Participant, ParticipantStatus, Trial
from crowdtrial.study.task import RefusedAction, Task, TrialLog
from crowdtrial.study.trials.closing import new_code
from crowdtrial.study.trials.intake import TICK, Intake, SentAction, accept_actions
from crowdtrial.study.trials.lookup import by_token, log_of
from crowdtrial.study.trials.progress import share_done
from crowdtrial.study.workspace import Workspace

_LONGEST_UNCHECKED = 20_000
"""This is in characters of JSON. The longest honest action has the times of a text of 2,000 words."""


def store_late_actions(
    workspace: Workspace, token: str, block: int, actions: Sequence[SentAction], now: float
) -> Intake:
    """Store late actions, which are paid like any others.

    Nothing is stored for a trial that has not started, or after a withdrawal.
    """
    with workspace.store.read() as session:
        participant = by_token(session, token)
    task = _task_if_available(workspace, participant, block)
    with workspace.store.write() as session:
        participant = by_token(session, token, lock=True)
        trial = participant.trial_in(block)
        history = log_of(session, participant, trial) if trial else TrialLog(participant.pseudonym, "", [])
        if not trial or not trial.limit or trial.status in OPEN or participant.status is ParticipantStatus.WITHDRAWN:
            keys = {entry.key for entry in history.entries}
            reason: str = phrase("The task is not running.")
            refused = {action.id: reason for action in actions if action.key not in keys}
            return Intake(stored=[action.id for action in actions if action.key in keys], refused=refused)
        if history.of(EntryKind.UNCHECKED):  # The next action may depend on one that the task never saw.
            task = None
        accept, kind = (task.accept, EntryKind.LATE) if task else (_as_sent, EntryKind.UNCHECKED)
        intake = accept_actions(accept, history.with_late_as_actions(), actions, trial.seconds_at(now), trial.limit)
        entries = [entry._replace(kind=kind) if entry.kind == EntryKind.ACTION else entry for entry in intake.entries]
        log.append(session, trial.id, entries)
        if entries:
            trial.last_seen_at = max(now, (trial.ended_at or 0) + TICK)
            _record_progress(participant, trial, task, history.plus(entries).with_late_as_actions())
        return replace(intake, entries=entries)


def _record_progress(participant: Participant, trial: Trial, task: Task | None, history: TrialLog) -> None:
    """Store how much of a closed trial is done. If that is all of the last block, the participant gets a code."""
    share = 1.0 if task and task.is_done(history) else share_done(task, history, trial.limit, timed=trial.timed)
    if share is None:
        return
    trial.share_done = max(share, trial.share_done or 0)
    if share == 1 and trial is participant.trials[-1]:
        participant.code = participant.code or new_code()


def _task_if_available(workspace: Workspace, participant: Participant, block: int) -> Task | None:
    try:
        return workspace.task_for(workspace.design_named(participant.design), participant.sequence, block)
    except Exception:  # The corpus may be gone by now, and a plug-in can raise anything.
        return None


def _as_sent(trial: TrialLog, name: str, data: Json) -> Json:
    """Keep an action as it was sent, when there is no task to check it."""
    sent = json.dumps(data)
    if len(sent) > _LONGEST_UNCHECKED or not name.isidentifier():
        raise RefusedAction(phrase("That action was not understood."))
    return {"sent": sent}
