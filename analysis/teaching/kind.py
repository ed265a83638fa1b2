"""The teaching kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.outcomes.reliance import RELIANCE
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.teaching.outcomes import outcomes
from crowdtrial.analysis.teaching.schemas import SCHEMAS, tidy
from crowdtrial.analysis.teaching.spam import doubts, evidence, exclusions
from crowdtrial.config.teaching import TeachingStudy

_NAMES = ("final_accuracy", "macro_f1", "mean_accuracy", "label_accuracy", "seconds_per_item")


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.teaching.chapter import chapter

    return chapter(cohorts)


def _outcome_names(study: TeachingStudy) -> Sequence[str]:
    return (*_NAMES, *RELIANCE) if any(each.suggestions != "none" for each in study.conditions) else _NAMES


ANALYSIS = TaskAnalysis(
    SCHEMAS, tidy, evidence, _chapter, outcomes, _outcome_names, screening_doubts=doubts, exclusions=exclusions
)
