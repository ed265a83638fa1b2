"""An outcome split by what is true of the item and not of the person: its system, or a column of the items."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.sample import Floats, Grouping, Sample
from crowdtrial.analysis.stats.bradley_terry import BradleyTerry
from crowdtrial.analysis.stats.contrasts import TTest
from crowdtrial.analysis.stats.items import CrossedMeans, Variance
from crowdtrial.analysis.tables.outcome import MEASURED, item_column

MIN_SAMPLED_RATERS = 5
"""Fewer raters than this are a fixed panel: results speak of them alone, and only the items are a sample."""


def panel_of(raters: int) -> str:
    """Return the words that confine a finding to a fixed panel of raters, or nothing if they are a sample."""
    panels = ("", "by this one rater", "by these two raters", "by these three raters", "by these four raters")
    return panels[raters] if raters < MIN_SAMPLED_RATERS else ""


@dataclass(frozen=True)
class ItemGrouping(Grouping):
    """A group's score is the mean of its items' means or, where people chose between two systems, its win rate."""

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Return the answers that count. One that sets a system against itself says nothing of any difference."""
        answers = self.sample.items
        if self.sample.outcome.is_preference:
            return answers[answers["system_a"] != answers["system_b"]]
        return answers.assign(value=answers[MEASURED]) if MEASURED in answers else answers

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Return each answer with its `group` and its `weight`. A choice between two systems has a row for each."""
        answers = self.answers
        shared = answers[["participant", "item"]]
        if self.sample.outcome.is_preference:
            first = shared.assign(group=answers["system_a"], value=answers["value"], weight=1.0)
            second = shared.assign(group=answers["system_b"], value=1 - answers["value"], weight=1.0)
            return pd.concat([first, second], ignore_index=True)
        rows = shared.assign(group=answers.get(item_column(self.by), ""), value=answers["value"])
        rows = rows[rows["group"] != ""]
        return rows.assign(weight=1 / rows.groupby(["group", "item"])["value"].transform("size"))

    @property
    def _key(self) -> str:
        return "group"

    @cached_property
    def items(self) -> dict[str, pd.DataFrame]:
        return {str(name): rows for name, rows in self.rows.groupby("group")}

    @cached_property
    def names(self) -> list[str]:
        """Return the groups that have an answer, in the order of the alphabet."""
        return sorted(self.rows["group"].unique())

    @cached_property
    def raters(self) -> int:
        return self.sample.raters or self.rows["participant"].nunique()

    @property
    def fixed_people(self) -> bool:
        return self.raters < MIN_SAMPLED_RATERS

    @property
    def panel(self) -> str:
        """Return `by these three raters`, or the like, if the raters are a fixed panel."""
        return panel_of(self.raters)

    @property
    def panel_clause(self) -> str:
        return f", as judged {self.panel}" if self.fixed_people else ""

    @property
    def model(self) -> None:
        return None

    @cached_property
    def scores(self) -> CrossedMeans:
        rows = self.rows.assign(group=self._numbers(self.rows["group"]))
        return CrossedMeans(rows, len(self.names), fixed_people=self.fixed_people)

    @cached_property
    def bradley_terry(self) -> BradleyTerry:
        answers = self.answers
        numbered = answers.assign(a=self._numbers(answers["system_a"]), b=self._numbers(answers["system_b"]))
        return BradleyTerry(numbered, len(self.names), fixed_people=self.fixed_people)

    def mean(self, name: str) -> TTest:
        if name not in self.names:
            return TTest(math.nan)
        return self.sample.within_scale(self.scores.test(self._coefficients({name: 1}), self.sample.alpha))

    def test(self, weights: Mapping[str, float]) -> TTest:
        """Return the test of a contrast between the groups' means or, for choices, their Bradley-Terry strengths."""
        if not weights.keys() <= set(self.names):
            return TTest(math.nan)
        if self.sample.outcome.is_preference:
            return self.bradley_terry.test(self._coefficients(weights), self.sample.alpha)
        return self.sample.within_scale(self.scores.test(self._coefficients(weights), self.sample.alpha), weights)

    def variance(self, weights: Mapping[str, float]) -> Variance:
        """Return the parts of the variance of a contrast that `test` gives an interval."""
        fit = self.bradley_terry.fit if self.sample.outcome.is_preference else None
        return (fit or self.scores).variance(self._coefficients(weights))

    def _numbers(self, names: "pd.Series[str]") -> "pd.Series[int]":
        return names.map({name: at for at, name in enumerate(self.names)}).astype(int)

    def _coefficients(self, weights: Mapping[str, float]) -> Floats:
        return np.array([weights.get(name, 0) for name in self.names], float)


def grouped_by_items(sample: Sample, by: str) -> ItemGrouping:
    """Return a sample by `system`, or by a column of the items."""
    grouping = sample.groupings.setdefault((by, None), ItemGrouping(sample, by, None))
    assert isinstance(grouping, ItemGrouping)
    return grouping
