"""The teaching report, section by section."""

from collections.abc import Sequence

from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort, original_of
from crowdtrial.analysis.teaching.claims import paper_claims
from crowdtrial.analysis.teaching.comparisons import comparisons, ks_table
from crowdtrial.analysis.teaching.crossed import crossed
from crowdtrial.analysis.teaching.curves import loess_table, paper_figure, person_curves
from crowdtrial.analysis.teaching.glossary import GLOSSARY
from crowdtrial.analysis.teaching.methods import methods
from crowdtrial.analysis.teaching.outcomes import Teachers, has_curves
from crowdtrial.analysis.teaching.predictors import fit_all, predictors
from crowdtrial.analysis.teaching.prompts import after_prompts
from crowdtrial.analysis.teaching.published import replication
from crowdtrial.analysis.teaching.replayed import replayed
from crowdtrial.analysis.teaching.volunteering import spearman_table, subgroups_table, volunteering


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    blocks = any(cohort.several_blocks for cohort in cohorts)
    cohorts = [part for cohort in cohorts for part in cohort.parts]
    tasks = [Teachers(cohort) for cohort in cohorts]
    leading = [task for task in tasks if not original_of(task.cohort, cohorts)]  # a replay is told with its original
    timed = [task for task in tasks if has_curves(task.cohort)]
    curves, ks, fits = loess_table(timed, "condition"), ks_table(tasks), fit_all(tasks)
    subgroups, spearman = subgroups_table(tasks), spearman_table(leading)
    parts = [
        paper_claims(leading, fits),
        comparisons(tasks, leading, ks, list(paper_figure(timed, curves)) if timed else [], several_blocks=blocks),
        crossed([task for task in leading if not (blocks or task.cohort.info.replay)]),
        after_prompts(leading),
        replayed(tasks),
        *([person_curves(timed, [task for task in leading if has_curves(task.cohort)], curves)] if timed else []),
        volunteering(tasks, leading, subgroups, spearman),
        predictors(tasks, leading, fits),
        replication(leading, ks, subgroups, spearman, fits),
    ]
    return Chapter(
        findings=[finding for part in parts for finding in part.findings],
        sections=[section for part in parts for section in part.sections],
        methods=" ".join([methods(leading), *(part.methods for part in parts if part.methods)]),
        results=" ".join(part.results.strip() for part in parts if part.results.strip()),
        warnings=[warning for part in parts for warning in part.warnings],
        glossary={key: text for part in parts for key, text in part.glossary.items()} | GLOSSARY,
    )
