"""Bring the study's records up to date with the marketplace, or with a file that it exported.

Nothing here changes anything on the marketplace.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import Batch, Submission, SubmissionStatus
from crowdtrial.study.participants.places import give_back
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.rules.dues import approval_due
from crowdtrial.study.payment.rules.matching import GIVEN_UP, HANDED_IN, match_submissions
from crowdtrial.study.payment.rules.snapshot import LISTING_LAG_SECONDS, PaymentSnapshot
from crowdtrial.study.recruitment.links_file import tidy_links
from crowdtrial.study.recruitment.market_session import (
    MarketSession,
    money_lock,
    read_snapshot,
    refuse_another_marketplace,
)
from crowdtrial.study.store.copies import mark_as_copy
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, ParticipantStatus, Trial, Visit, Worker
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage, LedgerRow, PaymentState, SubmissionRow
from crowdtrial.study.workspace import Workspace

if TYPE_CHECKING:
    from crowdtrial.hits.exports import ExportRow

_HOLDS_A_PLACE = (Participant.status == ParticipantStatus.TAKING_PART, ~Participant.gave_back)
_HOLDERS = (
    select(Participant.id, Worker.key, Visit.assignment, Visit.batch, Visit.arrived_at)
    .select_from(Participant)
    .join(Worker)
    .join(Visit)
    .where(*_HOLDS_A_PLACE, ~Visit.repeat)
)


@dataclass(frozen=True)
class Unmatched:
    """This is a submission that stands for no trial, with the reason."""

    where: str
    """This is an assignment ID, or a row of a file."""
    why: str


@dataclass(frozen=True)
class Collected:
    """This counts the submissions that were read, and lists those that match no trial."""

    submissions: int
    unmatched: list[Unmatched]

    @property
    def matched(self) -> int:
        return self.submissions - len(self.unmatched)


def collect(market_session: MarketSession) -> Collected:
    """Bring the records up to date with the marketplace, and report how its submissions match the trials."""
    with market_session.money_lock():
        snapshot = refresh_records(market_session)
        record_charges(market_session, snapshot)
    matches = [match for match in match_submissions(snapshot) if match.batch and match.row.status in HANDED_IN]
    unmatched = [Unmatched(match.row.assignment, match.kind) for match in matches if not match.is_matched]
    return Collected(len(matches), unmatched)


def refresh_records(market_session: MarketSession) -> PaymentSnapshot:
    """Store the marketplace's batches and submissions, and return a new snapshot. The caller holds the money lock.

    Batches are read before submissions, so someone who submits in between is counted twice rather than not at all.
    """
    store = market_session.workspace.store
    batches = refresh_batches(market_session)
    listed = [submission for batch in batches for submission in market_session.client.submissions(batch.id)]
    with store.write() as session:
        record_submissions(session, store, listed, listed=True, knows_decisions=market_session.policy.moves_money)
    free_returned_places(store, listed, market_session.clock())
    snapshot = market_session.snapshot()
    if snapshot.policy.one_link_each:
        tidy_links(market_session.workspace, snapshot)
    return market_session.snapshot() if _record_approvals(market_session, snapshot) else snapshot


def free_returned_places(store: Store, listed: list[Submission], now: float) -> bool:
    """Free the places of those taking part who have given theirs back or never had one. Return whether there were any.

    A list that skips a row must cost nobody their work. So IDs count as made up only if their holder has started no
    trial, and their batch lists someone at work who began a whole listing lag later.
    """
    workers = {store.keys.worker(each.worker) for each in listed}
    given_up = {(store.keys.worker(each.worker), each.assignment) for each in listed if each.status in GIVEN_UP}
    latest_start: dict[str, float] = defaultdict(float)
    for each in listed:
        if each.status is SubmissionStatus.WORKING:
            latest_start[each.batch] = max(latest_start[each.batch], each.accepted_at or 0)
    if not given_up and not latest_start:
        return False
    with store.read() as session:
        holders = session.execute(_HOLDERS).all()
    returned = []
    unlisted = []
    for participant_id, worker, assignment, batch, arrived_at in holders:
        if (worker, assignment) in given_up:
            returned.append(participant_id)
        elif worker not in workers and arrived_at + LISTING_LAG_SECONDS < latest_start[batch]:
            unlisted.append(participant_id)
    if not returned and not unlisted:
        return False
    is_made_up = Participant.id.in_(unlisted) & ~Participant.trials.any(Trial.started_at.is_not(None))
    placeless = select(Participant).where(Participant.id.in_(returned) | is_made_up, *_HOLDS_A_PLACE)
    with store.write() as session:
        people = session.scalars(placeless.order_by(Participant.id).with_for_update()).all()
        for participant in people:
            give_back(participant, now)
    return bool(people)


def refresh_batches(market_session: MarketSession) -> list[Batch]:
    """Store and return the marketplace's batches.

    It refuses to go on without a batch that may hold new work, whose workers would look as if they never submitted.
    """
    store = market_session.workspace.store
    refuse_another_marketplace(market_session.workspace)
    batches = market_session.client.batches()
    unlisted = (
        BatchRow.id.not_in([batch.id for batch in batches]),
        BatchRow.id.is_not(None),
        BatchRow.stage != BatchStage.GONE,
    )
    with store.write() as session:
        for row in session.scalars(select(BatchRow).where(*unlisted)):
            was_done = row.stage is BatchStage.DRAFT or (row.stage is BatchStage.CLOSED and not row.working)
            if not was_done and market_session.clock() < row.seen_at + market_session.policy.disposal_seconds:
                raise UserError(
                    f"{market_session.policy.name} does not list this study's batch {row.id}. "
                    "Use the account, and the study folder, that launched it."
                )
            row.id = None if row.stage is BatchStage.DRAFT else row.id
            row.stage = BatchStage.GONE
            row.open_places = 0
            row.working = 0
            row.wanted_places = row.places
    record_batches(market_session, batches)
    return batches


def record_batches(market_session: MarketSession, batches: Iterable[Batch]) -> None:
    """Store what the marketplace says of these batches. An unknown batch shows that this study is a restored copy."""
    store = market_session.workspace.store
    settings = market_session.workspace.study.recruitment
    with store.write() as session:
        rows = {row.key: row for row in session.scalars(select(BatchRow))}
        for batch in batches:
            row = rows.get(batch.key)
            if row is None:  # The database was restored from before this batch.
                run = store.run(session, lock=True)
                if run.copied_at is None or run.reconciled:
                    mark_as_copy(run, market_session.clock())
                kind, _, number = batch.key.rpartition("-")
                row = BatchRow(key=batch.key, kind=BatchKind(kind), number=int(number), wanted_places=0)
                row.marketplace = settings.marketplace
                row.currency = market_session.policy.currency
                row.reward_cents = batch.reward_cents
                row.place_cost_cents = market_session.policy.fees.reward_cost(batch.reward_cents, batch.places)
                session.add(row)
            row.id = batch.id
            row.stage = BatchStage(batch.state)
            row.seen_at = market_session.clock()
            row.places = batch.places
            row.wanted_places = max(row.wanted_places, batch.places)
            row.open_places = batch.open_places
            row.working = batch.working
            row.allowed_minutes = batch.allowed_minutes
            if batch.reward_cents > row.reward_cents + (row.raise_cents or 0) and row.stage is not BatchStage.DRAFT:
                row.raise_cents = batch.reward_cents - row.reward_cents
                row.place_cost_cents = market_session.policy.fees.reward_cost(batch.reward_cents, batch.places)


def record_charges(market_session: MarketSession, snapshot: PaymentSnapshot) -> None:
    """Store what the marketplace says that it has charged, where it says, for `status` to set beside the ledger."""
    if not market_session.policy.reports_charges:
        return
    for batch in snapshot.batches:
        if batch.id and batch.stage not in (BatchStage.DRAFT, BatchStage.GONE):
            cents = market_session.client.charges(batch.id).total_cents
            with market_session.workspace.store.write() as session:
                session.execute(update(BatchRow).filter_by(key=batch.key).values(charged_cents=cents))


def record_submissions(
    session: Session, store: Store, submissions: list[Submission], *, listed: bool, knows_decisions: bool = True
) -> list[str]:
    """Store submissions, and return their keys.

    An export, which may be old, never overrules a listing or takes back a decision. Where the listing does not know of
    approvals and rejections, those on record stand.
    """
    keys = [store.keys.submission(each.worker, each.assignment) for each in submissions]
    rows = {row.key: row for row in session.scalars(select(SubmissionRow))}
    workers = set(session.scalars(select(Worker.key)))
    erased = set(session.scalars(select(Worker.key).filter_by(worker_id=None)))
    erased |= {row.worker_key for row in rows.values() if row.forgotten}
    for key, submission in zip(keys, submissions, strict=True):
        row = rows.get(key)
        worker_key = store.keys.worker(submission.worker)
        if row is None:
            row = rows[key] = SubmissionRow(key=key, worker_key=worker_key, assignment="", code_key="")
            session.add(row)
        elif not listed and (row.listed or _status_rank(submission.status) < _status_rank(row.status)):
            continue
        if knows_decisions or row.status not in (SubmissionStatus.APPROVED, SubmissionStatus.REJECTED):
            row.status = submission.status
        row.listed = listed
        row.batch = submission.batch
        row.forgotten = worker_key in erased
        if not row.forgotten:
            row.worker_id = None if worker_key in workers else submission.worker
            row.assignment = submission.assignment
            row.code_key = store.keys.code(submission.code)
            row.accepted_at = submission.accepted_at
            row.submitted_at = submission.submitted_at
    return keys


def _status_rank(status: SubmissionStatus) -> int:
    """Return how far a submission has come, so that an older status never replaces a later one."""
    return {SubmissionStatus.WORKING: 0, SubmissionStatus.SUBMITTED: 1, SubmissionStatus.APPROVED: 3}.get(status, 2)


def _record_approvals(market_session: MarketSession, snapshot: PaymentSnapshot) -> bool:
    """Enter approvals and raises that the ledger lacks, and return whether there were any.

    They were made automatically, on the marketplace's site, or by a call whose reply was lost.
    """
    approved = [
        approval_due(snapshot, match)
        for match in match_submissions(snapshot)
        if match.batch and match.row.status is SubmissionStatus.APPROVED
    ]
    new = [
        due
        for due in approved
        if due.token not in snapshot.ledger or snapshot.ledger[due.token].state is not PaymentState.PAID
    ]
    if new:
        Ledger(market_session.workspace, snapshot.now).enter_as_paid(new)
    raised = [due for due in approved if due.token in snapshot.ledger and snapshot.ledger[due.token].cents < due.cents]
    for due in raised:
        with market_session.workspace.store.write() as session:
            amounts = {"cents": due.cents, "cost_cents": due.cost_cents}
            session.execute(update(LedgerRow).filter_by(token=due.token).values(amounts))
    return bool(new or raised)


def import_export(workspace: Workspace, path: Path, now: float) -> Collected:
    """Store the submissions in a file that a marketplace exported. This needs no network, and is harmless to repeat."""
    from crowdtrial.hits.exports import read_export  # It needs pandas, which `status` does without.

    return _record_export(workspace, read_export(path, workspace.policy.id_parameter), now)


def fetch_demographics(market_session: MarketSession) -> None:
    """Fetch and store the export of each batch that someone came through, where the marketplace gives one."""
    if not market_session.policy.has_demographics:
        return
    people = [person for person in market_session.snapshot().people if person.participant.trial]
    batch_ids = {person.batch.id for person in people if person.batch and person.batch.id}
    for batch_id in sorted(batch_ids):
        _record_export(market_session.workspace, market_session.client.demographics(batch_id), market_session.clock())


def _record_export(workspace: Workspace, rows: list["ExportRow"], now: float) -> Collected:
    """Store an export's submissions and demographics.

    Demographics are kept only for those who consented, and go when a later export no longer has them.
    """
    store = workspace.store
    with money_lock(workspace):
        # A row with neither a worker nor an assignment is told from the next by its code.
        submissions = [
            each if each.worker or each.assignment else replace(each, assignment=store.keys.code(each.code)[:12])
            for each in (row.submission for row in rows)
        ]
        with store.write() as session:
            keys = record_submissions(session, store, submissions, listed=False)
        matches = {match.row.key: match for match in match_submissions(read_snapshot(workspace, now))}
        unmatched = []
        has_demographics = any(row.demographics for row in rows)
        with store.write() as session:
            for row, match in zip(rows, (matches[key] for key in keys), strict=True):
                person = match.person
                if not match.is_matched:
                    unmatched.append(Unmatched(f"row {row.row}", match.kind))
                elif person and person.participant.sequence and not person.is_forgotten:
                    revoked = has_demographics or row.submission.status is SubmissionStatus.RETURNED
                    if row.demographics or revoked:
                        session.get_one(Participant, person.participant.id).demographics = row.demographics or None
    return Collected(len(rows), unmatched)
