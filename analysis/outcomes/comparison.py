"""One contrast between groups, and every test of it.

To add a test, write it as a property of `Comparison` and list it in `TESTS`. The plan can then name it, and the
findings say when it disagrees with the confirmatory test. `planned.METHODS` has its name in a sentence, and
`r/contrasts.R.jinja` repeats it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.outcomes.item_grouping import ItemGrouping
from crowdtrial.analysis.outcomes.planned import Weights, pair_in, pairs_of
from crowdtrial.analysis.outcomes.sample import Floats, Grouping, crossed_means, weighted_by_person
from crowdtrial.analysis.stats.contrasts import CONSTANT, TTest, contrast, hedges_g
from crowdtrial.analysis.stats.items import CrossedMeans, Variance
from crowdtrial.analysis.stats.ks import KSTest, ks_test
from crowdtrial.analysis.stats.linear import Term
from crowdtrial.analysis.stats.ranks import RankTest, mann_whitney, signed_rank
from crowdtrial.config.plan import MIN_TESTED

ESTIMATE = ("difference", "low", "high", "p")


@dataclass(frozen=True)
class Comparison:
    """A weighted sum of groups' means. Each test is run when it is asked for, and is NaN where it does not apply."""

    grouping: Grouping
    weights: Weights

    @cached_property
    def _independent_sets(self) -> list[tuple[list[str], NDArray[np.bool_]]]:
        """Return the sets of groups that share people, each with a mask of those who have a value in all of them."""
        has_value = {name: ~np.isnan(self.grouping.column(name)) for name in self.weights}
        sets: list[list[str]] = []
        for name in self.weights:
            linked = [names for names in sets if any((has_value[name] & has_value[other]).any() for other in names)]
            merged = [other for names in linked for other in names] + [name]
            sets = [names for names in sets if names not in linked] + [merged]
        return [(names, np.logical_and.reduce([has_value[name] for name in names])) for names in sets]

    @cached_property
    def scores(self) -> list[Floats]:
        """Return each person's weighted sum, in sets of different people. The contrast is the sum of their means."""
        return [
            np.sum([self.weights[name] * self.grouping.column(name)[complete] for name in names], axis=0)
            for names, complete in self._independent_sets
        ]

    @property
    def paired(self) -> bool:
        return len(self._independent_sets) == 1

    @property
    def pair(self) -> tuple[str, str] | None:
        return pair_in(self.weights)

    @property
    def n(self) -> int:
        return sum(map(len, self.scores))

    @property
    def has_enough_people(self) -> bool:
        return min(map(len, self.scores)) >= MIN_TESTED

    @property
    def alpha(self) -> float:
        return self.grouping.sample.alpha

    def values(self, name: str) -> Floats:
        """Return those of a group's values that the contrast uses."""
        complete = next(complete for names, complete in self._independent_sets if name in names)
        return self.grouping.column(name)[complete]

    @cached_property
    def t(self) -> TTest:
        """Return the paired t test if the groups share their people, and otherwise Welch's."""
        return self._reported(contrast(self.scores, [1] * len(self.scores), self.alpha))

    @cached_property
    def rank(self) -> RankTest:
        """Return the signed-rank test if the pair shares its people, and otherwise the Mann-Whitney test."""
        if not self.pair or not self.has_enough_people:
            return RankTest()
        if self.paired:
            return signed_rank(self.scores[0])
        a, b = self.pair
        return mann_whitney(self.values(a), self.values(b))

    @cached_property
    def adjusted(self) -> TTest:
        """Return the contrast by least squares, allowing for order or for a shared first block."""
        model = self.grouping.model
        if not model:
            return TTest(math.nan)
        terms: dict[Term, float] = {(self.grouping.by, name): weight for name, weight in self.weights.items()}
        return self._reported(model.contrast(terms, self.alpha))

    @cached_property
    def with_items(self) -> TTest:
        """Return the test that treats the items as a sample, as well as the people."""
        means = self._crossed_means
        return self._reported(means.test(list(self.weights.values()), self.alpha)) if means else TTest(math.nan)

    @cached_property
    def adjusted_with_items(self) -> TTest:
        """Return the contrast that allows for a shared first block, with the items of both blocks as a sample."""
        adjusted = self._adjusted_means
        return self._reported(adjusted[0].test(adjusted[1], self.alpha)) if adjusted else TTest(math.nan)

    @property
    def default(self) -> TTest:
        """Return the test by which a report judges a contrast that is not the confirmatory one."""
        return self.with_items if self.grouping.sample.items_as_sample else self.t

    def is_positive(self, test: str) -> bool:
        """Return whether one of `TESTS` finds the contrast above zero. Ranks can point the other way from means."""
        return bool((self.rank.excess if test == "rank" else TESTS[test](self).difference) > 0)

    def variance(self, *, adjusted: bool = False) -> Variance:
        """Return the parts of the variance of `with_items`, or of `adjusted_with_items`."""
        if adjusted and self._adjusted_means:
            means, coefficients = self._adjusted_means
            return means.variance(coefficients)
        assert self._crossed_means
        return self._crossed_means.variance(list(self.weights.values()))

    def answers(self, name: str) -> pd.DataFrame:
        """Return those of a group's answers that the contrast uses."""
        answers = self.grouping.items[name]
        names, complete = next(each for each in self._independent_sets if name in each[0])
        return answers[answers["participant"].isin(self.grouping.wide.index[complete])] if len(names) > 1 else answers

    @cached_property
    def _crossed_means(self) -> CrossedMeans | None:
        if not self.grouping.items.keys() >= self.weights.keys() or not all(map(len, self.scores)):
            return None
        return crossed_means([self.answers(name) for name in self.weights])

    @cached_property
    def _adjusted_means(self) -> tuple[CrossedMeans, list[float]] | None:
        """Return each sequence's means at the block and at the first, with the coefficients of least squares."""
        both = self.grouping.baselines
        if both is None or not self.grouping.items or not set(both["sequence"]) >= self.weights.keys():
            return None
        centred = both[["baseline", "value"]] - both.groupby("sequence")[["baseline", "value"]].transform("mean")
        squares = (centred["baseline"] ** 2).sum()
        slope = (centred["baseline"] * centred["value"]).sum() / squares if squares > CONSTANT else 0.0
        answers = self.grouping.sample.items.merge(both[["participant", "first_block"]], on="participant")
        groups, coefficients = [], []
        for name, weight in self.weights.items():
            own = answers[answers["sequence"] == name]
            for block, factor in ((self.grouping.block, 1), (own["first_block"], -slope)):
                groups.append(weighted_by_person(own[own["block"] == block], "sequence"))
                coefficients.append(weight * factor)
        return crossed_means(groups), coefficients

    def _reported(self, test: TTest) -> TTest:
        """Return a test with its interval on the outcome's scale or, with too few people, only its estimate."""
        if not self.has_enough_people:
            return TTest(test.difference)
        return self.grouping.sample.within_scale(test, self.weights)

    @cached_property
    def ks(self) -> KSTest | None:
        """Return the Kolmogorov-Smirnov test of different people, for an outcome that the field compares so."""
        if not self.pair or self.paired or not self.grouping.sample.outcome.ks or not self.has_enough_people:
            return None
        a, b = self.pair
        return ks_test(self.values(a), self.values(b))

    @property
    def ks_p(self) -> float:
        return self.ks.p if self.ks else math.nan

    @cached_property
    def effect_size(self) -> tuple[float, float, float]:
        """Return Hedges' g with its interval or, if paired, the mean difference over its SD with no interval."""
        if not self.pair:
            return math.nan, math.nan, math.nan
        if not self.paired:
            a, b = self.pair
            return hedges_g(self.values(a), self.values(b), self.alpha)
        sd = self.scores[0].std(ddof=1) if self.n > 1 else 0
        size = self.t.difference / sd if sd > CONSTANT else math.nan
        return size, math.nan, math.nan

    def sides(self) -> dict[str, object]:
        """Return the `a`, `b`, `n_a` and `n_b` of a plain difference, or nothing for any other contrast."""
        if not self.pair:
            return {}
        a, b = self.pair
        return {"a": a, "b": b, "n_a": len(self.values(a)), "n_b": len(self.values(b))}

    def mean(self, name: str) -> float:
        """Return a group's mean, as the contrast uses it."""
        values = self.values(name)
        return float(values.mean()) if len(values) else math.nan

    def row(self) -> dict[str, object]:
        """Return the columns that every table of pairs has: the sides, their means, the t test and the default test."""
        means = {f"mean_{side}": self.mean(name) for side, name in zip("ab", self.pair or (), strict=False)}
        by_person = {name: getattr(self.t, name) for name in ESTIMATE}
        default = {f"test_{name}": getattr(self.default, name) for name in ESTIMATE}
        return {**self.sides(), **means, **by_person, **default, "item_p": self.with_items.p}


