"""The classifiers' accuracy in each condition, in the paper's terms. Every figure comes from `analysis.outcomes`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from crowdtrial.analysis.outcomes import columns
from crowdtrial.analysis.outcomes.columns import number_column
from crowdtrial.analysis.outcomes.comparison import Comparison, all_pairs
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Grouping
from crowdtrial.analysis.report.model import TASK, Chapter, Finding, ReportColumn, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import coverage, interval, listed, number, p_is, p_value, rows, signed
from crowdtrial.analysis.stats.contrasts import holm
from crowdtrial.analysis.teaching.columns import (
    AREA,
    BEHAVIOUR,
    mean_of,
)
from crowdtrial.analysis.teaching.outcomes import NAMES_IN_TABLES, OUTCOMES, Teachers

NEAR_CHANCE = 0.02
"""A condition whose mean final accuracy is no further above chance than this gets a warning."""
_NAMED = 3
_KS_METHOD = "Final accuracies were also compared by two-sided Kolmogorov-Smirnov tests that allow for ties."
_BEHAVIOUR = [mean_of(AREA).shown_as("Area", lambda row: number(row.area)), *map(mean_of, BEHAVIOUR)]
_MACRO_F1 = number_column("macro_f1", "The mean of the final macro-F1, which weighs each class alike.", "Macro-F1")
_KS = [
    TASK,
    columns.A.shown_as("Comparison", lambda row: f"{row.a} and {row.b}"),
    columns.B,
    number_column("statistic", "D, the largest gap between the two distribution functions.", "D"),
    columns.P.shown_as("p", lambda row: p_value(row.p) + ("" if row.exact else " (approximate)")),
    columns.P_HOLM.shown_as("Holm p"),
    columns.N_A,
    columns.N_B,
    ReportColumn("exact", "Whether the p-value is exact."),
]
_DIFFERENCES = [
    TASK,
    ReportColumn("outcome", "final or area.", "Outcome"),
    columns.A.shown_as("Comparison", columns.pair_name),
    columns.B,
    columns.N_A,
    columns.N_B,
    columns.DIFFERENCE.shown_as("Difference", lambda row: signed(row.difference)),
    columns.LOW.shown_as("Interval", lambda row: interval(row.low, row.high)),
    columns.HIGH,
    *columns.estimate_columns("g", "The difference in pooled standard deviations, unbiased.", "Hedges' g", digits=2),
    columns.P,
    columns.P_HOLM.shown_as("Holm p"),
]


def accuracies(task: Teachers, measure: str = "final_accuracy") -> Grouping:
    """Return the analysed people's final or mean accuracy, by condition."""
    return Results(task.cohort).by_condition(task.accuracy_outcomes[measure])


def summary_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    """Return each condition's final accuracy, and the means of what its people did."""
    table = columns.frame((row for task in tasks for row in _summaries(task)), [*_summary_columns(""), _MACRO_F1])
    return table if table["macro_f1"].notna().any() else table.drop(columns="macro_f1")


def ks_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    """Return the Kolmogorov-Smirnov test of each pair. As in R's reference, `a` comes before `b` in the alphabet."""
    entries = []
    for task in tasks:
        grouping = accuracies(task)
        for a, b in sorted(sorted(pair) for pair in task.pairs):
            comparison = Comparison(grouping, {a: 1, b: -1})
            if comparison.ks:
                entries.append({"task": task.name, **comparison.sides(), **asdict(comparison.ks)})
    table = columns.frame(entries, _KS)
    return table.assign(p_holm=table.groupby("task")["p"].transform(holm))


