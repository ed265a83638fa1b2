"""How many places are needed, on offer and taken."""

from crowdtrial.study.payment.rules.matching import HANDED_IN
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage


def trials_missing(snapshot: PaymentSnapshot, pilot: int | None) -> int:
    """Usable ones; in a pilot of so many people, finished ones."""
    if not pilot:
        return snapshot.shortfall
    return max(
        0, pilot - sum(person.did_the_work for person in snapshot.people if person.participant.role is Role.PILOT)
    )


def places_on_offer(snapshot: PaymentSnapshot, kind: BatchKind) -> int:
    """Places that can still yield a trial. One that a drop-out holds counts, since it will come free."""
    batches = snapshot.of_kind(kind)
    submitters = {row.worker_key for row in snapshot.submissions if row.listed and row.status in HANDED_IN}
    finished = (p for p in snapshot.people if p.did_the_work and p.worker_key not in submitters)
    unsubmitted = sum(snapshot.may_hold_a_place(person) and person.batch in batches for person in finished)
    paused = sum(max(0, b.places - places_taken(snapshot, b)) for b in batches if b.stage is BatchStage.PAUSED)
    coming = sum(b.wanted_places - (0 if b.stage is BatchStage.DRAFT else b.places) for b in batches if b.is_pending)
    held = max(0, sum(batch.working for batch in batches) - unsubmitted)
    return sum(batch.open_places for batch in batches) + held + paused + coming


def recruiting_batches(snapshot: PaymentSnapshot) -> list[BatchRow]:
    """The batches in which a newcomer could yet take a place."""
    return [batch for batch in snapshot.batches if batch.kind is not BatchKind.COMPENSATION and not batch.is_over]


def places_taken(snapshot: PaymentSnapshot, batch: BatchRow) -> int:
    return batch.working + sum(r.listed and r.batch == batch.id and r.status in HANDED_IN for r in snapshot.submissions)


def was_cut_short(snapshot: PaymentSnapshot, batch: BatchRow) -> bool:
    """Stopped rather than filled. Adding a place would put its unused ones back on offer too."""
    return batch.stage is BatchStage.CLOSED and (
        not snapshot.policy.tracks_places or places_taken(snapshot, batch) < batch.places
    )
