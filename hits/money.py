"""Cents, fees and pay floors. Nothing here touches a float amount or a marketplace."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from crowdtrial.config.recruitment import RecruitmentSettings

MTURK_SURCHARGE_FROM = 10
"""A HIT with this many places pays a second 20% on each reward."""

_SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}
_PROLIFIC_FLOORS = {"USD": 800, "GBP": 600}


def to_decimal(cents: int) -> str:
    """150 is `1.50`, the form that MTurk takes everywhere and Prolific takes for bonuses."""
    return f"{'-' if cents < 0 else ''}{abs(cents) // 100}.{abs(cents) % 100:02d}"


def to_cents(amount: str) -> int:
    """`1.5` is 150. Raises ValueError for anything but digits with at most two decimals."""
    if not (match := re.fullmatch(r"([0-9]+)(?:\.([0-9]{0,2}))?", amount)):
        raise ValueError(f"{amount!r} is not an amount such as 1.50")
    return int(match[1]) * 100 + int((match[2] or "").ljust(2, "0"))


def show(cents: int, currency: str) -> str:
    """For people: `$1.50`, or `1.50 CHF`."""
    if currency not in _SYMBOLS:
        return f"{to_decimal(cents)} {currency}"
    return f"{'-' if cents < 0 else ''}{_SYMBOLS[currency]}{to_decimal(abs(cents))}"


@dataclass(frozen=True)
class MTurkFees:
    """20% of rewards and bonuses, at least a cent; 20% more on rewards in HITs of 10 or more; 5% more for Masters."""

    masters: bool = False

    def reward_cost(self, cents: int, batch_places: int = 1) -> int:
        """Whether the parts are rounded together or apart is not documented, so this is the dearer of the two."""
        extras = [20] * (batch_places >= MTURK_SURCHARGE_FROM) + [5] * self.masters
        together = _mturk_fee(cents, 20 + sum(extras))
        apart = sum(_mturk_fee(cents, percent) for percent in [20, *extras])
        return cents + max(together, apart)

    def bonus_cost(self, cents: int) -> int:
        return cents + _mturk_fee(cents, 20) if cents else 0


def _mturk_fee(cents: int, percent: int) -> int:
    return max(1, (cents * percent + 50) // 100)


@dataclass(frozen=True)
class PercentFees:
    """A share of each amount, and tax on that share, both rounded up."""

    percent: Fraction = Fraction(0)
    vat_percent: Fraction = Fraction(0)

    def reward_cost(self, cents: int, batch_places: int = 1) -> int:
        return self.bonus_cost(cents)

    def bonus_cost(self, cents: int) -> int:
        fee = math.ceil(cents * self.percent / 100)
        return cents + fee + math.ceil(fee * self.vat_percent / 100)


Fees = MTurkFees | PercentFees
"""`reward_cost` is the most that one place can cost with fees, and `bonus_cost` the most that one bonus can."""


def fees_for(settings: RecruitmentSettings) -> Fees:
    if settings.marketplace == "mturk":
        return MTurkFees(settings.mturk.masters)
    if settings.marketplace == "prolific":
        return PercentFees(Fraction(str(settings.prolific.fee_percent)), Fraction(str(settings.prolific.vat_percent)))
    return PercentFees()


def hourly_floor_cents(settings: RecruitmentSettings) -> int | None:
    """The least that the marketplace allows per hour of median actual time. Only Prolific has a floor."""
    return _PROLIFIC_FLOORS[settings.currency] if settings.marketplace == "prolific" else None


def hourly_cents(reward_cents: int, seconds: float) -> int:
    """Rounded down, so that a rate shown as meeting a floor does meet it."""
    return math.floor(reward_cents * 3600 / _exact(seconds))


def top_up_cents(reward_cents: int, seconds: float, floor_cents: int) -> int:
    """The least that must be added to a reward for `seconds` of work to reach an hourly floor."""
    return max(0, math.ceil(floor_cents * _exact(seconds) / 3600) - reward_cents)


def _exact(seconds: float) -> Fraction:
    return Fraction(seconds).limit_denominator(10**6)
