"""One contrast between groups, and every test of it.

To add a test, write it as a property of `Comparison` and list it in `TESTS`. The plan can then name it, and the
findings say when it disagrees with the confirmatory test. `planned.METHODS` has its name in a sentence, and
`r/contrasts.R.jinja` repeats it. To compare something other than conditions or sequences, give the sample's rows a
column for it and add that to `planned.By`: the tests ask only which people have a value in which group.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crowdtrial.analysis.outcomes.planned import Weights, pair_in, pairs_of
from crowdtrial.analysis.outcomes.sample import Floats, Grouping
from crowdtrial.analysis.stats.contrasts import CONSTANT, TTest, contrast, hedges_g
from crowdtrial.analysis.stats.items import item_p
from crowdtrial.analysis.stats.ks import KSTest, ks_test
from crowdtrial.analysis.stats.ranks import RankTest, mann_whitney, signed_rank

MAX_ITEM_PAIRS = 200
"""With more pairs than this, only a confirmatory test gets its `item_p`."""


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
    def alpha(self) -> float:
        return self.grouping.sample.alpha

    def values(self, name: str) -> Floats:
        """Return those of a group's values that the contrast uses."""
        complete = next(complete for names, complete in self._independent_sets if name in names)
        return self.grouping.column(name)[complete]

    @cached_property
    def t(self) -> TTest:
        """Return the paired t test if the groups share their people, and otherwise Welch's."""
        return contrast(self.scores, [1] * len(self.scores), self.alpha)

    @cached_property
    def rank(self) -> RankTest:
        """Return the signed-rank test if the pair shares its people, and otherwise the Mann-Whitney test."""
        if not self.pair:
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
        return model.contrast({(self.grouping.by, name): weight for name, weight in self.weights.items()}, self.alpha)

    @cached_property
    def item_p(self) -> float:
        """Return the p-value of the test that treats the items as a sample, as well as the people."""
        if not self.pair or not self.grouping.items.keys() >= set(self.pair):
            return math.nan
        a, b = (self.grouping.items[name] for name in self.pair)
        if self.paired:
            _, complete = self._independent_sets[0]
            in_both = self.grouping.wide.index[complete]
            a = a[a["participant"].isin(in_both)]
            b = b[b["participant"].isin(in_both)]
        return item_p(a, b)

    @cached_property
    def ks(self) -> KSTest | None:
        """Return the Kolmogorov-Smirnov test of different people, for an outcome that the field compares so."""
        if not self.pair or self.paired or not self.grouping.sample.outcome.ks or not all(map(len, self.scores)):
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

    def row(self) -> dict[str, object]:
        """Return the columns that every table of pairs has: the sides, their means, and the t test."""
        means = {f"mean_{side}": self.values(name).mean() for side, name in zip("ab", self.pair or (), strict=False)}
        test = self.t
        return {**self.sides(), **means, "difference": test.difference, "low": test.low, "high": test.high, "p": test.p}


TESTS: dict[str, Callable[[Comparison], TTest]] = {
    "t": lambda comparison: comparison.t,
    "rank": lambda comparison: replace(comparison.t, p=comparison.rank.p),
    "ks": lambda comparison: replace(comparison.t, p=comparison.ks_p),
    "adjusted": lambda comparison: comparison.adjusted,
    "items": lambda comparison: replace(comparison.t, p=comparison.item_p),
}
"""Each test gives an estimate, an interval and a p-value. One with only a p-value borrows the rest from the t test."""


def all_pairs(grouping: Grouping, names: Sequence[str]) -> list[Comparison]:
    """Return each later group against each earlier one, of those in which someone has a value."""
    return [Comparison(grouping, weights) for weights in pairs_of(grouping.present(names))]
