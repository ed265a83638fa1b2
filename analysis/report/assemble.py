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
    analysed = sum(int((~cohort.people["excluded"]).sum()) for cohort in originals)
    randomised = sum(len(cohort.people) for cohort in originals)
    mode = next((f" · {cohort.info.mode} data" for cohort in cohorts if cohort.info.mode), "")
    if any(cohort.info.pilot for cohort in cohorts):
        mode += " · pilot"
    mode += registration.verdict
    only_answers = all(tables.sources.keys() <= {*PER_PERSON, "trials", "answers"} for tables in studies)
    kind = "study" if only_answers else f"{cohorts[0].info.kind} study"
    return Report(
        title=listed(dict.fromkeys(cohort.task for cohort in cohorts)),
        subtitle=f"A {kind} · {analysed:,} of {count(randomised, 'participant')} analysed{mode}",
        simulated=any(cohort.tables.simulated for cohort in cohorts),
        findings=chapter.findings,
        warnings=[
            *(text for tables in studies for text in tables.warnings),
            *registration.warnings,
            *plan_warnings,
            *chapter.warnings,
            *flow_warnings,
        ],
        sections=[*sections, reproduction(facts, studies[0], tables, chapter.glossary)],
        leads=["Methods", "Results", *(cohort.title for cohort in cohorts)],
        facts={
            "methods": methods,
            "results": chapter.results,
            "provenance": facts,
            "as_registered": registration.as_registered,
        },
    )
