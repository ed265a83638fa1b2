"""Keep trials' clocks true between requests: record outages, and close the trials that were abandoned."""

from collections.abc import Callable

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.study.designs.design import store_design
from crowdtrial.study.store import log
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import OPEN, Participant, Role, Trial
from crowdtrial.study.trials.closing import close_trial, end_participation
from crowdtrial.study.trials.engine import GRACE_SECONDS
from crowdtrial.study.workspace import Workspace

OUTAGE_SECONDS = 1.5
"""A longer silence of all server processes is an outage."""
CLOCK_JUMP_SECONDS = 10
"""A heartbeat from further in the future shows that the clock was put back, not that two hosts' clocks differ."""

_GAVE_BACK = select(Participant.id).where(Participant.gave_back).correlate(None)


def resume_open_trials(workspace: Workspace, now: float) -> None:
    """Prepare a server to carry on every open trial under its own design, which must have today's corpus."""
    store = workspace.store
    today = workspace.design
    carried_on: set[tuple[str, str | None, int]] = set()
    with store.write() as session:
        store.run(session, lock=True)
        store_design(session, store.mode, today, now)
        for participant, trial in _open_trials(session):
            design = workspace.design_named(participant.design)
            blocks_left = range(trial.block, len(participant.trials) + 1)
            if design.fingerprint == today.fingerprint and participant.sequence in design.blocks:
                if participant.role is not Role.PREVIEW:
                    carried_on |= {(design.hash, participant.sequence, block) for block in blocks_left}
            elif trial.is_active(now) and participant.role is not Role.PREVIEW:
                minutes = ((trial.expires_at or now) - now) // 60 + 1
                how_long = (
                    f"with {len(blocks_left)} blocks to go"
                    if len(blocks_left) > 1
                    else f"for up to {minutes:.0f} min more"
                )
                raise UserError(
                    f"People are working on the corpus as it was, {participant.pseudonym} {how_long}. "
                    "Change it back until they have finished."
                )
            else:
                end_participation(participant, now)
    for name, sequence, block in carried_on:
        workspace.task_for(workspace.design_named(name), sequence, block)


def heartbeat(store: Store, clock: Callable[[], float]) -> None:
    """Record that a server is up. After an outage, open trials get its length on record and a new grace period."""
    with store.write() as session:
        run = store.run(session, lock=True)
        now = clock()
        if run.simulated:
            return
        if run.alive_at is not None and now - run.alive_at > OUTAGE_SECONDS:
            for _, trial in _open_trials(session, Trial.expires_at >= run.alive_at):
                _record_outage(session, trial, run.alive_at, now)
        elif run.alive_at is not None and run.alive_at - now > CLOCK_JUMP_SECONDS:
            for _, trial in _open_trials(session):
                _shift_clock_back(trial, run.alive_at - now, now)
                _record_outage(session, trial, trial.last_seen_at or now, now)
            run.alive_at = now
        run.alive_at = max(now, run.alive_at or now)


def close_overdue(store: Store, now: float) -> None:
    """End the trials whose time ran out while a server was up, and those whose place was given back.

    The latter would otherwise be paid for a later outage. They stay open during one, which may be why they left.
    """
    alive_at = store.current_run().alive_at
    until = min(now, alive_at or now)
    with store.write() as session:
        if alive_at is not None and now - alive_at <= OUTAGE_SECONDS:
            for participant, _ in _open_trials(session, Trial.participant_id.in_(_GAVE_BACK)):
                close_trial(participant, now)
        for participant, _ in _open_trials(session, Trial.expires_at < until):
            while participant.trial and participant.trial.status in OPEN and not participant.is_active(until):
                close_trial(participant, now)


def _shift_clock_back(trial: Trial, seconds: float, now: float) -> None:
    """Keep the time that was left to a trial which began while the clock was ahead."""
    if trial.started_at is not None and trial.deadline is not None and trial.started_at > now:
        trial.started_at = trial.started_at - seconds
        trial.deadline = trial.deadline - seconds
        trial.expires_at = trial.deadline + GRACE_SECONDS
        trial.last_seen_at = now


def _record_outage(session: Session, trial: Trial, since: float, now: float) -> None:
    """Extend a trial after an outage, and log the time that it lost.

    Someone who has yet to start gets the time back, since they could not have started.
    """
    waited = now - since if trial.started_at is None else 0
    trial.expires_at = max((trial.expires_at or 0) + waited, now + GRACE_SECONDS)
    if trial.started_at is None or trial.deadline is None:
        return
    start = max(since, trial.last_seen_at or trial.started_at)
    lost = round(min(now, trial.deadline) - start, 3)
    if lost > 0:
        trial.outage_seconds = round(trial.outage_seconds + lost, 3)
        entry = LogEntry(
            f"@outage:{now}", EntryKind.EVENT, "outage", round(start - trial.started_at, 3), {"value": lost}
        )
        log.append(session, trial.id, [entry])


def _open_trials(session: Session, *criteria: ColumnElement[bool]) -> list[tuple[Participant, Trial]]:
    """Return the open trials that meet the criteria, with their participants locked.

    A trial may have closed while its lock was awaited, so each is looked at again.
    """
    with_open_trial = select(Trial.participant_id).where(Trial.status.in_(OPEN), *criteria)
    people = session.scalars(
        select(Participant).where(Participant.id.in_(with_open_trial)).order_by(Participant.id).with_for_update()
    )
    return [(person, trial) for person in people.all() for trial in person.trials if trial.status in OPEN]
