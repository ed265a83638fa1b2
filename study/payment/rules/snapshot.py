"""A snapshot is one consistent reading of all that bears on money, so that the rules can be plain functions of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from statistics import fmean

from crowdtrial.config.study import Study
from crowdtrial.hits.marketplace import allowed_minutes
from crowdtrial.hits.money import show
from crowdtrial.hits.policy import Policy, policy_for
from crowdtrial.study.participants.quotas import quotas_in_force, spare_people
from crowdtrial.study.participants.standing import Standing, Tally, standing_of, tally_of
from crowdtrial.study.payment.rules.terms import PayTerms, pay_terms_of
from crowdtrial.study.store.keys import Keys
from crowdtrial.study.store.models import VISITOR, Participant, Role, Visit
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage, LedgerRow, PaymentState, Purpose
from crowdtrial.study.store.records import Records

LISTING_LAG_SECONDS = 600
"""A marketplace is given this long to list a submission."""
RECORDS_LAG_SECONDS = 3600
"""Prolific pays a bonus over some minutes. Until this long has passed, its absence proves nothing."""
IN_PLACE_OF_REWARD = (Purpose.WORK, Purpose.COMPENSATION)
"""Payments for these purposes go to someone who has no submission to approve."""


@dataclass(eq=False)
class Person:
    """A person is a participant together with their identity, the terms promised to them and their payments."""

    participant: Participant
    worker_key: str
    worker_id: str | None = field(repr=False)
    visits: list[Visit]
    payments: list[LedgerRow]
    batch: BatchRow | None
    """This is the batch that they came through."""
    terms: PayTerms
    standing: Standing

    @property
    def name(self) -> str:
        return self.participant.pseudonym

    @property
    def did_the_work(self) -> bool:
        return self.participant.code is not None

    @property
    def is_forgotten(self) -> bool:
        return self.standing is Standing.FORGOTTEN

    @property
    def tally(self) -> Tally | None:
        """Return how they count toward their sequence's quota, or None if they have no sequence."""
        return tally_of(self.standing, excluded=self.participant.excluded) if self.participant.sequence else None

    @property
    def score(self) -> float | None:
        """Return the mean score of their scored blocks, or None if they have none."""
        scores = [trial.score for trial in self.participant.trials if not trial.practice and trial.score is not None]
        return fmean(scores) if scores else None

    @property
    def unscored(self) -> str:
        """Return why their score is still to come, or an empty string."""
        waiting = (trial for trial in self.participant.trials if trial.unscored and not trial.practice)
        return next((trial.why_unscored for trial in waiting), "")

    @property
    def place_lapses_at(self) -> float:
        """Return the time by which the place that they came with is either listed as submitted or lost."""
        came = max([self.participant.arrived_at, *(visit.arrived_at for visit in self.visits)])
        minutes = allowed_minutes(self.terms.expected_minutes)
        if self.batch and self.batch.allowed_minutes:
            minutes = max(minutes, self.batch.allowed_minutes)
        return came + minutes * 60 + LISTING_LAG_SECONDS

    @property
    def base_payments(self) -> list[LedgerRow]:
        """Return the payments that have gone, or may have gone, to them in place of an approved submission."""
        return [row for row in self.payments if row.purpose in IN_PLACE_OF_REWARD and not row.state.can_be_sent]

    @property
    def is_paid_another_way(self) -> bool:
        """Return whether they have had some of the reward, which the approval of a submission would pay again."""
        return any(row.state is not PaymentState.CANCELLED for row in self.base_payments)


