"""Pay MTurk workers who have no submission, through HITs that only they can take."""

from collections import defaultdict

from sqlalchemy import update

from crowdtrial.hits.marketplace import MarketplaceError, Refused
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.recruitment.collect import record_batches
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.recruitment.publishing import new_batch
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage, LedgerRow, PaymentState


def offer_compensation(market_session: MarketSession, ledger: Ledger, dues: list[Due]) -> None:
    """Offer each due in a HIT that only its worker can take.

    A HIT's reward is the amount due, so that MTurk's own approval pays it if `pay` is never run again.
    """
    if not market_session.policy.compensation_places:
        return
    _intend(market_session, ledger, dues)
    snapshot = market_session.snapshot()
    for batch in snapshot.of_kind(BatchKind.COMPENSATION):
        if batch.stage is BatchStage.INTENDED:
            people = [
                person for person in snapshot.people if any(row.batch_key == batch.key for row in person.payments)
            ]
            _publish(market_session, batch, [person.worker_id for person in people if person.worker_id])


def _intend(market_session: MarketSession, ledger: Ledger, dues: list[Due]) -> None:
    """Store the HITs that are to be published, each for one amount, together with their ledger rows."""
    by_amount = defaultdict(list)
    for due in dues:
        by_amount[due.cents].append(due)
    size = market_session.policy.compensation_places
    groups = [same[start : start + size] for same in by_amount.values() for start in range(0, len(same), size)]
    snapshot = market_session.snapshot()
    with market_session.workspace.store.write() as session:
        for number, group in enumerate(groups, snapshot.next_batch_number):
            entered = [ledger.enter_in(session, due, PaymentState.OFFERED) for due in group]
            rows = [row for row in entered if row is not None]
            if rows:
                batch = new_batch(snapshot, number, BatchKind.COMPENSATION, group[0].cents, len(rows))
                session.add(batch)
                for row in rows:
                    row.batch_key = batch.key


def _publish(market_session: MarketSession, batch: BatchRow, workers: list[str]) -> None:
    store = market_session.workspace.store
    message = f'We owe you this for the study "{market_session.workspace.study.title}". Submit this HIT to be paid.'
    changes: dict[str, object] = {"note": ""}
    try:
        published = market_session.client.publish_compensation(batch.key, workers, batch.reward_cents, message)
        record_batches(market_session, [published])
    except MarketplaceError as error:
        changes = {"note": f"their compensation HIT may not be published yet; run `pay` again. {error}"}
        if isinstance(error, Refused):
            changes = {"note": str(error), "state": PaymentState.FAILED, "batch_key": None}
    with store.write() as session:
        session.execute(update(LedgerRow).filter_by(batch_key=batch.key).values(changes))
        if "state" in changes:
            row = session.get_one(BatchRow, (store.mode, batch.key))
            row.stage = BatchStage.GONE
            row.wanted_places = 0
