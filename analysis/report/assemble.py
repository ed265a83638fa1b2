"""A kind's chapter, with what every report has around it."""

from collections.abc import Sequence

from crowdtrial.analysis.report.deviations import is_interim, leading_findings
from crowdtrial.analysis.report.methods import corpus_credits, recruitment, said_of_tasks
from crowdtrial.analysis.report.model import (
    Chapter,
    Paragraph,
    Report,
    ReportColumn,
    ReportSection,
    Table,
    grouped_by_task,
    results_paragraph,
)
from crowdtrial.analysis.report.participants import participants
from crowdtrial.analysis.report.provenance import frozen_methods, plan, provenance, reproduction
from crowdtrial.analysis.report.registration import compare_with_registration
from crowdtrial.analysis.report.wording import count, listed
from crowdtrial.analysis.tables.cohort import Cohort, original_of
from crowdtrial.analysis.tables.model import PER_PERSON, Tables


def assemble(
    chapter: Chapter,
    cohorts: Sequence[Cohort],
    studies: Sequence[Tables],
    seed: int | None,
    verdict_columns: Sequence[ReportColumn],
) -> Report:
    """Return the whole report: the chapter, then participants, text for a paper, the plan and provenance."""
    originals = [cohort for cohort in cohorts if not original_of(cohort, cohorts)]  # a replay has the same people
    flow, flow_warnings = participants(originals, verdict_columns)
    flow = ReportSection(flow.title, [*flow.blocks, *chapter.about_participants])
    registration = compare_with_registration(originals, chapter.replaced_defaults)
    planned, plan_warnings = plan(originals, registration.blocks)
    interim = any(map(is_interim, originals))
    sentences = [
        *map(recruitment, originals),
        chapter.methods,
        *corpus_credits(originals),
        *registration.methods,
        *said_of_tasks({cohort.name: frozen_methods(cohort) for cohort in originals}),
    ]
    methods = " ".join(filter(None, sentences))
    caveats = [finding for cohort in originals for finding in leading_findings(cohort)]
    results = results_paragraph([*caveats, *chapter.results]) if chapter.results else ""
    paragraphs = [Paragraph(methods, lead="Methods")]
    if results:
        paragraphs.append(Paragraph(results, lead="Results"))
    sections = [*chapter.sections, flow, ReportSection("Text for a paper", paragraphs), planned]
    facts = provenance(cohorts, studies, seed)
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    return Report(
        title=listed(dict.fromkeys(cohort.task for cohort in cohorts)),
        subtitle=_subtitle(originals, studies) + registration.verdict,
        simulated=any(cohort.tables.simulated for cohort in cohorts),
        findings=grouped_by_task([*caveats, *chapter.findings]),
        warnings=[
            *(text for tables in studies for text in tables.warnings),
            *registration.warnings,
            *plan_warnings,
            *chapter.warnings,
            *flow_warnings,
        ],
        sections=[*sections, reproduction(facts, studies[0], tables)],
        facts={
            "methods": methods,
            "results": results,
            "interim": interim,
            "provenance": facts,
            "as_registered": registration.as_registered,
        },
        interim=interim,
    )


def _subtitle(cohorts: Sequence[Cohort], studies: Sequence[Tables]) -> str:
    """Return the kind of study, the number of people, the mode, and whether it is a pilot or has yet to end."""
    has_only_answers = all(tables.sources.keys() <= {*PER_PERSON, "trials", "answers"} for tables in studies)
    analysed = sum(int((~cohort.people["excluded"]).sum()) for cohort in cohorts)
    randomised = sum(len(cohort.people) for cohort in cohorts)
    parts = [
        "A study" if has_only_answers else f"A {cohorts[0].info.kind} study",
        f"{analysed:,} of {count(randomised, 'participant')} analysed",
        *dict.fromkeys(f"{cohort.info.mode} data" for cohort in cohorts if cohort.info.mode),
    ]
    if any(cohort.info.pilot for cohort in cohorts):
        parts.append("pilot")
    if any(map(is_interim, cohorts)):
        parts.append("interim")
    return " · ".join(parts)
