"""The parts of `study.json` on how a study was conducted."""

from datetime import date
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Dates(_Record):
    first: date
    last: date


class Pay(_Record):
    """What the people who finished were paid. The hourly amounts are medians."""

    currency: str
    rewards_cents: tuple[NonNegativeInt, ...] = Field(min_length=1)
    finished: NonNegativeInt
    median_minutes: NonNegativeFloat
    reward_hourly_cents: NonNegativeInt
    paid: NonNegativeInt
    mean_paid_cents: NonNegativeInt = 0
    paid_hourly_cents: NonNegativeInt = 0


class Look(_Record):
    """A time when a live study's outcomes were given out."""

    date: date
    how: str
    finished: NonNegativeInt


class Recruitment(_Record):
    """Where a live study stood when it was exported."""

    quotas: dict[str, NonNegativeInt]
    is_open: bool
    interim_looks: tuple[Look, ...] = ()


class Registered(_Record):
    """When a registration was made, and how many people had taken part by then."""

    hash: str
    date: date
    people_before: NonNegativeInt


class DesignChange(_Record):
    """A setting that differed from the registered one, and how many people met it."""

    setting: str
    before: str
    after: str
    people: NonNegativeInt


class RegistrationInfo(Registered):
    """The registration that the study is held to."""

    pilot_before: NonNegativeInt = 0
    replaced: NonNegativeInt = 0
    plan: dict[str, Any]
    quotas: dict[str, int]
    quotas_run: dict[str, int] = Field(default_factory=dict)
    differences: tuple[DesignChange, ...] = ()
    later: tuple[Registered, ...] = ()