@dataclass(frozen=True)
class ItemComparison(Comparison):
    """A contrast between systems, or between the values of a column of the items. No test by person applies to it."""

    grouping: ItemGrouping

    @cached_property
    def _independent_sets(self) -> list[tuple[list[str], NDArray[np.bool_]]]:
        return [([name], ~np.isnan(self.grouping.column(name))) for name in self.weights]

    @property
    def n(self) -> int:
        return int(np.logical_or.reduce([has_value for _, has_value in self._independent_sets]).sum())

    @property
    def has_enough_people(self) -> bool:
        return False

    @cached_property
    def t(self) -> TTest:
        return TTest(self.with_items.difference)

    @cached_property
    def with_items(self) -> TTest:
        return self.grouping.test(self.weights)

    @property
    def default(self) -> TTest:
        return self.with_items

    @cached_property
    def effect_size(self) -> tuple[float, float, float]:
        return math.nan, math.nan, math.nan

    def variance(self, *, adjusted: bool = False) -> Variance:
        return self.grouping.variance(self.weights)

    def mean(self, name: str) -> float:
        return self.grouping.mean(name).difference


TESTS: dict[str, Callable[[Comparison], TTest]] = {
    "t": lambda comparison: comparison.t,
    "rank": lambda comparison: replace(comparison.t, p=comparison.rank.p),
    "ks": lambda comparison: replace(comparison.t, p=comparison.ks_p),
    "adjusted": lambda comparison: comparison.adjusted,
    "items": lambda comparison: comparison.with_items,
    "adjusted_items": lambda comparison: comparison.adjusted_with_items,
}
"""Each test gives an estimate, an interval and a p-value. One with only a p-value borrows the rest from the t test."""


def compare(grouping: Grouping, weights: Weights) -> Comparison:
    """Return a contrast between groups of either kind."""
    return ItemComparison(grouping, weights) if isinstance(grouping, ItemGrouping) else Comparison(grouping, weights)


def all_pairs(grouping: Grouping, names: Sequence[str]) -> list[Comparison]:
    """Return every pair of those groups in which someone has a value."""
    return [compare(grouping, weights) for weights in pairs_of(grouping.present(names), grouping.by)]
