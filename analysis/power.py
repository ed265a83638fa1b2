"""How many participants and items a study needs, and what they cost."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes.comparison import Comparison, ItemComparison, compare
from crowdtrial.analysis.outcomes.item_grouping import MIN_SAMPLED_RATERS
from crowdtrial.analysis.outcomes.planned import PlannedTest, Weights, contrast_name
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.stats.contrasts import CONSTANT, pooled_sd
from crowdtrial.analysis.stats.items import Variance
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import MIN_TESTED

MAX_PER_CONDITION = 1_000_000
_MAX_NONCENTRALITY = 1000
_NOISE_SHARE = 0.5
"""This much of the variance by person is taken to be noise in single answers. It moves only the degrees of freedom."""
_ANY = "any two conditions"
_UNSIZED = {"anova": "an F test", "rank": "a rank test", "equivalence": "a test of equivalence"}


@dataclass(frozen=True)
class SampleSize:
    comparison: str
    effect: float
    sd: float
    alpha: float
    """The level of one test is the study's, divided among all pairs of conditions or among the planned contrasts."""
    conditions: int
    per_condition: int | None
    """This counts usable trials or, for systems, all raters. It and the rest are None if no size would be enough."""
    recruits: int | None
    """This counts everyone, with replacements for the people who are lost."""
    cost_cents: int | None
    """This is the cost if every recruit is paid in full."""
    paired: bool = False
    """If the same people meet each condition, `sd` is that of their differences."""
    per_sequence: int | None = None
    """This counts the usable people in each sequence, where the study has them."""
    items: int | None = None
    """This counts the items that give the outcome, where the test treats them as a sample."""
    item_sd: float | None = None
    """This is the standard deviation of the difference over items."""
    of_systems: bool = False


@dataclass(frozen=True)
class _Spread:
    """What a pilot shows of one comparison."""

    weights: Weights
    effect: float
    sd: float
    paired: bool = False
    item_sd: float | None = None
    items: int | None = None
    raters: int = 0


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
    item_sd: float | None = None,
    items: int | None = None,
) -> SampleSize:
    """Return the size for a two-sided test of a difference `effect`, at the strictest level of Holm's adjustment.

    `loss` is the share of recruits who drop out or are excluded, and `cost_cents` the cost of one recruit.
    If `paired`, `sd` is that of a person's difference between two conditions. `tests` replaces the number of pairs.
    `sequences` of (2, 4) says that two of the study's four sequences give a condition its people.

    With `item_sd` the items are a sample too. The size then has `items` of them or, if the items would use up more
    than half of the variance that the test can bear, as many more as prevent that.
    """
    _refuse_unreasonable(effect, conditions, power, alpha, loss, sd, item_sd)
    test_alpha = alpha / (tests or math.comb(conditions, 2))
    groups_of_people = 1 if paired else 2

    def items_suffice(m: int) -> bool:
        return _power(effect, 2 * (item_sd or 0) ** 2 / m, m - 1, test_alpha) >= power

    def people_suffice(n: int) -> bool:
        by_person, df = groups_of_people * sd**2 / n, groups_of_people * (n - 1)
        if item_sd is None or items is None:
            return _power(effect, by_person, df, test_alpha) >= power
        shared = _NOISE_SHARE * by_person
        variance = Variance(by_person, df, item_sd**2 / items + shared, items - 1, shared)
        return _power(effect, variance.total, variance.df, test_alpha) >= power

    items = None if item_sd is None else _least(items_suffice, max(items or 10, 2))
    n = None if item_sd is not None and items is None else _least(people_suffice, MIN_TESTED)
    if n is None:
        return SampleSize(comparison, effect, sd, test_alpha, conditions, None, None, None, paired, item_sd=item_sd)
    serving, groups = sequences or (1, 1 if paired else conditions)
    quota = math.ceil(n / serving)
    recruits = groups * _with_losses(quota, loss)
    cost = None if cost_cents is None else recruits * cost_cents
    per_sequence = quota if sequences else None
    return SampleSize(
        comparison, effect, sd, test_alpha, conditions, n, recruits, cost, paired, per_sequence, items, item_sd
    )


