"""A study together with its marketplace and a clock: what recruiting and paying start from."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.connect import STATE_FOLDER, open_marketplace, open_standin
from crowdtrial.hits.marketplace import Marketplace, Submission, SubmissionStatus
from crowdtrial.hits.standins.base import StandIn
from crowdtrial.study.accounting.snapshot import PaymentSnapshot, link_batch, read_snapshot
from crowdtrial.study.operations.payout_sheet import sheet_path
from crowdtrial.study.store.models import Participant, Visit, Worker
from crowdtrial.study.store.money import BatchRow
from crowdtrial.study.workspace import Workspace

PATIENCE_SECONDS = 120
_ADVISORY_LOCKS = {mode: 0x6D6F6E00 + number for number, mode in enumerate(Mode)}


class Busy(UserError):
    """Another command has the study's money."""

    def __init__(self) -> None:
        super().__init__("Another crowdtrial command is publishing or paying for this study. Try again when it ends.")


@dataclass(frozen=True)
class MarketSession:
    workspace: Workspace
    client: Marketplace
    clock: Callable[[], float]
    patience: float = PATIENCE_SECONDS
    """How many seconds to wait for another command."""

    def snapshot(self) -> PaymentSnapshot:
        return read_snapshot(self.workspace, self.clock())

    @contextmanager
    def alone(self) -> Iterator[None]:
        with exclusive(self.workspace, self.patience):
            yield


@contextmanager
def exclusive(workspace: Workspace, patience: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Keeps out every other command that changes this study's money. The lock dies with its process."""
    database = workspace.store.database
    if database.is_sqlite:
        lock = FileLock(workspace.folder / f".money-{workspace.mode}.lock")
        try:
            held = lock.acquire(timeout=patience)
        except Timeout:
            raise Busy from None
        with held:
            yield
        return
    with database.engine.begin() as connection:
        connection.execute(select(func.set_config("lock_timeout", str(max(1, round(patience * 1000))), True)))
        try:
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCKS[workspace.mode])))
        except OperationalError:
            raise Busy from None
        yield


def open_market(
    workspace: Workspace,
    clock: Callable[[], float] = time.time,
    standin: StandIn | str | None = None,
    sleep: Callable[[float], None] = time.sleep,
) -> MarketSession:
    """A rehearsal talks to `standin`: by default one in this process, which shares its state with `serve`'s."""
    settings = workspace.study.recruitment
    if workspace.mode is Mode.REHEARSAL and standin is None:
        standin = open_standin(settings, workspace.folder, clock)
    client = open_marketplace(
        settings,
        workspace.mode,
        workspace.store.secret,
        standin,
        folder=workspace.folder,
        finished=lambda: _finished(workspace),
        clock=clock,
        sleep=sleep,
    )
    return MarketSession(workspace, client, clock)


def other_marketplace(workspace: Workspace) -> str | None:
    """The marketplace that has this study's batches, if the study file now names another."""
    other = BatchRow.marketplace != workspace.study.recruitment.marketplace
    with workspace.store.read() as session:
        return session.scalar(select(BatchRow.marketplace).where(BatchRow.mode == workspace.mode, other).limit(1))


def clear_rehearsal(workspace: Workspace, *, simulated: bool) -> None:
    """Deletes the rehearsal's people, batches and payments, and what the stand-ins remember of them."""
    with exclusive(workspace):
        workspace.store.start_rehearsal_afresh(simulated=simulated)
        state = workspace.folder / STATE_FOLDER
        for path in [*state.glob("*-stand-in.json"), *state.glob(f"*-{Mode.REHEARSAL}.json"), sheet_path(workspace)]:
            path.unlink(missing_ok=True)


def _finished(workspace: Workspace) -> list[Submission]:
    trial = (Participant.role, Participant.code, Participant.arrived_at, Participant.ended_at)
    finishers = (
        select(Worker.worker_id, Visit.assignment, Visit.batch, *trial)
        .select_from(Participant)
        .join(Worker)
        .join(Visit)
        .where(Participant.mode == workspace.mode, ~Visit.repeat)
    )
    with workspace.store.read() as session:
        published = session.scalars(select(BatchRow).filter_by(mode=workspace.mode).order_by(BatchRow.number))
        batches = {batch.id: batch for batch in published if batch.id}
        return [
            Submission(worker, assignment, batch.id or "", SubmissionStatus.SUBMITTED, code, arrived, ended)
            for worker, assignment, named, role, code, arrived, ended in session.execute(finishers)
            if worker and code and (batch := link_batch(batches, role, named))
        ]
