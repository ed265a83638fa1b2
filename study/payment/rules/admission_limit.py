"""How many more people the trial server may promise pay to.

A marketplace offers a returned place again by itself, and a link admits anyone who has it. So places alone cannot keep
what is promised within the cap: only admission can.
"""

from crowdtrial.study.payment.rules.budget import bound_to_be_spent, reserve_left
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import match_submissions
from crowdtrial.study.payment.rules.places import recruiting_batches
from crowdtrial.study.payment.rules.plan import all_dues
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.terms import largest_score_bonus_cents
from crowdtrial.study.store.money import BatchKind, Purpose


def newcomers_allowed(snapshot: PaymentSnapshot, owed: list[Due] | None = None) -> int | None:
    """None if there is no limit. An open link's pilot has one too, since it has no quota."""
    policy, batches = snapshot.policy, recruiting_batches(snapshot)
    is_open_pilot = snapshot.run.piloting and not (policy.tracks_places or policy.one_link_each)
    limits = [sum(batch.open_places for batch in batches)] if is_open_pilot else []
    if (affordable := affordable_newcomers(snapshot, snapshot.run.cap_cents, owed)) is not None:
        limits.append(affordable)
    return min(limits, default=None)


def affordable_newcomers(snapshot: PaymentSnapshot, cap: int | None, owed: list[Due] | None = None) -> int | None:
    """If each earned the most that they can. Only places that are on offer already may use up the reserve."""
    usable = (
        snapshot.batches if snapshot.policy.one_link_each else recruiting_batches(snapshot) or snapshot.batches[-1:]
    )
    each = max((batch.place_cost_cents for batch in usable), default=0)  # An unused link outlasts its batch.
    each += snapshot.policy.fees.bonus_cost(largest_score_bonus_cents(snapshot.study))
    if cap is None or not each:
        return None
    owed = all_dues(snapshot, match_submissions(snapshot)) if owed is None else owed
    promised = [due for due in owed if due.was_promised and due.purpose is not Purpose.EXTRA]
    left, reserve = cap - bound_to_be_spent(snapshot, promised), reserve_left(snapshot, promised, snapshot.pilot_places)
    offered = sum(
        batch.open_places + batch.working for batch in snapshot.batches if batch.kind is not BatchKind.COMPENSATION
    )
    return max(0, (left - reserve) // each, min(left // each, offered))
