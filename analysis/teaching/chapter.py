"""The teaching report, section by section."""

from collections.abc import Sequence

from crowdtrial.analysis.cohorts import Cohort, original_of
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.report.wording import coverage, listed
from crowdtrial.analysis.teaching.comparisons import comparisons, ks_table
from crowdtrial.analysis.teaching.crossed import crossed
from crowdtrial.analysis.teaching.curves import loess_table, paper_figure, person_curves
from crowdtrial.analysis.teaching.glossary import GLOSSARY
from crowdtrial.analysis.teaching.outcomes import OUTCOMES, Teachers
from crowdtrial.analysis.teaching.predictors import fit_all, predictors
from crowdtrial.analysis.teaching.prompts import after_prompts
from crowdtrial.analysis.teaching.published import replication
from crowdtrial.analysis.teaching.replayed import replayed
from crowdtrial.analysis.teaching.sensitivity import sensitivity
from crowdtrial.analysis.teaching.volunteering import spearman_table, subgroups_table, volunteering


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    tasks = [Teachers(cohort) for cohort in cohorts]
    leading = [task for task in tasks if not original_of(task.cohort, cohorts)]  # a replay is told with its original
    curves, ks, fits = loess_table(tasks, "condition"), ks_table(tasks), fit_all(tasks)
    subgroups, spearman = subgroups_table(tasks), spearman_table(leading)
    parts = [
        comparisons(tasks, leading, ks, list(paper_figure(tasks, curves))),
        crossed([task for task in leading if not task.cohort.info.replay]),
        after_prompts(leading),
        replayed(tasks),
        person_curves(tasks, leading, curves),
        volunteering(tasks, leading, subgroups, spearman),
        predictors(tasks, leading, fits),
        replication(leading, ks, subgroups, spearman, fits),
        sensitivity(leading),
    ]
    methods = [*dict.fromkeys(text for task in leading for text in _design(task)), _STATISTICS]
    return Chapter(
        findings=[finding for part in parts for finding in part.findings],
        sections=[section for part in parts for section in part.sections],
        methods=" ".join([*methods, *(part.methods for part in parts if part.methods)]),
        results=" ".join(part.results.strip() for part in parts if part.results.strip()),
        warnings=[warning for part in parts for warning in part.warnings],
        glossary=GLOSSARY,
    )


_STATISTICS = (
    "Learning curves are LOESS fits (degree 2, span 0.75). Conditions were compared by two-sided Kolmogorov-Smirnov "
    "tests that allow for ties and by Welch's t tests, with Holm's adjustment over each task's pairs. Where words could "
    "be labelled, final accuracy was regressed on behaviour by ordinary least squares; since participants chose their "
    "behaviour, the regression and the subgroups describe associations only."
)


def _design(task: Teachers) -> list[str]:
    info, plan = task.cohort.info, task.cohort.info.plan
    length = f"for {task.duration / 60:.3g} minutes" if info.duration else f"for up to {task.duration:g} seconds"
    sentences = [f"In {task.name}, participants taught a classifier of {task.classes} classes {length}."]
    if info.corpus.pool and info.corpus.test:
        sentences.append(
            f"Queries came from a pool of {info.corpus.pool:,} documents, and accuracy was measured on {info.corpus.test:,} others."
        )
    if info.corpus.credit:
        sentences.append(f"Corpus: {info.corpus.credit}")
    if described := [f"{c.name} ({_switches(c.switches)})" for c in info.conditions if "learner" in c.switches]:
        sentences.append(f"The conditions were {listed(described)}.")
    a, b = plan.honest_error_prior
    sentences.append(
        "No spam screening was applied."
        if task.cohort.keep_all
        else f"Screening excluded people whose document labels favoured guessing over honest work (a Beta({a:g}, {b:g}) "
        f"error rate) by a Bayes factor above {plan.guessing_bayes_factor:g}, whose median time for a document was under "
        f"{plan.min_seconds_per_document:g} s, who pressed one button, or whose word clicks looked arbitrary."
    )
    sentences.append(
        f"The primary outcome was {OUTCOMES[task.primary]}. Intervals cover {coverage(plan.alpha)}; those of the mean "
        f"curves come from {plan.resamples:,} bootstrap resamples of participants."
    )
    return sentences


def _switches(switches: dict[str, object]) -> str:
    words = [name.replace("_", " ") for name in ("word_queries", "volunteering", "coaching") if switches.get(name)]
    documents = [f"{switches['documents']} documents"] if "documents" in switches else []
    return ", ".join([*documents, *words, f"the {switches['learner']} learner"])
