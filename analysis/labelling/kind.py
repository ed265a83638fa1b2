"""The labelling kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.labelling.answers import outcome_names, outcomes
from crowdtrial.analysis.labelling.schemas import SCHEMAS, tidy
from crowdtrial.analysis.labelling.spam import SCREENING
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import OutcomeShape


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.labelling.chapter import chapter

    return chapter(cohorts)


ANALYSIS = TaskAnalysis(
    SCHEMAS, tidy, SCREENING, _chapter, outcomes, outcome_names, lambda study, name: OutcomeShape(has_items=True)
)
