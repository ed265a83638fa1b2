"""Recruiting and paying start from a market session, and change money only under its lock."""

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
from crowdtrial.hits.policy import Policy
from crowdtrial.hits.standins.base import StandIn
from crowdtrial.study.payment.rules.snapshot import IN_PLACE_OF_REWARD, PaymentSnapshot, batch_of
from crowdtrial.study.store.models import Participant, Visit, Worker
from crowdtrial.study.store.money import BatchRow, LedgerRow, PaymentState
from crowdtrial.study.workspace import Workspace

PATIENCE_SECONDS = 120
_ADVISORY_LOCKS = {mode: 0x6D6F6E00 + number for number, mode in enumerate(Mode)}


class Busy(UserError):
    """Another command holds the study's money lock."""

    def __init__(self) -> None:
        super().__init__("Another crowdtrial command is publishing or paying for this study. Try again when it ends.")


@dataclass(frozen=True)
class MarketSession:
    """A market session is an open study together with its marketplace's client and a clock."""

    workspace: Workspace
    client: Marketplace
    clock: Callable[[], float]
    patience: float = PATIENCE_SECONDS
    """The money lock waits this many seconds for another command."""

    @property
    def policy(self) -> Policy:
        return self.workspace.policy

    def snapshot(self) -> PaymentSnapshot:
        return read_snapshot(self.workspace, self.clock())

    @contextmanager
    def money_lock(self) -> Iterator[None]:
        """Hold the study's money lock."""
        with money_lock(self.workspace, self.patience):
            yield


@contextmanager
def money_lock(workspace: Workspace, patience: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Keep out every other command that changes this study's money. The lock dies with its process."""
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


def open_market_session(
    workspace: Workspace,
    clock: Callable[[], float] = time.time,
    standin: StandIn | str | None = None,
    sleep: Callable[[float], None] = time.sleep,
) -> MarketSession:
    """Connect to the study's marketplace.

    A rehearsal talks to `standin`. By default that is one in this process, which shares its state with `serve`'s.
    """
    refuse_if_records_are_lost(workspace)
    settings = workspace.study.recruitment
    if workspace.mode is Mode.REHEARSAL and standin is None:
        standin = open_standin(settings, workspace.folder, clock)
    client = open_marketplace(
        settings,
        workspace.mode,
        workspace.store.keys.secret,
        standin,
        folder=workspace.folder,
        finished=lambda: _finishers_as_submissions(workspace),
        clock=clock,
        sleep=sleep,
    )
    return MarketSession(workspace, client, clock)


def other_marketplace(workspace: Workspace) -> str | None:
    """Return the marketplace that has this study's batches, if the study file now names another."""
    other = BatchRow.marketplace != workspace.study.recruitment.marketplace
    with workspace.store.read() as session:
        return session.scalar(select(BatchRow.marketplace).where(other).limit(1))


def refuse_another_marketplace(workspace: Workspace) -> None:
    """Raise if the study file names another marketplace than the one that has the study's batches."""
    other = other_marketplace(workspace)
    if other:
        is_rehearsal = workspace.mode is Mode.REHEARSAL
        remedy = "run `crowdtrial launch` to rehearse afresh" if is_rehearsal else "start a new study"
        raise UserError(
            f'This study was launched with recruitment.marketplace = "{other}". Change it back, or {remedy}.'
        )


def read_snapshot(workspace: Workspace, now: float) -> PaymentSnapshot:
    return PaymentSnapshot(workspace.store.records(), workspace.study, workspace.study_of, now)


def _finishers_as_submissions(workspace: Workspace) -> list[Submission]:
    """Return a submission for each finisher, for a marketplace that has no list of its own.

    Whoever was part paid before they had a code is left out, since an approval would pay the whole reward.
    """
    for_their_trial = (
        select(Participant.id)
        .join(LedgerRow)
        .where(LedgerRow.purpose.in_(IN_PLACE_OF_REWARD), LedgerRow.state == PaymentState.PAID)
        .where(LedgerRow.changed_at > Participant.consented_at)
    )
    times = (Participant.arrived_at, Participant.ended_at)
    finishers = (
        select(Worker.worker_id, Visit, Participant.role, Participant.code, *times)
        .select_from(Participant)
        .join(Worker)
        .join(Visit)
        .where(~Visit.repeat, Worker.participant_id.not_in(for_their_trial.correlate(None)))
    )
    policy = workspace.policy
    with workspace.store.read() as session:
        batches = session.scalars(select(BatchRow).order_by(BatchRow.number)).all()
        rows = session.execute(finishers).all()
    submissions = []
    for worker, visit, role, code, arrived, ended in rows:
        batch = batch_of(policy, batches, role, [visit])
        if worker and code and batch:
            submissions.append(
                Submission(worker, visit.assignment, batch.id or "", SubmissionStatus.SUBMITTED, code, arrived, ended)
            )
    return submissions


def refuse_if_records_are_lost(workspace: Workspace) -> None:
    """Raise if the folder with the marketplace's records has gone missing.

    A stand-in and the link keep all that they know there. A real marketplace can be asked again.
    """
    folder = workspace.folder / STATE_FOLDER
    is_rehearsal = workspace.mode is Mode.REHEARSAL
    if folder.is_dir() or (workspace.policy.moves_money and not is_rehearsal):
        return
    with workspace.store.read() as session:
        published = session.scalar(select(BatchRow.id).where(BatchRow.id.is_not(None)).limit(1))
        if not published or workspace.store.run(session).simulated:
            return
    or_reset = " Or start afresh with `crowdtrial rehearse`." if is_rehearsal else ""
    raise UserError(
        f"{folder} is missing, and with it the record of what this study offered and paid. "
        f"Put it back from where the study was launched, or from a backup.{or_reset}"
    )
