"""Reasons to distrust the confirmatory result: a floor or a ceiling, a few people who decide it, and unused rows.

Each sentence starts in lower case, to follow the task's name.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from crowdtrial.analysis.outcomes.comparison import Comparison
from crowdtrial.analysis.outcomes.findings import NAMED
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Sample
from crowdtrial.analysis.outcomes.surveys import PREFIX, answers_of, questions_of
from crowdtrial.analysis.report.cautions import FLOORS_MISLEAD, floors_and_ceilings, named_people
from crowdtrial.analysis.report.wording import count, listed, p_is, rows
from crowdtrial.analysis.stats.fragility import extremes, influential_participants

FIRM = 1e-3
"""A p under this share of alpha is not searched for influential participants."""


def cautions(results: Results) -> Iterator[str]:
    """Yield the reasons to distrust the test of the primary outcome."""
    sample = results.primary
    if not sample or sample.rows.empty:
        return
    clause = _floor_or_ceiling(results, sample)
    if clause:
        yield f"{clause}. {FLOORS_MISLEAD}"
    yield from _resting_on_few(results, sample)


def other_floors_and_ceilings(results: Results) -> Iterator[str]:
    """Yield one caution on the floors and ceilings of the outcomes that are not primary, if they have any."""
    clauses = [_floor_or_ceiling(results, sample) for sample in results.samples if sample is not results.primary]
    clauses = [clause for clause in clauses if clause]
    if len(clauses) > NAMED:
        clauses[NAMED:] = [f"and so for {count(len(clauses) - NAMED, 'more outcome')}"]
    if clauses:
        yield f"{'; '.join(clauses)}. {FLOORS_MISLEAD}"


def _floor_or_ceiling(results: Results, sample: Sample) -> str:
    if results.planned.compares_items or sample.outcome.is_preference:
        return ""
    grouping = results.planned_grouping(sample)
    groups = {name: grouping.values(name) for name in results.groups(grouping)}
    return floors_and_ceilings(
        groups, sample.outcome.title, sample.digits, sample.outcome.bounds, sample.outcome.unstarted
    )


def _resting_on_few(results: Results, sample: Sample) -> Iterator[str]:
    """Yield a caution on each of the weakest significant results that goes without one or two people."""
    if results.planned.compares_items:
        return
    tests, alpha = results.confirmatory, results.alpha
    is_weak = (tests["p_holm"] < alpha) & (tests["p_holm"] > FIRM * alpha)
    weakest = tests[is_weak].sort_values("p", ascending=False).head(NAMED)
    for at, row in zip(weakest.index, rows(weakest), strict=True):
        comparison = results.planned_comparisons[at] if results.planned_comparisons else None
        candidates = extremes(_tested_values(results, sample, comparison))
        p_without = partial(_p_without, results, sample, row.contrast)
        people, p = influential_participants(p_without, candidates, row.n, alpha)
        if not people:
            continue
        adjustment = "Holm " if len(tests) > 1 else ""
        consequence = "it cannot be tested" if pd.isna(p) else adjustment + p_is(p)
        yield f"the result for {row.contrast} rests on {named_people(people)}: without them {consequence}."


def _tested_values(results: Results, sample: Sample, comparison: Comparison | None) -> list["pd.Series[float]"]:
    """Return the people's values whose means decide a comparison or, without one, the F test."""
    wide = results.planned_grouping(sample).wide
    if comparison is None:
        values = [wide[name] for name in wide.columns]
        if results.design.kind != "between":
            values += [wide[name] - wide.mean(axis=1) for name in wide.columns]
        return values
    if comparison.paired:
        weighted = wide[list(comparison.weights)] * pd.Series(comparison.weights)
        return [weighted.sum(axis=1, skipna=False)]
    return [wide[name] for name in comparison.weights]


def _p_without(results: Results, sample: Sample, contrast: str, people: list[Hashable]) -> float:
    rest = replace(sample, rows=sample.rows[~sample.rows["participant"].isin(people)])
    tests = results.run_planned_test(rest, results.comparisons(rest))
    return float(tests["p_holm"][tests["contrast"] == contrast].max())


def unused(results: Results) -> Iterator[str]:
    """Yield warnings of rows that belong to someone who is analysed, and yet count for nothing."""
    cohort = results.cohort
    trials = cohort.tables["trials"]
    is_excluded = cohort.people["excluded"].reindex(trials["participant"]).to_numpy(bool)
    incomplete = trials[~is_excluded & (trials["status"] != "complete")]
    if len(incomplete):
        yield (
            f"the analysis leaves out {count(len(incomplete), 'trial')} that people who finished did not complete "
            f"({incomplete['status'].iloc[0][:40]})."
        )
    if not results.has_ratings:
        return
    numeric = {sample.outcome.name.removeprefix(PREFIX) for sample in results.samples}
    answers = answers_of(cohort.analysed)
    answers = answers[answers["question"].isin(numeric - questions_of(cohort.info.questionnaires).keys())]
    lacks_block = (answers["block"] == 0) & (answers.groupby("question")["block"].transform("max") > 0)
    for left_out, lacking in ((answers[answers["value"].isna()], "number"), (answers[lacks_block], "block")):
        if len(left_out):
            first = left_out.iloc[0]
            questions = listed(left_out["question"].unique()[:NAMED])
            yield (
                f"the analysis leaves out {count(len(left_out), 'answer')} to {questions} with no {lacking}, such as "
                f"{first['participant']}'s {first['answer'][:40]!r}."
            )
