"""What a server does between requests: it notes outages, closes abandoned trials and screens finished ones."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.screening import refresh_exclusions
from crowdtrial.study.store import log
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Participant, ParticipantStatus
from crowdtrial.study.trials.engine import GRACE_SECONDS, Engine
from crowdtrial.study.trials.lookup import UnknownToken
from crowdtrial.study.workspace import Workspace

HEARTBEAT_SECONDS = 0.5
OUTAGE_SECONDS = 1.5
"""A longer silence of all server processes is an outage."""
TIDY_SECONDS = 5

_OPEN = Participant.status.in_([ParticipantStatus.TUTORIAL, ParticipantStatus.RUNNING])


def take_over(workspace: Workspace, now: float) -> None:
    """Stores what an export needs to know of the corpus, and ends trials that an edited study can no longer serve."""
    store, facts = workspace.store, workspace.task.facts()
    with store.write() as session:
        run = store.run(session, lock=True)
        same_corpus = (run.task_facts or facts)["fingerprint"] == facts["fingerprint"]
        unfinished = select(Participant).where(
            Participant.mode == store.mode,
            _OPEN | (Participant.status == ParticipantStatus.ARRIVED),
            Participant.condition.is_not(None),
        )
        for participant in session.scalars(unfinished.with_for_update()):
            if participant.condition in workspace.study.quotas and (same_corpus or participant.started_at is None):
                continue
            if store.mode is Mode.LIVE and participant.is_active(now):
                raise UserError("People are working on the study as it was. Change it back until they have finished.")
            participant.status, participant.ended_at = ParticipantStatus.INCOMPLETE, now
        run.task_facts = facts


def heartbeat(store: Store, clock: Callable[[], float]) -> None:
    """Says that a server is up. After an outage, open trials get its length on record and a new grace period."""
    with store.write() as session:
        run = store.run(session, lock=True)
        now = clock()
        if run.simulated:
            return
        if run.alive_at is not None and now - run.alive_at > OUTAGE_SECONDS:
            hit = select(Participant).where(
                Participant.mode == store.mode, _OPEN, Participant.expires_at >= run.alive_at
            )
            for participant in session.scalars(hit.with_for_update()).all():
                _record_outage(session, participant, run.alive_at, now)
        run.alive_at = max(now, run.alive_at or now)


def _record_outage(session: Session, participant: Participant, since: float, now: float) -> None:
    participant.expires_at = max(participant.expires_at or 0, now + GRACE_SECONDS)
    if participant.started_at is None or participant.deadline is None:
        return
    start = max(since, participant.last_seen_at or participant.started_at)
    if (lost := round(min(now, participant.deadline) - start, 3)) > 0:
        participant.outage_seconds = round(participant.outage_seconds + lost, 3)
        seconds = round(start - participant.started_at, 3)
        log.append(
            session, participant.id, [LogEntry(f"@outage:{now}", EntryKind.EVENT, "outage", seconds, {"value": lost})]
        )


def close_overdue(workspace: Workspace, now: float) -> None:
    """Ends the trials whose time ran out while a server was up."""
    store = workspace.store
    with store.read() as session:
        until = min(now, store.run(session).alive_at or now)
        overdue = select(Participant.token).where(Participant.mode == store.mode, _OPEN, Participant.expires_at < until)
        tokens = session.scalars(overdue.order_by(Participant.id)).all()
    for token in tokens:
        with suppress(UnknownToken):
            Engine(workspace).close(token, now)


@contextmanager
def maintained(workspace: Workspace, clock: Callable[[], float]) -> Iterator[None]:
    """Does the upkeep in threads. The first heartbeat comes before the block, so before any request."""
    screened: set[str] = set()

    def tidy() -> None:
        with workspace.store.read() as session:
            if workspace.store.run(session).simulated:
                return
        close_overdue(workspace, clock())
        screened.update(refresh_exclusions(workspace, skip=screened))

    heartbeat(workspace.store, clock)
    with _every(HEARTBEAT_SECONDS, lambda: heartbeat(workspace.store, clock)), _every(TIDY_SECONDS, tidy):
        yield


@contextmanager
def _every(seconds: float, job: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            try:
                job()
            except Exception:
                logging.getLogger(__name__).exception("Upkeep failed, and will be tried again.")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
