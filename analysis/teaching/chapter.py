"""The teaching report, section by section."""

from collections.abc import Sequence

from crowdtrial.analysis.report.cautions import left_out, too_few
from crowdtrial.analysis.report.model import Chapter, Note, ReportSection
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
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

_FOR_A_FEW = {"figure2", "summary", "effort"}


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    blocks = any(cohort.several_blocks for cohort in cohorts)
    cohorts = [part for cohort in cohorts for part in cohort.parts]
    tasks = [Teachers(cohort) for cohort in cohorts]
    leading = [task for task in tasks if not original_of(task.cohort, cohorts)]  # a replay is told with its original
    timed = [task for task in tasks if has_curves(task.cohort)]
    curves, ks, fits = loess_table(timed, "condition"), ks_table(tasks), fit_all(tasks)
    subgroups, spearman = subgroups_table(tasks), spearman_table(leading)
    opening = comparisons(tasks, leading, ks, list(paper_figure(timed, curves)) if timed else [], several_blocks=blocks)
    behaviour = [volunteering(tasks, leading, subgroups, spearman), predictors(tasks, leading, fits)]
    if all(task.cohort.analysed["actions"].empty for task in tasks):
        behaviour = [left_out(part) for part in behaviour]
    elif not any(task.with_words for task in tasks):
        behaviour = [left_out(part, {"effort"}) for part in behaviour]
    over_time = [person_curves(timed, [task for task in leading if has_curves(task.cohort)], curves)] if timed else []
    details = [*over_time, *behaviour, replication(leading, ks, subgroups, spearman, fits)]
    if short := _too_few(tasks):
        opening, *details = (left_out(part, _FOR_A_FEW) for part in (opening, *details))
        details.append(Chapter([], [ReportSection("Left out for too few people", short)]))
    parts = [
        paper_claims(leading, fits),
        opening,
        crossed([task for task in leading if not (blocks or task.cohort.info.replay)]),
        after_prompts(leading),
        replayed(tasks),
        *details,
    ]
    return Chapter(
        findings=[finding for part in parts for finding in part.findings],
        sections=[section for part in parts for section in part.sections],
        methods=" ".join([methods(leading), *(part.methods for part in parts if part.methods)]),
        results=" ".join(part.results.strip() for part in parts if part.results.strip()),
        warnings=[warning for part in parts for warning in part.warnings],
        glossary={key: text for part in parts for key, text in part.glossary.items()} | GLOSSARY,
    )


def _too_few(tasks: Sequence[Teachers]) -> list[Note]:
    """Nothing, if any condition has enough people."""
    sizes = [task.analysed["condition"].value_counts().reindex(task.cohort.conditions, fill_value=0) for task in tasks]
    if any((own >= MIN_PEOPLE).any() for own in sizes):
        return []
    what = "bands, KS tests, subgroups and the regression"
    return [
        Note(f"{task.title}: {text}")
        for task, own in zip(tasks, sizes, strict=True)
        if (text := too_few(what, {str(name): size for name, size in own.items()}))
    ]
