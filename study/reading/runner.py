"""The `TaskRunner` of reading."""

from pathlib import Path

from crowdtrial.study.reading.adapt_preset import adapt_preset
from crowdtrial.study.reading.simulation import reading_crowd
from crowdtrial.study.reading.tables import reading_tables
from crowdtrial.study.reading.task import ReadingTask, design_problems
from crowdtrial.study.task import PHONE_SCREEN, TaskRunner

RUNNER = TaskRunner(
    open_task=ReadingTask,
    tables=reading_tables,
    crowd=reading_crowd,
    adapt=adapt_preset,
    pages=Path(__file__).with_name("pages"),
    min_width=lambda study: PHONE_SCREEN,
    problems=design_problems,
    corpus_text=("words", "word"),
)
