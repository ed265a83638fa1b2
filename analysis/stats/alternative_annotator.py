"""The alternative annotator test (Calderon, Reichart and Dror, ACL 2025): could a judge take a rater's place?"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdtrial.analysis.stats.contrasts import CONSTANT

MIN_ANSWERS = 30
"""A rater is tested if they have this many answers that the judge and another rater also gave."""
PASSING_RATE = 0.5
_FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class AlternativeAnnotatorTest:
    raters_tested: int
    advantage_probability: float = math.nan
    """This is the mean over raters of the share on which the judge is at least as near the others as they are."""
    winning_rate: float = math.nan
    """This is the share of the raters whose lead over the judge is shown to be under the margin."""


def alternative_annotator_test(
    raters: pd.Series, judge_distances: pd.Series, rater_distances: pd.Series, margin: float
) -> AlternativeAnnotatorTest:
    """Return the test, from how far each answer, and the judge's in its place, is from the other raters' answers."""
    from scipy.stats import false_discovery_control, ttest_1samp

    gap = (rater_distances - judge_distances).round(9)
    judge_wins = (gap >= 0).astype(float)
    rater_leads = (gap <= 0) - judge_wins
    shares, p_values = [], []
    for _, leads in rater_leads.groupby(raters):
        if len(leads) < MIN_ANSWERS:
            continue
        shares.append(judge_wins[leads.index].mean())
        if leads.std() < CONSTANT:
            p_values.append(float(leads.mean() >= margin))
        else:
            p_values.append(ttest_1samp(leads, margin, alternative="less").pvalue)
    if not shares:
        return AlternativeAnnotatorTest(0)
    is_won = false_discovery_control(p_values, method="by") <= _FALSE_DISCOVERY_RATE
    return AlternativeAnnotatorTest(len(shares), float(np.mean(shares)), float(np.mean(is_won)))
