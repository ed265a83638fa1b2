"""These rules count the places that are needed, on offer and taken."""

from crowdtrial.study.payment.rules.matching import HANDED_IN
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage


def trials_missing(snapshot: PaymentSnapshot, pilot: int | None) -> int:
    """Return how many usable trials the quotas lack or, in a pilot of so many people, how many finished ones."""
    if not pilot:
        return snapshot.shortfall
    finished = sum(person.did_the_work for person in snapshot.people if person.participant.role is Role.PILOT)
    return max(0, pilot - finished)


def places_on_offer(snapshot: PaymentSnapshot, kind: BatchKind) -> int:
    """Count the places that can still yield a trial. One that a drop-out holds counts, since it will come free."""
    batches = snapshot.of_kind(kind)
    submitters = {row.worker_key for row in snapshot.submissions if row.listed and row.status in HANDED_IN}
    yet_to_submit = [
        person for person in snapshot.people if person.did_the_work and person.worker_key not in submitters
    ]
    held_by_finishers = sum(snapshot.may_hold_a_place(person) and person.batch in batches for person in yet_to_submit)
    places = max(0, sum(batch.working for batch in batches) - held_by_finishers)
    for batch in batches:
        places += batch.open_places
        if batch.stage is BatchStage.PAUSED:
            places += max(0, batch.places - places_taken(snapshot, batch))
        if batch.is_pending:
            published = 0 if batch.stage is BatchStage.DRAFT else batch.places
            places += batch.wanted_places - published
    return places


def recruiting_batches(snapshot: PaymentSnapshot) -> list[BatchRow]:
    """Return the batches in which a newcomer could yet take a place."""
    return [batch for batch in snapshot.study_batches if not batch.is_over]


def places_taken(snapshot: PaymentSnapshot, batch: BatchRow) -> int:
    """Count a batch's places that someone holds or has handed in."""
    handed_in = sum(row.listed and row.batch == batch.id and row.status in HANDED_IN for row in snapshot.submissions)
    return batch.working + handed_in


def was_cut_short(snapshot: PaymentSnapshot, batch: BatchRow) -> bool:
    """Return whether a batch was stopped rather than filled.

    Adding a place to such a batch would put its unused ones back on offer too.
    """
    return batch.stage is BatchStage.CLOSED and (
        not snapshot.policy.tracks_places or places_taken(snapshot, batch) < batch.places
    )
