"""What `pay` would do now."""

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
    snapshot: PaymentSnapshot
    matches: list[SubmissionMatch]
    dues: list[Due]
    budget: Budget

    @property
    def ready(self) -> list[Due]:
        return [due for due in self.dues if not due.wait]

    @property
    def refusals(self) -> list[SubmissionMatch]:
        """Rejections and requests to return that have yet to be delivered."""
        return [match for match in self.matches if match.action in (Decision.REJECT, Decision.RETURN)]

    @property
    def notes(self) -> list[str]:
        """What is still to come for nobody in particular."""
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
        """What to know before agreeing to it."""
        if self.snapshot.shortfall and any(due.purpose is Purpose.BEST for due in self.ready):
            return ["Recruitment stopped short of the quotas. A best-score bonus is paid once, even if you relaunch."]
        return []


def make_plan(snapshot: PaymentSnapshot) -> PaymentPlan:
    matches = match_submissions(snapshot)
    everything = all_dues(snapshot, matches)
    owed, beyond = _as_far_as_the_cap_goes(snapshot, everything)
    return PaymentPlan(snapshot, matches, [*within_cap(snapshot, owed), *beyond], _as_it_stands(snapshot, owed))


def all_dues(snapshot: PaymentSnapshot, matches: list[SubmissionMatch]) -> list[Due]:
    """Return everything that is due whatever the cap, in the order in which a tight budget pays it."""
    by_person = group_by_person(matches)
    dues = [
        *approvals_due(snapshot, matches),
        *bonuses_to_resend(snapshot, by_person),
        *routed(snapshot, unrouted_dues(snapshot, by_person), by_person),
    ]
    return doubted_in_a_copy(snapshot, dues)


def _as_far_as_the_cap_goes(snapshot: PaymentSnapshot, everything: list[Due]) -> tuple[list[Due], list[Due]]:
    """What is owed, and what would be if the cap had room: compensation that nobody was promised comes last."""
    owed, pilot = [due for due in everything if due.was_promised], snapshot.pilot_places
    if (free := budget_of(snapshot, owed, pilot).free) is None:
        return everything, []
    room, beyond = free + reserve_left(snapshot, owed, pilot), []
    for due in (due for due in everything if not due.was_promised):
        if due.cost_cents <= room:
            room -= due.cost_cents
            owed.append(due)
        else:
            beyond.append(replace(due, wait=over_the_cap(snapshot)))
    return owed, beyond


def _as_it_stands(snapshot: PaymentSnapshot, owed: list[Due]) -> Budget:
    """Places that the server will not fill, because the cap cannot pay for them, hold no money."""
    money = budget_of(snapshot, owed, snapshot.pilot_places)
    if money.cap is None or money.cap != snapshot.run.cap_cents or (short := -(money.free or 0)) <= 0:
        return money
    short -= max(0, bound_to_be_spent(snapshot, owed) - money.cap)
    from_held = min(max(short, 0), money.held)
    return replace(money, held=money.held - from_held, reserved=money.reserved - max(0, short - from_held))
