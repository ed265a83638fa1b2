"""These rules divide the cap into what is spent, what could still be charged, and what is left for more places."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.participants.standing import Standing
from crowdtrial.study.payment.rules.costs import reserve_cents
from crowdtrial.study.payment.rules.dues import Due, best_bonus_token, unawarded_best_bonuses
from crowdtrial.study.payment.rules.matching import GIVEN_UP, HANDED_IN
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.payment.rules.terms import largest_score_bonus_cents
from crowdtrial.study.store.money import BatchKind, BatchRow, PaymentState, Purpose, Route

_CHARGEABLE = (SubmissionStatus.SUBMITTED, SubmissionStatus.APPROVED, SubmissionStatus.OTHER)
_ENDED = (*HANDED_IN, *GIVEN_UP)
_FROM_RESERVE = (Purpose.WORK, Purpose.HOURLY_FLOOR, Purpose.COMPENSATION)
_MAYBE_PAID = (PaymentState.PAID, PaymentState.ACCEPTED, PaymentState.UNKNOWN, PaymentState.DOUBTED)


@dataclass(frozen=True)
class Budget:
    """A budget divides the cap by what the money is for. Amounts are in cents, and include fees."""

    cap: int | None
    spent: int
    held: int
    """This covers places on offer or awaiting approval, and payments whose outcome is unknown."""
    owed: int
    """This covers bonuses and compensation that are due and not yet sent."""
    reserved: int
    """This covers advertised bonuses that are not due yet, and what is left of the reserve."""

    @property
    def free(self) -> int | None:
        return None if self.cap is None else self.cap - self.spent - self.held - self.owed - self.reserved


def budget_of(snapshot: PaymentSnapshot, owed: list[Due], pilot: int | None = None) -> Budget:
    """Return the budget as it would be if every place on offer were taken and everything in `owed` paid.

    During a pilot, only the pilot needs a reserve.
    """
    spent = _spent(snapshot)
    held = max(0, _committed(snapshot) - spent)
    still_in_their_places = _rewards_that_places_cover(snapshot, owed)
    owed = [due for due in owed if due.token not in still_in_their_places]
    unsent = sum(due.cost_cents for due in _unsent(owed))
    people_to_come = sum(
        batch.open_places + batch.working + batch.wanted_places - batch.places for batch in snapshot.study_batches
    )
    if snapshot.policy.tracks_places:
        people_to_come -= len(still_in_their_places)
    reserved = reserve_left(snapshot, owed, pilot)
    reserved += people_to_come * snapshot.policy.fees.bonus_cost(largest_score_bonus_cents(snapshot.study))
    if not pilot:
        reserved += _reserved_for_best_bonuses(snapshot, owed)
    return Budget(snapshot.study.payment.budget_cents, spent, held, unsent, reserved)


def _rewards_that_places_cover(snapshot: PaymentSnapshot, owed: list[Due]) -> set[str]:
    """Return the tokens of the rewards that are held already, as places whose submissions are yet to be collected."""
    has_submission = {row.worker_key for row in snapshot.submissions if row.listed and row.status in _ENDED}
    finishers: dict[BatchRow, dict[str, Person]] = defaultdict(dict)
    for due in owed:
        person = due.person
        is_whole_reward = due.purpose is Purpose.WORK and person and not person.base_payments
        if is_whole_reward and person and person.batch and person.worker_key not in has_submission:
            finishers[person.batch][due.token] = person
    taken = _chargeable_submissions(snapshot)
    covered: list[str] = []
    for batch, by_token in finishers.items():
        places = _places_of_finishers(snapshot, batch, list(by_token.values()), taken[batch.id or ""])
        covered += list(by_token)[: max(0, places)]
    return set(covered)


def _places_of_finishers(snapshot: PaymentSnapshot, batch: BatchRow, finishers: list[Person], taken: int) -> int:
    """Count the places for which money is held, and which can only be those of these finishers."""
    if not snapshot.policy.tracks_places:
        return _chargeable_places(batch, taken) - taken - batch.working - batch.open_places
    working = [person for person in snapshot.people if person.batch is batch and person.standing is Standing.WORKING]
    came_since = sum(person.participant.arrived_at >= batch.seen_at for person in (*working, *finishers))
    return batch.working + min(batch.open_places, came_since) - len(working)


def reserve_left(snapshot: PaymentSnapshot, owed: list[Due], pilot: int | None) -> int:
    """Return what remains of the reserve, once `owed` is paid."""
    sent = [row for row in snapshot.ledger.values() if row.state in (*_MAYBE_PAID, PaymentState.OFFERED)]
    used = sum(due.cost_cents for due in _unsent(owed) if due.purpose in _FROM_RESERVE)
    used += sum(row.cost_cents for row in sent if row.purpose in _FROM_RESERVE)
    return max(0, reserve_cents(snapshot.study, pilot) - used)


def bound_to_be_spent(snapshot: PaymentSnapshot, owed: list[Due]) -> int:
    """Return the most that the study costs if nobody else is admitted: what is spent, handed in, due or promised."""
    total = _cost_of_bonuses_sent(snapshot) + sum(due.cost_cents for due in _unsent(owed))
    submissions = _chargeable_submissions(snapshot)
    for batch in snapshot.batches:
        places = submissions[batch.id or ""]
        if batch.kind is BatchKind.COMPENSATION:
            places = _chargeable_places(batch, places)
        total += places * batch.place_cost_cents
    compensation = {due.person: due.cost_cents for due in _unsent(owed) if due.purpose is Purpose.COMPENSATION}
    for person in snapshot.people:
        if person.participant.is_active(snapshot.now):
            # Someone who gave their place back can still send work late. What they have earned so far is counted above.
            counted = compensation.get(person, 0) + sum(row.cost_cents for row in person.base_payments)
            total += max(0, person.batch.place_cost_cents - counted) if person.batch else 0
            total += snapshot.policy.fees.bonus_cost(person.terms.score_bonus_cents)
    if not snapshot.run.piloting:
        total += _reserved_for_best_bonuses(snapshot, owed)
    return total


def within_cap(snapshot: PaymentSnapshot, owed: list[Due]) -> list[Due]:
    """Return the same dues, with those that would break the cap made to wait. Earlier ones get the money first."""
    cap = snapshot.study.payment.budget_cents
    if cap is None:
        return owed
    advertised = _reserved_for_best_bonuses(snapshot, owed) if snapshot.of_kind(BatchKind.MAIN) else 0
    unspent = cap - _spent(snapshot)
    uncommitted = cap - _committed(snapshot)
    wait = over_the_cap(snapshot)
    result = []
    for due in owed:
        is_held_approval = due.route is Route.APPROVAL and due.match and due.match.row.status in _CHARGEABLE
        if due.is_repeat or is_held_approval:  # Its cost is committed already.
            fits = due.cost_cents <= unspent
        else:
            kept = 0 if due.purpose in (Purpose.REWARD, Purpose.WORK, Purpose.BEST) else advertised
            fits = due.cost_cents <= uncommitted - kept
            if fits and (not due.wait or due.purpose is Purpose.BEST):
                uncommitted -= due.cost_cents
        if fits and not due.wait:
            unspent -= due.cost_cents
        result.append(due if fits or due.wait else replace(due, wait=wait))
    return result


def over_the_cap(snapshot: PaymentSnapshot) -> str:
    """Return the reason to give for a payment that the cap holds back."""
    cap = snapshot.show(snapshot.study.payment.budget_cents or 0)
    or_stop = ", or `stop` to take places off offer" if any(batch.open_places for batch in snapshot.batches) else ""
    return f"it would break the cap of {cap}; raise payment.budget_cents{or_stop}"


def _spent(snapshot: PaymentSnapshot) -> int:
    return sum(row.cost_cents for row in snapshot.ledger.values() if row.state is PaymentState.PAID)


def _unsent(owed: list[Due]) -> list[Due]:
    return [due for due in owed if due.route is not Route.APPROVAL and not due.is_repeat]


def _committed(snapshot: PaymentSnapshot) -> int:
    """Return the most that can be charged if no command is ever run again."""
    taken = _chargeable_submissions(snapshot)
    places = (_chargeable_places(batch, taken[batch.id or ""]) * batch.place_cost_cents for batch in snapshot.batches)
    return sum(places) + _cost_of_bonuses_sent(snapshot)


def _chargeable_submissions(snapshot: PaymentSnapshot) -> Counter[str]:
    """Count, by batch ID, the listed submissions that the marketplace has charged for or still may."""
    return Counter(row.batch for row in snapshot.submissions if row.listed and row.status in _CHARGEABLE)


def _cost_of_bonuses_sent(snapshot: PaymentSnapshot) -> int:
    others = (row for row in snapshot.ledger.values() if row.route in (Route.BONUS, Route.HAND))
    return sum(row.cost_cents for row in others if row.state in _MAYBE_PAID)


def _chargeable_places(batch: BatchRow, taken: int) -> int:
    return max(taken + batch.working + batch.open_places, 0 if batch.is_over else batch.wanted_places)


def _reserved_for_best_bonuses(snapshot: PaymentSnapshot, owed: list[Due]) -> int:
    due_tokens = {due.token for due in owed}
    fees = snapshot.policy.fees
    to_come = unawarded_best_bonuses(snapshot)
    return sum(
        fees.bonus_cost(cents) for name, cents in to_come.items() if best_bonus_token(snapshot, name) not in due_tokens
    )
