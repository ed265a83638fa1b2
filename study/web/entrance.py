"""What a marketplace's policy is told about the trial server, to read an arrival."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import select

from crowdtrial.config.modes import Mode
from crowdtrial.hits.arrival import Arrival, Entrance
from crowdtrial.hits.connect import open_standin
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Visit, Worker
from crowdtrial.study.workspace import Workspace


def entrance_for(workspace: Workspace, clock: Callable[[], float], standin_url: str | None) -> Entrance:
    standin, store = None, workspace.store
    if workspace.mode is Mode.REHEARSAL and workspace.policy.needs_signed_links:
        standin = open_standin(workspace.study.recruitment, workspace.folder, clock)
    return Entrance(workspace.mode, store.keys.secret, standin_url, standin, clock, partial(_has_visited, store))


def _has_visited(store: Store, arrival: Arrival) -> bool:
    visits = (
        select(Visit.id)
        .join(Worker, Worker.participant_id == Visit.participant_id)
        .where(Worker.key == store.keys.worker(arrival.worker), Visit.assignment == arrival.assignment)
    )
    with store.read() as session:
        return session.scalar(visits) is not None
