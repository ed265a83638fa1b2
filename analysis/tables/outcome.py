"""An outcome: one number for each trial, whatever the kind of task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

TRIAL = ["participant", "block"]
"""The columns that name a trial."""


@dataclass(frozen=True)
class Outcome:
    name: str
    """The name that the plan and `outcomes.csv` use."""
    title: str
    """Its name in the middle of a sentence, such as `final accuracy`."""
    values: "pd.Series[float]"
    """The values by participant and block. An absent or NaN trial has none. Block 0 is a question asked once."""
    items: pd.DataFrame | None = None
    """For a share of items: `participant`, `block`, `item`, and a `value` of 0 or 1."""
    bounds: tuple[float, float] | None = None
    """The least and the most that it can be."""
    caveat: Callable[[str, str], str] | None = None
    """A sentence, or nothing, to follow a finding on these two conditions."""
    unstarted: float | None = None
    """What a trial without a value counts as, when everyone who was randomised is counted."""
    ks: bool = False
    """Whether the field also compares it by the Kolmogorov-Smirnov test."""
    short_name: str | None = None
    """Its name in the kind's own tables, if that is another."""
    beside: str | None = None
    """An accuracy that uneven classes flatter, beside which the findings give this outcome."""

    @classmethod
    def of_items(cls, name: str, title: str, items: pd.DataFrame, **more: Any) -> Self:
        """Return the outcome that is the share of each trial's items whose `value` is 1."""
        items = items[[*TRIAL, "item", "value"]].astype({"value": float})
        return cls(name, title, items.groupby(TRIAL)["value"].mean(), items, (0, 1), **more)
