"""The `[payment]` table of the study file."""

from pydantic import Field

from crowdtrial.config.section import Section

MAX_CENTS = 1_000_000
"""The most that one payment can be."""


class PaymentSettings(Section):
    """Amounts are whole cents (or pence) of the marketplace account's currency."""

    reward_cents: int = Field(160, ge=0, le=MAX_CENTS, strict=True)
    """What everyone who does the work is paid."""
    best_bonus_cents: int = Field(0, ge=0, le=MAX_CENTS, strict=True)
    """The advertised bonus for each condition's best usable trial. A tie goes to whoever finished first."""
    excluded_can_win: bool = False
    """Whether a finisher whose trial is excluded, or ended too late to be analysed, can win that bonus too."""
    score_bonus_cents: int = Field(0, ge=0, le=MAX_CENTS, strict=True)
    """An advertised bonus for everyone who finishes: this amount times their score, which runs from 0 to 1."""
    compensation_cents: int = Field(25, ge=0, le=MAX_CENTS, strict=True)
    """For someone turned away, and the least for withdrawing or leaving mid-task. Never more than the reward."""
    min_hourly_cents: int = Field(0, ge=0, le=MAX_CENTS, strict=True)
    """Your own floor on pay per hour of a condition's median time. The marketplace's floor applies if it is higher."""
    budget_cents: int | None = Field(None, ge=0, strict=True)
    """The cap on all spending, fees included. A live launch needs it."""
    reserve_percent: int = Field(10, ge=0, le=1000)
    """Kept inside the budget for compensation and for reaching the hourly floor, as a share of the rewards' cost."""
