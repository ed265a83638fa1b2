"""A payment plan says what `pay` would do now. It puts the other rules together."""

from dataclasses import dataclass, replace

from crowdtrial.study.payment.rules.budget import (
    Budget,
    bound_to_be_spent,
    budget_of,
    over_the_cap,
    reserve_left,
    within_cap,
)
from crowdtrial.study.payment.rules.dues import (
    Due,
    approvals_due,
    bonuses_to_resend,
    has_ended,
    unawarded_best_bonuses,
    unrouted_dues,
)
from crowdtrial.study.payment.rules.matching import SubmissionMatch, group_by_person, match_submissions
from crowdtrial.study.payment.rules.restored import doubted_in_a_copy, how_to_reconcile
from crowdtrial.study.payment.rules.routes import routed
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import BatchKind, Decision, Purpose


@dataclass(frozen=True)
class PaymentPlan:
    """A plan holds everything that is due, whether or not it can be sent yet, and the budget that results."""

    snapshot: PaymentSnapshot
    matches: list[SubmissionMatch]
    dues: list[Due]
    budget: Budget

    @property
    def ready(self) -> list[Due]:
        """Return the payments that can be made at once."""
        return [due for due in self.dues if not due.wait]

    @property
    def refusals(self) -> list[SubmissionMatch]:
        """Return the rejections and requests to return that have yet to be delivered."""
        return [match for match in self.matches if match.action in (Decision.REJECT, Decision.RETURN)]

    @property
    def notes(self) -> list[str]:
        """Return notes on payments that are still to come and belong to nobody in particular."""
        snapshot = self.snapshot
        notes = []
        if snapshot.run.copied_at is not None and not snapshot.run.reconciled:
            notes.append(
                f"This study is a restored copy, and its original may have paid more. {how_to_reconcile(snapshot)}."
            )
        advertised = snapshot.of_kind(BatchKind.MAIN) and unawarded_best_bonuses(snapshot)
        if advertised and not has_ended(snapshot, Role.MAIN):
            notes.append("The best-score bonuses are paid once recruitment has ended and everyone has finished.")
        return notes

    @property
    def warnings(self) -> list[str]:
        """Return what the researcher should know before agreeing to the plan."""
        if self.snapshot.shortfall and any(due.purpose is Purpose.BEST for due in self.ready):
            return ["Recruitment stopped short of the quotas. A best-score bonus is paid once, even if you relaunch."]
        return []


def make_plan(snapshot: PaymentSnapshot) -> PaymentPlan:
    """Work out what `pay` would do now."""
    matches = match_submissions(snapshot)
    everything = all_dues(snapshot, matches)
    owed, beyond = _split_at_the_cap(snapshot, everything)
    return PaymentPlan(snapshot, matches, [*within_cap(snapshot, owed), *beyond], _budget_to_show(snapshot, owed))


def all_dues(snapshot: PaymentSnapshot, matches: list[SubmissionMatch]) -> list[Due]:
    """Return everything that is due whatever the cap, in the order in which a tight budget pays it."""
    by_person = group_by_person(matches)
    dues = [
        *approvals_due(snapshot, matches),
        *bonuses_to_resend(snapshot, by_person),
        *routed(snapshot, unrouted_dues(snapshot, by_person), by_person),
    ]
    return doubted_in_a_copy(snapshot, dues)


def _split_at_the_cap(snapshot: PaymentSnapshot, everything: list[Due]) -> tuple[list[Due], list[Due]]:
    """Return what is owed, and what would be owed under a higher cap.

    Compensation that nobody was promised is owed only from the money that is left after everything else.
    """
    owed = [due for due in everything if due.was_promised]
    pilot = snapshot.pilot_places
    free = budget_of(snapshot, owed, pilot).free
    if free is None:
        return everything, []
    available = free + reserve_left(snapshot, owed, pilot)
    beyond = []
    for due in everything:
        if due.was_promised:
            continue
        if due.cost_cents <= available:
            available -= due.cost_cents
            owed.append(due)
        else:
            beyond.append(replace(due, wait=over_the_cap(snapshot)))
    return owed, beyond


def _budget_to_show(snapshot: PaymentSnapshot, owed: list[Due]) -> Budget:
    """Return the budget without the places that the server will not fill because the cap cannot pay for them."""
    budget = budget_of(snapshot, owed, snapshot.pilot_places)
    overdrawn = -(budget.free or 0)
    if budget.cap is None or budget.cap != snapshot.run.cap_cents or overdrawn <= 0:
        return budget
    unavoidable = max(0, bound_to_be_spent(snapshot, owed) - budget.cap)
    unfilled = overdrawn - unavoidable
    from_held = min(max(unfilled, 0), budget.held)
    from_reserved = max(0, unfilled - from_held)
    return replace(budget, held=budget.held - from_held, reserved=budget.reserved - from_reserved)
