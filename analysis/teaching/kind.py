"""The teaching kind, as `analysis.kinds` finds it."""

from collections.abc import Sequence

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.outcomes.reliance import RELIANCE
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import OutcomeShape
from crowdtrial.analysis.teaching.outcomes import outcomes
from crowdtrial.analysis.teaching.schemas import SCHEMAS, tidy
from crowdtrial.analysis.teaching.spam import SCREENING
from crowdtrial.config.teaching import TeachingStudy


def _chapter(cohorts: Sequence[Cohort]) -> Chapter:
    from crowdtrial.analysis.teaching.chapter import chapter

    return chapter(cohorts)


def _outcome_names(study: TeachingStudy) -> Sequence[str]:
    tasks = [study.for_block(block).task for each in study.sequences for block in each.blocks if not block.practice]
    possible = {
        "final_accuracy": True,
        "macro_f1": any(task.macro_f1 for task in tasks),
        **dict.fromkeys(("mean_accuracy", "label_accuracy", "seconds_per_item"), True),
        **dict.fromkeys(RELIANCE, any(task.export_suggestions for task in tasks)),
    }
    return [name for name, given in possible.items() if given]


def _outcome_shape(study: TeachingStudy, name: str) -> OutcomeShape:
    return OutcomeShape(has_items=name in ("label_accuracy", "seconds_per_item", *RELIANCE))


ANALYSIS = TaskAnalysis(SCHEMAS, tidy, SCREENING, _chapter, outcomes, _outcome_names, _outcome_shape)
