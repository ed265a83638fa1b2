"""One outcome on some trials, and every test of a contrast in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.planned import By, Weights, pair_in
from crowdtrial.analysis.stats.contrasts import TTest, contrast
from crowdtrial.analysis.stats.items import item_p
from crowdtrial.analysis.stats.ks import ks_test
from crowdtrial.analysis.stats.linear import LinearModel
from crowdtrial.analysis.stats.ranks import RankTest, mann_whitney, signed_rank
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome

Floats = NDArray[np.float64]
MAX_ITEM_PAIRS = 200
"""With more pairs than this, only a confirmatory test gets its `item_p`."""


@dataclass(frozen=True)
class Sample:
    outcome: Outcome
    rows: pd.DataFrame
    """The trials with a value: `participant`, `sequence`, `block`, `condition`, `corpus` and `value`."""
    layout: ComparisonDesign
    alpha: float
    _views: dict[tuple[By, int | None], "View"] = field(default_factory=dict, init=False)

    @property
    def asked_once(self) -> bool:
        return is_asked_once(self.outcome) and self.layout.several_blocks

    def view(self, by: By, block: int | None = None) -> "View":
        if (by, block) not in self._views:
            self._views[by, block] = View(self, by, block)
        return self._views[by, block]

    @cached_property
    def order_model(self) -> LinearModel:
        return LinearModel(self.rows, "value", "participant", ["block", "corpus", "condition"], [])


@dataclass(frozen=True)
class View:
    """A sample by condition or by sequence, at one block or over all. A person has one value in each: their mean."""

    sample: Sample
    by: By
    block: int | None

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self.sample.rows
        return rows if self.block is None else rows[rows["block"] == self.block]

    @cached_property
    def wide(self) -> pd.DataFrame:
        """A row for each person and a column for each condition or sequence."""
        return self.rows.groupby(["participant", self.by])["value"].mean().unstack()

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        return {str(name): column.to_numpy(float) for name, column in self.wide.items()}

    def column(self, name: str) -> Floats:
        return self._columns[name] if name in self._columns else np.full(len(self.wide), np.nan)

    def values(self, name: str) -> Floats:
        column = self.column(name)
        return column[~np.isnan(column)]

    def present(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self._columns]

    @cached_property
    def items(self) -> dict[str, pd.DataFrame]:
        """Two corpora may use the same IDs, so `item` has its corpus."""
        if (items := self.sample.outcome.items) is None or items.empty:
            return {}
        items = items.merge(self.rows[[*TRIAL, "corpus", self.by]], on=TRIAL)
        items["item"] = items["corpus"] + "/" + items["item"]
        return {str(name): own for name, own in items.groupby(self.by)}

    @cached_property
    def model(self) -> LinearModel | None:
        """Least squares that allows for order or for a shared first block, where there is one to allow for."""
        sample, layout = self.sample, self.sample.layout
        if sample.asked_once or self.rows.empty:
            return None
        if self.by == "condition":
            return sample.order_model if layout.design != "between" and self.block is None else None
        first = sample.rows["sequence"].map({name: blocks[0] for name, blocks in layout.blocks.items()})
        if not layout.shared_first_block or self.block is None or (first == self.block).any():
            return None
        before = sample.rows[sample.rows["block"] == first].set_index("participant")["value"].rename("before")
        both = self.rows.join(before, on="participant", how="inner").assign(everyone=1)
        return LinearModel(both, "value", "everyone", ["sequence"], ["before"]) if len(both) else None

    def compare(self, weights: Weights) -> "Comparison":
        return Comparison(self, weights)


@dataclass(frozen=True)
class Comparison:
    """A contrast of a view. Each test is worked out when it is asked for, and is NaN where it does not apply."""

    view: View
    weights: Weights

    @cached_property
    def _groups(self) -> list[tuple[list[str], NDArray[np.bool_]]]:
        """The names that share people, each with the people who have a value in all of them."""
        known = {name: ~np.isnan(self.view.column(name)) for name in self.weights}
        groups: list[list[str]] = []
        for name in self.weights:
            linked = [group for group in groups if any((known[name] & known[other]).any() for other in group)]
            groups = [*(group for group in groups if group not in linked), [*(n for g in linked for n in g), name]]
        return [(group, np.logical_and.reduce([known[name] for name in group])) for group in groups]

    @cached_property
    def scores(self) -> list[Floats]:
        """Each person's weighted sum, in groups of different people. The contrast is the sum of the groups' means."""
        return [
            np.sum([self.weights[name] * self.view.column(name)[whole] for name in group], axis=0)
            for group, whole in self._groups
        ]

    @property
    def paired(self) -> bool:
        return len(self._groups) == 1

    @property
    def pair(self) -> tuple[str, str] | None:
        return pair_in(self.weights)

    @property
    def n(self) -> int:
        return sum(map(len, self.scores))

    def values(self, name: str) -> Floats:
        """Those that the contrast uses."""
        return self.view.column(name)[next(whole for group, whole in self._groups if name in group)]

    @cached_property
    def t(self) -> TTest:
        """Welch's test of different people, the paired test of the same, and Welch's of a mixed contrast."""
        return contrast(self.scores, [1] * len(self.scores), self.view.sample.alpha)

    @cached_property
    def rank(self) -> RankTest:
        if not self.pair:
            return RankTest()
        return signed_rank(self.scores[0]) if self.paired else mann_whitney(*map(self.values, self.pair))

    @cached_property
    def adjusted(self) -> TTest:
        view = self.view
        if not view.model:
            return TTest(math.nan)
        return view.model.contrast(
            {(view.by, name): weight for name, weight in self.weights.items()}, view.sample.alpha
        )

    @cached_property
    def item_p(self) -> float:
        if not self.pair or not self.view.items.keys() >= set(self.pair):
            return math.nan
        a, b = (self.view.items[name] for name in self.pair)
        if self.paired:
            both = self.view.wide.index[self._groups[0][1]]
            a, b = a[a["participant"].isin(both)], b[b["participant"].isin(both)]
        return item_p(a, b)

    @cached_property
    def ks_p(self) -> float:
        if not (self.pair and self.view.sample.outcome.ks and not self.paired and all(map(len, self.scores))):
            return math.nan
        return ks_test(*map(self.values, self.pair)).p


def is_asked_once(outcome: Outcome) -> bool:
    known = outcome.values.dropna()
    return len(known) > 0 and bool((known.index.get_level_values(1) == 0).all())


def values_on(trials: pd.DataFrame, outcome: Outcome) -> Floats:
    """The value of each trial. The answer to a question that was asked once counts for each of its person's trials."""

    def at(blocks: "pd.Series[int]") -> Floats:
        return np.asarray(outcome.values.reindex(pd.MultiIndex.from_arrays([trials["participant"], blocks])), float)

    if outcome.values.empty:
        return np.full(len(trials), np.nan)
    return at(trials["block"].clip(upper=0) if is_asked_once(outcome) else trials["block"])
