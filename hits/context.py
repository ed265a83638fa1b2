"""A marketplace's client is opened with a context, which also makes the checks that all clients share."""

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
class ClientContext:
    """A context holds everything that a marketplace's client needs from the study."""

    settings: RecruitmentSettings
    mode: Mode
    secret: str = field(repr=False)
    standin: StandIn | str | None
    notes: Path
    """The client keeps in this file what the marketplace cannot tell it."""
    clock: Callable[[], float]
    sleep: Callable[[float], None]
    finished: Callable[[], Iterable[Submission]]
    """This returns a submission for each finisher, for a marketplace that has no list of its own."""

    def label(self, key: str) -> str:
        """Return the marketplace's name for this study's `key`, which differs from any other study's in the account."""
        if not re.fullmatch(KEY_PATTERN, key):
            raise ValueError(f"A key or token must match {KEY_PATTERN}.")
        return self._prefix + key

    def owns(self, label: str) -> bool:
        """Return whether the label is one of this study's."""
        return label.startswith(self._prefix)

    def digest(self, subject: str) -> str:
        """Return a keyed hash of `subject` in this study and mode, for a request token or in place of a worker's ID."""
        return derive(self.secret, f"{self.mode} {subject}", 32)

    @cached_property
    def _prefix(self) -> str:
        return f"{_LABEL} {self.digest('label')[:12]} "

    def check_offer(self, offer: Offer, places: int) -> None:
        if places < 1:
            raise Refused("A batch needs at least one place.")
        is_local_rehearsal = self.mode is Mode.REHEARSAL and is_loopback(offer.entry_url)
        if not (offer.entry_url.startswith("https://") or is_local_rehearsal):
            raise Refused(
                "Participants must reach the study over HTTPS. Set recruitment.public_url to such an address."
            )

    def check_bonus(self, bonus: Bonus) -> None:
        self.label(bonus.token)
        if bonus.cents < 1 or not bonus.reason.strip():
            raise Refused("A bonus needs a reason and an amount of at least one cent.")


def key_of(label: str) -> str:
    """Return the key from which `ClientContext.label` made this label."""
    return label.rpartition(" ")[2]
