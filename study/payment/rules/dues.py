"""These rules turn what people have earned into payments, and add those that depend on a whole group."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.hits.money import cents_short_of_floor
from crowdtrial.study.participants.standing import Standing
from crowdtrial.study.payment.rules.matching import SubmissionMatch
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.payment.rules.state import ParticipantState
from crowdtrial.study.payment.rules.terms import best_bonus_cents
from crowdtrial.study.store.models import Json, Role
from crowdtrial.study.store.money import BatchKind, Decision, PaymentState, Purpose, Route


@dataclass(frozen=True)
class Due:
    """A due is one payment that `pay` should make."""

    token: str
    purpose: Purpose
    cents: int
    reason: str
    """The worker may see this."""
    person: Person | None
    route: Route = Route.BONUS
    match: SubmissionMatch | None = None
    """This is the submission that is approved, or that the bonus goes with."""
    cost_cents: int = 0
    wait: str = ""
    """This says why it cannot be sent yet, and is empty if it can."""
    is_repeat: bool = False
    """It may have been paid, and the marketplace pays its token at most once."""
    in_doubt: bool = False
    """It waits because the original of this restored copy may have paid it."""
    was_promised: bool = True
    """If this is false, it is owed only as far as the cap has room. See `ParticipantState.is_promised`."""
    payee: Json | None = None
    """See `LedgerRow.payee`."""

    @property
    def name(self) -> str:
        if self.person:
            return self.person.name
        return self.match.name if self.match else ""


def unrouted_dues(snapshot: PaymentSnapshot, states: list[ParticipantState]) -> list[Due]:
    """Return the unsent payments other than approvals, in the order in which a tight budget pays them."""
    found = [
        *(_in_place_of_reward(snapshot, state) for state in states if state.earned_cents and not state.is_rewarded),
        *(_best_bonuses(snapshot, states) if has_ended(snapshot, Role.MAIN) else ()),
        *(_score_bonus(snapshot, state) for state in states if state.score_bonus_cents),
        *_floor_bonuses(snapshot, states),
        *_extras(snapshot),
    ]
    unsent = [due for due in found if due.cents > 0 and _is_unsent(snapshot, due.token)]
    order = list(Purpose)
    unsent.sort(key=lambda due: order.index(due.purpose))
    return unsent


def approval_due(snapshot: PaymentSnapshot, match: SubmissionMatch) -> Due:
    """Return the payment that approving a listed submission makes. In a compensation HIT it is the one offered."""
    assert match.batch
    purpose = Purpose.COMPENSATION if match.batch.kind is BatchKind.COMPENSATION else Purpose.REWARD
    token = snapshot.keys.payment(purpose, match.row.key)
    payments = match.person.payments if match.person else []
    for row in payments:
        if row.batch_key == match.batch.key:
            token = row.token
            purpose = row.purpose
    cents = match.batch.reward_cents + match.batch.raise_cents
    cost = match.batch.place_cost_cents
    return Due(token, purpose, cents, "", match.person, Route.APPROVAL, match, cost)


def best_bonus_token(snapshot: PaymentSnapshot, sequence: str) -> str:
    """Return the ledger token of a sequence's best-score bonus, which is the same whoever wins it."""
    return snapshot.keys.payment(Purpose.BEST, sequence)


def unawarded_best_bonuses(snapshot: PaymentSnapshot) -> dict[str, int]:
    """Return, by sequence, the largest unsent best-score bonus that anyone was promised or a newcomer would be."""
    cents = {each.name: best_bonus_cents(snapshot.study, each) for each in snapshot.study.sequences}
    for person in snapshot.people:
        name = person.participant.sequence
        if name:
            cents[name] = max(cents.get(name, 0), person.terms.best_bonus_cents)
    return {
        name: most for name, most in cents.items() if most and _is_unsent(snapshot, best_bonus_token(snapshot, name))
    }


def has_ended(snapshot: PaymentSnapshot, role: Role) -> bool:
    """Return whether nobody else can finish in this role, so that medians and best scores are final."""
    people = [person for person in snapshot.people if person.participant.role is role]
    if any(person.standing is Standing.WORKING for person in people):
        return False
    if role is Role.MAIN and not snapshot.shortfall:
        return True
    for person in people:
        is_undecided = person.standing is Standing.UNDECIDED and person.participant.invited
        if is_undecided and snapshot.now < person.place_lapses_at:
            return False
    if role is Role.MAIN:
        return not snapshot.run.admitting
    return not any(batch.open_places or batch.working for batch in snapshot.of_kind(BatchKind.PILOT))


def _is_unsent(snapshot: PaymentSnapshot, token: str) -> bool:
    return token not in snapshot.ledger or snapshot.ledger[token].state.can_be_sent


def approvals_due(snapshot: PaymentSnapshot, matches: list[SubmissionMatch]) -> Iterator[Due]:
    """Yield a payment for each submission that is to be approved and is not paid yet."""
    elsewhere = {match.person for match in matches if not match.batch and match.row.status is SubmissionStatus.APPROVED}
    for match in matches:
        if match.action is Decision.APPROVE and (snapshot.policy.moves_money or match.person not in elsewhere):
            due = approval_due(snapshot, match)
            if due.token not in snapshot.ledger or snapshot.ledger[due.token].state is not PaymentState.PAID:
                yield due


def bonuses_to_resend(snapshot: PaymentSnapshot, states: list[ParticipantState]) -> Iterator[Due]:
    """Yield bonuses of unknown outcome exactly as first sent, on marketplaces that ignore a repeated token."""
    if not snapshot.policy.bonus_is_repeatable:
        return
    for state in states:
        person = state.person
        for row in person.payments:
            if row.state is PaymentState.UNKNOWN and row.route is Route.BONUS and not person.is_forgotten:
                match = next((match for match in state.matches if match.row.key == row.submission_key), None)
                due = Due(row.token, row.purpose, row.cents, row.reason, person, row.route, match, row.cost_cents)
                yield replace(due, is_repeat=True)


