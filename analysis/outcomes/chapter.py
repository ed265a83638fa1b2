"""A kind's chapter, set between the confirmatory test and the comparisons that are for look-up."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.outcomes.confirmatory import confirmatory
from crowdtrial.analysis.outcomes.exploratory import exploratory
from crowdtrial.analysis.outcomes.factorial_section import factorial_section
from crowdtrial.analysis.outcomes.findings import is_told_with_systems
from crowdtrial.analysis.outcomes.questionnaires import questionnaires
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sensitivity import sensitivity
from crowdtrial.analysis.outcomes.splits import splits_section
from crowdtrial.analysis.outcomes.systems_section import systems_section
from crowdtrial.analysis.report.claims import CLAIMS
from crowdtrial.analysis.report.model import Chapter, grouped_by_task
from crowdtrial.analysis.tables.cohort import Cohort, original_of


def whole_chapter(cohorts: Sequence[Cohort]) -> Chapter:
    """Return all that the report says of the cohorts' outcomes. A replay is reported with its original."""
    all_results = [Results(cohort) for cohort in cohorts]
    originals = [results for results in all_results if not original_of(results.cohort, cohorts)]
    systems = systems_section(originals)
    answer = confirmatory(originals)
    splits = splits_section(originals)
    of_kind = _chapter_of_kind(cohorts)
    factors = factorial_section(originals)
    others = exploratory(all_results, originals)
    exclusions = sensitivity(originals)
    questions = questionnaires([results.cohort for results in originals])
    if any(results.design.several_blocks for results in all_results):  # the kind's chapter has one block at a time
        parts = [splits, questions, factors, others, of_kind, exclusions]
    else:
        parts = [splits, of_kind, questions, factors, others, exclusions]
    opens_with_systems = all(map(is_told_with_systems, originals))
    parts = [systems, answer, *parts] if opens_with_systems else [answer, systems, *parts]
    sections = [section for part in parts for section in part.sections]
    return Chapter(
        findings=grouped_by_task([finding for part in parts for finding in part.findings]),
        sections=sorted(sections, key=lambda section: section.title != CLAIMS),
        methods=" ".join(part.methods for part in (of_kind, questions, systems, answer, factors) if part.methods),
        results=[finding for part in parts for finding in part.results],
        warnings=[warning for part in parts for warning in part.warnings],
        about_participants=questions.about_participants,
        replaced_defaults={results.name: results.replaced_default for results in originals if results.replaced_default},
    )


def _chapter_of_kind(cohorts: Sequence[Cohort]) -> Chapter:
    """Return the kind's own chapter, which is empty if the folders hold none of the kind's tables."""
    kind = kind_named(cohorts[0].info.kind)
    has_data = any(kind.has_data(cohort.tables) for cohort in cohorts)
    return kind.chapter(cohorts) if has_data else Chapter([], [])
