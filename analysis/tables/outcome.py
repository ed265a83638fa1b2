"""An outcome: one number for each trial, whatever the kind of task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

TRIAL = ["participant", "block"]
"""These columns name a trial."""


@dataclass(frozen=True)
class Outcome:
    name: str
    """The plan and `outcomes.csv` call it this."""
    title: str
    """This stands in the middle of a sentence, as `final accuracy` does."""
    values: "pd.Series[float]"
    """The index is participant and block. An absent or NaN trial has no value. Block 0 is a question asked once."""
    items: pd.DataFrame | None = None
    """A share of items has a row for each answer: `participant`, `block`, `item`, and a `value` of 0 or 1."""
    bounds: tuple[float, float] | None = None
    """These are the least and the most that it can be."""
    caveat: Callable[[str, str], str] | None = None
    """Returns a sentence, or nothing, to follow a finding on these two conditions."""
    unstarted: float | None = None
    """A trial without a value counts as this when everyone who was randomised is counted."""
    ks: bool = False
    """Whether the field also compares it by the Kolmogorov-Smirnov test."""
    has_own_figure: bool = False
    """Whether the kind's chapter draws it, so that the confirmatory section need not."""
    beside: str | None = None
    """The findings give this outcome beside the one named here, an accuracy that uneven classes flatter."""

    @classmethod
    def of_items(
        cls, name: str, title: str, items: pd.DataFrame, bounds: tuple[float, float] | None = (0, 1), **more: Any
    ) -> Self:
        """Return the mean `value` of each trial's items, which by default is a share."""
        items = items[[*TRIAL, "item", "value"]].astype({"value": float})
        return cls(name, title, items.groupby(TRIAL)["value"].mean(), items, bounds, **more)
