"""The rows of the tables that cover every outcome."""

import math
from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from crowdtrial.analysis.outcomes.comparison import ESTIMATE, Comparison, all_pairs
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Grouping, Sample, values_on
from crowdtrial.analysis.stats.contrasts import holm, t_test
from crowdtrial.config.plan import MIN_TESTED

Row = dict[str, object]
_OF_A_TRIAL = ["participant", "sequence", "block", "condition", "corpus"]


def groupings(results: Results, sample: Sample) -> list[Grouping]:
    """Return the ways in which an outcome is compared. One that was asked once compares only different people."""
    design = results.design
    found: list[Grouping] = []
    if sample.outcome.is_preference:
        return found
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
    if sample is results.primary and results.planned.by != "system":
        planned = results.planned_grouping(sample)
        if not any(grouping is planned for grouping in found):
            found.append(planned)
    return found


def pairs(results: Results) -> Iterator[Row]:
    """Yield the rows of `outcomes.csv`. A pair that the plan names keeps the plan's direction and the plan's test."""
    confirmatory = zip(results.planned_comparisons, results.confirmatory.to_dict("records"), strict=False)
    planned_pairs = {frozenset(each.pair): (each, row) for each, row in confirmatory if each.pair}
    for sample in results.samples:
        for grouping in groupings(results, sample):
            is_planned = sample is results.primary and grouping is results.planned_grouping(sample)
            planned = planned_pairs if is_planned else {}
            every_pair = all_pairs(grouping, results.names(grouping))
            comparisons = [planned.get(frozenset(each.weights), (each, None)) for each in every_pair]
            by_person = holm([each.t.p for each, _ in comparisons])
            by_default = holm([each.default.p for each, _ in comparisons])
            for at, (comparison, test) in enumerate(comparisons):
                row = {**_grouping_columns(results, grouping), **_every_test(comparison)}
                row |= {"p_holm": by_person[at], "test_p_holm": by_default[at], "confirmatory": test is not None}
                if test:
                    row |= {f"test_{name}": test[name] for name in (*ESTIMATE, "p_holm")}
                yield row


def _every_test(comparison: Comparison) -> Row:
    return {
        **comparison.row(),
        **{f"adjusted_{name}": getattr(comparison.adjusted, name) for name in ESTIMATE},
        "paired": comparison.paired,
        "rank_statistic": comparison.rank.statistic,
        "rank_p": comparison.rank.p,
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
        if sample.asked_once or sample.outcome.is_preference or sample.rows["participant"].nunique() < MIN_TESTED:
            continue
        shared = {"task": results.name, "outcome": sample.outcome.name}
        for term in ("block", "corpus"):
            first, *later = sorted(sample.rows[term].unique())
            for level in later:
                estimate = sample.order_model.contrast({(term, level): 1, (term, first): -1}, results.alpha)
                estimate = sample.within_scale(estimate, {"later": 1, "first": -1})
                if not math.isnan(estimate.difference):
                    yield {**shared, "term": term, "a": str(level), "b": str(first), **asdict(estimate)}
        if results.design.kind == "within":
            first_block = sample.grouped("condition", min(results.design.first_blocks.values()))
            for comparison in all_pairs(first_block, results.cohort.conditions):
                yield {**shared, "term": "first block only", **comparison.sides(), **asdict(comparison.default)}


def factorial(results: Results) -> Iterator[Row]:
    """Yield the rows of `factorial.csv`. Holm adjusts an outcome's main effects and its interactions separately."""
    for sample in results.samples:
        if sample.outcome.is_preference:
            continue
        effects = [(each, effect) for each in results.factorials(sample) for effect in each.effects]
        p_values = pd.Series([effect.p for _, effect in effects], dtype=float)
        is_interaction = pd.Series([len(effect.factors) > 1 for _, effect in effects], dtype=bool)
        adjusted = p_values.groupby(is_interaction).transform(holm)
        for (analysis, effect), p_holm in zip(effects, adjusted, strict=True):
            estimate = t_test(effect.difference, effect.se, effect.error_df, results.alpha)
            estimate = sample.within_scale(estimate, {"positive cells": 2 ** (len(effect.factors) - 1)})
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


def of_trials(results: Results) -> list[Sample]:
    """Return the outcomes that have a column of `trial_outcomes.csv`. A mean of preferences would mean nothing."""
    taken = ["task", *_OF_A_TRIAL]
    return [each for each in results.samples if not each.outcome.is_preference and each.outcome.name not in taken]


def trial_outcomes(results: Results) -> pd.DataFrame:
    """Return every outcome of each analysed trial."""
    trials = results.analysed_trials[_OF_A_TRIAL]
    values = {sample.outcome.name: values_on(trials, sample.outcome) for sample in of_trials(results)}
    table = pd.concat([trials, pd.DataFrame(values, trials.index)], axis=1)
    table.insert(0, "task", results.name)
    return table.sort_values(["participant", "block"])
