"""Which condition trained the better classifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.model import Block, Chapter, Note, ReportSection, Table
from crowdtrial.analysis.report.wording import (
    Headings,
    count,
    coverage,
    interval,
    listed,
    number,
    p_is,
    p_value,
    rows,
    shown,
    signed,
    table_of,
)
from crowdtrial.analysis.stats.contrasts import contrast, hedges_g, holm
from crowdtrial.analysis.stats.ks import ks_test
from crowdtrial.analysis.teaching.outcomes import OUTCOMES, Floats, Teachers

NEAR_CHANCE = 0.02
"""A condition whose mean final accuracy is no further above chance than this gets a warning."""
_NAMED = 3


def summary_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    columns = "task condition n mean sd median low high area docs words volunteered error_rate entropy"
    return table_of((row for task in tasks for row in _summaries(task)), columns)


def ks_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    """As R's reference has it, `a` comes before `b` in the alphabet."""
    entries = (
        {"task": task.name, "a": a, "b": b, "n_a": len(x), "n_b": len(y), **asdict(ks_test(x, y))}
        for task in tasks
        for a, b in sorted(sorted(pair) for pair in task.pairs)
        for x, y in [(task.values(a, "final"), task.values(b, "final"))]
    )
    return adjusted(table_of(entries, "task a b statistic p p_holm n_a n_b exact"), ["task"])


def differences_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    entries = (
        {
            "task": task.name,
            "outcome": outcome,
            **difference(a, b, task.values(a, outcome), task.values(b, outcome), task.alpha),
        }
        for task in tasks
        for outcome in sorted(OUTCOMES, key=lambda name: name != task.primary)
        for a, b in task.pairs
    )
    columns = "task outcome a b n_a n_b difference low high g g_low g_high p p_holm"
    return adjusted(table_of(entries, columns), ["task", "outcome"])


def comparisons(
    tasks: Sequence[Teachers], leading: Sequence[Teachers], ks: pd.DataFrame, figure: Sequence[Block]
) -> Chapter:
    """`leading` are the tasks that the findings speak of."""
    summary, differences = summary_table(tasks), differences_table(tasks)
    level = listed(dict.fromkeys(coverage(task.alpha) for task in tasks))
    means: Headings = {
        "Condition": "condition",
        "People": "n",
        "Mean": lambda row: number(row.mean),
        f"{level} interval": lambda row: interval(row.low, row.high),
        "SD": lambda row: number(row.sd),
        "Median": lambda row: number(row.median),
        "Area": lambda row: number(row.area),
    }
    gaps: Headings = {
        "Outcome": "outcome",
        **gap_headings(level),
        "Hedges' g": lambda row: f"{number(row.g, 2)} {interval(row.g_low, row.g_high, 2)}".removesuffix(" –"),
        "p": lambda row: p_value(row.p),
        "Holm p": lambda row: p_value(row.p_holm),
    }
    tests: Headings = {
        "Comparison": lambda row: f"{row.a} and {row.b}",
        "D": lambda row: number(row.statistic),
        "p": lambda row: p_value(row.p) + ("" if row.exact else " (approximate)"),
        "Holm p": lambda row: p_value(row.p_holm),
    }
    area = "Area is the area under a person's curve, divided by the trial's length."
    blocks: list[Block] = [
        *figure,
        *(Note(text) for task in tasks for text in _gaps_in(task, differences)),
        Table("summary", "Final accuracy in each condition.", summary, shown(summary, means), area),
        Table(
            "ks",
            "Two-sided Kolmogorov-Smirnov tests of final accuracy.",
            ks,
            shown(ks, tests),
            "The p-values are exact with ties. Holm's adjustment is over each task's pairs.",
        ),
        Table(
            "differences",
            "Differences in mean accuracy, with Welch's intervals and tests.",
            differences,
            shown(differences, gaps),
            "The primary outcome is first. Holm adjusts within each task and outcome. Intervals are not adjusted.",
        ),
    ]
    return Chapter(
        findings=[text for task in leading for text in _findings(task, differences)],
        sections=[ReportSection("Accuracy by condition", blocks)],
        results=" ".join(_results(task, summary, ks, differences) for task in leading),
        warnings=[text for task in tasks for text in _at_chance(task)],
    )


def gap_headings(level: str) -> Headings:
    return {
        "Comparison": lambda row: f"{row.a} − {row.b}",
        "Difference": lambda row: signed(row.difference),
        f"{level} interval": lambda row: interval(row.low, row.high),
    }


def _summaries(task: Teachers) -> Iterator[dict[str, object]]:
    for condition in task.cohort.conditions:
        people = task.analysed[task.analysed["condition"] == condition]
        final = people["final"].dropna()
        mean = contrast([final], [1], task.alpha)
        yield {
            "task": task.name,
            "condition": condition,
            "n": len(final),
            "mean": mean.difference,
            "sd": final.std(),
            "median": final.median(),
            "low": mean.low,
            "high": mean.high,
            **{name: people[name].mean() for name in ("area", "docs", "words", "volunteered", "error_rate", "entropy")},
        }


