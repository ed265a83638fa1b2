"""The report's section on questions other than the label: scores against gold, and reliance on a suggestion."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.headings import UNFOLDED, group_columns, level
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.outcomes import columns
from crowdtrial.analysis.report.model import Chapter, Finding, ReportColumn, ReportSection, Table
from crowdtrial.analysis.report.wording import listed, rows, span, with_interval

_NAMED = 4


def question_scores(tasks: Sequence[Labellers]) -> Chapter:
    """Return the section, if any such question has a right answer or a suggestion."""
    entries = [row for task in tasks for row in _scores(task)]
    if not entries:
        return Chapter([], [])
    table_columns = [
        *(column for column in group_columns(entries) if column.name != "corpus"),
        ReportColumn("question", "The question."),
        columns.OUTCOME,
        ReportColumn("measure", "The outcome in words.", "Measure"),
        ReportColumn("against", "gold or suggestion."),
        columns.N,
        ReportColumn("mean", "The mean of the people's values.", f"Mean [{level(tasks)}]", _mean),
        columns.LOW,
        columns.HIGH,
    ]
    scores = columns.frame(entries, table_columns)
    footnote = ""
    if (scores["against"] == "suggestion").any():
        footnote = (
            "Agreement is giving the suggested answer exactly, whether or not it was shown. Over-reliance is doing so "
            "when it is wrong, and under-reliance is not doing so when it is right."
        )
    findings = [finding for task in tasks for finding in _finding(task, scores)]
    caption = "Answers compared with gold and with the suggestions: means over people."
    table = Table("question_scores", caption, scores, table_columns, footnote, folded=len(scores) > 2 * UNFOLDED)
    return Chapter(findings, [ReportSection("Scores by question", [table])])


def _finding(task: Labellers, scores: pd.DataFrame) -> Iterator[Finding]:
    """Yield the scores against gold, except for the primary outcome, which has a finding of its own."""
    graded = scores[(scores["task"] == task.name) & (scores["against"] == "gold")]
    if task.results.primary:
        graded = graded[graded["outcome"] != task.results.primary.outcome.name]
    brief, in_full = [], []
    for measure, own in list(graded.groupby("measure", sort=False))[:_NAMED]:
        means = span(own["mean"]) + (" by condition" if len(own) > 1 else "")
        brief.append(f"{measure!s} was {means}")
        in_full.append(f"{measure!s} was {means if len(own) > 1 else _mean(rows(own)[0])}")
    if brief:
        yield Finding(task.title, f"against gold, {listed(brief)}.", f"against gold, {listed(in_full)}.")


def _mean(row: Any) -> str:
    return with_interval(row.mean, row.low, row.high)


def _scores(task: Labellers) -> Iterator[dict[str, object]]:
    for answered in task.questions:
        for against, outcomes in (("gold", answered.gold_outcomes()), ("suggestion", answered.reliance_outcomes())):
            for outcome in outcomes:
                grouping = task.results.by_condition(outcome)
                keys = {"task": task.name, "question": answered.question.name, "against": against}
                keys |= {"outcome": outcome.name, "measure": outcome.title}
                for condition in task.results.groups(grouping):
                    yield {**keys, "condition": condition, **grouping.summary(condition)}
