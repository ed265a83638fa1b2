"""The teaching report, section by section."""

from collections.abc import Sequence

from crowdtrial.analysis.report.cautions import files_only, too_few
from crowdtrial.analysis.report.model import Chapter, Note, ReportSection
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.tables.cohort import Cohort, original_of
from crowdtrial.analysis.teaching.claims import paper_claims
from crowdtrial.analysis.teaching.comparisons import accuracy_by_condition, ks_table
from crowdtrial.analysis.teaching.curves import loess_table, paper_figure, person_curves
from crowdtrial.analysis.teaching.methods import methods
from crowdtrial.analysis.teaching.outcomes import Teachers, has_curves
from crowdtrial.analysis.teaching.predictors import fit_all, predictors
from crowdtrial.analysis.teaching.prompts import after_prompts
from crowdtrial.analysis.teaching.published import replication
from crowdtrial.analysis.teaching.replayed import replayed
from crowdtrial.analysis.teaching.volunteering import spearman_table, subgroups_table, volunteering

_FOR_A_FEW = {"figure2", "summary", "effort"}
"""These tables and figures are shown however few people there are."""


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    """Return the teaching sections. A replay is reported with its original."""
    several_blocks = any(cohort.several_blocks for cohort in cohorts)
    cohorts = [part for cohort in cohorts for part in cohort.parts]
    tasks = [Teachers(cohort) for cohort in cohorts]
    originals = [task for task in tasks if not original_of(task.cohort, cohorts)]
    timed = [task for task in tasks if has_curves(task.cohort)]
    curves = loess_table(timed, "condition")
    ks = ks_table(tasks)
    fits = fit_all(tasks)
    subgroups = subgroups_table(tasks)
    spearman = spearman_table(originals)

    figure = list(paper_figure(timed, curves)) if timed else []
    opening = accuracy_by_condition(tasks, originals, ks, figure, several_blocks=several_blocks)
    behaviour = [volunteering(tasks, originals, subgroups, spearman), predictors(tasks, originals, fits)]
    if all(task.cohort.analysed["actions"].empty for task in tasks):
        behaviour = [files_only(part) for part in behaviour]
    elif not any(task.with_words for task in tasks):
        behaviour = [files_only(part, {"effort"}) for part in behaviour]
    details = [*behaviour, replication(originals, ks, subgroups, spearman, fits)]
    if timed:
        timed_originals = [task for task in originals if has_curves(task.cohort)]
        details.insert(0, person_curves(timed, timed_originals))
    shortfalls = _too_few(tasks)
    if shortfalls:
        opening = files_only(opening, _FOR_A_FEW)
        details = [files_only(part, _FOR_A_FEW) for part in details]
        details.append(Chapter([], [ReportSection("Left out for too few people", shortfalls)]))
    parts = [paper_claims(originals, fits), opening, after_prompts(originals), replayed(tasks), *details]
    return Chapter(
        findings=[finding for part in parts for finding in part.findings],
        sections=[section for part in parts for section in part.sections],
        methods=" ".join([methods(originals), *(part.methods for part in parts if part.methods)]),
        results=[finding for part in parts for finding in part.results],
        warnings=[warning for part in parts for warning in part.warnings],
    )


def _too_few(tasks: Sequence[Teachers]) -> list[Note]:
    """Return a note on each task's conditions that are too small, or none if any condition has enough people."""
    sizes = [task.analysed["condition"].value_counts().reindex(task.cohort.conditions, fill_value=0) for task in tasks]
    if any((own >= MIN_PEOPLE).any() for own in sizes):
        return []
    notes = []
    for task, own in zip(tasks, sizes, strict=True):
        by_name = {str(name): size for name, size in own.items()}
        shortfall = too_few("bands, KS tests, subgroups and the regression", by_name)
        if shortfall:
            notes.append(Note(shortfall, lead=task.title))
    return notes
