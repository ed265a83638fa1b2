"""The teaching kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.teaching.outcomes import outcomes
from crowdtrial.analysis.teaching.schemas import SCHEMAS, tidy
from crowdtrial.analysis.teaching.spam import evidence

_NAMES = ("final_accuracy", "macro_f1", "mean_accuracy", "label_accuracy", "seconds_per_item")


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.teaching.chapter import chapter

    return chapter(cohorts)


ANALYSIS = TaskAnalysis(SCHEMAS, tidy, evidence, _chapter, outcomes, lambda study: _NAMES)
