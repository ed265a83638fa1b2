"""The systems on one question: each one's score, every difference, and the places that each could have."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.columns import estimate_values
from crowdtrial.analysis.outcomes.comparison import ESTIMATE, all_pairs
from crowdtrial.analysis.outcomes.findings import is_told_with_systems
from crowdtrial.analysis.outcomes.item_grouping import ItemGrouping, grouped_by_items
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.stats.contrasts import CONSTANT, TTest, holm
from crowdtrial.analysis.stats.items import CrossedMeans
from crowdtrial.analysis.tables.outcome import Outcome

Row = dict[str, object]


@dataclass(frozen=True)
class Ranking:
    results: Results
    grouping: ItemGrouping

    @property
    def outcome(self) -> Outcome:
        return self.grouping.sample.outcome

    @property
    def digits(self) -> int:
        """Return the decimals of a difference."""
        return 2 if self.outcome.is_preference else self.grouping.sample.digits

    @property
    def is_confirmatory(self) -> bool:
        """Return whether these very differences, adjusted over all pairs, are the confirmatory test."""
        return is_told_with_systems(self.results) and self.grouping.sample is self.results.primary

    @cached_property
    def means(self) -> dict[str, TTest]:
        """Return each system's mean or win rate."""
        return {name: self.grouping.mean(name) for name in self.grouping.names}

    @cached_property
    def strengths(self) -> dict[str, TTest]:
        """Return each system's Bradley-Terry strength, or nothing if they are not all finite."""
        if not self.outcome.is_preference or self.grouping.bradley_terry.finite_set.any():
            return {}
        model = self.grouping.bradley_terry
        return {name: model.strength(at, self.results.alpha) for at, name in enumerate(self.grouping.names)}

    @cached_property
    def order(self) -> list[str]:
        """Return the systems from the highest to the lowest."""
        scores = self.strengths or self.means
        return sorted(scores, key=lambda name: -scores[name].difference)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Return a row for each pair, with `a` before `b` in the alphabet."""
        is_planned = self.is_confirmatory and self.results.planned_comparisons
        comparisons = self.results.planned_comparisons if is_planned else all_pairs(self.grouping, self.grouping.names)
        table = pd.DataFrame(
            [(*(each.pair or ()), *(getattr(each.default, name) for name in ESTIMATE)) for each in comparisons],
            columns=["a", "b", *ESTIMATE],
        )
        return table.assign(task=self.results.name, question=self.outcome.name, p_holm=holm(table["p"]))

    @cached_property
    def higher_first(self) -> pd.DataFrame:
        """Return `differences` with the higher system as `a`, from the top of the ranking down."""
        table, place = self.differences, {name: at for at, name in enumerate(self.order)}
        turned = table.assign(
            a=table["b"], b=table["a"], difference=-table["difference"], low=-table["high"], high=-table["low"]
        )
        is_in_order = table["a"].map(place) < table["b"].map(place)
        table = pd.concat([table[is_in_order], turned[~is_in_order]])
        return table.sort_values(["a", "b"], key=lambda names: names.map(place))

    def places(self, name: str) -> tuple[int, int]:
        """Return the best and the worst place that a system could have, given the differences that are clear."""
        clear = self.differences[self.differences["p_holm"] < self.results.alpha]
        winners = clear["a"].where(clear["difference"] > 0, clear["b"])
        losers = clear["b"].where(clear["difference"] > 0, clear["a"])
        return 1 + int((losers == name).sum()), len(self.order) - int((winners == name).sum())

    def scores(self) -> Iterator[Row]:
        """Yield the rows of `systems.csv`."""
        answers = self.grouping.rows["group"].value_counts()
        for place, name in enumerate(self.order, 1):
            mean = self.means[name]
            best, worst = self.places(name)
            row: Row = {"task": self.results.name, "question": self.outcome.name, "system": name}
            row |= {"answers": int(answers[name]), "rank": place, "rank_best": best, "rank_worst": worst}
            row["items"] = int(self.grouping.scores.items[self.grouping.names.index(name)])
            if self.outcome.is_preference:
                best_worst = TTest(*(200 * share - 100 for share in (mean.difference, mean.low, mean.high)))
                row |= estimate_values("win_rate", mean) | estimate_values("best_worst", best_worst)
                row |= estimate_values("strength", self.strengths.get(name, TTest(math.nan)))
            else:
                row |= {"mean": mean.difference, "low": mean.low, "high": mean.high}
                row["standardised_mean"] = self._standardised_means.get(name, math.nan)
            yield row

    def leanings(self) -> Iterator[Row]:
        """Yield how often people chose the first of two outputs, and the longer one."""
        answers = self.grouping.answers
        yield self._leaning("first", pd.Series(1.0, answers.index))
        if "length_a" in answers:
            longer = pd.Series(np.sign(answers["length_a"] - answers["length_b"])).fillna(0)
            if longer.any():
                yield self._leaning("longer", longer)

    def _leaning(self, name: str, side: "pd.Series[float]") -> Row:
        """`side` is 1 where the first output has the property, -1 where the second has, and 0 where neither does."""
        answers, alpha = self.grouping.answers[side != 0], self.results.alpha
        wins = answers.assign(value=0.5 + side * (answers["value"] - 0.5), weight=1.0, group=0)
        share = CrossedMeans(wins, 1, fixed_people=self.grouping.fixed_people).test([1], alpha).within(0, 1)
        log_odds = self.grouping.bradley_terry.effect_of(side, alpha)
        adjusted = TTest(*(1 / (1 + np.exp(-end)) for end in (log_odds.difference, log_odds.low, log_odds.high)))
        return {
            "task": self.results.name,
            "question": self.outcome.name,
            "output": name,
            "answers": len(answers),
            **estimate_values("win_rate", share),
            **estimate_values("adjusted", adjusted),
            "p": log_odds.p,
        }

    @cached_property
    def _standardised_means(self) -> dict[str, float]:
        """Return the means of each rater's z-scores. A rater whose answers do not vary has 0 for each."""
        if not self.outcome.is_the_answer:
            return {}
        rows = self.grouping.rows
        by_rater = rows.groupby("participant")["value"]
        sd = by_rater.transform("std")
        z = ((rows["value"] - by_rater.transform("mean")) / sd).where(sd > CONSTANT, 0)
        means = (z * rows["weight"]).groupby(rows["group"]).sum() / rows["weight"].groupby(rows["group"]).sum()
        return {str(name): mean for name, mean in means.items()}


def rankings(results: Results) -> list[Ranking]:
    """Return a ranking for each question that was asked about two systems or more, the primary one first."""
    found = []
    for sample in results.samples:
        is_planned = sample is results.primary and results.planned.by == "system"
        if (sample.outcome.question or is_planned) and len(sample.outcome.values_of("system")) > 1:
            grouping = grouped_by_items(sample, "system")
            if len(grouping.names) > 1:
                found.append(Ranking(results, grouping))
    return found
