"""A payment that `pay` should make."""

from dataclasses import dataclass

from crowdtrial.study.payment.rules.matching import SubmissionMatch
from crowdtrial.study.payment.rules.snapshot import Person
from crowdtrial.study.store.money import Purpose, Route


@dataclass(frozen=True)
class Due:
    token: str
    purpose: Purpose
    cents: int
    reason: str
    """The worker may see it."""
    person: Person | None
    route: Route = Route.BONUS
    claim: SubmissionMatch | None = None
    """The submission that is approved, or that the bonus goes with."""
    cost_cents: int = 0
    wait: str = ""
    """Why it cannot be sent yet."""
    is_repeat: bool = False
    """It may have been paid, and the marketplace pays its token at most once."""
    in_doubt: bool = False
    """It waits because the original of this restored copy may have paid it."""
    was_promised: bool = True
    """False for someone who was turned away before consent. They are owed it only as far as the cap has room."""

    @property
    def name(self) -> str:
        return self.person.name if self.person else self.claim.name if self.claim else ""
