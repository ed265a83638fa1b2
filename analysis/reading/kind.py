"""The reading kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.cohorts import Cohort
from crowdtrial.analysis.kinds import Kind
from crowdtrial.analysis.reading.screening import evidence
from crowdtrial.analysis.reading.sheets import SHEETS, tidy
from crowdtrial.analysis.report.model import Chapter


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.reading.report.chapter import chapter

    return chapter(cohorts)


KIND = Kind(SHEETS, tidy, evidence, _chapter)
