"""One outcome on some trials, and its values in each of the groups that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.planned import By
from crowdtrial.analysis.report.wording import digits_for
from crowdtrial.analysis.stats.contrasts import TTest, contrast
from crowdtrial.analysis.stats.linear import LinearModel
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    outcome: Outcome
    rows: pd.DataFrame
    """Each trial with a value has a row: `participant`, `sequence`, `block`, `condition`, `corpus` and `value`."""
    design: ComparisonDesign
    alpha: float
    _groupings: dict[tuple[By, int | None], "Grouping"] = field(default_factory=dict, init=False)

    @property
    def asked_once(self) -> bool:
        """Return whether people have several trials, and one value for all of them."""
        return is_asked_once(self.outcome) and self.design.several_blocks

    @property
    def digits(self) -> int:
        """Return the number of decimals with which the outcome is printed."""
        return digits_for([self.rows["value"].abs().max()])

    def grouped(self, by: By, block: int | None = None) -> "Grouping":
        """Return the values by condition or by sequence, at one block or over all of them."""
        if (by, block) not in self._groupings:
            self._groupings[by, block] = Grouping(self, by, block)
        return self._groupings[by, block]

    @cached_property
    def order_model(self) -> LinearModel:
        return LinearModel(self.rows, "value", "participant", ["block", "corpus", "condition"], [])


@dataclass(frozen=True)
class Grouping:
    """A sample split by one column of its rows. A person has one value in each group, the mean of their trials."""

    sample: Sample
    by: By
    block: int | None

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self.sample.rows
        return rows if self.block is None else rows[rows["block"] == self.block]

    @cached_property
    def wide(self) -> pd.DataFrame:
        """Return a table with a row for each person and a column for each group."""
        return self.rows.groupby(["participant", self.by])["value"].mean().unstack()

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        return {str(name): column.to_numpy(float) for name, column in self.wide.items()}

    def column(self, name: str) -> Floats:
        """Return a group's value for every person of `wide`, with NaN for those who are not in it."""
        return self._columns[name] if name in self._columns else np.full(len(self.wide), np.nan)

    def values(self, name: str) -> Floats:
        """Return the values of the people in a group."""
        column = self.column(name)
        return column[~np.isnan(column)]

    def present(self, names: Sequence[str]) -> list[str]:
        """Return those of the names in which someone has a value."""
        return [name for name in names if name in self._columns]

    def mean(self, name: str) -> TTest:
        """Return a group's mean, with its t interval cut off at the ends of the scale."""
        mean = contrast([self.values(name)], [1], self.sample.alpha)
        return mean.within(*self.sample.outcome.bounds) if self.sample.outcome.bounds else mean

    def summary(self, name: str) -> dict[str, object]:
        """Return a group's `n`, `mean`, `sd` and `median`, and the `low` and `high` of the mean's interval."""
        values = pd.Series(self.values(name))
        mean = self.mean(name)
        spread = {"sd": values.std(), "median": values.median()}
        return {"n": len(values), "mean": mean.difference, **spread, "low": mean.low, "high": mean.high}

    @cached_property
    def items(self) -> dict[str, pd.DataFrame]:
        """Return each group's values by item. Two corpora may use the same IDs, so `item` includes the corpus."""
        items = self.sample.outcome.items
        if items is None or items.empty:
            return {}
        items = items.merge(self.rows[[*TRIAL, "corpus", self.by]], on=TRIAL)
        items["item"] = items["corpus"] + "/" + items["item"]
        return {str(name): rows for name, rows in items.groupby(self.by)}

    @cached_property
    def model(self) -> LinearModel | None:
        """Return the least-squares model that allows for order or for a shared first block, if there is either."""
        sample, design = self.sample, self.sample.design
        if sample.asked_once or self.rows.empty:
            return None
        if self.by == "condition":
            return sample.order_model if design.kind != "between" and self.block is None else None
        first_block = sample.rows["sequence"].map(design.first_blocks)
        if not design.shared_first_block or self.block is None or (first_block == self.block).any():
            return None
        baseline = sample.rows[sample.rows["block"] == first_block].set_index("participant")["value"]
        both = self.rows.join(baseline.rename("baseline"), on="participant", how="inner")
        if both.empty:
            return None
        return LinearModel(both.assign(everyone=1), "value", "everyone", ["sequence"], ["baseline"])


def is_asked_once(outcome: Outcome) -> bool:
    """Return whether the outcome's values belong to no block."""
    known = outcome.values.dropna()
    return len(known) > 0 and bool((known.index.get_level_values(1) == 0).all())


def values_on(trials: pd.DataFrame, outcome: Outcome) -> Floats:
    """Return each trial's value. The answer to a question that was asked once counts for all its person's trials."""
    if outcome.values.empty:
        return np.full(len(trials), np.nan)
    blocks = np.zeros(len(trials), int) if is_asked_once(outcome) else trials["block"].to_numpy()
    keys = pd.MultiIndex.from_arrays([trials["participant"].to_numpy(), blocks])
    return np.asarray(outcome.values.reindex(keys), float)
