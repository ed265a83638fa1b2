"""The methods paragraph of a teaching study."""

from collections.abc import Iterator, Sequence

from crowdtrial.analysis.report.wording import count, listed
from crowdtrial.analysis.teaching.outcomes import Teachers

_STATISTICS = "Learning curves are LOESS fits (degree 2, span 0.75)."


def methods(tasks: Sequence[Teachers]) -> str:
    """What several tasks share is said once."""
    sentences = dict.fromkeys(text for part in (_design, _conditions) for task in tasks for text in part(task))
    return " ".join([*sentences, _STATISTICS])


def _design(task: Teachers) -> Iterator[str]:
    info, corpus = task.cohort.info, task.cohort.info.corpus
    classes = f" of {task.classes} classes" if info.classes or len(task.cohort.tables["actions"]) else ""
    yield f"In {task.name}, participants taught a classifier{classes} in {_trials(task)}."
    if budget := _budget_in((info.model_extra or {}).get("task")):
        yield f"A trial also ended once {budget} stood."
    if corpus.pool and corpus.test:
        yield f"Queries came from a pool of {corpus.pool:,} documents, and accuracy from {corpus.test:,} others."
    if corpus.credit:
        yield f"Corpus: {corpus.credit}"


def _trials(task: Teachers) -> str:
    if not task.cohort.info.duration:
        return f"trials of up to {task.duration:g} s"
    lengths = sorted(task.cohort.tables["trials"]["duration"].unique()) or [task.duration]
    minutes = [f"{seconds / 60:.3g}" for seconds in lengths]
    return f"{minutes[0]}-minute trials" if len(minutes) == 1 else f"trials of {listed(minutes)} minutes"


def _minutes(minutes: float) -> str:
    return "1 minute" if minutes == 1 else f"{minutes:g} minutes"


def _budget_in(settings: object) -> str:
    """From the `task` of `study.json`, or of one of its conditions."""
    budget = settings.get("label_budget") if isinstance(settings, dict) else None
    return count(budget, "label") if isinstance(budget, int) else ""


def _conditions(task: Teachers) -> Iterator[str]:
    described = []
    for condition in task.cohort.info.conditions:
        switches = condition.switches
        documents = switches.get("documents")
        words = [f"{'no' if documents == 'none' else documents} documents"] if documents else []
        words += [name.replace("_", " ") for name in ("word_queries", "volunteering", "coaching") if switches.get(name)]
        words += ["the classifier's suggestions"] if switches.get("suggestions") == "before" else []
        words += [f"the {switches['learner']} learner"] if "learner" in switches else []
        words += [_minutes(minutes)] if isinstance(minutes := switches.get("minutes"), int | float) else []
        words += [f"a budget of {budget}"] if (budget := _budget_in(switches.get("task"))) else []
        described += [f"{condition.name} ({', '.join(words)})"] if words else []
    if described:
        yield f"The conditions were {listed(described)}."
