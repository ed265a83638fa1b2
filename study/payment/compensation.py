"""Paying MTurk workers who have no submission, through HITs that only they can take."""

from collections import defaultdict

from sqlalchemy import update

from crowdtrial.hits.marketplace import MarketplaceError, Refused
from crowdtrial.hits.money import MTURK_SURCHARGE_FROM
from crowdtrial.study.payment.dues import Due
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.recruitment.collect import note_batches
from crowdtrial.study.recruitment.desk import Desk
from crowdtrial.study.recruitment.publishing import new_batch
from crowdtrial.study.store.money import BatchKind, BatchRow, LedgerRow, Stage, State


def offer_compensation(desk: Desk, ledger: Ledger, dues: list[Due]) -> None:
    """A HIT's reward is the amount due, so that MTurk's own approval pays it if `pay` is never run again."""
    if not desk.market.traits.bonus_needs_submission:
        return
    _intend(desk, ledger, dues)
    books = desk.books()
    for batch in books.of_kind(BatchKind.COMPENSATION):
        if batch.stage is Stage.INTENDED:
            people = (p for p in books.people if any(row.batch_key == batch.key for row in p.payments))
            _publish(desk, batch, [person.worker_id for person in people if person.worker_id])


def _intend(desk: Desk, ledger: Ledger, dues: list[Due]) -> None:
    by_amount = defaultdict(list)
    for due in dues:
        by_amount[due.cents].append(due)
    size = min(desk.market.traits.largest_batch or 1, MTURK_SURCHARGE_FROM - 1)
    groups = [same[start : start + size] for same in by_amount.values() for start in range(0, len(same), size)]
    books = desk.books()
    with books.store.write() as session:
        for number, group in enumerate(groups, books.next_batch_number):
            if rows := [row for due in group if (row := ledger.enter_in(session, due, State.OFFERED))]:
                batch = new_batch(books, number, BatchKind.COMPENSATION, group[0].cents, len(rows))
                session.add(batch)
                for row in rows:
                    row.batch_key = batch.key


def _publish(desk: Desk, batch: BatchRow, workers: list[str]) -> None:
    store = desk.workspace.store
    message = f'We owe you this for the study "{desk.workspace.study.title}". Submit this HIT to be paid.'
    changes: dict[str, object] = {"note": ""}
    try:
        note_batches(desk, [desk.market.publish_compensation(batch.key, workers, batch.reward_cents, message)])
    except MarketplaceError as error:
        changes = {"note": f"their compensation HIT may not be published yet; run `pay` again. {error}"}
        if isinstance(error, Refused):
            changes = {"note": str(error), "state": State.FAILED, "batch_key": None}
    with store.write() as session:
        session.execute(update(LedgerRow).filter_by(mode=store.mode, batch_key=batch.key).values(changes))
        if "state" in changes:
            row = session.get_one(BatchRow, (store.mode, batch.key))
            row.stage, row.wanted_places = Stage.GONE, 0