class PaymentSnapshot:
    """A snapshot holds the study's records at one moment.

    `study` is today's file, which gives the cap, the reserve and the quotas. `study_of` gives a design's settings.
    """

    def __init__(self, records: Records, study: Study, study_of: Callable[[str], Study], now: float) -> None:
        self.study = study
        self.now = now
        self.run = records.run
        self.keys = Keys(records.run.secret)
        self.batches = records.batches
        self.study_batches = [batch for batch in self.batches if batch.kind is not BatchKind.COMPENSATION]
        """These are the batches of the pilot and the main study, without the compensation HITs."""
        self.submissions = records.submissions
        self.ledger = {row.token: row for row in records.ledger}
        self.unconfirmed_designs = frozenset(() if records.run.terms_confirmed else records.reconstructed_designs)
        self.batch_by_id = {batch.id: batch for batch in self.batches if batch.id}
        self.submission_by_key = {row.key: row for row in self.submissions}
        # All the money of a mode is on one marketplace and in one currency, whatever the file says by now.
        first = next((batch for batch in self.batches if batch.id or batch.is_pending), None)
        launched_on = {"marketplace": first.marketplace} if first else {}
        self.policy = policy_for(study.recruitment.model_copy(update=launched_on))
        self.currency = first.currency if first else self.policy.currency
        self.people = self._people(records, study_of)
        if not self.policy.tracks_places:
            self._count_places()

    @cached_property
    def shortfall(self) -> int:
        """Return how many more usable trials the quotas need. Where people have seats, each seat needs one."""
        usable: dict[str | None, list[int | None]] = defaultdict(list)
        for person in self.people:
            participant = person.participant
            if participant.role is Role.MAIN and person.tally is Tally.USABLE:
                usable[participant.sequence].append(participant.seat)
        missing = 0
        for name, quota in quotas_in_force(self.study, self.run).items():
            spare = spare_people([seat for seat in usable[name] if seat is not None], quota)
            missing += max(0, quota + spare - len(usable[name]))
        return missing

    @property
    def pilot_places(self) -> int | None:
        """Return how many places the pilot has, or None unless a pilot is running."""
        return sum(batch.wanted_places for batch in self.of_kind(BatchKind.PILOT)) if self.run.piloting else None

    @property
    def next_batch_number(self) -> int:
        return 1 + max((batch.number for batch in self.batches), default=0)

    def show(self, cents: int) -> str:
        """Format an amount in the currency in which the study was launched."""
        return show(cents, self.currency)

    def may_hold_a_place(self, person: Person) -> bool:
        return self.policy.tracks_places and self.now < person.place_lapses_at

    def of_kind(self, kind: BatchKind) -> list[BatchRow]:
        return [batch for batch in self.batches if batch.kind is kind]

    def has_lapsed(self, offer: LedgerRow) -> bool:
        """Return whether the compensation HIT that holds this payment closed without the worker's submission."""
        batch = next(batch for batch in self.batches if batch.key == offer.batch_key)
        worker = next(person.worker_key for person in self.people if person.participant.id == offer.participant_id)
        taken = any(row.batch == batch.id and row.worker_key == worker for row in self.submissions)
        return batch.is_over and not batch.working and not taken

    def _count_places(self) -> None:
        """Set each batch's open and held places from the study's own records.

        This is for a marketplace that cannot see who is working, or which single-use links went on a dropped trial.
        """
        working: Counter[str] = Counter()
        used: Counter[str] = Counter()
        for person in self.people:
            participant = person.participant
            batch = person.batch
            if batch and (participant.role is Role.PILOT) == (batch.kind is BatchKind.PILOT):
                active = person.standing is Standing.WORKING
                may_consent = person.standing is Standing.UNDECIDED and self.now < person.place_lapses_at
                spent = self.policy.one_link_each and not may_consent
                working[batch.key] += active
                used[batch.key] += active or person.did_the_work or spent
        for batch in self.batches:
            batch.working = working[batch.key]
            batch.open_places = max(0, batch.places - used[batch.key]) if batch.stage is BatchStage.OPEN else 0

    def _people(self, records: Records, study_of: Callable[[str], Study]) -> list[Person]:
        @cache
        def terms(design: str, batch: BatchRow | None, role: Role, sequence: str | None, has_id: bool) -> PayTerms:
            return pay_terms_of(study_of(design), batch, pilot=role is Role.PILOT, sequence=sequence, has_id=has_id)

        workers = {worker.participant_id: worker for worker in records.workers}
        payments = defaultdict(list)
        visits = defaultdict(list)
        for row in records.ledger:
            payments[row.participant_id].append(row)
        for visit in records.visits:
            visits[visit.participant_id].append(visit)
        people = []
        for participant in records.participants:
            worker = workers[participant.id]
            batch = batch_of(self.policy, self.batches, participant.role, visits[participant.id])
            has_id = not (worker.worker_id or "").startswith(VISITOR)
            promised = terms(participant.design, batch, participant.role, participant.sequence, has_id)
            people.append(
                Person(
                    participant,
                    worker.key,
                    worker.worker_id,
                    visits[participant.id],
                    payments[participant.id],
                    batch,
                    promised,
                    standing_of(participant, self.now),
                )
            )
        return people


def batch_of(policy: Policy, batches: Sequence[BatchRow], role: Role, visits: Sequence[Visit]) -> BatchRow | None:
    """Return the batch that someone came through, whose reward is theirs."""
    published = {batch.id: batch for batch in batches if batch.id}
    named = [visit.batch for visit in sorted(visits, key=lambda visit: visit.repeat)]
    if policy.tracks_places:
        return next((published[name] for name in named if name in published), None)
    # A link works without naming its batch, and a pilot's link still works in the main study.
    fitting = {name: batch for name, batch in published.items() if batch.kind == role.value} or published
    return fitting.get(named[0] if named else "") or next(iter(fitting.values()), None)
