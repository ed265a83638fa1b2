"""Run a trial from its start to its end.

Whatever a method returns is on disk. The task's slow work is done between transactions, so no other process waits for
it, and a crash between the two leaves work that the next request picks up.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, literal, select, update
from sqlalchemy.orm import Session

from crowdtrial.study.designs.design import Design
from crowdtrial.study.store import log
from crowdtrial.study.store.log import EntryKind, LogEntry, RecentLogs
from crowdtrial.study.store.models import JUST_ENDED, OPEN, Json, Participant, ParticipantStatus, Trial, TrialStatus
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.task import HasOpening, SlowTask, Task, TrialLog, TrialPosition
from crowdtrial.study.trials.automation import evidence_events, start_watching
from crowdtrial.study.trials.checks import may_start
from crowdtrial.study.trials.closing import close_trial, score_trial
from crowdtrial.study.trials.intake import SentAction, accept_actions
from crowdtrial.study.trials.late import store_late_actions
from crowdtrial.study.trials.lookup import by_token, log_of, peer_trials
from crowdtrial.study.trials.progress import share_done
from crowdtrial.study.workspace import Workspace

GRACE_SECONDS = 20
"""How long after the deadline an action that was made before it still counts. Later, it is only kept."""
_SCORING_SECONDS = 5.0

_PEOPLE = Participant.__table__.c
_TRIALS = Trial.__table__.c
_LOCK_PARTICIPANT = RawSql(
    select(_PEOPLE.id, _PEOPLE.pseudonym, _PEOPLE.design, _PEOPLE.sequence)
    .where(_PEOPLE.token == bindparam("token"), _PEOPLE.mode == bindparam("mode"), ~_PEOPLE.gave_back)
    .with_for_update()
)
_MARK_SEEN = RawSql(
    update(Trial)
    .where(_TRIALS.participant_id == bindparam("whose"), _TRIALS.block == bindparam("number"))
    .where(_TRIALS.status == literal(TrialStatus.RUNNING.value), _TRIALS.expires_at >= bindparam("now"))
    .values(last_seen_at=bindparam("now"))
    .returning(_TRIALS.id, _TRIALS.condition, _TRIALS.started_at, _TRIALS.deadline, _TRIALS.timed)
)
_RECORD_PROGRESS = RawSql(update(Trial).where(_TRIALS.id == bindparam("trial")).values(share_done=bindparam("share")))


class _RunningTrial(NamedTuple):
    pseudonym: str
    design: str
    sequence: str | None
    trial_id: int
    condition: str
    started_at: float
    deadline: float
    timed: bool

    @property
    def limit(self) -> float:
        return round(self.deadline - self.started_at, 3)


def pause_left(participant: Participant, design: Design, now: float) -> float:
    """Return the seconds until a participant may start their block.

    The pause also waits for the score of a block that has a pass mark.
    """
    before = participant.trial and participant.trial_in(participant.trial.block - 1)
    if not before:
        return 0.0
    awaits_score = before.unscored == JUST_ENDED and design.block(participant.sequence, before.block).settings.pass_mark
    rested = max(0, now - (before.ended_at or now))
    return max(_SCORING_SECONDS if awaits_score else 0.0, design.study.design.pause_seconds - rested)


def _delayed(entry: LogEntry, seconds: float) -> LogEntry:
    """Return the entry dated that much later. A score keeps the time of the work that it is for."""
    if entry.kind == EntryKind.SCORE:
        return entry
    return entry._replace(seconds=round(entry.seconds + seconds, 3))


def _store_actions(
    connection: Connection,
    running: _RunningTrial,
    task: Task,
    history: TrialLog,
    actions: Sequence[SentAction],
    now: float,
) -> tuple[TrialLog, Json]:
    """Store the actions that the task accepts. Return the log with them, and the start of the reply."""
    seconds = max(now - running.started_at, 0.0)
    intake = accept_actions(task.accept, history, actions, seconds, running.limit)
    if intake.entries:
        evidence = {action.key: action.evidence for action in actions}
        entries = intake.entries + evidence_events(history, intake.entries, evidence)
        log.append(connection, running.trial_id, entries)
        history = history.plus(entries)
        share = share_done(task, history, running.limit, timed=running.timed)
        _RECORD_PROGRESS(connection, trial=running.trial_id, share=share)
    return history, {"stored": intake.stored, "refused": intake.refused, "seconds": seconds}


class Engine:
    def __init__(
        self,
        workspace: Workspace,
        clock: Callable[[], float] | None = None,
        is_busy: Callable[[], bool] = lambda: False,
    ) -> None:
        """Make an engine. With a `clock`, a round is dated when it was ready, and not when its request came.

        While it `is_busy`, a participant's last trial is left for `score_closed_trials`, since nobody waits for it.
        """
        self._is_busy = is_busy
        self.workspace = workspace
        self._clock = clock
        self._logs = RecentLogs()

    def visit(self, token: str, now: float) -> Participant:
        """Close a participant's overdue trials, and return the participant as their page should show them."""
        store = self.workspace.store
        closed = []
        with store.read() as session:
            participant = by_token(session, token)
            overdue = self._is_overdue(session, participant, now)
        if overdue:
            with store.write() as session:
                participant = by_token(session, token, lock=True)
                while participant.trial and self._is_overdue(session, participant, now):
                    closed.append(participant.trial.block)
                    close_trial(participant, now)
        for block in closed:
            score_trial(self.workspace, token, block)
        return self.visit(token, now) if closed else participant  # A score may have screened them out.

    def start(
        self, token: str, answers: Sequence[str], now: float, block: int | None = None, attempt: int | None = None
    ) -> bool:
        """Start the clock. Return False if an answer to the comprehension check is wrong.

        `block` is the block whose instructions they saw, so that an old page starts no other.
        """
        with self.workspace.store.write() as session:
            participant = by_token(session, token, lock=True)
            trial = participant.trial
            design = self.workspace.design_named(participant.design)
            if trial is None or trial.status is not TrialStatus.TUTORIAL or not trial.is_active(now):
                return True
            if block not in (None, trial.block) or pause_left(participant, design, now):
                return True
            study = design.block(participant.sequence, trial.block).study
            if trial.block == 1 and not may_start(session, participant, design.study, answers, now, attempt):
                return False
            trial.status = TrialStatus.RUNNING
            trial.started_at = trial.last_seen_at = now
            trial.deadline = now + study.task.seconds
            trial.expires_at = trial.deadline + GRACE_SECONDS
            trial.timed = study.task.minutes is not None
            start_watching(session, self.workspace, participant)
            task = self.workspace.task_for(design, participant.sequence, trial.block)
            if isinstance(task, HasOpening):
                position = self._position_of(session, participant, trial, now)
                log.append(session, trial.id, task.opening(log_of(session, participant, trial), position))
            return True

    def _position_of(self, session: Session, participant: Participant, trial: Trial, now: float) -> TrialPosition:
        earlier = [log_of(session, participant, each) for each in participant.trials[: trial.block - 1]]
        seat = participant.seat or 0
        sequence = participant.sequence or ""
        quota = self.workspace.study.quotas.get(sequence)
        peers = None
        if quota is not None and seat >= quota:
            peers = peer_trials(session, participant.role, sequence, trial.block, now)
        return TrialPosition(seat, trial.practice, earlier, peers)

    def sync(
        self,
        token: str,
        actions: Sequence[SentAction],
        now: float,
        *,
        block: int = 1,
        rounds: int = 0,
        finish: bool = False,
    ) -> Json:
        """Store actions, and return the reply for the page of `block`, which has had `rounds` rounds.

        `finish` says that the page has no more actions. An action that was left over from another block goes to that
        block. `StillWorking` from the task passes through, once the actions are stored.
        """
        by_block = defaultdict(list)
        for action in actions:
            by_block[action.block or block].append(action)
        own = by_block.pop(block, [])
        others = [self._sync(token, number, theirs, now, 0, finish=False) for number, theirs in by_block.items()]
        reply = self._sync(token, block, own, now, rounds, finish=finish)
        for other in others:
            reply |= {"stored": reply["stored"] + other["stored"], "refused": reply["refused"] | other["refused"]}
        return reply

    def _sync(
        self, token: str, block: int, actions: Sequence[SentAction], now: float, rounds: int, *, finish: bool
    ) -> Json:
        store = self.workspace.store
        response = None
        was_last_trial = False
        with store.database.write_raw() as connection:
            running = self._check_in(connection, token, block, now)
            if running:
                task = self.workspace.task_for(self.workspace.design_named(running.design), running.sequence, block)
                entries = self._logs.read(connection, running.trial_id, token, now)
                history = TrialLog(running.pseudonym, running.condition, entries, block)
                history, reply = _store_actions(connection, running, task, history, actions, now)
                done = task.is_done(history)
                reply["ended"] = done or (finish and reply["seconds"] >= running.limit)
                if reply["ended"]:
                    with store.session_on(connection) as session:
                        participant = by_token(session, token)
                        close_trial(participant, now, done=done)
                        was_last_trial = participant.status is not ParticipantStatus.TAKING_PART
                else:
                    response = self._quick_response(task, history, reply["seconds"], now)
                    log.append(connection, running.trial_id, response or ())
            else:
                with store.session_on(connection) as session:
                    reply = self._not_running(session, token, block, now)
        if actions and not running:
            intake = store_late_actions(self.workspace, token, block, actions, now)
            reply |= {"stored": intake.stored, "refused": intake.refused}
        if reply["ended"]:
            if not (was_last_trial and self._is_busy()):
                score_trial(self.workspace, token, block)
            return reply
        if response is None:
            answered = self._append_once(token, history, self._response(task, history, reply["seconds"], now), now)
            if answered is None:
                return reply | {"ended": True}
            history = answered
        else:
            history = history.plus(response)
        reply |= {"rounds": len(history.of(EntryKind.ROUND)), "state": task.state(history)}
        return reply if reply["rounds"] == rounds else reply | {"shown": task.shown(history)}

    def _quick_response(self, task: Task, history: TrialLog, seconds: float, now: float) -> list[LogEntry] | None:
        """Return the response to store in the same transaction as the actions, or None if it needs one of its own.

        It does if the task is slow, or if it fails, so that the actions are stored before it fails again.
        """
        if issubclass(type(task), SlowTask):
            return None
        try:
            return self._response(task, history, seconds, now)
        except Exception:  # A plug-in can raise anything.
            return None

    def _response(self, task: Task, history: TrialLog, seconds: float, now: float) -> list[LogEntry]:
        """Return the entries with which the task responds, dated when they were ready."""
        entries = task.respond(history, round(seconds, 3))
        delay = self._clock() - now if self._clock and entries else 0
        return [_delayed(entry, delay) for entry in entries] if delay > 0 else entries

    def _check_in(self, connection: Connection, token: str, block: int, now: float) -> _RunningTrial | None:
        """Lock the participant. If the block is running, note that its browser was heard from, and return its trial."""
        if token.isalnum():
            for participant_id, *person in _LOCK_PARTICIPANT(connection, token=token, mode=self.workspace.mode.value):
                for trial in _MARK_SEEN(connection, whose=participant_id, number=block, now=now):
                    return _RunningTrial(*person, *trial)
        with self.workspace.store.session_on(connection) as session:
            return self._check_in_after_an_outage(session, token, block, now)

    def _check_in_after_an_outage(self, session: Session, token: str, block: int, now: float) -> _RunningTrial | None:
        """Do the same for a trial that has expired only because no server was up."""
        participant = by_token(session, token, lock=True)
        trial = participant.trial_in(block)
        if not trial or trial.status is not TrialStatus.RUNNING or self._is_overdue(session, participant, now):
            return None
        assert trial.started_at is not None and trial.deadline is not None
        trial.last_seen_at = now
        person = participant.pseudonym, participant.design, participant.sequence
        return _RunningTrial(*person, trial.id, trial.condition, trial.started_at, trial.deadline, trial.timed)

    def _not_running(self, session: Session, token: str, block: int, now: float) -> Json:
        """Return the reply for a block that is not running. It needs no task, whose corpus may be gone by now."""
        participant = by_token(session, token)
        if self._is_overdue(session, participant, now):
            close_trial(participant, now)
        trial = participant.trial_in(block)
        return {"stored": [], "refused": {}, "seconds": trial.seconds_at(now) if trial else 0.0, "ended": True}

    def _append_once(self, token: str, known: TrialLog, entries: Sequence[LogEntry], now: float) -> TrialLog | None:
        """Append entries unless another process has, and return the log. Return None if the trial has ended."""
        if not entries:
            return known
        with self.workspace.store.database.write_raw() as connection:
            running = self._check_in(connection, token, known.block, now)
            if not running:
                return None
            history = replace(known, entries=self._logs.read(connection, running.trial_id, token, now))
            keys = {entry.key for entry in entries}
            if any(entry.key in keys for entry in history.entries[len(known.entries) :]):
                return history
            log.append(connection, running.trial_id, entries)
        return history.plus(entries)

    def _is_overdue(self, session: Session, participant: Participant, now: float) -> bool:
        """Return whether the participant's open trial has run out of time, or they have given their place back.

        Time in which no server was up does not count until the heartbeat has allowed for it.
        """
        trial = participant.trial
        if trial is None or trial.status not in OPEN:
            return False
        if trial.is_active(now):
            return participant.gave_back
        return not trial.is_active(self.workspace.store.run(session).alive_at or now)
