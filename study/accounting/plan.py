"""What `pay` would do now."""

from dataclasses import dataclass

from crowdtrial.study.accounting.budget import Budget, budget, within_cap
from crowdtrial.study.accounting.due import Due
from crowdtrial.study.accounting.dues import dues, has_ended, unawarded_best_bonuses
from crowdtrial.study.accounting.matching import Claim, match
from crowdtrial.study.accounting.snapshot import PaymentSnapshot
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import BatchKind, Decision, Purpose


@dataclass(frozen=True)
class PaymentPlan:
    snapshot: PaymentSnapshot
    claims: list[Claim]
    dues: list[Due]
    budget: Budget

    @property
    def ready(self) -> list[Due]:
        return [due for due in self.dues if not due.wait]

    @property
    def refusals(self) -> list[Claim]:
        """Rejections and requests to return that have yet to be delivered."""
        return [claim for claim in self.claims if claim.action in (Decision.REJECT, Decision.RETURN)]

    @property
    def notes(self) -> list[str]:
        """What is still to come for nobody in particular."""
        snapshot = self.snapshot
        advertised = snapshot.of_kind(BatchKind.MAIN) and unawarded_best_bonuses(snapshot)
        if advertised and not has_ended(snapshot, Role.MAIN):
            return ["The best-score bonuses are paid once recruitment has ended and everyone has finished."]
        return []

    @property
    def warnings(self) -> list[str]:
        """What to know before agreeing to it."""
        if self.snapshot.shortfall and any(due.purpose is Purpose.BEST for due in self.ready):
            return ["Recruitment stopped short of the quotas. A best-score bonus is paid once, even if you relaunch."]
        return []


def make_plan(snapshot: PaymentSnapshot) -> PaymentPlan:
    claims = match(snapshot)
    owed = within_cap(snapshot, dues(snapshot, claims))
    pilots = sum(batch.wanted_places for batch in snapshot.of_kind(BatchKind.PILOT)) if snapshot.run.piloting else None
    return PaymentPlan(snapshot, claims, owed, budget(snapshot, owed, pilots))
