"""Publishing, growing and closing batches. Each intent is stored first, for the next run to finish."""

from crowdtrial.hits.marketplace import MarketplaceError, Offer, Refused
from crowdtrial.hits.money import fees_for
from crowdtrial.study.payment.books import Books
from crowdtrial.study.payment.matching import HANDED_IN
from crowdtrial.study.payment.terms import payment_terms
from crowdtrial.study.recruitment.collect import note_batches, refresh_batches
from crowdtrial.study.recruitment.desk import Desk
from crowdtrial.study.store.money import BatchKind, BatchRow, Stage
from crowdtrial.study.workspace import Workspace


def new_batch(books: Books, number: int, kind: BatchKind, reward_cents: int, places: int) -> BatchRow:
    """An intent, to be stored before the call that publishes it."""
    settings = books.study.recruitment
    return BatchRow(
        mode=books.store.mode,
        key=f"{kind}-{number}",
        number=number,
        kind=kind,
        marketplace=settings.marketplace,
        stage=Stage.INTENDED,
        reward_cents=reward_cents,
        place_cost_cents=fees_for(settings).reward_cost(reward_cents, places),
        places=0,
        wanted_places=places,
        seen_at=books.now,
    )


def intend(desk: Desk, books: Books, kind: BatchKind, places: int) -> None:
    """Records new HITs, or a larger total for the one study or set of links."""
    if not places:
        return
    largest, reward = desk.market.traits.largest_batch, books.study.payment.reward_cents
    growable = [b for b in books.of_kind(kind)[-1:] if b.stage is not Stage.GONE and b.reward_cents == reward]
    with books.store.write() as session:
        if largest is None and growable and not was_cut_short(books, growable[0]):
            session.get_one(BatchRow, (books.store.mode, growable[0].key)).wanted_places += places
            return
        size = largest or places
        for number, start in enumerate(range(0, places, size), books.next_batch_number):
            session.add(new_batch(books, number, kind, reward, min(size, places - start)))


def publish_pending(desk: Desk, kind: BatchKind) -> None:
    pending = [batch for batch in desk.books().of_kind(kind) if batch.is_pending]
    terms = _offer(desk.workspace, pilot=kind is BatchKind.PILOT)
    try:
        for row in pending:
            if row.id is None or row.stage is Stage.DRAFT:
                batch = desk.market.publish(row.key, terms, row.wanted_places)
                note_batches(desk, [batch])
                row.id, row.places = batch.id, batch.places
            if row.places < row.wanted_places:
                note_batches(desk, [desk.market.set_places(row.id, row.wanted_places)])
    except Refused:
        refresh_batches(desk)
        give_up(desk, [batch for batch in recruiting(desk.books()) if batch.is_pending])
        raise


def withdraw(desk: Desk, batches: list[BatchRow], *, pause: bool = False) -> None:
    """Tries every batch even if one fails, since each that stays open costs money."""
    problems = []
    for batch in batches:
        try:
            if batch.id and batch.stage in (Stage.OPEN, Stage.PAUSED):
                (desk.market.pause if pause else desk.market.close)(batch.id)
                note_batches(desk, [desk.market.batch(batch.id)])
            give_up(desk, [batch] if batch.is_pending else [])
        except MarketplaceError as problem:
            problems.append(problem)
    if problems:
        raise type(problems[0])(
            f"{problems[0]}\nPlaces may still be on offer. Run `crowdtrial stop` until it succeeds."
        )


def give_up(desk: Desk, batches: list[BatchRow]) -> None:
    """Drops intents. If a lost call turns out to have worked after all, the next refresh picks the batch up."""
    store = desk.workspace.store
    for batch in batches:
        if batch.id and batch.stage is Stage.DRAFT:
            desk.market.delete(batch.id)
        with store.write() as session:
            row = session.get_one(BatchRow, (store.mode, batch.key))
            row.wanted_places = row.places
            if row.stage in (Stage.INTENDED, Stage.DRAFT):
                row.stage, row.id, row.places, row.wanted_places = Stage.GONE, None, 0, 0


def close_reopened(desk: Desk) -> None:
    """Prolific offers a rejected or returned place again by itself, even after the quotas were filled."""
    if not desk.books().run.admitting:
        refresh_batches(desk)
        withdraw(desk, [batch for batch in recruiting(desk.books()) if batch.stage is Stage.OPEN])


def recruiting(books: Books) -> list[BatchRow]:
    """The batches in which a newcomer could yet take a place."""
    return [batch for batch in books.batches if batch.kind is not BatchKind.COMPENSATION and not batch.is_over]


def places_taken(books: Books, batch: BatchRow) -> int:
    return batch.working + sum(r.listed and r.batch == batch.id and r.status in HANDED_IN for r in books.submissions)


def was_cut_short(books: Books, batch: BatchRow) -> bool:
    """Stopped rather than filled. Adding a place would put its unused ones back on offer too."""
    return batch.stage is Stage.CLOSED and (books.is_link or places_taken(books, batch) < batch.places)


def _offer(workspace: Workspace, *, pilot: bool) -> Offer:
    study = workspace.study
    return Offer(
        study.title,
        " ".join([study.description, *payment_terms(study, pilot=pilot)]),
        study.payment.reward_cents,
        study.task.expected_minutes,
        f"{workspace.public_url}/join",
        study.pages.content_warning,
    )
