"""These rules say how many more people the trial server may promise pay to.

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
from crowdtrial.study.store.money import Purpose


def newcomers_allowed(snapshot: PaymentSnapshot, owed: list[Due] | None = None) -> int | None:
    """Return how many more people may be admitted, or None if there is no limit.

    A pilot on an open link has no quota, so its places limit it even where there is no cap.
    """
    policy = snapshot.policy
    limits = []
    if snapshot.run.piloting and policy.is_open_link:
        limits.append(sum(batch.open_places for batch in recruiting_batches(snapshot)))
    affordable = affordable_newcomers(snapshot, snapshot.run.cap_cents, owed)
    if affordable is not None:
        limits.append(affordable)
    return min(limits, default=None)


def affordable_newcomers(snapshot: PaymentSnapshot, cap: int | None, owed: list[Due] | None = None) -> int | None:
    """Return how many more people the cap can pay if each earns the most possible, or None if it sets no limit.

    Only places that are on offer already may use up the reserve.
    """
    usable_batches = recruiting_batches(snapshot) or snapshot.batches[-1:]
    if snapshot.policy.one_link_each:
        usable_batches = snapshot.batches  # An unused link outlasts its batch.
    cost_each = max((batch.place_cost_cents for batch in usable_batches), default=0)
    cost_each += snapshot.policy.fees.bonus_cost(largest_score_bonus_cents(snapshot.study))
    if cap is None or not cost_each:
        return None
    if owed is None:
        owed = all_dues(snapshot, match_submissions(snapshot))
    promised = [due for due in owed if due.was_promised and due.purpose is not Purpose.EXTRA]
    left = cap - bound_to_be_spent(snapshot, promised)
    reserve = reserve_left(snapshot, promised, snapshot.pilot_places)
    offered = sum(batch.open_places + batch.working for batch in snapshot.study_batches)
    without_reserve = (left - reserve) // cost_each
    with_reserve = min(left // cost_each, offered)
    return max(0, without_reserve, with_reserve)
