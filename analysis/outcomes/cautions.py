"""Reasons to distrust the confirmatory result: a floor or a ceiling, and a few people who decide it."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.outcomes.findings import NAMED
from crowdtrial.analysis.outcomes.results import Results, digits_of
from crowdtrial.analysis.outcomes.sample import Sample
from crowdtrial.analysis.report.cautions import PILES_MISLEAD, few, piles, too_few
from crowdtrial.analysis.report.wording import count, p_is, rows
from crowdtrial.analysis.stats.fragility import deciding, extremes

FIRM = 1e-3
"""A p under this share of alpha is not searched for people who decide it."""


def cautions(results: Results) -> Iterator[str]:
    """Each is the rest of a sentence that begins with the task's name."""
    if not (sample := results.primary) or sample.rows.empty:
        return
    if piled := _piles(results, sample):
        yield f"{piled}. {PILES_MISLEAD}"
    view = results.planned_view(sample)
    sizes = {name: len(view.values(name)) for name in view.present(results.names(view.by))}
    if results.confirmatory["p"].notna().any() and (short := too_few("trustworthy tests", sizes, view.by)):
        yield f"{short} Read these results as a trial run."
    else:
        yield from _resting_on_few(results, sample)


def other_piles(results: Results) -> str:
    """The same of the outcomes that are not primary, or nothing."""
    found = [piled for sample in results.samples if sample is not results.primary if (piled := _piles(results, sample))]
    if len(found) > NAMED:
        found[NAMED:] = [f"and so for {count(len(found) - NAMED, 'more outcome')}"]
    return f"{'; '.join(found)}. {PILES_MISLEAD}" if found else ""


def _piles(results: Results, sample: Sample) -> str:
    view = results.planned_view(sample)
    groups = {name: view.values(name) for name in view.present(results.names(view.by))}
    return piles(groups, sample.outcome.title, digits_of(sample), sample.outcome.bounds)


def _resting_on_few(results: Results, sample: Sample) -> Iterator[str]:
    """Of the results that are significant, the weakest are tried."""
    tests, alpha = results.confirmatory, results.alpha
    weakest = tests[(tests["p_holm"] < alpha) & (tests["p_holm"] > FIRM * alpha)].sort_values("p", ascending=False)
    wide = results.planned_view(sample).wide
    for row, at in zip(rows(weakest.head(NAMED)), weakest.index, strict=False):
        weights = results.planned_comparisons[at].weights if results.planned_comparisons else {}
        groups = [wide[name] for name in weights or wide.columns]
        if not weights:
            groups += [wide[name] - wide.mean(axis=1) for name in wide.columns if results.layout.design != "between"]
        elif results.planned_comparisons[at].paired:
            groups = [(wide[list(weights)] * pd.Series(weights)).sum(axis=1, skipna=False)]

        def p_without(people: list[Hashable], contrast: str = row.contrast) -> float:
            rest = replace(sample, rows=sample.rows[~sample.rows["participant"].isin(people)])
            again = results.tested(rest, results.comparisons(rest))
            return float(again["p_holm"][again["contrast"] == contrast].max())

        gone, p = deciding(p_without, extremes(groups), row.n, alpha)
        if gone:
            then = "it cannot be tested" if math.isnan(p) else f"{'Holm ' if len(tests) > 1 else ''}{p_is(p)}"
            yield f"the result for {row.contrast} rests on {few(gone)}: without them {then}."