def _in_place_of_reward(snapshot: PaymentSnapshot, state: ParticipantState) -> Due:
    """Return what is left of the pay for work, or the compensation, of someone who has no submission to approve."""
    person = state.person
    if person.did_the_work:
        purpose = Purpose.WORK
        reason = "Your reward for the trial that you finished."
    else:
        purpose = Purpose.COMPENSATION
        reason = "For the time that you gave us."
    earlier = person.base_payments
    # An instalment that turned out to be unpaid has left its number free, and a later one may have the next.
    tokens = (snapshot.keys.payment("base", person.name, number) for number in range(len(earlier), -1, -1))
    token = next(token for token in tokens if all(row.token != token for row in earlier))
    cents = state.earned_cents - sum(row.cents for row in earlier)
    return Due(token, purpose, cents, reason, person, was_promised=state.is_promised)


def best_bonuses_to_come(snapshot: PaymentSnapshot, states: list[ParticipantState]) -> list[Due]:
    """Return the unsent best-score bonuses as they would be awarded if nobody else finished."""
    return [due for due in _best_bonuses(snapshot, states) if _is_unsent(snapshot, due.token)]


def _best_bonuses(snapshot: PaymentSnapshot, states: list[ParticipantState]) -> Iterator[Due]:
    """Yield each sequence's best-score bonus, for the best so far of those who compete."""
    groups = defaultdict(list)
    for state in states:
        if state.competes:
            groups[state.person.participant.sequence or ""].append(state.person)
    order = {name: place for place, name in enumerate(snapshot.study.quotas)}
    for sequence in sorted(groups, key=lambda name: order.get(name, len(order))):
        best = min(groups[sequence], key=lambda person: (-(person.score or 0), person.participant.ended_at))
        unscored = next((person for person in groups[sequence] if person.unscored), None)
        is_unscreened = best.participant.screened_on is None and best.participant.override is None
        wait = ""
        if unscored:
            wait = f"{unscored.name} has no score yet, and may win it. {unscored.unscored}"
        elif is_unscreened and not best.terms.excluded_can_win:
            wait = "they must be screened first, which waits until they answer their last questions or run out of time"
        reason = "You had the best score in your group."
        yield Due(
            best_bonus_token(snapshot, sequence), Purpose.BEST, best.terms.best_bonus_cents, reason, best, wait=wait
        )


def _score_bonus(snapshot: PaymentSnapshot, state: ParticipantState) -> Due:
    person = state.person
    wait = (
        f"their score is still to come, and this is the most that it can earn. {person.unscored}"
        if person.unscored
        else ""
    )
    token = snapshot.keys.payment(Purpose.SCORE, person.name)
    return Due(token, Purpose.SCORE, state.score_bonus_cents, "Your bonus for accuracy.", person, wait=wait)


def _floor_bonuses(snapshot: PaymentSnapshot, states: list[ParticipantState]) -> Iterator[Due]:
    """Yield the bonuses that raise finishers' pay to the hourly floor, by the median time of each group.

    People who were told different times have different medians, so that a later design leaves earlier pay alone.
    """
    groups = defaultdict(list)
    for state in states:
        person = state.person
        if person.did_the_work and not state.is_rejected:
            groups[person.participant.role, person.participant.sequence, person.terms.expected_minutes].append(state)
    for (role, *_), finishers in groups.items():
        seconds = median(seconds_taken(snapshot, state.person, state.matches) for state in finishers)
        wait = "" if has_ended(snapshot, role) else "the median time is final when recruitment ends"
        for state in finishers:
            person = state.person
            reward = person.terms.reward_cents + _raise_cents(state.matches)
            cents = cents_short_of_floor(reward, seconds, person.terms.hourly_floor_cents)
            if cents:
                reason = "The study took longer than we expected, so this raises your hourly pay."
                token = snapshot.keys.payment(Purpose.HOURLY_FLOOR, person.name)
                yield Due(token, Purpose.HOURLY_FLOOR, cents, reason, person, wait=wait)


def _raise_cents(matches: Sequence[SubmissionMatch]) -> int:
    """Return what a raise on the marketplace's own site adds to a person's submission."""
    return max((match.batch.raise_cents for match in matches if match.is_rewarded and match.batch), default=0)


def seconds_taken(snapshot: PaymentSnapshot, person: Person, matches: Sequence[SubmissionMatch]) -> float:
    """Return how long a finisher took, by the marketplace's clock where it times work and otherwise by the study's.

    Prolific judges by its own clock. MTurk's would count the time that a HIT spends in a worker's queue.
    """
    if snapshot.policy.times_work:
        for match in matches:
            if match.row.accepted_at is not None and match.row.submitted_at is not None:
                return match.row.submitted_at - match.row.accepted_at
    participant = person.participant
    came = next((visit.arrived_at for visit in person.visits if not visit.repeat), participant.arrived_at)
    deadline = participant.trial and participant.trial.deadline
    ended = min(participant.ended_at or came, deadline or math.inf)
    paid_pages = [page for page in (participant.answers or {}).values() if "at" in page]
    answered = [page["at"] for page in paid_pages if page["at"] <= person.place_lapses_at]
    return max([ended, *answered]) - came


def _extras(snapshot: PaymentSnapshot) -> Iterator[Due]:
    """Yield the bonuses that the researcher gave with `pay --bonus`."""
    for person in snapshot.people:
        for row in person.payments:
            if row.purpose is Purpose.EXTRA and not person.is_forgotten:
                yield Due(row.token, row.purpose, row.cents, row.reason, person)
