"""Work out fees and hourly rates in whole cents. Nothing here uses a float amount or calls a marketplace."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Protocol

MTURK_SURCHARGE_FROM = 10
"""A HIT with this many places pays a second 20% on each reward."""
PROLIFIC_HOURLY_FLOORS = {"USD": 800, "GBP": 600}
"""Prolific allows no less than this many cents an hour. `check` takes it as a guide elsewhere too."""

_SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def to_decimal(cents: int) -> str:
    """Write 150 as `1.50`, the form that MTurk takes everywhere and Prolific takes for bonuses."""
    return f"{'-' if cents < 0 else ''}{abs(cents) // 100}.{abs(cents) % 100:02d}"


def to_cents(amount: str) -> int:
    """Read `1.5` as 150. Raise ValueError for anything but digits with at most two decimals."""
    match = re.fullmatch(r"([0-9]+)(?:\.([0-9]{0,2}))?", amount)
    if not match:
        raise ValueError(f"{amount!r} is not an amount such as 1.50")
    return int(match[1]) * 100 + int((match[2] or "").ljust(2, "0"))


def show(cents: int, currency: str) -> str:
    """Write an amount for people, as `$1.50` or `1.50 CHF`."""
    if currency not in _SYMBOLS:
        return f"{to_decimal(cents)} {currency}"
    return f"{'-' if cents < 0 else ''}{_SYMBOLS[currency]}{to_decimal(abs(cents))}"


class Fees(Protocol):
    def reward_cost(self, cents: int, batch_places: int = 1) -> int:
        """Return the most that one place can cost, with fees."""

    def bonus_cost(self, cents: int) -> int:
        """Return the most that one bonus can cost, with fees."""


@dataclass(frozen=True)
class MTurkFees:
    """MTurk takes 20%, and at least a cent. On rewards it adds 20% in HITs of 10 or more places, and 5% for Masters."""

    masters: bool = False

    def reward_cost(self, cents: int, batch_places: int = 1) -> int:
        """Return the dearer of rounding the fee's parts together and apart, since MTurk does not say which it does."""
        extras = [20] if batch_places >= MTURK_SURCHARGE_FROM else []
        if self.masters:
            extras.append(5)
        together = _mturk_fee(cents, 20 + sum(extras))
        apart = sum(_mturk_fee(cents, percent) for percent in [20, *extras])
        return cents + max(together, apart)

    def bonus_cost(self, cents: int) -> int:
        return cents + _mturk_fee(cents, 20) if cents else 0


def _mturk_fee(cents: int, percent: int) -> int:
    return max(1, (cents * percent + 50) // 100)


@dataclass(frozen=True)
class PercentFees:
    """The fee is a share of each amount, and is taxed. Both are rounded up."""

    percent: Fraction = Fraction(0)
    vat_percent: Fraction = Fraction(0)

    def reward_cost(self, cents: int, batch_places: int = 1) -> int:
        return self.bonus_cost(cents)

    def bonus_cost(self, cents: int) -> int:
        fee = _percent_rounded_up(cents, self.percent)
        return cents + fee + _percent_rounded_up(fee, self.vat_percent)


def _percent_rounded_up(cents: int, percent: Fraction) -> int:
    return -(-cents * percent.numerator // (100 * percent.denominator))


def hourly_cents(reward_cents: int, seconds: float) -> int:
    """Return the hourly rate, rounded down so that a rate shown as meeting a floor does meet it."""
    return math.floor(reward_cents * 3600 / _exact(seconds))


@lru_cache
def cents_short_of_floor(reward_cents: int, seconds: float, floor_cents: int) -> int:
    """Return the least that must be added to a reward for `seconds` of work to reach an hourly floor."""
    return max(0, math.ceil(floor_cents * _exact(seconds) / 3600) - reward_cents)


def _exact(seconds: float) -> Fraction:
    return Fraction(seconds).limit_denominator(10**6)
