"""The methods paragraph of a teaching study."""

from collections.abc import Iterator, Sequence

from crowdtrial.analysis.report.wording import listed
from crowdtrial.analysis.teaching.outcomes import Teachers

_STATISTICS = "Learning curves are LOESS fits (degree 2, span 0.75)."


def methods(tasks: Sequence[Teachers]) -> str:
    """What several tasks share is said once."""
    sentences = dict.fromkeys(text for part in (_design, _conditions, _plan) for task in tasks for text in part(task))
    return " ".join([*sentences, _STATISTICS])


def _design(task: Teachers) -> Iterator[str]:
    info, corpus = task.cohort.info, task.cohort.info.corpus
    length = f"{task.duration / 60:.3g}-minute trials" if info.duration else f"trials of up to {task.duration:g} s"
    classes = f" of {task.classes} classes" if info.classes or len(task.cohort.tables["actions"]) else ""
    yield f"In {task.name}, participants taught a classifier{classes} in {length}."
    if corpus.pool and corpus.test:
        yield f"Queries came from a pool of {corpus.pool:,} documents, and accuracy from {corpus.test:,} others."
    if corpus.credit:
        yield f"Corpus: {corpus.credit}"


def _conditions(task: Teachers) -> Iterator[str]:
    described = []
    for condition in task.cohort.info.conditions:
        switches = condition.switches
        words = [f"{switches['documents']} documents"] if "documents" in switches else []
        words += [name.replace("_", " ") for name in ("word_queries", "volunteering", "coaching") if switches.get(name)]
        words += [f"the {switches['learner']} learner"] if "learner" in switches else []
        described += [f"{condition.name} ({', '.join(words)})"] if words else []
    if described:
        yield f"The conditions were {listed(described)}."


def _plan(task: Teachers) -> Iterator[str]:
    plan = task.cohort.info.plan
    a, b = plan.honest_error_prior
    yield (
        "No spam screening was applied."
        if task.cohort.keep_all
        else "Screening excluded people whose document labels favoured guessing over honest work "
        f"(a Beta({a:g}, {b:g}) error rate) by a Bayes factor above {plan.guessing_bayes_factor:g}, whose median "
        f"time for a document was under {plan.min_seconds_per_document:g} s, who kept pressing one button, or whose "
        "word clicks looked arbitrary."
    )
