"""Before the trial server turns someone away, it looks for returned places and works out the admission limit again."""

from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import NotYet
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.participants.standing import Standing
from crowdtrial.study.payment.rules.admission_limit import newcomers_allowed
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.recruitment.collect import free_returned_places
from crowdtrial.study.recruitment.market_session import open_market_session, read_snapshot
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, ParticipantStatus
from crowdtrial.study.trials.closing import close_trial
from crowdtrial.study.workspace import Workspace


def open_admission(workspace: Workspace, before_slow_work: Callable[[], None] = lambda: None) -> Admission:
    """Return the study's admission, which looks for returned places and at the money before it refuses anyone."""

    def look_again(now: float) -> bool:
        before_slow_work()
        return _look_again(workspace, now)

    return Admission(workspace, look_again)


def _look_again(workspace: Workspace, now: float) -> bool:
    """Free returned places and update the admission limit. Return False if the marketplace could not be asked."""
    snapshot = read_snapshot(workspace, now)
    asked = True
    working = [person for person in snapshot.people if person.standing is Standing.WORKING]
    batches = {person.batch.id for person in working if person.batch and person.batch.id}
    if snapshot.policy.lists_unsubmitted and batches:
        asked = False
        with suppress(UserError):  # The server may have no credentials.
            client = open_market_session(workspace, lambda: now, sleep=_do_not_wait).client
            listed = [submission for batch in batches for submission in client.submissions(batch)]
            if free_returned_places(workspace.store, listed, now):
                snapshot = read_snapshot(workspace, now)
            asked = True
    if snapshot.run.admission_limit is not None:
        if newcomers_allowed(snapshot) == 0 and _close_what_was_given_back(workspace.store, now):
            snapshot = read_snapshot(workspace, now)
        _set_limit(workspace.store, snapshot)
    return asked


def _close_what_was_given_back(store: Store, now: float) -> bool:
    """Close the trials of those who returned their place, and return whether there were any.

    Money is kept for such a trial while it is open, and that may be all that a newcomer lacks.
    """
    running = (
        select(Participant).filter_by(status=ParticipantStatus.TAKING_PART, gave_back=True).order_by(Participant.id)
    )
    with store.write() as session:
        people = session.scalars(running.with_for_update()).all()
        for participant in people:
            close_trial(participant, now)
    return bool(people)


def _set_limit(store: Store, snapshot: PaymentSnapshot) -> None:
    """Store the admission limit, unless a command has changed the cap, the pilot or the limit since the snapshot."""
    placed = sum(person.participant.sequence is not None for person in snapshot.people)
    allowed = newcomers_allowed(snapshot)
    with store.write() as session:
        run = store.run(session, lock=True)
        seen = snapshot.run
        if (run.admission_limit, run.cap_cents, run.piloting) == (seen.admission_limit, seen.cap_cents, seen.piloting):
            run.admission_limit = None if allowed is None else placed + allowed


def _do_not_wait(seconds: float) -> NoReturn:
    raise NotYet("Someone is waiting for a page.")
