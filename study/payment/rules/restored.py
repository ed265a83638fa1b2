"""What a restored copy must not pay or hand out unasked, because its original may have done so since."""

from dataclasses import replace

from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.money import BatchKind, BatchRow, Purpose, Route

_SET_NUMBERS = 10_000
_YOURS_TO_SAY = "If that was this payment, say --paid; if not, --not-paid"


def doubted_in_a_copy(snapshot: PaymentSnapshot, dues: list[Due]) -> list[Due]:
    if snapshot.run.copied_at is None:
        return dues
    unplaced = {row.cents for row in snapshot.ledger.values() if row.purpose is Purpose.EARLIER}
    ours = {row.batch_key for row in snapshot.ledger.values()}
    offers = [b for b in snapshot.of_kind(BatchKind.COMPENSATION) if b.key not in ours and (b.open_places or b.working)]

    def doubt(due: Due) -> str:
        row, person = snapshot.ledger.get(due.token), due.person
        is_harmless = due.is_repeat or (due.route is Route.APPROVAL and snapshot.policy.moves_money)
        if not is_harmless and is_blind_to_the_cap(snapshot):
            return f"the original of this restored copy may have spent the cap. {how_to_reconcile(snapshot)}"
        original_knew = person is not None and person.participant.arrived_at <= (snapshot.run.copied_at or 0)
        if is_harmless or (row and row.checked) or not (original_knew or due.purpose is Purpose.BEST):
            return ""
        if not snapshot.run.reconciled:
            return f"the original of this restored copy may have paid it. {how_to_reconcile(snapshot)}"
        if person and (theirs := sum(row.cents for row in person.payments if row.purpose is Purpose.EARLIER)):
            return f"the original of this restored copy paid them {snapshot.show(theirs)}. {_YOURS_TO_SAY}"
        if due.purpose is Purpose.BEST and due.cents in unplaced:
            return f"the original of this restored copy paid this amount to someone else. {_YOURS_TO_SAY}"
        if due.route is Route.HIT and offers:
            return "the original of this restored copy offered a compensation HIT, perhaps to them. If not, --not-paid"
        return ""

    return [replace(due, wait=why, in_doubt=True) if (why := doubt(due)) else due for due in dues]


def is_blind_to_the_cap(snapshot: PaymentSnapshot) -> bool:
    """Where the researcher pays, only they can tell a copy how much of the cap is left."""
    run, has_cap = snapshot.run, snapshot.study.payment.budget_cents is not None
    return run.copied_at is not None and not run.reconciled and has_cap and not snapshot.policy.moves_money


def unused_batch_number(snapshot: PaymentSnapshot) -> int:
    """Single-use links derive from their set's number, so a copy's numbers end in its own."""
    if (copy := snapshot.run.copy_number) is None or not snapshot.policy.one_link_each:
        return snapshot.next_batch_number
    return (snapshot.next_batch_number // _SET_NUMBERS + 1) * _SET_NUMBERS + copy % _SET_NUMBERS


def is_inherited(snapshot: PaymentSnapshot, batch: BatchRow) -> bool:
    """A set of single-use links that this copy did not make."""
    if (copy := snapshot.run.copy_number) is None or not snapshot.policy.one_link_each:
        return False
    return batch.number < _SET_NUMBERS or (batch.number - copy) % _SET_NUMBERS != 0


def how_to_reconcile(snapshot: PaymentSnapshot) -> str:
    if snapshot.policy.moves_money:
        return f"Run `pay` again in an hour, when {snapshot.policy.name}'s records are complete"
    return "Give its latest sheet to `pay --reconcile FILE`, or say `--reconcile none` if it has listed nothing more"
