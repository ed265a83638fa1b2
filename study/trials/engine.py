"""A trial from its start to its end.

Whatever a method returns is on disk. The task's slow work is done between transactions, so no other process waits
for it, and a crash between the two leaves work that the next request picks up.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind, LogEntry, RecentLogs
from crowdtrial.study.store.models import OPEN, Json, Participant, ParticipantStatus, Trial, TrialStatus
from crowdtrial.study.task import TrialLog
from crowdtrial.study.trials.automation import evidence_events, start_watching
from crowdtrial.study.trials.closing import close, new_code, score
from crowdtrial.study.trials.intake import MAX_ENTRIES, SentAction, take_in
from crowdtrial.study.trials.late import take_in_late
from crowdtrial.study.trials.lookup import by_token, log_of
from crowdtrial.study.workspace import Workspace

GRACE_SECONDS = 20
"""How long after the deadline an action that was made before it still counts. Later, it is only kept."""

# Every request runs these two, so they are made once and bypass the ORM.
_PEOPLE, _TRIALS = Participant.__table__.c, Trial.__table__.c
_LOCK = (
    select(_PEOPLE.id, _PEOPLE.pseudonym, _PEOPLE.design)
    .where(_PEOPLE.token == bindparam("token"), _PEOPLE.mode == bindparam("mode"))
    .with_for_update()
)
_HEARD_FROM = (
    update(Trial)
    .where(_TRIALS.participant_id == bindparam("whose"))
    .where(_TRIALS.status == TrialStatus.RUNNING, _TRIALS.expires_at >= bindparam("now"))
    .values(last_seen_at=bindparam("now"))
    .returning(_TRIALS.id, _TRIALS.condition, _TRIALS.started_at, _TRIALS.deadline)
)


class _Running(NamedTuple):
    pseudonym: str
    design: str
    trial_id: int
    condition: str
    started_at: float
    deadline: float


class Engine:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._logs = RecentLogs()

    def visit(self, token: str, now: float) -> Participant:
        """The participant as their page should show them. Someone who worked and comes back late gets a code."""
        store = self.workspace.store
        with store.read() as session:
            participant = by_token(session, token)
            overdue = self._is_overdue(session, participant, now)
        if overdue or (participant.status is ParticipantStatus.INCOMPLETE and not participant.code):
            with store.write() as session:
                participant = by_token(session, token, lock=True)
                if self._is_overdue(session, participant, now):
                    close(participant, now)
                logs = (log_of(session, participant, trial) for trial in participant.trials)
                if participant.status is ParticipantStatus.INCOMPLETE and any(e.of(EntryKind.ACTION) for e in logs):
                    participant.code = participant.code or new_code()
        if overdue:
            score(self.workspace, token)
        return participant

    def start(self, token: str, answers: Sequence[str], now: float) -> bool:
        """Starts the clock, unless an answer to the comprehension check is wrong: then the result is False."""
        with self.workspace.store.write() as session:
            participant = by_token(session, token, lock=True)
            trial, study = participant.trial, self.workspace.study_of(participant.design)
            if trial is None or trial.status is not TrialStatus.TUTORIAL or not trial.is_active(now):
                return True
            if list(answers) != [str(check.options.index(check.answer)) for check in study.pages.comprehension]:
                if (attempts := len(log.read(session, trial.id))) < MAX_ENTRIES // 100:
                    log.append(
                        session, trial.id, [LogEntry(f"@check:{attempts}", EntryKind.EVENT, "check_failed", 0, {})]
                    )
                return False
            trial.status = TrialStatus.RUNNING
            trial.started_at = trial.last_seen_at = now
            trial.deadline = now + study.task.seconds
            trial.expires_at = trial.deadline + GRACE_SECONDS
            start_watching(session, self.workspace, participant)
            return True

    def sync(
        self, token: str, actions: Sequence[SentAction], now: float, *, rounds: int = 0, finish: bool = False
    ) -> Json:
        """Stores actions and answers the browser, which has had `rounds` rounds. `finish` says that it has no more."""
        with self.workspace.store.write() as session:
            if running := self._check_in(session, token, now):
                task = self.workspace.task_for(self.workspace.design_named(running.design))
                history = TrialLog(
                    running.pseudonym, running.condition, self._logs.read(session, running.trial_id, token)
                )
                seconds, limit = max(now - running.started_at, 0.0), round(running.deadline - running.started_at, 3)
                intake = take_in(task.accept, history, actions, seconds, limit)
                intake.entries += evidence_events(history, intake.entries, {a.key: a.evidence for a in actions})
                log.append(session, running.trial_id, intake.entries)
                history = history.plus(intake.entries)
                done = task.is_done(history)
                if ended := done or (finish and seconds >= limit):
                    close(by_token(session, token), now, done=done)
                reply: Json = {"stored": intake.stored, "refused": intake.refused, "seconds": seconds, "ended": ended}
            else:
                reply = self._not_running(session, token, now)
        if actions and not running:
            intake = take_in_late(self.workspace, token, actions, now)
            reply |= {"stored": intake.stored, "refused": intake.refused}
        if reply["ended"]:
            score(self.workspace, token)
            return reply
        if due := task.respond(history, round(seconds, 3)):
            if not (answered := self._append_once(token, history, due, now)):
                return reply | {"ended": True}
            history = answered
        reply |= {"rounds": len(history.of(EntryKind.ROUND)), "state": task.state(history)}
        return reply if reply["rounds"] == rounds else reply | {"shown": task.shown(history)}

    def _check_in(self, session: Session, token: str, now: float) -> _Running | None:
        """Locks the participant. If their trial is running, notes that its browser was heard from."""
        connection, asked = session.connection(), {"token": token, "mode": self.workspace.mode}
        person = connection.execute(_LOCK, asked).first() if token.isalnum() else None
        if person and (timed := connection.execute(_HEARD_FROM, {"whose": person.id, "now": now}).first()):
            return _Running(person.pseudonym, person.design, *timed)
        participant = by_token(session, token, lock=True)
        trial = participant.trial
        if not trial or trial.status is not TrialStatus.RUNNING or self._is_overdue(session, participant, now):
            return None
        assert trial.started_at is not None and trial.deadline is not None
        trial.last_seen_at = now
        return _Running(
            participant.pseudonym, participant.design, trial.id, trial.condition, trial.started_at, trial.deadline
        )

    def _not_running(self, session: Session, token: str, now: float) -> Json:
        """The reply when no trial is running. It needs no task, whose corpus may be gone by now."""
        participant = by_token(session, token)
        if self._is_overdue(session, participant, now):
            close(participant, now)
        trial = participant.trial
        return {"stored": [], "refused": {}, "seconds": trial.seconds_at(now) if trial else 0.0, "ended": True}

    def _append_once(self, token: str, known: TrialLog, entries: Sequence[LogEntry], now: float) -> TrialLog | None:
        """The log with these entries, or with another process's in their place. None if the trial has ended."""
        with self.workspace.store.write() as session:
            if not (running := self._check_in(session, token, now)):
                return None
            history = known.plus(log.read(session, running.trial_id, skip=len(known.entries)))
            keys = {entry.key for entry in entries}
            if any(entry.key in keys for entry in history.entries):
                return history
            log.append(session, running.trial_id, entries)
        return history.plus(entries)

    def _is_overdue(self, session: Session, participant: Participant, now: float) -> bool:
        """Time in which no server was up does not count until the heartbeat has allowed for it."""
        trial = participant.trial
        if trial is None or trial.status not in OPEN or trial.is_active(now):
            return False
        return not trial.is_active(self.workspace.store.run(session).alive_at or now)
