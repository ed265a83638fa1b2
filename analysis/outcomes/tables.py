"""The rows of the tables that cover every outcome."""

import math
from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from crowdtrial.analysis.outcomes.planned import pairs_of
from crowdtrial.analysis.outcomes.results import Results, sides
from crowdtrial.analysis.outcomes.sample import MAX_ITEM_PAIRS, Comparison, Sample, View, values_on
from crowdtrial.analysis.stats.contrasts import CONSTANT, contrast, hedges_g, holm

PAIRS = (
    "task outcome a b paired n_a n_b difference low high p rank_statistic rank_p adjusted_difference adjusted_p "
    "item_p p_holm by block mean_a mean_b effect_size adjusted_low adjusted_high confirmatory"
)
MEANS = "task outcome by block name n mean sd median low high"
ORDER = "task outcome term a b difference low high p"
FACTORIAL = "task outcome effect within n f df error_df epsilon p p_spherical partial_eta2"

Row = dict[str, object]


def views(results: Results, sample: Sample) -> Iterator[View]:
    """The ways in which an outcome is compared. One that was asked once cannot part conditions that share people."""
    layout = results.layout
    found = []
    if sample.asked_once:
        found += [sample.view("condition")] if layout.design == "between" else []
        found += [sample.view("sequence")] if layout.design == "sequences" else []
    else:
        found += [sample.view("condition")] if layout.compares_conditions else []
        blocks = sorted({block for own in layout.blocks.values() for block in own}) if layout.last_block else [None]
        found += [sample.view("sequence", block) for block in blocks if layout.compares_sequences]
    yield from found
    if sample is results.primary and not any(view is results.planned_view(sample) for view in found):
        yield results.planned_view(sample)


def pairs(results: Results) -> Iterator[Row]:
    planned = {frozenset(each.pair): each for each in results.planned_comparisons if each.pair}
    for sample in results.samples:
        for view in views(results, sample):
            own = planned if sample is results.primary and view is results.planned_view(sample) else {}
            every = pairs_of(view.present(results.names(view.by)))
            comparisons = [own.get(frozenset(weights)) or view.compare(weights) for weights in every]
            for comparison, p_holm in zip(comparisons, holm([each.t.p for each in comparisons]), strict=True):
                yield _pair(comparison, with_items=len(every) <= MAX_ITEM_PAIRS) | {
                    **_where(results, view),
                    "p_holm": p_holm,
                    "confirmatory": frozenset(comparison.weights) in own,
                }


def _pair(comparison: Comparison, with_items: bool) -> Row:
    a, b = map(comparison.values, comparison.pair or ())
    if comparison.paired:
        sd = (a - b).std(ddof=1) if len(a) > 1 else 0
        size = comparison.t.difference / sd if sd > CONSTANT else math.nan
    else:
        size = hedges_g(a, b, comparison.view.sample.alpha)[0]
    return {
        **sides(comparison),
        **asdict(comparison.t),
        **{f"adjusted_{key}": value for key, value in asdict(comparison.adjusted).items()},
        "paired": comparison.paired,
        "rank_statistic": comparison.rank.statistic,
        "rank_p": comparison.rank.p,
        "item_p": comparison.item_p if with_items else math.nan,
        "mean_a": a.mean(),
        "mean_b": b.mean(),
        "effect_size": size,
    }


def _where(results: Results, view: View) -> Row:
    return {"task": results.cohort.name, "outcome": view.sample.outcome.name, "by": view.by, "block": view.block}


def means(results: Results) -> Iterator[Row]:
    for sample in results.samples:
        for view in views(results, sample):
            for name in view.present(results.names(view.by)):
                values = pd.Series(view.values(name))
                mean = contrast([values], [1], results.alpha)
                spread = {"sd": values.std(), "median": values.median(), "low": mean.low, "high": mean.high}
                yield _where(results, view) | {"name": name, "n": len(values), "mean": mean.difference, **spread}


def order_effects(results: Results) -> Iterator[Row]:
    """Each block and corpus against the first, and the conditions where nothing came before them."""
    for sample in results.samples if results.layout.several_blocks else ():
        rows, own = sample.rows, {"task": results.cohort.name, "outcome": sample.outcome.name}
        if sample.asked_once:
            continue
        for term in ("block", "corpus"):
            first, *later = sorted(rows[term].unique())
            for level in later:
                estimate = sample.order_model.contrast({(term, level): 1, (term, first): -1}, results.alpha)
                if not math.isnan(estimate.difference):
                    yield own | {"term": term, "a": str(level), "b": str(first), **asdict(estimate)}
        if results.layout.design == "within":
            view = sample.view("condition", min(blocks[0] for blocks in results.layout.blocks.values()))
            for comparison in map(view.compare, pairs_of(view.present(results.cohort.conditions))):
                yield own | {"term": "first block only", **sides(comparison), **asdict(comparison.t)}


def factorial(results: Results) -> Iterator[Row]:
    for sample in results.samples:
        if found := results.factorial(sample):
            for effect in found.effects:
                yield asdict(effect) | {
                    "task": results.cohort.name,
                    "outcome": sample.outcome.name,
                    "effect": ":".join(effect.factors),
                    "within": any(name in found.within for name in effect.factors),
                    "n": found.n,
                }


def trial_outcomes(results: Results) -> pd.DataFrame:
    trials = results.trials()[["participant", "sequence", "block", "condition", "corpus"]]
    values = {sample.outcome.name: values_on(trials, sample.outcome) for sample in results.samples}
    trials.insert(0, "task", results.cohort.name)
    return pd.concat([trials, pd.DataFrame(values, trials.index)], axis=1).sort_values(["participant", "block"])
