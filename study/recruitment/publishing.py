"""Publishing, growing and closing batches. Each intent is stored first, for the next run to finish."""

from crowdtrial.hits.marketplace import Batch, MarketplaceError, Offer, Refused
from crowdtrial.study.payment.rules.places import recruiting_batches, was_cut_short
from crowdtrial.study.payment.rules.restored import unused_batch_number
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.terms import pay_terms_of
from crowdtrial.study.recruitment.collect import record_batches, refresh_batches
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage
from crowdtrial.study.workspace import Workspace


def new_batch(snapshot: PaymentSnapshot, number: int, kind: BatchKind, reward_cents: int, places: int) -> BatchRow:
    """An intent, to be stored before the call that publishes it."""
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
    )


def intend_places(market_session: MarketSession, snapshot: PaymentSnapshot, kind: BatchKind, places: int) -> None:
    """Records new HITs, or a larger total for the one study or set of links."""
    if not places:
        return
    largest, reward = market_session.policy.largest_batch, snapshot.study.payment.reward_cents
    growable = [b for b in snapshot.of_kind(kind)[-1:] if b.stage is not BatchStage.GONE and b.reward_cents == reward]
    with market_session.workspace.store.write() as session:
        if largest is None and growable and not was_cut_short(snapshot, growable[0]):
            session.get_one(BatchRow, (market_session.workspace.store.mode, growable[0].key)).wanted_places += places
            return
        size = largest or places
        for number, start in enumerate(range(0, places, size), unused_batch_number(snapshot)):
            session.add(new_batch(snapshot, number, kind, reward, min(size, places - start)))


def publish_pending(market_session: MarketSession, kind: BatchKind) -> None:
    pending = [batch for batch in market_session.snapshot().of_kind(kind) if batch.is_pending]
    offer = _offer(market_session.workspace, pilot=kind is BatchKind.PILOT)
    try:
        for row in pending:
            if row.id is None or row.stage is BatchStage.DRAFT:
                batch = market_session.client.publish(row.key, offer, row.wanted_places)
                record_batches(market_session, [batch])
                row.id, row.places = batch.id, batch.places
            if row.places < row.wanted_places:
                record_batches(market_session, [market_session.client.set_places(row.id, row.wanted_places)])
    except Refused:
        refresh_batches(market_session)
        drop_intents(
            market_session, [batch for batch in recruiting_batches(market_session.snapshot()) if batch.is_pending]
        )
        raise


def save_draft(market_session: MarketSession, kind: BatchKind) -> Batch:
    """Of the batch that was last intended."""
    row = market_session.snapshot().of_kind(kind)[-1]
    batch = market_session.client.draft(
        row.key, _offer(market_session.workspace, pilot=kind is BatchKind.PILOT), row.wanted_places
    )
    record_batches(market_session, [batch])
    return batch


def take_off_offer(market_session: MarketSession, batches: list[BatchRow], *, pause: bool = False) -> None:
    """Tries every batch even if one fails, since each that stays open costs money."""
    problems = []
    for batch in batches:
        try:
            if batch.id and batch.stage in (BatchStage.OPEN, BatchStage.PAUSED):
                (market_session.client.pause if pause else market_session.client.close)(batch.id)
                record_batches(market_session, [market_session.client.batch(batch.id)])
            drop_intents(market_session, [batch] if batch.is_pending else [])
        except MarketplaceError as problem:
            problems.append(problem)
    if problems:
        raise type(problems[0])(
            f"{problems[0]}\nPlaces may still be on offer. Run `crowdtrial stop` until it succeeds."
        )


def drop_intents(market_session: MarketSession, batches: list[BatchRow]) -> None:
    """Drops intents. If a lost call turns out to have worked after all, the next refresh picks the batch up."""
    store = market_session.workspace.store
    for batch in batches:
        if batch.id and batch.stage is BatchStage.DRAFT:
            market_session.client.delete(batch.id)
        with store.write() as session:
            row = session.get_one(BatchRow, (store.mode, batch.key))
            row.wanted_places = row.places
            if row.stage in (BatchStage.INTENDED, BatchStage.DRAFT):
                row.stage, row.id, row.places, row.wanted_places = BatchStage.GONE, None, 0, 0


def close_reopened(market_session: MarketSession) -> None:
    """Prolific offers a rejected or returned place again by itself, even after the quotas were filled."""
    if not market_session.snapshot().run.admitting:
        refresh_batches(market_session)
        take_off_offer(
            market_session,
            [batch for batch in recruiting_batches(market_session.snapshot()) if batch.stage is BatchStage.OPEN],
        )


def _offer(workspace: Workspace, *, pilot: bool) -> Offer:
    study = workspace.study
    return Offer(
        study.title,
        " ".join([study.description, *pay_terms_of(study, pilot=pilot).sentences]),
        study.payment.reward_cents,
        study.expected_minutes,
        f"{workspace.public_url}/join",
        study.pages.content_warning,
    )