def difference(a: str, b: str, x: Floats, y: Floats, alpha: float) -> dict[str, object]:
    effect = dict(zip(("g", "g_low", "g_high"), hedges_g(x, y, alpha), strict=True))
    return {"a": a, "b": b, "n_a": len(x), "n_b": len(y), **asdict(contrast([x, y], [1, -1], alpha)), **effect}


def adjusted(tests: pd.DataFrame, family: list[str]) -> pd.DataFrame:
    return tests.assign(p_holm=tests.groupby(family)["p"].transform(holm))


def _primary(task: Teachers, differences: pd.DataFrame) -> pd.DataFrame:
    return differences[(differences["task"] == task.name) & (differences["outcome"] == task.primary)]


def _gaps_in(task: Teachers, differences: pd.DataFrame) -> Iterator[str]:
    if task.analysed.empty:
        yield f"{task.title}: nobody is left to analyse. The section on participants says why."
    elif missing := int(task.analysed["final"].isna().sum()):
        yield f"{task.title}: the tables give no accuracy for {count(missing, 'participant')}, who cannot be compared."
    if not task.pairs:
        yield f"{task.title}: comparisons need accuracies from two conditions."
    elif _primary(task, differences)["p"].isna().any():
        yield f"{task.title}: intervals and t tests need two people in each condition, and accuracies that vary."


def _findings(task: Teachers, differences: pd.DataFrame) -> Iterator[str]:
    means = task.analysed.groupby("condition")[task.primary].mean().dropna().sort_values(ascending=False, kind="stable")
    if means.empty:
        yield f"{task.title}: there are no accuracies to analyse."
        return
    ranked = [f"{number(mean)} in {name}" for name, mean in means.items()]
    levels = listed(ranked) if len(ranked) <= 4 else f"between {ranked[-1]} and {ranked[0]}"
    yield f"{task.title}: {OUTCOMES[task.primary]} averaged {levels}."
    tested = _primary(task, differences).dropna(subset="p")
    clear = tested[tested["p_holm"] < task.alpha].sort_values("p", kind="stable")
    said = [_ahead(row) for row in rows(clear.head(_NAMED))]
    if len(clear):
        which = f"of {len(tested)} pairs, {len(clear)} clearly {'differs' if len(clear) == 1 else 'differ'}"
        opening = "the difference is clear" if len(tested) == 1 else which
        yield f"{task.title}: {opening}{'. The clearest' if len(clear) > _NAMED else ''}: {'; '.join(said)}."
    elif len(tested):
        least = p_is(tested["p_holm"].min())
        yield f"{task.title}: no two conditions clearly differ (the smallest Holm-adjusted {least})."


def _ahead(row: Any) -> str:
    if row.difference > 0:
        a, b, bounds = row.a, row.b, interval(row.low, row.high)
    else:
        a, b, bounds = row.b, row.a, interval(-row.high, -row.low)
    return f"{a} beat {b} by {number(abs(row.difference))} {bounds}, Holm {p_is(row.p_holm)}"


def _results(task: Teachers, summary: pd.DataFrame, ks: pd.DataFrame, differences: pd.DataFrame) -> str:
    own = summary[(summary["task"] == task.name) & (summary["n"] > 0)]
    if own.empty:
        return f"The {task.title} task has no accuracies."
    means = listed(f"{number(row.mean)} (SD {number(row.sd)}, n = {row.n}) in {row.condition}" for row in rows(own))
    sentences = [f"On the {task.title} task, mean final accuracy was {means}."]
    tested = _primary(task, differences).dropna(subset="p")
    if len(task.pairs) > _NAMED:
        clear = (tested["p_holm"] < task.alpha).sum()
        return f"{sentences[0]} Of {len(tested)} pairs, {clear} differed in {OUTCOMES[task.primary]} (Welch, Holm)."
    if gaps := [
        f"{signed(row.difference)} for {row.a} against {row.b} "
        f"({coverage(task.alpha)} CI {interval(row.low, row.high)}, g = {number(row.g, 2)}, "
        f"Holm-adjusted {p_is(row.p_holm)})"
        for row in rows(tested)
    ]:
        sentences.append(f"The difference in {OUTCOMES[task.primary]} was {listed(gaps)}.")
    if tests := [
        f"D = {number(row.statistic, 2)} ({p_is(row.p)}) for {row.a} against {row.b}"
        for row in rows(ks[ks["task"] == task.name])
    ]:
        sentences.append(f"Unadjusted KS tests of final accuracy gave {listed(tests)}.")
    return " ".join(sentences)


def _at_chance(task: Teachers) -> Iterator[str]:
    chance = task.cohort.info.corpus.majority_share or 1 / task.classes
    for condition in task.cohort.conditions:
        if len(final := task.values(condition, "final")) and final.mean() <= chance + NEAR_CHANCE:
            yield (
                f"{task.title}: accuracy in {condition} stays at chance. It ends at {number(final.mean())}, and always "
                f"naming one class gives {number(chance)}. A longer trial or another learner may help."
            )
