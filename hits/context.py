"""What a marketplace's client is opened with, and the checks that all clients make."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from crowdtrial.config.modes import Mode
from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits.addresses import derive, is_loopback
from crowdtrial.hits.marketplace import KEY_PATTERN, Bonus, Offer, Refused, Submission
from crowdtrial.hits.standins.base import StandIn

_LABEL = "crowdtrial"


@dataclass(frozen=True)
class Context:
    settings: RecruitmentSettings
    mode: Mode
    secret: str = field(repr=False)
    standin: StandIn | str | None
    notes: Path
    """The file in which the client keeps what the marketplace cannot tell it."""
    clock: Callable[[], float]
    sleep: Callable[[float], None]
    finished: Callable[[], Iterable[Submission]]
    """For a marketplace that does not track places: the study's finished trials, each with its arrival's IDs."""

    def label(self, key: str) -> str:
        """The name on the marketplace of this study's `key`, apart from that of any other study in the account."""
        if not re.fullmatch(KEY_PATTERN, key):
            raise ValueError(f"A key or token must match {KEY_PATTERN}.")
        return self._prefix + key

    def owns(self, label: str) -> bool:
        return label.startswith(self._prefix)

    def digest(self, subject: str) -> str:
        """Stands for `subject` in this study and mode: as a request token, or for a worker's ID in the notes."""
        return derive(self.secret, f"{self.mode} {subject}", 32)

    @cached_property
    def _prefix(self) -> str:
        return f"{_LABEL} {self.digest('label')[:12]} "

    def check_offer(self, offer: Offer, places: int) -> None:
        if places < 1:
            raise Refused("A batch needs at least one place.")
        if not (
            offer.entry_url.startswith("https://") or (self.mode is Mode.REHEARSAL and is_loopback(offer.entry_url))
        ):
            raise Refused(
                "Participants must reach the study over HTTPS. Set recruitment.public_url to such an address."
            )

    def check_bonus(self, bonus: Bonus) -> None:
        self.label(bonus.token)
        if bonus.cents < 1 or not bonus.reason.strip():
            raise Refused("A bonus needs a reason and an amount of at least one cent.")


def key_of(label: str) -> str:
    """The inverse of `Context.label`."""
    return label.rpartition(" ")[2]
