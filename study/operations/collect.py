"""Bringing the study's records up to date with the marketplace. Nothing here changes anything there."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.marketplace import Batch, Submission, SubmissionStatus
from crowdtrial.hits.money import fees_for
from crowdtrial.study.accounting.dues import approval
from crowdtrial.study.accounting.matching import HANDED_IN, code_key, match, submission_key
from crowdtrial.study.accounting.snapshot import PaymentSnapshot
from crowdtrial.study.operations.ledger import Ledger
from crowdtrial.study.operations.market import MarketSession, other_marketplace
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import ParticipantStatus, Role, Worker
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage, PaymentState, SubmissionRow

_DISPOSAL_SECONDS = 120 * 86_400
"""MTurk deletes a HIT by itself after this long."""


@dataclass(frozen=True)
class Unmatched:
    where: str
    """An assignment ID, or a row of a file."""
    why: str


@dataclass(frozen=True)
class Collected:
    submissions: int
    unmatched: list[Unmatched]

    @property
    def matched(self) -> int:
        return self.submissions - len(self.unmatched)


def collect(market: MarketSession) -> Collected:
    with market.alone():
        claims = [claim for claim in match(refresh(market)) if claim.batch and claim.row.status in HANDED_IN]
    return Collected(len(claims), [Unmatched(c.row.assignment, c.match) for c in claims if not c.is_matched])


def refresh(market: MarketSession) -> PaymentSnapshot:
    """Call it inside `market.alone()`.

    Batches are read before submissions, so someone who submits in between is counted twice rather than not at all.
    """
    store, batches = market.workspace.store, refresh_batches(market)
    listed = [submission for batch in batches for submission in market.client.submissions(batch.id)]
    with store.write() as session:
        note_submissions(session, store, listed, listed=True)
    snapshot = market.snapshot()
    changed = _note_approvals(market, snapshot)
    if snapshot.is_link:
        _count_link_places(market, snapshot)
    return market.snapshot() if changed or snapshot.is_link else snapshot


def refresh_batches(market: MarketSession) -> list[Batch]:
    """Refuses to go on without a batch that may hold new work: its workers would look as if they never submitted."""
    store = market.workspace.store
    if other := other_marketplace(market.workspace):
        remedy = "run `crowdtrial launch` to rehearse afresh" if store.mode is Mode.REHEARSAL else "start a new study"
        raise UserError(
            f'This study was launched with recruitment.marketplace = "{other}". Change it back, or {remedy}.'
        )
    batches = market.client.batches()
    unlisted = (
        BatchRow.id.not_in([batch.id for batch in batches]),
        BatchRow.id.is_not(None),
        BatchRow.stage != BatchStage.GONE,
    )
    with store.write() as session:
        for row in session.scalars(select(BatchRow).filter_by(mode=store.mode).where(*unlisted)):
            was_done = row.stage is BatchStage.DRAFT or (row.stage is BatchStage.CLOSED and not row.working)
            if not was_done and market.clock() < row.seen_at + _DISPOSAL_SECONDS:
                raise UserError(
                    f"{market.client.traits.name} does not list this study's batch {row.id}. "
                    "Use the account, and the study folder, that launched it."
                )
            row.id = None if row.stage is BatchStage.DRAFT else row.id
            row.stage, row.open_places, row.working, row.wanted_places = BatchStage.GONE, 0, 0, row.places
    note_batches(market, batches)
    return batches


def note_batches(market: MarketSession, batches: Iterable[Batch]) -> None:
    store, settings = market.workspace.store, market.workspace.study.recruitment
    with store.write() as session:
        rows = {row.key: row for row in session.scalars(select(BatchRow).filter_by(mode=store.mode))}
        for batch in batches:
            row = rows.get(batch.key)
            if row is None:  # The database was restored from before this batch.
                kind, _, number = batch.key.rpartition("-")
                row = BatchRow(
                    mode=store.mode, key=batch.key, kind=BatchKind(kind), number=int(number), wanted_places=0
                )
                row.marketplace, row.reward_cents = settings.marketplace, batch.reward_cents
                row.place_cost_cents = fees_for(settings).reward_cost(batch.reward_cents, batch.places)
                session.add(row)
            row.id, row.stage, row.seen_at = batch.id, BatchStage(batch.state), market.clock()
            row.places, row.wanted_places = batch.places, max(row.wanted_places, batch.places)
            row.open_places, row.working = batch.open_places, batch.working


def note_submissions(session: Session, store: Store, submissions: list[Submission], *, listed: bool) -> list[str]:
    """Returns their keys. An export, which may be old, never overrules a listing or takes back a decision."""
    keys = [submission_key(store, each.worker, each.assignment) for each in submissions]
    rows = {row.key: row for row in session.scalars(select(SubmissionRow).filter_by(mode=store.mode))}
    workers = set(session.scalars(select(Worker.key).filter_by(mode=store.mode)))
    erased = set(session.scalars(select(Worker.key).filter_by(mode=store.mode, worker_id=None)))
    erased |= {row.worker_key for row in rows.values() if row.forgotten}
    for key, submission in zip(keys, submissions, strict=True):
        row, worker_key = rows.get(key), store.worker_key(submission.worker)
        if row is None:
            row = rows[key] = SubmissionRow(mode=store.mode, key=key, worker_key=worker_key, assignment="", code_key="")
            session.add(row)
        elif not listed and (row.listed or _progress(submission.status) < _progress(row.status)):
            continue
        row.listed, row.batch, row.status = listed, submission.batch, submission.status
        row.forgotten = worker_key in erased
        if not row.forgotten:
            row.worker_id = None if worker_key in workers else submission.worker
            row.assignment, row.code_key = submission.assignment, code_key(store, submission.code)
            row.accepted_at, row.submitted_at = submission.accepted_at, submission.submitted_at
    return keys


def _progress(status: SubmissionStatus) -> int:
    return {SubmissionStatus.WORKING: 0, SubmissionStatus.SUBMITTED: 1, SubmissionStatus.APPROVED: 3}.get(status, 2)


def _note_approvals(market: MarketSession, snapshot: PaymentSnapshot) -> bool:
    """Enters what was approved automatically, on the marketplace's site, or by a call whose reply was lost."""
    approved = [approval(snapshot, c) for c in match(snapshot) if c.batch and c.row.status is SubmissionStatus.APPROVED]
    new = [
        due
        for due in approved
        if due.token not in snapshot.ledger or snapshot.ledger[due.token].state is not PaymentState.PAID
    ]
    if new:
        ledger = Ledger(market.workspace, snapshot.now)
        with snapshot.store.write() as session:
            for due in new:
                ledger.enter_in(session, due, PaymentState.PAID)
    return bool(new)


def _count_link_places(market: MarketSession, snapshot: PaymentSnapshot) -> None:
    """Only the trial server sees who is working, and which single-use links were spent on a trial that was dropped."""
    working: Counter[str] = Counter()
    used: Counter[str] = Counter()
    single_use = snapshot.study.recruitment.link.single_use
    for person in snapshot.people:
        batch = snapshot.batch_of(person)
        if batch and (person.trial.role is Role.PILOT) == (batch.kind is BatchKind.PILOT):
            active = person.trial.is_active(snapshot.now)
            working[batch.key] += active
            spent = single_use and person.trial.status is not ParticipantStatus.ARRIVED
            used[batch.key] += active or person.did_the_work or spent
    with snapshot.store.write() as session:
        for row in session.scalars(select(BatchRow).filter_by(mode=market.workspace.mode)):
            row.working = working[row.key]
            row.open_places = max(0, row.places - used[row.key]) if row.stage is BatchStage.OPEN else 0
