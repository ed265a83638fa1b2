"""One outcome on some trials, and its values in each of the groups that are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.report.wording import digits_for
from crowdtrial.analysis.stats.contrasts import TTest, contrast
from crowdtrial.analysis.stats.items import CrossedMeans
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
    items_as_sample: bool
    """Whether default tests and intervals treat the items as a sample. It needs an outcome with several."""
    raters: int | None = None
    """A sample of only some items has here the number of people in the whole."""
    groupings: dict[tuple[str, int | None], "Grouping"] = field(default_factory=dict, init=False)
    """Each grouping is made once, and kept here."""

    @property
    def asked_once(self) -> bool:
        """Return whether people have several trials, and one value for all of them."""
        return is_asked_once(self.outcome) and self.design.several_blocks

    @property
    def digits(self) -> int:
        """Return the number of decimals with which the outcome is printed."""
        return digits_for([self.rows["value"].abs().max()])

    @cached_property
    def items(self) -> pd.DataFrame:
        """Return the trials' answers. Two corpora may use the same IDs, so `item` includes the corpus."""
        items = self.outcome.items
        if items is None:
            items = self.rows[[*TRIAL, "value"]].head(0).assign(item="")
        items = items.merge(self.rows.drop(columns="value"), on=TRIAL)
        if items["corpus"].nunique() > 1:
            items["item"] = items["corpus"] + "/" + items["item"]
        return items

    def only(self, column: str, value: str) -> "Sample":
        """Return the outcome in one `condition`, or on just the items that have this value in any other column."""
        raters = self.rows["participant"].nunique()
        if column == "condition":
            return replace(self, rows=self.rows[self.rows["condition"] == value], raters=raters)
        outcome = self.outcome.only(column, value)
        rows = self.rows.assign(value=values_on(self.rows, outcome)).dropna(subset="value")
        return replace(self, outcome=outcome, rows=rows, raters=raters)

    def within_scale(self, estimate: TTest, weights: Mapping[str, float] | None = None) -> TTest:
        """Return a mean, or a contrast with these weights, with its interval cut off where the scale ends."""
        if weights is None:
            ends = self.outcome.bounds or self.outcome.answer_range
            return estimate.within(*ends) if ends else estimate
        if not self.outcome.bounds:
            return estimate
        least, most = self.outcome.bounds
        widest = (most - least) * sum(weight for weight in weights.values() if weight > 0)
        return estimate.within(-widest, widest)

    def grouped(self, by: str, block: int | None = None) -> "Grouping":
        """Return the values by condition or by sequence, at one block or over all of them."""
        if (by, block) not in self.groupings:
            self.groupings[by, block] = Grouping(self, by, block)
        return self.groupings[by, block]

    @cached_property
    def order_model(self) -> LinearModel:
        return LinearModel(self.rows, "value", "participant", ["block", "corpus", "condition"], [])


@dataclass(frozen=True)
class Grouping:
    """A sample split by one column of its rows. A person has one value in each group, the mean of their trials."""

    sample: Sample
    by: str
    block: int | None

    @property
    def _key(self) -> str:
        """Return the column of `rows` that names each row's group."""
        return self.by

    @property
    def fixed_people(self) -> bool:
        """Return whether the results speak of these very people, and not of others like them."""
        return False

    @property
    def panel_clause(self) -> str:
        """Return the clause that confines a finding to a fixed panel, or nothing if the people are a sample."""
        return ""

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self.sample.rows
        return rows if self.block is None else rows[rows["block"] == self.block]

    @cached_property
    def wide(self) -> pd.DataFrame:
        """Return a table with a row for each person and a column for each group."""
        return self.rows.groupby(["participant", self._key])["value"].mean().unstack()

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
        """Return a group's mean, with the default interval."""
        if self.sample.items_as_sample and name in self.items:
            mean = crossed_means([self.items[name]]).test([1], self.sample.alpha)
        else:
            mean = contrast([self.values(name)], [1], self.sample.alpha)
        return self.sample.within_scale(mean)

    def summary(self, name: str) -> dict[str, object]:
        """Return a group's `n`, `mean`, `sd` and `median`, and the `low` and `high` of the mean's interval."""
        values = pd.Series(self.values(name))
        mean = self.mean(name)
        spread = {"sd": values.std(), "median": values.median()}
        return {"n": len(values), "mean": mean.difference, **spread, "low": mean.low, "high": mean.high}

    @cached_property
    def items(self) -> dict[str, pd.DataFrame]:
        """Return each group's answers, each with its `weight` in the group's mean."""
        items = self.sample.items
        if self.block is not None:
            items = items[items["block"] == self.block]
        return {str(name): rows for name, rows in weighted_by_person(items, self.by).groupby(self.by)}

    @cached_property
    def baselines(self) -> pd.DataFrame | None:
        """Return the rows that follow a shared first block, with its value as `baseline` and its `first_block`."""
        sample, design = self.sample, self.sample.design
        if self.by != "sequence" or sample.asked_once or not design.has_baseline_for(self.block):
            return None
        first = sample.rows[sample.rows["block"] == sample.rows["sequence"].map(design.first_blocks)]
        first = first[["participant", "block", "value"]].rename(columns={"block": "first_block", "value": "baseline"})
        both = self.rows.merge(first, on="participant")
        return both if len(both) else None

    @cached_property
    def model(self) -> LinearModel | None:
        """Return the least-squares model that allows for order or for a shared first block, if there is either."""
        sample = self.sample
        if self.baselines is not None:
            return LinearModel(self.baselines.assign(everyone=1), "value", "everyone", ["sequence"], ["baseline"])
        has_order = self.by == "condition" and self.block is None and sample.design.kind != "between"
        return sample.order_model if has_order and len(self.rows) and not sample.asked_once else None


def weighted_by_person(items: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return the answers with a `weight` that makes each person count once in a group, as the mean of their trials."""
    in_trial = items.groupby(TRIAL)["value"].transform("size")
    trials = items.groupby(["participant", by])["block"].transform("nunique")
    return items.assign(weight=1 / (in_trial * trials))


def crossed_means(groups: Sequence[pd.DataFrame], *, fixed_people: bool = False) -> CrossedMeans:
    """Return the means of these groups of weighted answers, with people and items as samples."""
    answers = [rows[["participant", "item", "value", "weight"]].assign(group=at) for at, rows in enumerate(groups)]
    return CrossedMeans(pd.concat(answers), len(groups), fixed_people=fixed_people)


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
