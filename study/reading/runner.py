"""The reading task, as the runner sees it."""

from pathlib import Path

from crowdtrial.study.reading.adapt_preset import adapt_preset
from crowdtrial.study.reading.simulation import reading_crowd
from crowdtrial.study.reading.tables import reading_tables
from crowdtrial.study.reading.task import ReadingTask, design_problems
from crowdtrial.study.task import PHONE_SCREEN, TaskRunner

RUNNER = TaskRunner(
    ReadingTask,
    reading_tables,
    reading_crowd,
    adapt_preset,
    Path(__file__).with_name("pages"),
    min_width=lambda study: PHONE_SCREEN,
    problems=design_problems,
    corpus_text=("words", "word"),
)
