"""How many participants a study needs, and what they cost."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes.comparison import Comparison
from crowdtrial.analysis.outcomes.planned import Weights, contrast_name
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.stats.contrasts import CONSTANT, pooled_sd
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.errors import UserError

MAX_PER_CONDITION = 1_000_000
_MAX_NONCENTRALITY = 1000
_ANY = "any two conditions"


@dataclass(frozen=True)
class SampleSize:
    comparison: str
    effect: float
    sd: float
    alpha: float
    """The level of one test is the study's, divided among all pairs of conditions or among the planned contrasts."""
    conditions: int
    per_condition: int | None
    """This counts usable trials. It and the rest are None if more than `MAX_PER_CONDITION` would be needed."""
    recruits: int | None
    """This counts everyone, with replacements for the people who are lost."""
    cost_cents: int | None
    """This is the cost if every recruit is paid in full."""
    paired: bool = False
    """If the same people meet each condition, `sd` is that of their differences."""
    per_sequence: int | None = None
    """This counts the usable people in each sequence, where the study has them."""


def sample_size(
    effect: float,
    sd: float,
    *,
    conditions: int = 2,
    power: float = 0.8,
    alpha: float = 0.05,
    loss: float = 0,
    cost_cents: int | None = None,
    comparison: str = _ANY,
    paired: bool = False,
    tests: int | None = None,
    sequences: tuple[int, int] | None = None,
) -> SampleSize:
    """Return the size for a two-sided t test of a difference `effect`, at the strictest level of Holm's adjustment.

    `loss` is the share of recruits who drop out or are excluded, and `cost_cents` the cost of one recruit.
    If `paired`, `sd` is that of a person's difference between two conditions. `tests` replaces the number of pairs.
    `sequences` of (2, 4) says that two of the study's four sequences give a condition its people.
    """
    if not (0 < alpha < power < 1 and 0 <= loss < 1):
        raise UserError("Power, alpha and loss are shares under 1, with power above alpha, such as 0.8, 0.05 and 0.1.")
    if not (0 < sd < math.inf and math.isfinite(effect) and conditions >= 2):
        raise UserError("A sample size needs an effect, a standard deviation above 0, and two conditions or more.")
    test_alpha = alpha / (tests or math.comb(conditions, 2))

    def is_enough(n: int) -> bool:
        return _power(abs(effect) / sd, n, test_alpha, paired) >= power

    n = bisect_left(range(MAX_PER_CONDITION + 1), True, lo=2, key=is_enough)
    if n > MAX_PER_CONDITION:
        return SampleSize(comparison, effect, sd, test_alpha, conditions, None, None, None, paired)
    serving, groups = sequences or (1, 1 if paired else conditions)
    quota = math.ceil(n / serving)
    recruits = groups * math.ceil(quota / (1 - loss) - 1e-9)
    cost = None if cost_cents is None else recruits * cost_cents
    return SampleSize(
        comparison, effect, sd, test_alpha, conditions, n, recruits, cost, paired, quota if sequences else None
    )


def _power(effect_size: float, n: int, alpha: float, paired: bool) -> float:
    """Return the power of a two-sided t test with `n` people in each condition."""
    from statsmodels.stats.power import TTestIndPower, TTestPower

    test = TTestPower() if paired else TTestIndPower()
    effect_size = min(effect_size, _MAX_NONCENTRALITY / math.sqrt(n))
    # Far out in a tail, the noncentral t distribution gives NaN for a chance that rounds to 0 or to 1.
    right_way = np.nan_to_num(test.power(effect_size, n, alpha / 2, alternative="larger"), nan=1)
    wrong_way = np.nan_to_num(test.power(effect_size, n, alpha / 2, alternative="smaller"), nan=0)
    return float(right_way + wrong_way)


def sample_sizes_from_pilot(
    pilot: Tables,
    *,
    effect: float | None = None,
    conditions: int | None = None,
    power: float = 0.8,
    alpha: float | None = None,
    loss: float | None = None,
    cost_cents: int | None = None,
) -> list[SampleSize]:
    """Return a size for each of the plan's comparisons, from its spread and, without `effect`, its own difference.

    Whatever is None comes from the pilot.
    """
    sizes = []
    cohorts = cohorts_of([pilot])
    for cohort in cohorts:
        ended = cohort.people[cohort.people["status"] != "active"]
        results = Results(cohort)
        planned = results.planned
        described = len(pilot.info.conditions) if planned.by == "condition" else 0
        groups = conditions or max(2, len(planned.names), described)
        for weights, observed, sd, paired in _spreads(results, effect):
            comparison = contrast_name(weights) or _ANY
            size = sample_size(
                observed,
                sd,
                conditions=groups,
                power=power,
                alpha=pilot.info.plan.alpha if alpha is None else alpha,
                loss=float(ended["excluded"].mean()) if loss is None else loss,
                cost_cents=pilot.info.cost_per_participant_cents if cost_cents is None else cost_cents,
                comparison=f"{cohort.name}: {comparison}" if len(cohorts) > 1 else comparison,
                paired=paired,
                tests=len(planned.contrasts),
                sequences=planned.sequences(weights) if weights and not conditions else None,
            )
            sizes.append(size)
    if not sizes:
        raise UserError(
            "The pilot needs a condition with two usable trials that differ, and a second condition or --effect. "
            "Without such a pilot, give --effect and --sd."
        )
    return sizes


def _spreads(results: Results, effect: float | None) -> Iterator[tuple[Weights, float, float, bool]]:
    """Yield each comparison's weights, size and standard deviation, and whether it is of the same people."""
    if not results.primary:
        kind = results.cohort.info.kind
        raise UserError(f"A {kind} study has no single primary outcome. Give --effect and --sd instead.")
    grouping = results.planned_grouping(results.primary)
    names = results.groups(grouping)
    for weights in results.planned.contrasts_among(names):
        comparison = Comparison(grouping, weights)
        observed = comparison.t.difference
        sd = pooled_sd(comparison.scores)
        if results.planned.estimator == "adjusted" and grouping.model and not comparison.paired:
            observed = comparison.adjusted.difference
            sd = grouping.model.residual_sd
        elif not comparison.paired:  # the SD of two groups whose difference has the contrast's standard error
            sd *= math.sqrt(len(comparison.scores) / 2)
        if sd > CONSTANT and not math.isnan(observed):
            yield weights, observed if effect is None else effect, sd, comparison.paired
    if len(names) == 1 and effect is not None:
        sd = pooled_sd([grouping.values(names[0])])
        if sd > CONSTANT:
            yield {}, effect, sd, False
