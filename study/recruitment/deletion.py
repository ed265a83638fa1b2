"""Deleting a finished study's HITs. MTurk then takes no more bonuses for them, so it waits until nothing is owed."""

from crowdtrial.config.errors import UserError
from crowdtrial.study.payment.plan import Result, make_plan, outcomes
from crowdtrial.study.recruitment.collect import refresh, refresh_batches
from crowdtrial.study.recruitment.desk import Desk
from crowdtrial.study.store.money import Stage


def delete_hits(desk: Desk) -> int:
    if desk.workspace.study.recruitment.marketplace != "mturk":
        raise UserError("Only MTurk's HITs can be deleted. Leave out --delete.")
    with desk.alone():
        plan = make_plan(refresh(desk))
        unsettled = sum(outcome.result in (Result.WAITING, Result.FAILED) for outcome in outcomes(plan))
        if unsettled or any(batch.working for batch in plan.books.batches):
            raise UserError(
                "Some people are still working or unpaid, so no HIT was deleted. Run `crowdtrial pay` first."
            )
        hits = [batch.id for batch in plan.books.batches if batch.id and batch.stage is not Stage.GONE]
        for hit in hits:
            desk.market.close(hit)
        refresh_batches(desk)
        for hit in hits:
            desk.market.delete(hit)
        refresh_batches(desk)
    return len(hits)