def system_sample_size(
    effect: float,
    item_sd: float,
    *,
    raters: int,
    sd: float = 0,
    items_per_rater: float | None = None,
    systems: int = 2,
    power: float = 0.8,
    alpha: float = 0.05,
    loss: float = 0,
    cost_cents: int | None = None,
    comparison: str = "any two systems",
    tests: int | None = None,
) -> SampleSize:
    """Return the number of items at which a study with this many `raters` in all finds a difference between systems.

    `item_sd` is the standard deviation of the difference from item to item, as that item's raters measure it. `sd` is
    that of the raters' own liking for one system over the other, which does not count for a fixed panel. With
    `items_per_rater`, raters are added as items are, so that nobody has more to do.
    """
    _refuse_unreasonable(effect, systems, power, alpha, loss, item_sd, sd)
    test_alpha = alpha / (tests or math.comb(systems, 2))
    is_panel = raters < MIN_SAMPLED_RATERS

    def raters_for(m: int) -> int:
        return raters if is_panel or not items_per_rater else max(math.ceil(m / items_per_rater), MIN_SAMPLED_RATERS)

    def items_suffice(m: int) -> bool:
        variance = Variance(0, 1, item_sd**2 / m, m - 1, 0)
        if not is_panel:
            n, shared = raters_for(m), _NOISE_SHARE * variance.by_item
            variance = Variance(sd**2 / n + shared, n - 1, variance.by_item, m - 1, shared)
        return _power(effect, variance.total, variance.df, test_alpha) >= power

    items = _least(items_suffice, 2)
    people = raters_for(items) if items else None
    recruits = _with_losses(people, loss) if people else None
    cost = recruits * cost_cents if recruits and cost_cents is not None and not is_panel else None
    return SampleSize(
        comparison, effect, sd, test_alpha, systems, people, recruits, cost, True, None, items, item_sd, True
    )


def refuse_unsized(planned: PlannedTest) -> None:
    """Refuse a confirmatory test whose power is not that of a t test of a difference."""
    if planned.test in _UNSIZED:
        raise UserError(
            f"The plan's test is {_UNSIZED[planned.test]}, and `crowdtrial power` sizes only t tests of a difference. "
            "Size it with G*Power, or by simulation. For a t test, give --effect and --sd with no pilot or study."
        )


def _refuse_unreasonable(
    effect: float, groups: int, power: float, alpha: float, loss: float, sd: float, other_sd: float | None
) -> None:
    if not (0 < alpha < power < 1 and 0 <= loss < 1):
        raise UserError("Power, alpha and loss are shares under 1, with power above alpha, such as 0.8, 0.05 and 0.1.")
    if not (0 < sd < math.inf and 0 <= (other_sd or 0) < math.inf and math.isfinite(effect) and groups >= 2):
        raise UserError("A sample size needs an effect, a standard deviation above 0, and two conditions or more.")


def _least(suffices: Callable[[int], bool], start: int) -> int | None:
    """Return the least number from `start` that suffices, or None if a million does not."""
    least = bisect_left(range(MAX_PER_CONDITION + 1), True, lo=start, key=suffices)
    return least if least <= MAX_PER_CONDITION else None


def _with_losses(people: int, loss: float) -> int:
    return math.ceil(people / (1 - loss) - 1e-9)


def _power(effect: float, variance: float, df: float, alpha: float) -> float:
    """Return the power of a two-sided t test of an estimate with this variance."""
    from statsmodels.stats.power import TTestPower

    noncentrality = min(abs(effect) / max(math.sqrt(variance), 1e-300), _MAX_NONCENTRALITY)
    right_way, wrong_way = (
        TTestPower().power(noncentrality, 1, alpha / 2, df=df, alternative=side) for side in ("larger", "smaller")
    )
    # Far out in a tail, the noncentral t distribution gives NaN for a chance that rounds to 0 or to 1.
    return float(np.nan_to_num(right_way, nan=1) + np.nan_to_num(wrong_way, nan=0))


