"""One consistent reading of everything that bears on money, so that the rules can be plain functions of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import select

from crowdtrial.config.study import Study
from crowdtrial.hits.marketplace import Offer
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role, Run, Visit, Worker
from crowdtrial.study.store.money import BatchKind, BatchRow, LedgerRow, Purpose, SubmissionRow
from crowdtrial.study.workspace import Workspace

LISTING_LAG_SECONDS = 600
"""How long a marketplace is given to list a submission."""


@dataclass(eq=False)
class Person:
    trial: Participant
    worker_key: str
    worker_id: str | None = field(repr=False)
    visits: list[Visit]
    payments: list[LedgerRow]

    @property
    def name(self) -> str:
        return self.trial.pseudonym

    @property
    def did_the_work(self) -> bool:
        return self.trial.code is not None

    @property
    def is_forgotten(self) -> bool:
        return self.trial.status is ParticipantStatus.FORGOTTEN

    @property
    def last_arrival(self) -> float:
        return max([self.trial.arrived_at, *(visit.arrived_at for visit in self.visits)])

    @property
    def base_payments(self) -> list[LedgerRow]:
        """What has gone, or may have gone, to them in place of an approved submission."""
        purposes = (Purpose.WORK, Purpose.COMPENSATION)
        return [row for row in self.payments if row.purpose in purposes and not row.state.can_be_sent]


@dataclass
class PaymentSnapshot:
    """Previews are left out. The rows are detached: changing one changes nothing in the database."""

    study: Study
    store: Store
    run: Run
    now: float
    people: list[Person]
    batches: list[BatchRow]
    submissions: list[SubmissionRow]
    ledger: dict[str, LedgerRow]

    @cached_property
    def batch_by_id(self) -> dict[str, BatchRow]:
        return {batch.id: batch for batch in self.batches if batch.id}

    @cached_property
    def submission_by_key(self) -> dict[str, SubmissionRow]:
        return {row.key: row for row in self.submissions}

    @cached_property
    def shortfall(self) -> int:
        """How many more usable trials the quotas need."""
        missing = dict(self.study.quotas)
        for trial in (person.trial for person in self.people):
            if trial.role is Role.MAIN and trial.status is ParticipantStatus.COMPLETE and not trial.excluded:
                missing[trial.condition or ""] = missing.get(trial.condition or "", 0) - 1
        return sum(max(0, count) for count in missing.values())

    @property
    def is_link(self) -> bool:
        return self.study.recruitment.marketplace == "link"

    @cached_property
    def hold_seconds(self) -> float:
        """After this long, a place that was taken has been either listed as submitted or lost."""
        return Offer("", "", 0, self.study.task.expected_minutes, "").allowed_minutes * 60 + LISTING_LAG_SECONDS

    def may_hold_a_place(self, person: Person) -> bool:
        return not self.is_link and self.now < person.last_arrival + self.hold_seconds

    def batch_of(self, person: Person) -> BatchRow | None:
        """The batch that they came through."""
        named = [visit.batch for visit in sorted(person.visits, key=lambda visit: visit.repeat)]
        if self.is_link:
            return link_batch(self.batch_by_id, person.trial.role, named[0] if named else "")
        return next((self.batch_by_id[batch] for batch in named if batch in self.batch_by_id), None)

    @property
    def next_batch_number(self) -> int:
        return 1 + max((batch.number for batch in self.batches), default=0)

    def of_kind(self, kind: BatchKind) -> list[BatchRow]:
        return [batch for batch in self.batches if batch.kind is kind]

    def has_lapsed(self, offer: LedgerRow) -> bool:
        """Whether the compensation HIT that holds this payment closed without their submission."""
        batch = next(batch for batch in self.batches if batch.key == offer.batch_key)
        worker = next(person.worker_key for person in self.people if person.trial.id == offer.participant_id)
        taken = any(row.batch == batch.id and row.worker_key == worker for row in self.submissions)
        return batch.is_over and not batch.working and not taken

    def token(self, purpose: str, *about: object) -> str:
        """The ledger's name for a payment. It reveals nothing, since MTurk shows it to the worker."""
        return f"{purpose}-{self.store.keyed_hash(repr((str(purpose), *about)))[:12]}"


def link_batch(batches: Mapping[str, BatchRow], role: Role, named: str) -> BatchRow | None:
    """A link works without naming its batch, and a pilot's link still works in the main study."""
    fitting = {name: batch for name, batch in batches.items() if batch.kind == role.value} or batches
    return fitting.get(named) or next(iter(fitting.values()), None)


def read_snapshot(workspace: Workspace, now: float) -> PaymentSnapshot:
    store, mode = workspace.store, workspace.mode
    with store.read() as session:
        if not store.database.is_sqlite:
            session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        payments, visits = defaultdict(list), defaultdict(list)
        ledger = session.scalars(
            select(LedgerRow).filter_by(mode=mode).order_by(LedgerRow.round, LedgerRow.token)
        ).all()
        for row in ledger:
            payments[row.participant_id].append(row)
        for visit in session.scalars(select(Visit).join(Participant).filter_by(mode=mode).order_by(Visit.id)):
            visits[visit.participant_id].append(visit)
        people = session.execute(
            select(Participant, Worker.key, Worker.worker_id)
            .join(Worker)
            .where(Participant.mode == mode, Participant.role != Role.PREVIEW)
            .order_by(Participant.id)
        )
        return PaymentSnapshot(
            workspace.study,
            store,
            store.run(session),
            now,
            [Person(trial, key, worker_id, visits[trial.id], payments[trial.id]) for trial, key, worker_id in people],
            list(session.scalars(select(BatchRow).filter_by(mode=mode).order_by(BatchRow.number))),
            list(session.scalars(select(SubmissionRow).filter_by(mode=mode).order_by(SubmissionRow.key))),
            {row.token: row for row in ledger},
        )
