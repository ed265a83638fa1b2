"""These rules say what a restored copy must not pay or hand out unasked, because its original may have done so."""

from dataclasses import replace

from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.money import BatchKind, BatchRow, Purpose, Route

_SET_NUMBERS = 10_000
_HOW_TO_SETTLE = "If that was this payment, use --paid; if not, --not-paid"


def doubted_in_a_copy(snapshot: PaymentSnapshot, dues: list[Due]) -> list[Due]:
    """Return the same dues, with those that the original of a restored copy may have paid made to wait."""
    if snapshot.run.copied_at is None:
        return dues
    unexplained_amounts = {row.cents for row in snapshot.ledger.values() if row.purpose is Purpose.EARLIER}
    known_offers = {row.batch_key for row in snapshot.ledger.values()}
    unknown_offers = [batch for batch in snapshot.of_kind(BatchKind.COMPENSATION) if batch.key not in known_offers]
    original_has_an_offer = any(batch.open_places or batch.working for batch in unknown_offers)

    def doubt(due: Due) -> str:
        row = snapshot.ledger.get(due.token)
        person = due.person
        is_harmless = due.is_repeat or (due.route is Route.APPROVAL and snapshot.policy.moves_money)
        if not is_harmless and is_blind_to_the_cap(snapshot):
            return f"the original of this restored copy may have spent the cap. {how_to_reconcile(snapshot)}"
        original_knew = person is not None and person.participant.arrived_at <= (snapshot.run.copied_at or 0)
        if is_harmless or (row and row.checked) or not (original_knew or due.purpose is Purpose.BEST):
            return ""
        if not snapshot.run.reconciled:
            return f"the original of this restored copy may have paid it. {how_to_reconcile(snapshot)}"
        payments = person.payments if person else []
        theirs = sum(row.cents for row in payments if row.purpose is Purpose.EARLIER)
        if theirs:
            return f"the original of this restored copy paid them {snapshot.show(theirs)}. {_HOW_TO_SETTLE}"
        if due.purpose is Purpose.BEST and due.cents in unexplained_amounts:
            return f"the original of this restored copy paid this amount to someone else. {_HOW_TO_SETTLE}"
        if due.route is Route.HIT and original_has_an_offer:
            return "the original of this restored copy offered a compensation HIT, perhaps to them. If not, --not-paid"
        return ""

    checked = []
    for due in dues:
        why = doubt(due)
        checked.append(replace(due, wait=why, in_doubt=True) if why else due)
    return checked


def is_blind_to_the_cap(snapshot: PaymentSnapshot) -> bool:
    """Return whether a restored copy cannot know how much of the cap is left.

    Where the researcher pays people, only the researcher can tell it.
    """
    run = snapshot.run
    has_cap = snapshot.study.payment.budget_cents is not None
    return run.copied_at is not None and not run.reconciled and has_cap and not snapshot.policy.moves_money


def unused_batch_number(snapshot: PaymentSnapshot) -> int:
    """Return a number for the next batch that the original of a restored copy cannot have used.

    Single-use links derive from their batch's number, so a copy's batch numbers end in its copy number.
    """
    copy = snapshot.run.copy_number
    if copy is None or not snapshot.policy.one_link_each:
        return snapshot.next_batch_number
    return (snapshot.next_batch_number // _SET_NUMBERS + 1) * _SET_NUMBERS + copy % _SET_NUMBERS


def is_inherited(snapshot: PaymentSnapshot, batch: BatchRow) -> bool:
    """Return whether a batch is a set of single-use links that this restored copy did not make."""
    copy = snapshot.run.copy_number
    if copy is None or not snapshot.policy.one_link_each:
        return False
    return batch.number < _SET_NUMBERS or (batch.number - copy) % _SET_NUMBERS != 0


def how_to_reconcile(snapshot: PaymentSnapshot) -> str:
    """Return the step by which a restored copy learns what its original paid."""
    if snapshot.policy.moves_money:
        return f"Run `pay` again in an hour, when {snapshot.policy.name}'s records are complete"
    return "Give its latest sheet to `pay --reconcile FILE`, or use `--reconcile none` if it has listed nothing more"
