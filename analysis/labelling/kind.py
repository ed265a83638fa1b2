"""The labelling kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.labelling.answers import outcomes
from crowdtrial.analysis.labelling.schemas import SCHEMAS, tidy
from crowdtrial.analysis.labelling.spam import SCREENING
from crowdtrial.analysis.labelling.study_outcomes import outcome_definition, outcome_names, outcome_shape
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.labelling.chapter import chapter

    return chapter(cohorts)


ANALYSIS = TaskAnalysis(SCHEMAS, tidy, SCREENING, _chapter, outcomes, outcome_names, outcome_shape, outcome_definition)
