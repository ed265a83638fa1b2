"""The methods paragraph of a teaching study."""

from collections.abc import Iterator, Mapping, Sequence

from crowdtrial.analysis.report.methods import said_of_tasks
from crowdtrial.analysis.report.wording import count, listed
from crowdtrial.analysis.teaching.outcomes import Teachers

_STATISTICS = "Learning curves are LOESS fits (degree 2, span 0.75)."


def methods(tasks: Sequence[Teachers]) -> str:
    """Return the sentences on the task and the conditions. What several tasks share is said once."""
    sentences = [
        sentence
        for describe in (_design, _corpus, _conditions)
        for sentence in said_of_tasks({task.name: list(describe(task)) for task in tasks})
    ]
    return " ".join([*sentences, _STATISTICS])


def _design(task: Teachers) -> Iterator[str]:
    info = task.cohort.info
    classes = f" of {task.classes} classes" if info.classes or len(task.cohort.tables["actions"]) else ""
    yield f"Participants taught a classifier{classes} in {_trials(task)}."
    budget = _budget_in((info.model_extra or {}).get("task"))
    if budget:
        yield f"A trial also ended after {budget}, not counting any that were undone."


def _corpus(task: Teachers) -> Iterator[str]:
    corpus = task.cohort.info.corpus
    if corpus.pool and corpus.test:
        yield f"Queries came from a pool of {corpus.pool:,} documents, and accuracy from {corpus.test:,} others."


def _trials(task: Teachers) -> str:
    if not task.cohort.info.duration:
        return f"trials of up to {task.duration:g} s"
    lengths = sorted(task.cohort.tables["trials"]["duration"].unique()) or [task.duration]
    minutes = [f"{seconds / 60:.3g}" for seconds in lengths]
    return f"{minutes[0]}-minute trials" if len(minutes) == 1 else f"trials of {listed(minutes)} minutes"


def _minutes(minutes: float) -> str:
    return "1 minute" if minutes == 1 else f"{minutes:g} minutes"


def _budget_in(settings: object) -> str:
    """Return the label budget in the `task` of `study.json`, or of one of its conditions."""
    budget = settings.get("label_budget") if isinstance(settings, dict) else None
    return count(budget, "label") if isinstance(budget, int) else ""


def _conditions(task: Teachers) -> Iterator[str]:
    described = []
    for condition in task.cohort.info.conditions:
        features = list(_features(condition.switches))
        if features:
            described.append(f"{condition.name} ({', '.join(features)})")
    if described:
        yield f"The conditions were {listed(described)}."


def _features(switches: Mapping[str, object]) -> Iterator[str]:
    """Yield a phrase for each thing that a condition's switches give its people."""
    documents = switches.get("documents")
    if documents:
        yield f"{'no' if documents == 'none' else documents} documents"
    for name in ("word_queries", "volunteering", "coaching"):
        if switches.get(name):
            yield name.replace("_", " ")
    if switches.get("suggestions") == "before":
        yield "the classifier's suggestions"
    if "learner" in switches:
        yield f"the {switches['learner']} learner"
    minutes = switches.get("minutes")
    if isinstance(minutes, int | float):
        yield _minutes(minutes)
    budget = _budget_in(switches.get("task"))
    if budget:
        yield f"a budget of {budget}"
