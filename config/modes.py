"""The three modes of a study, whose participants, quotas and ledgers never mix."""

from enum import StrEnum


class Mode(StrEnum):
    REHEARSAL = "rehearsal"
    SANDBOX = "sandbox"
    LIVE = "live"
