"""The reading kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.reading.schemas import SCHEMAS, answers_of, tidy
from crowdtrial.analysis.reading.spam import SCREENING
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import Outcome, OutcomeShape
from crowdtrial.config.reading import MAX_CONFIDENCE


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.reading.report.chapter import chapter

    return chapter([part for cohort in cohorts for part in cohort.parts])


def _outcomes(cohort: Cohort) -> list[Outcome]:
    answers = answers_of(cohort.tables)
    is_right = answers["yes"] == answers["gold"]
    return [
        Outcome.of_items("words_read", "the number of words read", answers.assign(value=answers["words_read"]), None),
        Outcome.of_items("label_accuracy", "label accuracy", answers.assign(value=is_right)),
        Outcome.of_items("confidence", "confidence", answers.assign(value=answers["confidence"]), (0, MAX_CONFIDENCE)),
    ]


ANALYSIS = TaskAnalysis(
    SCHEMAS,
    tidy,
    SCREENING,
    _chapter,
    _outcomes,
    lambda study: ("words_read", "label_accuracy", "confidence"),
    lambda study, name: OutcomeShape(has_items=True),
)
