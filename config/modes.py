"""The three modes of a study, whose participants, quotas and ledgers never mix."""

from enum import StrEnum


class Mode(StrEnum):
    REHEARSAL = "rehearsal"
    SANDBOX = "sandbox"
    LIVE = "live"

    @property
    def flag(self) -> str:
        """What to append to a command to choose this mode."""
        return "" if self is Mode.REHEARSAL else f" --{self}"
