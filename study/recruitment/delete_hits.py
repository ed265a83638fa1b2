"""Deleting a finished study's HITs. MTurk then takes no more bonuses for them, so it waits until nothing is owed."""

from crowdtrial.config.errors import UserError
from crowdtrial.study.payment.rules.plan import make_plan
from crowdtrial.study.payment.rules.statements import PaymentResult, statements
from crowdtrial.study.recruitment.collect import refresh, refresh_batches
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.money import BatchStage


def delete_hits(market: MarketSession) -> int:
    if not market.policy.can_delete_batches:
        raise UserError("Only MTurk's HITs can be deleted. Leave out --delete.")
    with market.alone():
        plan = make_plan(refresh(market))
        unsettled = sum(outcome.result in (PaymentResult.WAITING, PaymentResult.FAILED) for outcome in statements(plan))
        if unsettled or any(batch.working for batch in plan.snapshot.batches):
            raise UserError(
                "Some people are still working or unpaid, so no HIT was deleted. Run `crowdtrial pay` first."
            )
        hits = [batch.id for batch in plan.snapshot.batches if batch.id and batch.stage is not BatchStage.GONE]
        for hit in hits:
            market.client.close(hit)
        refresh_batches(market)
        for hit in hits:
            market.client.delete(hit)
        refresh_batches(market)
    return len(hits)
