"""A kind's chapter, between the confirmatory test and the comparisons that are for look-up."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.outcomes.confirmatory import confirmatory
from crowdtrial.analysis.outcomes.exploratory import exploratory
from crowdtrial.analysis.outcomes.questionnaires import questionnaires
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sensitivity import sensitivity
from crowdtrial.analysis.report.claims import CLAIMS
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort, original_of


def whole_chapter(cohorts: Sequence[Cohort]) -> Chapter:
    tasks = [Results(cohort) for cohort in cohorts]
    leading = [task for task in tasks if not original_of(task.cohort, cohorts)]  # a replay is told with its original
    kind = kind_named(cohorts[0].info.kind)
    has_rows = any(schema.name in cohort.tables.sources for cohort in cohorts for schema in kind.schemas)
    answer, own = confirmatory(leading), kind.chapter(cohorts) if has_rows or not kind.schemas else Chapter([], [])
    others, repeated = exploratory(tasks, leading), sensitivity(leading)
    asked = questionnaires([task.cohort for task in leading])
    blocks = any(task.layout.several_blocks for task in tasks)  # then the kind's chapter has only a part at a time
    parts = [answer, asked, others, own, repeated] if blocks else [answer, own, asked, others, repeated]
    findings = [finding for part in parts for finding in part.findings]
    titles = list(dict.fromkeys(str(finding).partition(": ")[0] for finding in findings))
    sections = [section for part in parts for section in part.sections]
    return Chapter(
        findings=sorted(findings, key=lambda finding: titles.index(str(finding).partition(": ")[0])),
        sections=sorted(sections, key=lambda section: section.title != CLAIMS),
        methods=" ".join(part.methods for part in (own, asked, answer, others) if part.methods),
        results=" ".join(part.results for part in parts if part.results),
        warnings=[warning for part in parts for warning in part.warnings],
        glossary={**answer.glossary, **own.glossary, **asked.glossary},
        about_participants=asked.about_participants,
        replaced_defaults={task.cohort.name: pair for task in leading if (pair := task.replaced_default)},
    )