def accuracy_by_condition(
    tasks: Sequence[Teachers],
    originals: Sequence[Teachers],
    ks: pd.DataFrame,
    figure: Sequence[SectionContent],
    *,
    several_blocks: bool,
) -> Chapter:
    """Return the section. With `several_blocks` a task is one corpus or block, and its tests are left out."""
    summary = summary_table(tasks)
    summary_columns = _summary_columns(coverage(*(task.alpha for task in tasks)))
    if "macro_f1" in summary:
        summary_columns.append(_MACRO_F1)
    area = "Area is a person's mean accuracy over the trial."
    contents = [*figure, Table("summary", "Final accuracy in each condition.", summary, summary_columns, area)]
    warnings = [text for task in tasks for text in _at_chance(task)]
    if several_blocks:
        return Chapter([], [ReportSection("Accuracy by condition", contents)], warnings=warnings)

    contents += [
        Table(
            "ks",
            "Exploratory: two-sided Kolmogorov-Smirnov tests of final accuracy.",
            ks,
            _KS,
            "The p-values are exact with ties. Holm's adjustment is over each task's pairs.",
        ),
        Table(
            "differences",
            "Differences in mean accuracy, with Hedges' g.",
            columns.frame((row for task in tasks for row in _differences(task)), _DIFFERENCES),
            _DIFFERENCES,
            "Welch's intervals and tests. Holm adjusts within each task and outcome. Intervals are not adjusted.",
            on_page=False,
        ),
    ]
    results = [Finding("", text) for task in originals for text in _ks_results(task, ks)]
    return Chapter([], [ReportSection("Accuracy by condition", contents)], _KS_METHOD, results, warnings)


def _summary_columns(level: str) -> list[ReportColumn]:
    return [
        TASK,
        columns.CONDITION,
        columns.N,
        number_column("mean", "The mean final accuracy.", "Mean"),
        number_column("sd", "The standard deviation of final accuracy.", "SD"),
        number_column("median", "The median final accuracy.", "Median"),
        columns.LOW.shown_as(f"{level} interval of the mean", lambda row: interval(row.low, row.high)),
        columns.HIGH,
        *_BEHAVIOUR,
    ]


def _summaries(task: Teachers) -> Iterator[dict[str, object]]:
    final = accuracies(task)
    macro_f1 = task.cohort.analysed["accuracy"].groupby("participant")["macro_f1"].last()
    for condition in task.cohort.conditions:
        people = task.analysed[task.analysed["condition"] == condition]
        behaviour = people.rename(columns=NAMES_IN_TABLES)
        yield {
            "task": task.name,
            "condition": condition,
            **final.summary(condition),
            **{column.name: behaviour[column.name].mean() for column in _BEHAVIOUR},
            "macro_f1": macro_f1.reindex(people.index).mean(),
        }


def _differences(task: Teachers) -> Iterator[dict[str, object]]:
    """Yield the rows of `differences.csv`, with those of the primary outcome first."""
    others = [measure for measure in OUTCOMES if measure != task.primary]
    for measure in (task.primary, *others):
        comparisons = all_pairs(accuracies(task, measure), task.cohort.conditions)
        adjusted = holm([comparison.t.p for comparison in comparisons])
        for comparison, p_holm in zip(comparisons, adjusted, strict=True):
            effect_size = dict(zip(("g", "g_low", "g_high"), comparison.effect_size, strict=True))
            yield {
                "task": task.name,
                "outcome": NAMES_IN_TABLES[measure],
                **comparison.row(),
                **effect_size,
                "p_holm": p_holm,
            }


def _ks_results(task: Teachers, ks: pd.DataFrame) -> Iterator[str]:
    tests = [
        f"D = {number(row.statistic, 2)} ({p_is(row.p)}) for {row.a} against {row.b}"
        for row in rows(ks[ks["task"] == task.name])
    ]
    if 0 < len(tests) <= _NAMED:
        yield f"On the {task.title} task, unadjusted KS tests of final accuracy gave {listed(tests)}."


def _at_chance(task: Teachers) -> Iterator[str]:
    chance = task.chance
    for condition in task.cohort.conditions:
        final = task.values(condition, "final_accuracy")
        if len(final) and final.mean() <= chance + NEAR_CHANCE:
            yield (
                f"{task.title}: accuracy in {condition} stays at chance. It ends at {number(final.mean())}, and always "
                f"naming one class gives {number(chance)}. A longer trial or another learner may help."
            )
