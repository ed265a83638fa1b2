"""The `[payment]` table of the study file."""

from pydantic import Field

from crowdtrial.config.section import Section


class PaymentSettings(Section):
    """Amounts are whole cents (or pence) of the marketplace account's currency."""

    reward_cents: int = Field(160, ge=0, strict=True)
    """What everyone who does the work is paid."""
    best_bonus_cents: int = Field(0, ge=0, strict=True)
    """The advertised bonus for the best score in each condition."""
    budget_cents: int | None = Field(None, ge=0, strict=True)
    """The cap on all spending, fees included. A live launch needs it."""
