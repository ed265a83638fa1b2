"""A trial from its start to its code.

Whatever a method returns is on disk. The task's slow work is done between transactions, so no other process waits
for it, and a crash between the two leaves work that the next request picks up.
"""

import secrets
from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind, LogEntry, RecentLogs
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus
from crowdtrial.study.task import TrialLog
from crowdtrial.study.trials.intake import MAX_ENTRIES, SentAction, take_in
from crowdtrial.study.trials.lookup import Timed, by_token, heard_from, trial_of
from crowdtrial.study.workspace import Workspace

GRACE_SECONDS = 20
"""How long after the deadline an action that was made before it may still arrive."""
PRESENT_SECONDS = 30
"""A trial is complete if its browser, which reports every 10 seconds, was heard from this near the deadline."""

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"


class Engine:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._logs = RecentLogs()

    def visit(self, token: str, now: float) -> Participant:
        """The participant as their page should show them. Someone who worked and comes back late gets a code."""
        store = self.workspace.store
        with store.read() as session:
            participant = by_token(session, store, token)
            overdue = self._is_overdue(session, participant, now)
        if overdue:
            participant = self.close(token, now)
        if participant.status is ParticipantStatus.INCOMPLETE and not participant.code:
            with store.write() as session:
                participant = by_token(session, store, token, lock=True)
                if trial_of(session, participant).of(EntryKind.ACTION):
                    participant.code = participant.code or _new_code()
        return participant

    def start(self, token: str, answers: Sequence[str], now: float) -> bool:
        """Starts the clock, unless an answer to the comprehension check is wrong: then the result is False."""
        store, study = self.workspace.store, self.workspace.study
        with store.write() as session:
            participant = by_token(session, store, token, lock=True)
            if participant.status is not ParticipantStatus.TUTORIAL or not participant.is_active(now):
                return True
            if list(answers) != [str(check.options.index(check.answer)) for check in study.pages.comprehension]:
                if (attempts := len(log.read(session, participant.id))) < MAX_ENTRIES // 100:
                    log.append(
                        session,
                        participant.id,
                        [LogEntry(f"@check:{attempts}", EntryKind.EVENT, "check_failed", 0, {})],
                    )
                return False
            participant.status = ParticipantStatus.RUNNING
            participant.started_at = participant.last_seen_at = now
            participant.deadline = now + study.task.seconds
            participant.expires_at = participant.deadline + GRACE_SECONDS
            return True

    def sync(
        self, token: str, actions: Sequence[SentAction], now: float, *, rounds: int = 0, finish: bool = False
    ) -> Json:
        """Stores actions and answers the browser, which has had `rounds` rounds. `finish` says that it has no more."""
        store, task = self.workspace.store, self.workspace.task
        with store.write() as session:
            participant, running, overdue = self._check_in(session, token, now)
            entries = self._logs.read(session, participant.id, token)
            trial = TrialLog(participant.pseudonym, participant.condition or "", entries)
            seconds, limit = _clock(participant, now)
            intake = take_in(task, trial, actions, seconds, limit if running else 0)
            log.append(session, participant.id, intake.entries)
        trial = trial.plus(intake.entries)
        reply: Json = {"stored": intake.stored, "refused": intake.refused, "seconds": seconds}
        if overdue or (running and (task.is_done(trial) or (finish and seconds >= limit))):
            self.close(token, now)
            running = False
        if not running:
            return reply | {"ended": True}
        if due := task.respond(trial, round(seconds, 3)):
            trial = self._append_once(token, trial, due, now)
        reply |= {"ended": False, "rounds": len(trial.of(EntryKind.ROUND)), "state": task.state(trial)}
        return reply if reply["rounds"] == rounds else reply | {"shown": task.shown(trial)}

    def close(self, token: str, now: float) -> Participant:
        """Ends an open tutorial or trial. The last retraining, the status and the code are stored together."""
        store, task = self.workspace.store, self.workspace.task
        while True:
            with store.read() as session:
                seen = by_token(session, store, token)
                trial = trial_of(session, seen)
            seconds, limit = _clock(seen, now)
            last = (
                task.conclude(trial, round(min(seconds, limit), 3)) if seen.status is ParticipantStatus.RUNNING else []
            )
            with store.write() as session:
                participant = by_token(session, store, token, lock=True)
                if participant.status not in (ParticipantStatus.TUTORIAL, ParticipantStatus.RUNNING):
                    return participant
                if participant.status is seen.status and not log.read(session, participant.id, len(trial.entries)):
                    log.append(session, participant.id, last)
                    _end(
                        participant,
                        trial.plus(last),
                        now,
                        done=seen.status is ParticipantStatus.RUNNING and task.is_done(trial),
                    )
                    return participant

    def answer_survey(self, token: str, answers: Mapping[str, str]) -> None:
        with self.workspace.store.write() as session:
            participant = by_token(session, self.workspace.store, token, lock=True)
            if participant.code and participant.survey is None:
                participant.survey = dict(answers)

    def withdraw(self, token: str, now: float) -> None:
        """Takes them out of every table. Someone who has a code keeps it, and is paid."""
        with self.workspace.store.write() as session:
            participant = by_token(session, self.workspace.store, token, lock=True)
            if participant.status in (
                ParticipantStatus.TUTORIAL,
                ParticipantStatus.RUNNING,
                ParticipantStatus.COMPLETE,
                ParticipantStatus.INCOMPLETE,
            ):
                participant.status, participant.ended_at = ParticipantStatus.WITHDRAWN, participant.ended_at or now

    def _check_in(self, session: Session, token: str, now: float) -> tuple[Timed, bool, bool]:
        """Locks the participant. Returns them, whether their trial is running, and whether it should have ended."""
        if in_time := heard_from(session, self.workspace.store, token, now):
            return in_time, True, False
        participant = by_token(session, self.workspace.store, token, lock=True)
        overdue = self._is_overdue(session, participant, now)
        if running := participant.status is ParticipantStatus.RUNNING and not overdue:
            participant.last_seen_at = now
        return participant, running, overdue

    def _append_once(self, token: str, known: TrialLog, entries: Sequence[LogEntry], now: float) -> TrialLog:
        with self.workspace.store.write() as session:
            participant, running, _ = self._check_in(session, token, now)
            trial = known.plus(log.read(session, participant.id, skip=len(known.entries)))
            keys = {entry.key for entry in entries}
            if not running or any(entry.key in keys for entry in trial.entries):
                return trial
            log.append(session, participant.id, entries)
        return trial.plus(entries)

    def _is_overdue(self, session: Session, participant: Participant, now: float) -> bool:
        """Time in which no server was up does not count until the heartbeat has allowed for it."""
        if participant.status not in (ParticipantStatus.TUTORIAL, ParticipantStatus.RUNNING) or participant.is_active(
            now
        ):
            return False
        return not participant.is_active(self.workspace.store.run(session).alive_at or now)


def _clock(participant: Timed, now: float) -> tuple[float, float]:
    """The time on the trial's clock, and its limit."""
    if participant.started_at is None or participant.deadline is None:
        return 0.0, 0.0
    return max(now - participant.started_at, 0.0), round(participant.deadline - participant.started_at, 3)


def _end(participant: Participant, trial: TrialLog, now: float, *, done: bool) -> None:
    participant.ended_at = now
    participant.score = next((entry.data["value"] for entry in reversed(trial.of(EntryKind.SCORE))), None)
    heard, limit = _clock(participant, participant.last_seen_at or 0)
    stayed = heard > max(limit - PRESENT_SECONDS, 0.75 * limit)
    participant.status = ParticipantStatus.COMPLETE if done or stayed else ParticipantStatus.INCOMPLETE
    if participant.status is ParticipantStatus.COMPLETE:
        participant.code = _new_code()


def _new_code() -> str:
    return "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))
