"""Simulate studies of people and items, to judge the test that treats items as a sample."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import ttest_ind, ttest_rel

from crowdtrial.analysis.outcomes.sample import crossed_means

Layout = Literal["between", "between, different items", "between, half the items each", "within", "counterbalanced"]


def item_p(a: pd.DataFrame, b: pd.DataFrame) -> float:
    """Return the p-value of the difference between two conditions' answers, with items as a sample."""
    sides = [side.assign(weight=1 / side.groupby("participant")["value"].transform("size")) for side in (a, b)]
    return crossed_means(sides).test([1, -1], 0.05).p


@dataclass(frozen=True)
class ItemStudy:
    """This is a logistic model of right answers. People and items differ in their level by 0.7 and 1 logit."""

    layout: Layout = "between"
    people: int = 150
    """Each condition has this many people."""
    items: int = 10
    spread: float = 0.8
    """This is the standard deviation of the condition's effect over items, in logits."""
    effect: float = 0
    level: float = 0.7
    """This is the mean logit. Half of each effect is added in one condition and half taken off in the other."""

    def draw(self, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
        person, item = (grid.ravel() for grid in np.indices((self.people, self.items)))
        skill = rng.normal(0, 0.7, 2 * self.people)
        ease = rng.normal(self.level, 1, 2 * self.items)
        effects = rng.normal(self.effect, self.spread, 2 * self.items)
        sides = []
        for side, sign in enumerate((0.5, -0.5)):
            who = person + side * self.people if self.layout.startswith("between") else person
            what = item + side * self.items if self.layout.endswith("different items") else item
            right = rng.random(len(who)) < expit(skill[who] + ease[what] + sign * effects[what])
            seen = np.ones(len(who), bool)
            if self.layout == "counterbalanced":
                seen = (person + item) % 2 == side
            elif self.layout.endswith("half the items each"):
                seen = rng.permuted(item.reshape(self.people, -1) % 2 == 0, axis=1).ravel()
            sides.append(pd.DataFrame({"participant": who[seen], "item": what[seen], "value": right[seen]}))
        return sides[0], sides[1]

    def rejections(self, studies: int, seed: int) -> tuple[float, float]:
        """Return the shares of studies with p < 0.05, by person and by `item_p`."""
        rng = np.random.default_rng(seed)
        by_item = []
        shares = []
        for _ in range(studies):
            sides = self.draw(rng)
            by_item.append(item_p(*sides))
            shares.append([side["value"].to_numpy().reshape(self.people, -1).mean(axis=1) for side in sides])
        a, b = np.transpose(shares, (1, 2, 0))
        by_person = ttest_ind(a, b, equal_var=False) if self.layout.startswith("between") else ttest_rel(a, b)
        return float(np.mean(by_person.pvalue < 0.05)), float(np.mean(np.array(by_item) < 0.05))
