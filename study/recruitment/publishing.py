"""Publishing, growing and closing batches. Each intent is stored first, for the next run to finish."""

from crowdtrial.hits.marketplace import Batch, MarketplaceError, Offer, Refused
from crowdtrial.study.payment.rules.places import recruiting, was_cut_short
from crowdtrial.study.payment.rules.restored import unused_batch_number
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.terms import terms_of
from crowdtrial.study.recruitment.collect import note_batches, refresh_batches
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


def intend(market: MarketSession, snapshot: PaymentSnapshot, kind: BatchKind, places: int) -> None:
    """Records new HITs, or a larger total for the one study or set of links."""
    if not places:
        return
    largest, reward = market.policy.largest_batch, snapshot.study.payment.reward_cents
    growable = [b for b in snapshot.of_kind(kind)[-1:] if b.stage is not BatchStage.GONE and b.reward_cents == reward]
    with market.workspace.store.write() as session:
        if largest is None and growable and not was_cut_short(snapshot, growable[0]):
            session.get_one(BatchRow, (market.workspace.store.mode, growable[0].key)).wanted_places += places
            return
        size = largest or places
        for number, start in enumerate(range(0, places, size), unused_batch_number(snapshot)):
            session.add(new_batch(snapshot, number, kind, reward, min(size, places - start)))


def publish_pending(market: MarketSession, kind: BatchKind) -> None:
    pending = [batch for batch in market.snapshot().of_kind(kind) if batch.is_pending]
    offer = _offer(market.workspace, pilot=kind is BatchKind.PILOT)
    try:
        for row in pending:
            if row.id is None or row.stage is BatchStage.DRAFT:
                batch = market.client.publish(row.key, offer, row.wanted_places)
                note_batches(market, [batch])
                row.id, row.places = batch.id, batch.places
            if row.places < row.wanted_places:
                note_batches(market, [market.client.set_places(row.id, row.wanted_places)])
    except Refused:
        refresh_batches(market)
        give_up(market, [batch for batch in recruiting(market.snapshot()) if batch.is_pending])
        raise


def save_draft(market: MarketSession, kind: BatchKind) -> Batch:
    """Of the batch that was last intended."""
    row = market.snapshot().of_kind(kind)[-1]
    batch = market.client.draft(row.key, _offer(market.workspace, pilot=kind is BatchKind.PILOT), row.wanted_places)
    note_batches(market, [batch])
    return batch


def withdraw(market: MarketSession, batches: list[BatchRow], *, pause: bool = False) -> None:
    """Tries every batch even if one fails, since each that stays open costs money."""
    problems = []
    for batch in batches:
        try:
            if batch.id and batch.stage in (BatchStage.OPEN, BatchStage.PAUSED):
                (market.client.pause if pause else market.client.close)(batch.id)
                note_batches(market, [market.client.batch(batch.id)])
            give_up(market, [batch] if batch.is_pending else [])
        except MarketplaceError as problem:
            problems.append(problem)
    if problems:
        raise type(problems[0])(
            f"{problems[0]}\nPlaces may still be on offer. Run `crowdtrial stop` until it succeeds."
        )


def give_up(market: MarketSession, batches: list[BatchRow]) -> None:
    """Drops intents. If a lost call turns out to have worked after all, the next refresh picks the batch up."""
    store = market.workspace.store
    for batch in batches:
        if batch.id and batch.stage is BatchStage.DRAFT:
            market.client.delete(batch.id)
        with store.write() as session:
            row = session.get_one(BatchRow, (store.mode, batch.key))
            row.wanted_places = row.places
            if row.stage in (BatchStage.INTENDED, BatchStage.DRAFT):
                row.stage, row.id, row.places, row.wanted_places = BatchStage.GONE, None, 0, 0


def close_reopened(market: MarketSession) -> None:
    """Prolific offers a rejected or returned place again by itself, even after the quotas were filled."""
    if not market.snapshot().run.admitting:
        refresh_batches(market)
        withdraw(market, [batch for batch in recruiting(market.snapshot()) if batch.stage is BatchStage.OPEN])


def _offer(workspace: Workspace, *, pilot: bool) -> Offer:
    study = workspace.study
    return Offer(
        study.title,
        " ".join([study.description, *terms_of(study, pilot=pilot).sentences]),
        study.payment.reward_cents,
        study.expected_minutes,
        f"{workspace.public_url}/join",
        study.pages.content_warning,
    )
