"""The teaching kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.teaching.outcomes import primary_outcome
from crowdtrial.analysis.teaching.schemas import SCHEMAS, tidy
from crowdtrial.analysis.teaching.spam import evidence


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.teaching.chapter import chapter

    return chapter(cohorts)


ANALYSIS = TaskAnalysis(SCHEMAS, tidy, evidence, _chapter, primary_outcome)
