"""How many participants a study needs, and what they cost."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.stats.contrasts import CONSTANT, pooled_sd
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.errors import UserError

MAX_PER_CONDITION = 1_000_000


@dataclass(frozen=True)
class SampleSize:
    comparison: str
    effect: float
    sd: float
    alpha: float
    """For one test: the study's level, divided among all pairs of conditions."""
    conditions: int
    per_condition: int | None
    """Usable trials. This and the rest are None if more than `MAX_PER_CONDITION` would be needed."""
    recruits: int | None
    """In all, with replacements for the people who are lost."""
    cost_cents: int | None
    """If every recruit is paid in full."""


def sample_size(
    effect: float,
    sd: float,
    *,
    conditions: int = 2,
    power: float = 0.8,
    alpha: float = 0.05,
    loss: float = 0,
    cost_cents: int | None = None,
    comparison: str = "any two conditions",
) -> SampleSize:
    """For a two-sided t test of a difference `effect`, at the level that Holm's adjustment gives the best pair.

    `loss` is the share of recruits who drop out or are excluded, and `cost_cents` the cost of one recruit.
    """
    from scipy.stats import nct, t

    if not (0 < alpha < power < 1 and 0 <= loss < 1):
        raise UserError("Power, alpha and loss are shares under 1, with power above alpha, such as 0.8, 0.05 and 0.1.")
    if not (0 < sd < math.inf and math.isfinite(effect) and conditions >= 2):
        raise UserError("A sample size needs an effect, a standard deviation above 0, and two conditions or more.")
    level = alpha / math.comb(conditions, 2)

    def enough(n: int) -> bool:
        freedom, shift = 2 * n - 2, min(abs(effect) / sd * math.sqrt(n / 2), 1000)
        critical = t.isf(level / 2, freedom)
        return bool(nct.sf(critical, freedom, shift) + nct.sf(critical, freedom, -shift) >= power)

    n = bisect_left(range(MAX_PER_CONDITION + 1), True, lo=2, key=enough)
    if n > MAX_PER_CONDITION:
        return SampleSize(comparison, effect, sd, level, conditions, None, None, None)
    recruits = conditions * math.ceil(n / (1 - loss) - 1e-9)
    cost = None if cost_cents is None else recruits * cost_cents
    return SampleSize(comparison, effect, sd, level, conditions, n, recruits, cost)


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
    """A size for each pair of conditions, from its own spread and, without `effect`, its observed difference.

    Whatever is None comes from the pilot.
    """
    sizes = []
    cohorts = cohorts_of([pilot])
    for cohort in cohorts:
        ended = cohort.people[cohort.people["status"] != "active"]
        for comparison, observed, sd in _pairs(cohort, effect):
            size = sample_size(
                observed,
                sd,
                conditions=conditions or max(2, len(cohort.conditions), len(pilot.info.conditions)),
                power=power,
                alpha=pilot.info.plan.alpha if alpha is None else alpha,
                loss=float(ended["excluded"].mean()) if loss is None else loss,
                cost_cents=pilot.info.cost_per_participant_cents if cost_cents is None else cost_cents,
                comparison=f"{cohort.name}: {comparison}" if len(cohorts) > 1 else comparison,
            )
            sizes.append(size)
    if not sizes:
        raise UserError(
            "The pilot needs a condition with two usable trials that differ, and a second condition or --effect. "
            "Without such a pilot, give --effect and --sd."
        )
    return sizes


def _pairs(cohort: Cohort, effect: float | None) -> Iterator[tuple[str, float, float]]:
    if not (found := kind_named(cohort.info.kind).outcomes(cohort)):
        raise UserError(f"A {cohort.info.kind} study has no single primary outcome. Give --effect and --sd instead.")
    chosen = next((each for each in found if each.name == cohort.info.plan.primary_outcome), found[0])
    outcome = chosen.values.groupby(level=0).mean().reindex(cohort.analysed["participants"]["participant"]).dropna()
    condition = cohort.people["condition"][outcome.index]
    groups = {name: values for name in cohort.conditions if len(values := outcome[condition == name])}
    for earlier, later in combinations(groups, 2):
        if (sd := pooled_sd([groups[earlier], groups[later]])) > CONSTANT:
            observed = float(groups[later].mean() - groups[earlier].mean())
            yield f"{later} − {earlier}", observed if effect is None else effect, sd
    if len(groups) == 1 and effect is not None and (sd := pooled_sd(list(groups.values()))) > CONSTANT:
        yield "any two conditions", effect, sd
