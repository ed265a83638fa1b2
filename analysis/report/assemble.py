"""A kind's chapter, with what every report has around it."""

from collections.abc import Sequence

from crowdtrial.analysis.report.methods import recruitment
from crowdtrial.analysis.report.model import Chapter, Paragraph, Report, ReportColumn, ReportSection, Table
from crowdtrial.analysis.report.participants import participants
from crowdtrial.analysis.report.provenance import plan, provenance, reproduction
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
    methods = " ".join([*map(recruitment, originals), chapter.methods, *registration.methods]).strip()
    paragraphs = [Paragraph(methods, lead="Methods")]
    if chapter.results:
        paragraphs.append(Paragraph(chapter.results, lead="Results"))
    sections = [*chapter.sections, flow, ReportSection("Text for a paper", paragraphs), planned]
    facts = provenance(cohorts, studies, seed)
    tables = [block for section in sections for block in section.blocks if isinstance(block, Table)]
    return Report(
        title=listed(dict.fromkeys(cohort.task for cohort in cohorts)),
        subtitle=_subtitle(originals, studies) + registration.verdict,
        simulated=any(cohort.tables.simulated for cohort in cohorts),
        findings=chapter.findings,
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
            "results": chapter.results,
            "provenance": facts,
            "as_registered": registration.as_registered,
        },
    )


def _subtitle(cohorts: Sequence[Cohort], studies: Sequence[Tables]) -> str:
    """Return the kind of study, the number of people, the mode, and whether it is a pilot."""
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
    return " · ".join(parts)
