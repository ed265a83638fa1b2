"""The classifiers' accuracy in each condition, and the paper's test of it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from crowdtrial.analysis.report.model import Chapter, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    Headings,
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
    with_interval,
)
from crowdtrial.analysis.stats.contrasts import contrast, hedges_g, holm
from crowdtrial.analysis.stats.ks import ks_test
from crowdtrial.analysis.teaching.outcomes import OUTCOMES, Floats, Teachers

NEAR_CHANCE = 0.02
"""A condition whose mean final accuracy is no further above chance than this gets a warning."""
_NAMED = 3
_KS_METHOD = "Final accuracies were also compared by two-sided Kolmogorov-Smirnov tests that allow for ties."


def summary_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    columns = "task condition n mean sd median low high area docs words volunteered error_rate entropy"
    table = table_of((row for task in tasks for row in _summaries(task)), f"{columns} macro_f1")
    return table if table["macro_f1"].notna().any() else table.drop(columns="macro_f1")


def ks_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    """As R's reference has it, `a` comes before `b` in the alphabet."""
    entries = (
        {"task": task.name, "a": a, "b": b, "n_a": len(x), "n_b": len(y), **asdict(ks_test(x, y))}
        for task in tasks
        for a, b in sorted(sorted(pair) for pair in task.pairs)
        for x, y in [(task.values(a, "final"), task.values(b, "final"))]
    )
    return _adjusted(table_of(entries, "task a b statistic p p_holm n_a n_b exact"), ["task"])


def differences_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    entries = (
        {
            "task": task.name,
            "outcome": outcome,
            **_difference(a, b, task.values(a, outcome), task.values(b, outcome), task.alpha),
        }
        for task in tasks
        for outcome in sorted(OUTCOMES, key=lambda name: name != task.primary)
        for a, b in task.pairs
    )
    columns = "task outcome a b n_a n_b difference low high g g_low g_high p p_holm"
    return _adjusted(table_of(entries, columns), ["task", "outcome"])


def comparisons(
    tasks: Sequence[Teachers],
    leading: Sequence[Teachers],
    ks: pd.DataFrame,
    figure: Sequence[SectionContent],
    *,
    several_blocks: bool,
) -> Chapter:
    """`leading` are not replays. With `several_blocks` a task is one corpus or block, and its tests are left out."""
    summary, differences = summary_table(tasks), differences_table(tasks)
    level = coverage(*(task.alpha for task in tasks))
    means: Headings = {
        "Condition": "condition",
        "People": "n",
        "Mean": lambda row: number(row.mean),
        f"{level} interval": lambda row: interval(row.low, row.high),
        "SD": lambda row: number(row.sd),
        "Median": lambda row: number(row.median),
        "Area": lambda row: number(row.area),
    }
    if "macro_f1" in summary:
        means["Macro-F1"] = lambda row: number(row.macro_f1)
    gaps: Headings = {
        "Outcome": "outcome",
        **_gap_headings(level),
        "Hedges' g": lambda row: with_interval(row.g, row.g_low, row.g_high, 2),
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
    blocks: list[SectionContent] = [
        *figure,
        Table("summary", "Final accuracy in each condition.", summary, shown(summary, means), area),
    ]
    if not several_blocks:
        exact = "The p-values are exact with ties. Holm's adjustment is over each task's pairs."
        blocks += [
            Table(
                "ks", "Exploratory: two-sided Kolmogorov-Smirnov tests of final accuracy.", ks, shown(ks, tests), exact
            ),
            Table(
                "differences",
                "Differences in mean accuracy, with Hedges' g.",
                differences,
                shown(differences, gaps),
                "Welch's intervals and tests. Holm adjusts within each task and outcome. Intervals are not adjusted.",
                on_page=False,
            ),
        ]
    return Chapter(
        findings=[],
        sections=[ReportSection("Accuracy by condition", blocks)],
        methods="" if several_blocks else _KS_METHOD,
        results="" if several_blocks else " ".join(filter(None, (_results(task, ks) for task in leading))),
        warnings=[text for task in tasks for text in _at_chance(task)],
    )


def _gap_headings(level: str) -> Headings:
    return {
        "Comparison": lambda row: f"{row.a} − {row.b}",
        "Difference": lambda row: signed(row.difference),
        f"{level} interval": lambda row: interval(row.low, row.high),
    }


def _summaries(task: Teachers) -> Iterator[dict[str, object]]:
    macro_f1 = task.cohort.analysed["accuracy"].groupby("participant")["macro_f1"].last()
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
            "macro_f1": macro_f1.reindex(people.index).mean(),
            **{name: people[name].mean() for name in ("area", "docs", "words", "volunteered", "error_rate", "entropy")},
        }


def _difference(a: str, b: str, x: Floats, y: Floats, alpha: float) -> dict[str, object]:
    effect = dict(zip(("g", "g_low", "g_high"), hedges_g(x, y, alpha), strict=True))
    return {"a": a, "b": b, "n_a": len(x), "n_b": len(y), **asdict(contrast([x, y], [1, -1], alpha)), **effect}


def _adjusted(tests: pd.DataFrame, family: list[str]) -> pd.DataFrame:
    return tests.assign(p_holm=tests.groupby(family)["p"].transform(holm))


def _results(task: Teachers, ks: pd.DataFrame) -> str:
    tests = [
        f"D = {number(row.statistic, 2)} ({p_is(row.p)}) for {row.a} against {row.b}"
        for row in rows(ks[ks["task"] == task.name])
    ]
    if not 0 < len(tests) <= _NAMED:
        return ""
    return f"On the {task.title} task, unadjusted KS tests of final accuracy gave {listed(tests)}."


def _at_chance(task: Teachers) -> Iterator[str]:
    chance = task.cohort.info.corpus.majority_share or 1 / task.classes
    for condition in task.cohort.conditions:
        if len(final := task.values(condition, "final")) and final.mean() <= chance + NEAR_CHANCE:
            yield (
                f"{task.title}: accuracy in {condition} stays at chance. It ends at {number(final.mean())}, and always "
                f"naming one class gives {number(chance)}. A longer trial or another learner may help."
            )
