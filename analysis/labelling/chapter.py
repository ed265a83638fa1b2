"""The labelling report, section by section. Conditions are compared in `analysis.outcomes`."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from crowdtrial.analysis.labelling.actions import LABEL_QUESTION
from crowdtrial.analysis.labelling.advice import advice
from crowdtrial.analysis.labelling.judges import judges
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.labelling.performance import performance
from crowdtrial.analysis.labelling.question_scores import question_scores
from crowdtrial.analysis.labelling.raters import raters
from crowdtrial.analysis.labelling.schemas import SYSTEM_COLUMNS
from crowdtrial.analysis.report.methods import said_of_tasks
from crowdtrial.analysis.report.model import Chapter, grouped_by_task
from crowdtrial.analysis.report.wording import count, listed, plain
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.info import QuestionInfo
from crowdtrial.analysis.tables.outcome import TRIAL

_TIMINGS = {
    "none": "no suggestions",
    "before": "help before the answer",
    "on_request": "help on request",
    "after": "help after a first answer",
}
_FORMS = {
    "choice": "one option",
    "choices": "any options",
    "likert": "a rating",
    "slider": "a slider",
    "number": "a number",
    "preference": "a preference between two outputs",
    "spans": "marked passages",
    "text": "free text",
}
_SWITCHES = {
    "show_confidence": "the model's confidence",
    "show_explanation": "an explanation",
    "highlights": "highlights",
    "feedback": "feedback",
}


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    """Return the labelling sections. With a model's advice, that comes before the raters' agreement."""
    tasks = [Labellers(cohort) for cohort in cohorts]
    advised = advice(tasks)
    parts = [advised, performance(tasks), raters(tasks)] if advised.sections else [raters(tasks), performance(tasks)]
    parts = [judges(tasks), question_scores(tasks), *parts]
    methods = said_of_tasks({task.name: list(_methods(task)) for task in tasks})
    methods += [part.methods for part in parts]
    findings = grouped_by_task(finding for part in parts for finding in part.findings)
    return Chapter(
        findings=findings,
        sections=[section for part in parts for section in part.sections],
        methods=" ".join(dict.fromkeys(filter(None, methods))),
        results=findings,
        warnings=list(dict.fromkeys(text for task in tasks for text in _warnings(task))),
    )


def _methods(task: Labellers) -> Iterator[str]:
    info, answers = task.cohort.info, task.answers
    if any(question.name != LABEL_QUESTION for question in info.questions) or (answers["system"] != "").any():
        yield from _design_of_questions(task)
    elif len(answers):
        sizes = answers.groupby(TRIAL).size()
        items = answers["item"].nunique()
        typical = ("a median of " if sizes.nunique() > 1 else "") + plain(sizes.median())
        share = f"{typical} of" if sizes.min() < items else "all"
        trial = " in each block" if task.cohort.several_blocks else ""
        yield f"People labelled {share} {count(items, 'item')}{trial}."
    conditions = []
    for condition in info.conditions:
        timing = _TIMINGS.get(str(condition.switches.get("suggestions")))
        if timing:
            shows = [text for name, text in _SWITCHES.items() if condition.switches.get(name)]
            if shows:
                timing += f", with {listed(shows)}"
            if condition.switches.get("show_label") is False:
                timing += ", without the model's label"
            conditions.append(f"{condition.name} ({timing})")
    if len(conditions) > 1:
        yield f"The conditions were {listed(conditions)}."


def _design_of_questions(task: Labellers) -> Iterator[str]:
    """Yield sentences on what was judged, by how many, and on which questions."""
    answers = task.all_answers
    if answers.empty:
        return
    systems = {name for column in SYSTEM_COLUMNS for name in answers[column].unique()} - {""}
    items = count(len(answers.drop_duplicates(["corpus", "item"])), "item")
    judged = f"the outputs of {count(len(systems), 'system')} for {items}" if systems else items
    unit = "output" if systems else "item"
    if (answers["system_a"] != "").any():
        unit = "pair"
    raters = answers.groupby(["question", "unit"]).size()
    typical = ("a median of " if raters.nunique() > 1 else "") + count(round(raters.median()), "answer")
    gaps = list(_gaps(answers))
    yield f"Raters judged {judged}, with {typical} for each {'judged ' if gaps else ''}{unit} and question."
    yield from gaps
    asked = [_described(each.question) for each in task.questions if len(each.answers)]
    yield f"The question{'s were' if len(asked) > 1 else ' was'} {listed(asked)}."


def _gaps(answers: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence on the outputs, and one on the pairs, if the answers leave some of them out."""
    outputs = answers[answers["system"] != ""]
    pairs = answers[answers["system_a"] != answers["system_b"]]
    for noun, own, columns in (("output", outputs, ["system"]), ("pair", pairs, ["system_a", "system_b"])):
        systems = own[columns].melt()["value"].nunique()
        possible = len(own.drop_duplicates(["corpus", "item"])) * math.comb(systems, len(columns))
        lacking = possible - own["unit"].nunique()
        if lacking > 0:
            yield f"Of the {possible:,} possible {noun}s for these systems and items, {lacking:,} had no answer."


def _described(question: QuestionInfo) -> str:
    form = _FORMS[question.type]
    if question.bounds:
        form += f" from {plain(question.bounds[0])} to {plain(question.bounds[1])}"
    wording = f"“{question.question}”, " if question.question else ""
    return f"{question.name} ({wording}{form})"


def _warnings(task: Labellers) -> Iterator[str]:
    imported = (task.cohort.info.model_extra or {}).get("imported")
    if isinstance(imported, dict) and isinstance(imported.get("warnings"), list):
        yield from (f"From the import: {text}" for text in imported["warnings"])
