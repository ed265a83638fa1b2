"""Publish, grow and close batches. Each intent is stored first, so that the next run can finish it."""

from crowdtrial.hits.marketplace import Batch, MarketplaceError, Offer, Refused
from crowdtrial.study.payment.ledger import as_still_on_offer
from crowdtrial.study.payment.rules.places import recruiting_batches, was_cut_short
from crowdtrial.study.payment.rules.restored import unused_batch_number
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.terms import pay_terms_of
from crowdtrial.study.recruitment.collect import record_batches, refresh_batches
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage
from crowdtrial.study.workspace import Workspace


def new_batch(snapshot: PaymentSnapshot, number: int, kind: BatchKind, reward_cents: int, places: int) -> BatchRow:
    """Return the row of an intended batch, to be stored before the call that publishes it."""
    return BatchRow(
        key=f"{kind}-{number}",
        number=number,
        kind=kind,
        marketplace=snapshot.study.recruitment.marketplace,
        currency=snapshot.currency,
        stage=BatchStage.INTENDED,
        reward_cents=reward_cents,
        place_cost_cents=snapshot.policy.fees.reward_cost(reward_cents, places),
        places=0,
        wanted_places=places,
        seen_at=snapshot.now,
        has_return_codes=True,
    )


def intend_places(market_session: MarketSession, snapshot: PaymentSnapshot, kind: BatchKind, places: int) -> None:
    """Store the intent to offer more places: new HITs, or a larger total for the one study or set of links."""
    if not places:
        return
    largest = market_session.policy.largest_batch
    reward = snapshot.study.payment.reward_cents
    growable = [
        batch
        for batch in snapshot.of_kind(kind)[-1:]
        if batch.stage is not BatchStage.GONE and batch.reward_cents == reward
    ]
    with market_session.workspace.store.write() as session:
        if largest is None and growable and not was_cut_short(snapshot, growable[0]):
            session.get_one(BatchRow, (market_session.workspace.store.mode, growable[0].key)).wanted_places += places
            return
        size = largest or places
        for number, start in enumerate(range(0, places, size), unused_batch_number(snapshot)):
            session.add(new_batch(snapshot, number, kind, reward, min(size, places - start)))


def publish_pending(market_session: MarketSession, kind: BatchKind) -> None:
    """Carry out the stored intents. If the marketplace refuses, they are dropped."""
    pending = [batch for batch in market_session.snapshot().of_kind(kind) if batch.is_pending]
    offer = _offer(market_session.workspace, pilot=kind is BatchKind.PILOT)
    try:
        for row in pending:
            if row.id is None or row.stage is BatchStage.DRAFT:
                batch = market_session.client.publish(row.key, offer, row.wanted_places)
                record_batches(market_session, [batch])
                row.id = batch.id
                row.places = batch.places
            if row.places < row.wanted_places:
                record_batches(market_session, [market_session.client.set_places(row.id, row.wanted_places)])
    except Refused:
        refresh_batches(market_session)
        batches = recruiting_batches(market_session.snapshot())
        drop_intents(market_session, [batch for batch in batches if batch.is_pending])
        raise


def save_draft(market_session: MarketSession, kind: BatchKind) -> Batch:
    """Save the batch that was last intended as a draft on the marketplace."""
    row = market_session.snapshot().of_kind(kind)[-1]
    offer = _offer(market_session.workspace, pilot=kind is BatchKind.PILOT)
    batch = market_session.client.draft(row.key, offer, row.wanted_places)
    record_batches(market_session, [batch])
    return batch


def take_off_offer(market_session: MarketSession, batches: list[BatchRow], *, pause: bool = False) -> None:
    """Close or pause batches. Every batch is tried even if one fails, since each that stays open costs money."""
    problems = []
    for batch in batches:
        try:
            if batch.id and batch.stage in (BatchStage.OPEN, BatchStage.PAUSED):
                if pause:
                    market_session.client.pause(batch.id)
                else:
                    market_session.client.close(batch.id)
                record_batches(market_session, [market_session.client.batch(batch.id)])
            if batch.is_pending:
                drop_intents(market_session, [batch])
        except MarketplaceError as problem:
            problems.append(problem)
    if problems:
        raise type(problems[0])(
            f"{problems[0]}\nPlaces may still be on offer. Run `crowdtrial stop` until it succeeds."
        )


def drop_intents(market_session: MarketSession, batches: list[BatchRow]) -> None:
    """Drop what was intended for these batches. If a lost call worked after all, the next refresh finds the batch."""
    store = market_session.workspace.store
    for batch in batches:
        if batch.id and batch.stage is BatchStage.DRAFT:
            market_session.client.delete(batch.id)
        with store.write() as session:
            row = session.get_one(BatchRow, (store.mode, batch.key))
            row.wanted_places = row.places
            if row.stage in (BatchStage.INTENDED, BatchStage.DRAFT):
                row.stage = BatchStage.GONE
                row.id = None
                row.places = 0
                row.wanted_places = 0


def close_reopened(market_session: MarketSession) -> None:
    """Close batches that opened again after recruitment ended.

    Prolific offers a rejected or returned place again by itself, even after the quotas were filled.
    """
    if not market_session.snapshot().run.admitting:
        refresh_batches(market_session)
        batches = recruiting_batches(market_session.snapshot())
        take_off_offer(market_session, [batch for batch in batches if batch.stage is BatchStage.OPEN])


def _offer(workspace: Workspace, *, pilot: bool) -> Offer:
    study = workspace.study
    terms = as_still_on_offer(workspace, pay_terms_of(study, pilot=pilot))
    return Offer(
        study.title,
        " ".join([study.description, *terms.sentences]),
        study.payment.reward_cents,
        study.expected_minutes,
        f"{workspace.public_url}/join",
        study.pages.content_warning,
    )
