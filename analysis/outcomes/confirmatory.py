"""The part of every report that answers the study's question: the confirmatory test."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from crowdtrial.analysis.outcomes import figures
from crowdtrial.analysis.outcomes.cautions import cautions
from crowdtrial.analysis.outcomes.findings import findings, missing
from crowdtrial.analysis.outcomes.glossary import GLOSSARY
from crowdtrial.analysis.outcomes.headings import Format, f_test
from crowdtrial.analysis.outcomes.planned import METHODS
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.unused import unused
from crowdtrial.analysis.report import wording
from crowdtrial.analysis.report.model import Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import Headings, coverage, interval, listed, p_value, shown
from crowdtrial.analysis.tables.info import StudyInfo

_MAX_PANELS = 9
_MAX_ROWS = 15


def confirmatory(tasks: Sequence[Results]) -> Chapter:
    if not (tasks := [task for task in tasks if task.primary]):
        return Chapter([], [])
    said = [(task.cohort.title, text) for task in tasks for text in findings(task)]
    doubts = [(task.cohort.title, text) for task in tasks for text in cautions(task)]
    data = pd.concat([task.confirmatory for task in tasks if len(task.confirmatory)] or [tasks[0].confirmatory])
    blocks: list[SectionContent] = [
        *(Note(f"{task.cohort.title}: {text}") for task in tasks for text in missing(task)),
        *_figure(tasks),
        _table(tasks, data),
    ]
    paragraphs = (
        f"On the {task.cohort.title} task, {' '.join(text[:1].upper() + text[1:] if at else text for at, text in own)}"
        for task in tasks
        if (own := list(enumerate(text for title, text in (*said, *doubts) if title == task.cohort.title)))
    )
    return Chapter(
        wording.findings(said),
        [ReportSection("The confirmatory test", blocks, leading=True)],
        methods=" ".join(dict.fromkeys(_methods(tasks))),
        results=" ".join(paragraphs),
        warnings=wording.findings([*doubts, *((task.cohort.title, text) for task in tasks for text in unused(task))]),
        glossary=GLOSSARY | {each.name: f"The outcome: {each.title}." for task in tasks for each in task.outcomes},
    )


def _methods(tasks: Sequence[Results]) -> Iterator[str]:
    for task in tasks:
        if task.primary and task.confirmatory["p"].notna().any():
            yield (
                f"The confirmatory test was {task.planned.described(task.primary.outcome.title)}, at a level of "
                f"{task.alpha:g}. Intervals cover {coverage(task.alpha)}, and every other test is exploratory."
            )
        if task.planned.by == "condition" and any(each.adjusted.p <= 1 for each in task.planned_comparisons):
            yield "Differences that allow for order are from least squares on participant, block, corpus and condition."


def _figure(tasks: Sequence[Results]) -> Iterator[Figure]:
    panels = [
        (task, sample)
        for task in tasks
        if (sample := task.primary) and task.confirmatory["p"].notna().any() and not task.told_by_its_kind
    ][:_MAX_PANELS]
    if panels:
        groups = max(len(task.cohort.conditions) for task, _ in panels)
        level = coverage(*(task.alpha for task, _ in panels))
        if all(task.planned.by == "sequence" and task.planned.block for task, _ in panels):
            caption = f"The primary outcome: each sequence's mean at each block, with its {level} interval."
        else:
            joined = any(task.layout.design != "between" for task, _ in panels)
            each = "A line joins one person's trials" if joined else "A dot is a person"
            caption = f"The primary outcome. {each}, and beside them is the mean with its {level} interval."
        draw = partial(figures.by_design, panels, groups)
        yield Figure("primary_outcome", caption, draw, figures.size_of(len(panels), groups))


def _planned_ahead(info: StudyInfo) -> bool:
    return bool(info.frozen or (info.registration and not info.registration.people_before))


def _table(tasks: Sequence[Results], data: pd.DataFrame) -> Table:
    form, tested = Format(tasks), data[data["p"].notna()]
    headings: Headings = {
        "Comparison": lambda row: row.contrast.replace(":", " × ") if row.method == "anova" else row.contrast
    }
    headings["People"] = "n"
    if tested["difference"].notna().any():
        headings |= form.estimate
    if tested["f"].notna().any():
        headings["F (df)"] = f_test
    headings["p"] = lambda row: p_value(row.p)
    if tested["task"].duplicated().any():
        headings["Holm p"] = lambda row: p_value(row.p_holm)
    if tested["margin"].notna().any():
        level = coverage(*(2 * task.alpha for task in tasks))
        headings[f"{level} interval"] = lambda row: interval(
            row.equivalence_low, row.equivalence_high, form.digits(row)
        )
        if (tested["test"] != "equivalence").any():
            headings["Equivalence p"] = lambda row: p_value(row.equivalence_p)
    titles = listed(dict.fromkeys(task.primary.outcome.title for task in tasks if task.primary))
    blocks = listed(f"{block:.0f}" for block in tested["block"].dropna().unique())
    how = listed(METHODS[method] for method in tested["method"].unique())
    if (tested["test"] == "equivalence").any():
        how += ", as two one-sided tests of equivalence"
    notes = ["Intervals are not adjusted."] if "Holm p" in headings else []
    if not all(_planned_ahead(task.cohort.info) or task.cohort.tables.simulated for task in tasks):
        notes.append("The tables record no frozen plan, so nothing shows that this test was chosen in advance.")
    if any(len(task.samples) > 1 and not (task.cohort.info.name or task.cohort.tables.plan_changes) for task in tasks):
        notes.append("For another outcome of tables/outcomes.csv, add --set primary_outcome=NAME.")
    caption = f"The test of {titles}{f' at block {blocks}' if blocks else ''}{f', by {how}' if how else ''}."
    return Table("confirmatory", caption, data, shown(tested, headings), " ".join(notes), len(tested) > _MAX_ROWS)
