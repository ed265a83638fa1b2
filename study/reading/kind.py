"""The reading task, as the runner sees it."""

from pathlib import Path

from crowdtrial.study.reading.crowd import reading_crowd
from crowdtrial.study.reading.tables import reading_tables
from crowdtrial.study.reading.task import ReadingTask
from crowdtrial.study.trials.task import TaskKind

KIND = TaskKind(
    open_task=ReadingTask, tables=reading_tables, crowd=reading_crowd, pages=Path(__file__).with_name("pages")
)
