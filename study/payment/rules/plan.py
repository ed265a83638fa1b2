"""A payment plan says what `pay` would do now. It puts the other rules together."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from hashlib import sha256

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
from crowdtrial.study.payment.rules.matching import SubmissionMatch, match_submissions
from crowdtrial.study.payment.rules.restored import doubted_in_a_copy, how_to_reconcile
from crowdtrial.study.payment.rules.routes import routed
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.state import ParticipantState, participant_states
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import BatchKind, Decision, Purpose

_UNCONFIRMED = "0.1.0 did not store what they were promised; check [payment], and use --confirm-terms"


@dataclass(frozen=True)
class PaymentPlan:
    """A plan holds everything that is due, whether or not it can be sent yet, and the budget that results."""

    snapshot: PaymentSnapshot
    matches: list[SubmissionMatch]
    states: list[ParticipantState]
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
    def keys(self) -> list[str]:
        """Return a short name for each thing that can be sent now. It changes with the payee, amount or reason."""
        return [*map(_key_of_due, self.ready), *map(_key_of_refusal, self.refusals)]

    def limited_to(self, keys: Collection[str]) -> "PaymentPlan":
        """Return the part of this plan that was also in an earlier one, given by that one's `keys`."""
        shown = set(keys)
        dues = [due for due in self.ready if _key_of_due(due) in shown]
        refusals = [match for match in self.refusals if _key_of_refusal(match) in shown]
        return replace(self, dues=dues, matches=refusals)

    @property
    def notes(self) -> list[str]:
        """Return notes on payments that are still to come and belong to nobody in particular."""
        snapshot = self.snapshot
        notes = []
        if snapshot.run.copied_at is not None and not snapshot.run.reconciled:
            notes.append(
                f"This study is a restored copy, and its original may have paid more. {how_to_reconcile(snapshot)}."
            )
        if any(person.participant.design in snapshot.unconfirmed_designs for person in snapshot.people):
            notes.append(
                "Release 0.1.0 did not store what it promised, so nothing new is paid to those who took part under it. "
                "Put [payment] in the study file back as they saw it, and run `pay --confirm-terms`."
            )
        advertised = snapshot.of_kind(BatchKind.MAIN) and unawarded_best_bonuses(snapshot)
        if advertised and not has_ended(snapshot, Role.MAIN):
            notes.append("The best-score bonuses are paid once recruitment has ended and everyone has finished.")
        return notes

    @property
    def warnings(self) -> list[str]:
        """Return what the researcher should know before agreeing to the plan."""
        if self.snapshot.shortfall and any(due.purpose is Purpose.BEST for due in self.ready):
            return ["Recruitment stopped short of the quotas. After a relaunch, no best-score bonus is offered."]
        return []


def _key_of_due(due: Due) -> str:
    return _short_hash(due.token, due.name, due.cents)


def _key_of_refusal(match: SubmissionMatch) -> str:
    return _short_hash(match.row.key, str(match.action), match.row.reason)


def _short_hash(*values: object) -> str:
    return sha256(ascii(values).encode()).hexdigest()[:12]


def make_plan(snapshot: PaymentSnapshot) -> PaymentPlan:
    """Work out what `pay` would do now."""
    matches = match_submissions(snapshot)
    states = participant_states(snapshot, matches)
    everything = _dues_of(snapshot, matches, states)
    owed, beyond = _split_at_the_cap(snapshot, everything)
    dues = [*within_cap(snapshot, owed), *beyond]
    return PaymentPlan(snapshot, matches, states, dues, _budget_to_show(snapshot, owed))


def all_dues(snapshot: PaymentSnapshot, matches: list[SubmissionMatch]) -> list[Due]:
    """Return everything that is due whatever the cap, in the order in which a tight budget pays it."""
    return _dues_of(snapshot, matches, participant_states(snapshot, matches))


def _dues_of(snapshot: PaymentSnapshot, matches: list[SubmissionMatch], states: list[ParticipantState]) -> list[Due]:
    dues = [
        *approvals_due(snapshot, matches),
        *bonuses_to_resend(snapshot, states),
        *routed(snapshot, unrouted_dues(snapshot, states), states),
    ]
    return doubted_in_a_copy(snapshot, [_held_until_confirmed(snapshot, due) for due in dues])


def _held_until_confirmed(snapshot: PaymentSnapshot, due: Due) -> Due:
    """Make a new payment wait if it is for someone whose reconstructed terms the researcher has yet to confirm."""
    is_on_their_terms = not due.is_repeat and due.purpose is not Purpose.EXTRA
    if is_on_their_terms and due.person and due.person.participant.design in snapshot.unconfirmed_designs:
        return replace(due, wait=_UNCONFIRMED)
    return due


def _split_at_the_cap(snapshot: PaymentSnapshot, everything: list[Due]) -> tuple[list[Due], list[Due]]:
    """Return what is owed, and what would be owed under a higher cap.

    Compensation that nobody was promised is owed only once it can be sent, from the money that is left.
    """
    owed = [due for due in everything if due.was_promised]
    pilot = snapshot.pilot_places
    free = budget_of(snapshot, owed, pilot).free
    available = math.inf if free is None else free + reserve_left(snapshot, owed, pilot)
    beyond = []
    for due in everything:
        if due.was_promised:
            continue
        if due.wait:
            beyond.append(due)
        elif due.cost_cents <= available:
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
