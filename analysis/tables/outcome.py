"""An outcome: one number for each trial, whatever the kind of task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

TRIAL = ["participant", "block"]
"""These columns name a trial."""
OUTPUT_COLUMNS = ("system", "system_a", "system_b", "length_a", "length_b")
"""These columns say whose output an answer is about and, for a pair, how many characters each output has."""
MEASURED = "measured"
"""Where an answer's `value` only stands in for it, as for a median, this column has what was measured."""
_ITEM_PREFIX = "item."


def item_column(name: str) -> str:
    """Return where an outcome's `items` hold `system` or a column of `items.csv`, whose name could be any other's."""
    return name if name == "system" else _ITEM_PREFIX + name


@dataclass(frozen=True)
class Outcome:
    name: str
    """The plan and `outcomes.csv` call it this."""
    title: str
    """This stands in the middle of a sentence, as `final accuracy` does."""
    values: "pd.Series[float]"
    """The index is participant and block. An absent or NaN trial has no value. Block 0 is a question asked once."""
    items: pd.DataFrame | None = None
    """An outcome that is measured on items has a row for each answer: `participant`, `block`, `item` and `value`, whose
    mean in a trial is the trial's value. It keeps the `OUTPUT_COLUMNS` and each `item_column` that the answers have."""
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
    question: str | None = None
    """This names the task's question of which the outcome is the answer. Systems are compared on each such outcome."""
    is_the_answer: bool = False
    """Whether each value is the answer itself, and not something counted in it, such as the share of one option."""
    is_preference: bool = False
    """Whether each value is 1 if `system_a` was preferred, 0 if `system_b` was, and 0.5 for a tie."""
    answer_range: tuple[float, float] | None = None
    """A rating has here its lowest and highest answer. Without `bounds` a mean's interval stops at them, but the scale
    may go on, so they are no floor or ceiling."""

    @classmethod
    def of_items(
        cls, name: str, title: str, items: pd.DataFrame, bounds: tuple[float, float] | None = (0, 1), **more: Any
    ) -> Self:
        """Return the mean `value` of each trial's items, which by default is a share."""
        kept = [
            column for column in items if column in (*OUTPUT_COLUMNS, MEASURED) or str(column).startswith(_ITEM_PREFIX)
        ]
        items = items[[*TRIAL, "item", "value", *kept]].astype({"value": float}).dropna(subset="value")
        return cls(name, title, items.groupby(TRIAL)["value"].mean(), items, bounds, **more)

    @classmethod
    def of_item_medians(cls, name: str, title: str, items: pd.DataFrame) -> Self:
        """Return the median `value` of each trial's items.

        An item moves the median by about the interquartile range over the number of items, up or down. So each answer
        stands for the median plus or minus that range, and their mean has the median's value and variance.
        """
        items = items.astype({"value": float}).dropna(subset="value")
        trial = items.groupby(TRIAL).ngroup()
        by_trial = items["value"].groupby(trial)
        median = by_trial.transform("median")
        spread = trial.map(by_trial.quantile(0.75) - by_trial.quantile(0.25))
        influence = np.sign((items["value"] - median).round(9)) * spread
        stand_ins = items.assign(value=median + influence - influence.groupby(trial).transform("mean"))
        stand_ins[MEASURED] = items["value"]
        return replace(cls.of_items(name, title, stand_ins, None), values=items.groupby(TRIAL)["value"].median())

    def only(self, column: str, value: str) -> Self:
        """Return the outcome on just the items that have this value in a column."""
        assert self.items is not None
        items = self.items[self.items[item_column(column)] == value]
        if MEASURED in items:
            return self.of_item_medians(self.name, self.title, items.assign(value=items[MEASURED]))
        return replace(self, values=items.groupby(TRIAL)["value"].mean(), items=items)

    @cached_property
    def has_several_items(self) -> bool:
        return self.items is not None and self.items["item"].nunique() > 1

    def values_of(self, name: str) -> list[str]:
        """Return the systems, or the values of a column of the items, that the answers are about."""
        columns = ["system_a", "system_b"] if name == "system" and self.is_preference else [item_column(name)]
        if self.items is None or columns[0] not in self.items:
            return []
        return sorted({value for column in columns for value in self.items[column].unique()} - {""})


@dataclass(frozen=True)
class OutcomeShape:
    """What decides the tests that an outcome allows. A study file gives it as well as the tables do."""

    has_items: bool = False
    asked_once: bool = False
    """Whether people have several trials, and one value for all of them."""
    is_question: bool = False
    is_preference: bool = False
    item_groups: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """This has the values of `system` and of the plan's columns of the items, or None where they are not known yet."""
