"""The rows of the tables that cover every outcome."""

import math
from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from crowdtrial.analysis.outcomes.comparison import MAX_ITEM_PAIRS, Comparison, all_pairs
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Grouping, Sample, values_on
from crowdtrial.analysis.stats.contrasts import holm, t_test

Row = dict[str, object]


def groupings(results: Results, sample: Sample) -> list[Grouping]:
    """Return the ways in which an outcome is compared. One that was asked once compares only different people."""
    design = results.design
    found = []
    if sample.asked_once:
        if design.kind == "between":
            found.append(sample.grouped("condition"))
        if design.kind == "sequences":
            found.append(sample.grouped("sequence"))
    else:
        if design.compares_conditions:
            found.append(sample.grouped("condition"))
        if design.compares_sequences and design.last_block:
            every_block = sorted({block for blocks in design.blocks.values() for block in blocks})
            found += [sample.grouped("sequence", block) for block in every_block]
        elif design.compares_sequences:
            found.append(sample.grouped("sequence"))
    if sample is results.primary:
        planned = results.planned_grouping(sample)
        if not any(grouping is planned for grouping in found):
            found.append(planned)
    return found


def pairs(results: Results) -> Iterator[Row]:
    """Yield the rows of `outcomes.csv`. A pair that the plan names keeps the plan's direction."""
    planned_pairs = {frozenset(each.pair): each for each in results.planned_comparisons if each.pair}
    for sample in results.samples:
        for grouping in groupings(results, sample):
            is_planned = sample is results.primary and grouping is results.planned_grouping(sample)
            planned = planned_pairs if is_planned else {}
            every_pair = all_pairs(grouping, results.names(grouping.by))
            comparisons = [planned.get(frozenset(each.weights), each) for each in every_pair]
            adjusted = holm([each.t.p for each in comparisons])
            for comparison, p_holm in zip(comparisons, adjusted, strict=True):
                yield {
                    **_grouping_columns(results, grouping),
                    **_every_test(comparison, with_items=len(comparisons) <= MAX_ITEM_PAIRS),
                    "p_holm": p_holm,
                    "confirmatory": frozenset(comparison.weights) in planned,
                }


def _every_test(comparison: Comparison, *, with_items: bool) -> Row:
    return {
        **comparison.row(),
        **{f"adjusted_{name}": value for name, value in asdict(comparison.adjusted).items()},
        "paired": comparison.paired,
        "rank_statistic": comparison.rank.statistic,
        "rank_p": comparison.rank.p,
        "item_p": comparison.item_p if with_items else math.nan,
        "effect_size": comparison.effect_size[0],
    }


def _grouping_columns(results: Results, grouping: Grouping) -> Row:
    return {"task": results.name, "outcome": grouping.sample.outcome.name, "by": grouping.by, "block": grouping.block}


def means(results: Results) -> Iterator[Row]:
    """Yield the rows of `outcome_means.csv`."""
    for sample in results.samples:
        for grouping in groupings(results, sample):
            for name in results.groups(grouping):
                yield {**_grouping_columns(results, grouping), "name": name, **grouping.summary(name)}


def order_effects(results: Results) -> Iterator[Row]:
    """Yield each block and corpus against the first, and the conditions where nothing came before them."""
    if not results.design.several_blocks:
        return
    for sample in results.samples:
        if sample.asked_once:
            continue
        shared = {"task": results.name, "outcome": sample.outcome.name}
        for term in ("block", "corpus"):
            first, *later = sorted(sample.rows[term].unique())
            for level in later:
                estimate = sample.order_model.contrast({(term, level): 1, (term, first): -1}, results.alpha)
                if not math.isnan(estimate.difference):
                    yield {**shared, "term": term, "a": str(level), "b": str(first), **asdict(estimate)}
        if results.design.kind == "within":
            first_block = sample.grouped("condition", min(results.design.first_blocks.values()))
            for comparison in all_pairs(first_block, results.cohort.conditions):
                yield {**shared, "term": "first block only", **comparison.row()}


def factorial(results: Results) -> Iterator[Row]:
    """Yield the rows of `factorial.csv`. Holm adjusts an outcome's main effects and its interactions separately."""
    for sample in results.samples:
        effects = [(each, effect) for each in results.factorials(sample) for effect in each.effects]
        p_values = pd.Series([effect.p for _, effect in effects], dtype=float)
        is_interaction = pd.Series([len(effect.factors) > 1 for _, effect in effects], dtype=bool)
        adjusted = p_values.groupby(is_interaction).transform(holm)
        for (analysis, effect), p_holm in zip(effects, adjusted, strict=True):
            estimate = t_test(effect.difference, effect.se, effect.error_df, results.alpha)
            yield {
                **asdict(effect),
                "task": results.name,
                "outcome": sample.outcome.name,
                "effect": ":".join(effect.factors),
                "within": any(name in analysis.within for name in effect.factors),
                "n": analysis.n,
                "low": estimate.low,
                "high": estimate.high,
                "p_holm": p_holm,
                "levels": "; ".join(", ".join(analysis.factors[name]) for name in effect.factors),
                "conditions": ", ".join(analysis.crossing.cells),
                "declared": analysis.crossing.declared,
            }


def trial_outcomes(results: Results) -> pd.DataFrame:
    """Return every outcome of each analysed trial."""
    trials = results.analysed_trials[["participant", "sequence", "block", "condition", "corpus"]]
    values = {sample.outcome.name: values_on(trials, sample.outcome) for sample in results.samples}
    table = pd.concat([trials, pd.DataFrame(values, trials.index)], axis=1)
    table.insert(0, "task", results.name)
    return table.sort_values(["participant", "block"])