def sample_sizes_from_pilot(
    pilot: Tables,
    *,
    effect: float | None = None,
    conditions: int | None = None,
    power: float = 0.8,
    alpha: float | None = None,
    loss: float | None = None,
    cost_cents: int | None = None,
    items: int | None = None,
    raters: int | None = None,
) -> list[SampleSize]:
    """Return a size for each of the plan's comparisons, from its spread and, without `effect`, its own difference.

    Whatever is None comes from the pilot. A person is taken to answer as many items as in the pilot, and in a
    comparison of systems an item to get as many answers.
    """
    alpha = pilot.info.plan.alpha if alpha is None else alpha
    cost_cents = pilot.info.cost_per_participant_cents if cost_cents is None else cost_cents
    sizes = []
    cohorts = cohorts_of([pilot])
    for cohort in cohorts:
        ended = cohort.people[cohort.people["status"] != "active"]
        lost = float(ended["excluded"].mean()) if loss is None else loss
        results = Results(cohort)
        planned = results.planned
        refuse_unsized(planned)
        described = len(pilot.info.conditions) if planned.by == "condition" else 0
        groups = conditions or max(2, len(planned.names), described)
        for spread in _spreads(results, effect):
            name = contrast_name(spread.weights) or _ANY
            shared: dict[str, Any] = {"power": power, "alpha": alpha, "loss": lost, "cost_cents": cost_cents}
            shared["comparison"] = f"{cohort.name}: {name}" if len(cohorts) > 1 else name
            shared["tests"] = len(planned.contrasts)
            difference = spread.effect if effect is None else effect
            if planned.compares_items:
                shared["items_per_rater"] = None if raters else (spread.items or 0) / spread.raters
                shared |= {"raters": raters or spread.raters, "sd": spread.sd, "systems": groups}
                sizes.append(system_sample_size(difference, spread.item_sd or 0, **shared))
            else:
                shared["sequences"] = planned.sequences(spread.weights) if spread.weights and not conditions else None
                shared |= {"paired": spread.paired, "item_sd": spread.item_sd, "items": items or spread.items}
                sizes.append(sample_size(difference, spread.sd, conditions=groups, **shared))
    if not sizes:
        raise UserError(
            "The pilot needs a condition with two usable trials that differ, and a second condition or --effect. "
            "Without such a pilot, give --effect and --sd."
        )
    return sizes


def _spreads(results: Results, effect: float | None) -> Iterator[_Spread]:
    """Yield what the pilot shows of each comparison that it can tell anything of."""
    if not results.primary:
        kind = results.cohort.info.kind
        raise UserError(f"A {kind} study has no single primary outcome. Give --effect and --sd instead.")
    grouping = results.planned_grouping(results.primary)
    names = results.groups(grouping)
    for weights in results.planned.contrasts_among(names):
        comparison = compare(grouping, weights)
        if isinstance(comparison, ItemComparison):
            yield from _spread_of_systems(comparison)
        else:
            yield from _spread_of_people(results, comparison)
    if len(names) == 1 and effect is not None and not results.planned.compares_items:
        sd = pooled_sd([grouping.values(names[0])])
        if sd > CONSTANT and results.planned.samples_items:  # one condition shows nothing of the effect over items
            yield _Spread({}, effect, sd, item_sd=abs(effect), items=grouping.items[names[0]]["item"].nunique())
        elif sd > CONSTANT:
            yield _Spread({}, effect, sd)


def _spread_of_people(results: Results, comparison: Comparison) -> Iterator[_Spread]:
    planned, model = results.planned, comparison.grouping.model
    is_adjusted = planned.estimator.startswith("adjusted") and not comparison.paired
    observed = comparison.t.difference
    sd = pooled_sd(comparison.scores)
    if is_adjusted and model:
        observed = comparison.adjusted.difference
        sd = model.residual_sd
    elif not comparison.paired:  # the SD of two groups whose difference has the contrast's standard error
        sd *= math.sqrt(len(comparison.scores) / 2)
    if not sd > CONSTANT or math.isnan(observed):
        return
    if not planned.samples_items:
        yield _Spread(comparison.weights, observed, sd, comparison.paired)
        return
    variance = comparison.variance(adjusted=is_adjusted)
    items = min(comparison.answers(name)["item"].nunique() for name in comparison.weights)
    item_sd = math.sqrt((variance.by_item - variance.shared) * items)
    yield _Spread(comparison.weights, observed, sd, comparison.paired, item_sd, items)


def _spread_of_systems(comparison: ItemComparison) -> Iterator[_Spread]:
    test = comparison.with_items
    if math.isnan(test.se):
        return
    variance, grouping = comparison.variance(), comparison.grouping
    items = grouping.rows["item"].nunique()
    sd = math.sqrt((variance.by_person - variance.shared) * grouping.raters)
    item_sd = math.sqrt(variance.by_item * items)
    yield _Spread(comparison.weights, test.difference, sd, True, item_sd, items, grouping.raters)
