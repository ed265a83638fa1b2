"""What the trial server does before it turns someone away: it looks for returned places, and at the money."""

from contextlib import suppress
from functools import partial
from typing import NoReturn

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import NotYet
from crowdtrial.study.accounting.room import room_for_newcomers
from crowdtrial.study.operations.collect import free_returned_places
from crowdtrial.study.operations.market import open_market, read_snapshot
from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.workspace import Workspace


def open_admission(workspace: Workspace) -> Admission:
    return Admission(workspace, partial(_look_again, workspace))


def _look_again(workspace: Workspace, now: float) -> bool:
    snapshot, asked = read_snapshot(workspace, now), True
    working = (p for p in snapshot.people if p.participant.is_active(now) and not p.participant.gave_back)
    if snapshot.policy.lists_unsubmitted and (batches := {p.batch.id for p in working if p.batch and p.batch.id}):
        asked = False
        with suppress(UserError):  # The server may have no credentials.
            client = open_market(workspace, lambda: now, sleep=_do_not_wait).client
            listed = [submission for batch in batches for submission in client.submissions(batch)]
            if free_returned_places(workspace.store, listed, now):
                snapshot = read_snapshot(workspace, now)
            asked = True
    if snapshot.run.admission_limit is not None:
        placed, room = sum(p.participant.sequence is not None for p in snapshot.people), room_for_newcomers(snapshot)
        workspace.store.set_run(admission_limit=None if room is None else placed + room)
    return asked


def _do_not_wait(seconds: float) -> NoReturn:
    raise NotYet("Someone is waiting for a page.")
