"""The labelling report, section by section. Conditions are compared in `analysis.outcomes`."""

from collections.abc import Iterator, Sequence

from crowdtrial.analysis.labelling.advice import advice
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.labelling.performance import performance
from crowdtrial.analysis.labelling.raters import raters
from crowdtrial.analysis.report.methods import said_of_tasks
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.report.wording import count, listed, plain
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import TRIAL

_TIMINGS = {
    "none": "no suggestions",
    "before": "help before the answer",
    "on_request": "help on request",
    "after": "help after a first answer",
}
_SWITCHES = {
    "show_confidence": "the model's confidence",
    "show_explanation": "an explanation",
    "highlights": "highlights",
    "feedback": "feedback",
}


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    tasks = [Labellers(cohort) for cohort in cohorts]
    advised = advice(tasks)
    parts = [advised, performance(tasks), raters(tasks)] if advised.sections else [raters(tasks), performance(tasks)]
    methods = said_of_tasks({task.name: list(_methods(task)) for task in tasks})
    methods += [part.methods for part in parts]
    return Chapter(
        findings=[finding for part in parts for finding in part.findings],
        sections=[section for part in parts for section in part.sections],
        methods=" ".join(dict.fromkeys(filter(None, methods))),
        results=" ".join(part.results for part in parts if part.results),
        warnings=list(dict.fromkeys(text for task in tasks for text in _warnings(task))),
    )


def _methods(task: Labellers) -> Iterator[str]:
    info, answers = task.cohort.info, task.answers
    if len(answers):
        sizes = answers.groupby(TRIAL).size()
        items = answers["item"].nunique()
        some = f"{'a median of ' if sizes.nunique() > 1 else ''}{plain(sizes.median())} of"
        trial = " in each block" if task.cohort.several_blocks else ""
        yield f"People labelled {some if sizes.min() < items else 'all'} {count(items, 'item')}{trial}."
    conditions = []
    for condition in info.conditions:
        timing = _TIMINGS.get(str(condition.switches.get("suggestions")))
        if timing:
            shows = [text for name, text in _SWITCHES.items() if condition.switches.get(name)]
            unlabelled = ", without the model's label" if condition.switches.get("show_label") is False else ""
            conditions.append(f"{condition.name} ({timing}{f', with {listed(shows)}' if shows else ''}{unlabelled})")
    if len(conditions) > 1:
        yield f"The conditions were {listed(conditions)}."


def _warnings(task: Labellers) -> Iterator[str]:
    imported = (task.cohort.info.model_extra or {}).get("imported")
    if isinstance(imported, dict) and isinstance(imported.get("warnings"), list):
        yield from (f"From the import: {text}" for text in imported["warnings"])
    labels = set(task.answers["label"].unique()) - {""}
    for column, what in (("gold", "gold labels"), ("suggested", "suggestions")):
        others = set(task.answers[column].unique()) - {""}
        if labels and others and labels.isdisjoint(others) and not task.cohort.info.all_classes:
            yield f"{task.title}: no answer is written like any of the {what}. Give the classes the same names."
