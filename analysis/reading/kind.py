"""The reading kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

import pandas as pd

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.reading.schemas import SCHEMAS, answers_of, tidy
from crowdtrial.analysis.reading.screening import evidence
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.reading.report.chapter import chapter

    return chapter(cohorts)


def _mean_words_read(cohort: Cohort) -> "pd.Series[float]":
    return answers_of(cohort.analysed).groupby("participant")["words_read"].mean()


ANALYSIS = TaskAnalysis(SCHEMAS, tidy, evidence, _chapter, _mean_words_read)
