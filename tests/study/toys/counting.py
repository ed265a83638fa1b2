"""A whole kind of task, as another package would add it: people count dots."""

from pathlib import Path
from typing import Literal

import pandas as pd

from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.report.model import Chapter, Finding, ReportColumn
from crowdtrial.analysis.screening_rules import ScreeningRule, SpamScreening
from crowdtrial.analysis.tables.model import PARTICIPANT
from crowdtrial.analysis.tables.schema import Column, TableSchema
from crowdtrial.config.study import Study, TaskSettings
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.task import Step, TaskRunner

KIND = {"settings": "counting:CountingStudy", "runner": "counting:RUNNER", "analysis": "counting:ANALYSIS"}


class CountingSettings(TaskSettings):
    kind: Literal["counting"]
    dots: int


class CountingStudy(Study):
    task: CountingSettings


class CountingTask:
    def __init__(self, study, folder):
        self.dots = study.task.dots

    def facts(self):
        return {"fingerprint": str(self.dots)}

    def summary(self):
        return [f"{self.dots} dots to count"]

    def page(self, condition):
        return {}

    def accept(self, trial, name, data):
        return {"dots": int(data["dots"])}

    def respond(self, trial, seconds):
        return [] if trial.of(EntryKind.ROUND) else [LogEntry("round", EntryKind.ROUND, "dots", seconds, {})]

    def shown(self, trial):
        return {"picture": "." * self.dots}

    def state(self, trial):
        return {}

    def is_done(self, trial):
        return any(action.name == "count" for action in trial.of(EntryKind.ACTION))

    def conclude(self, trial, seconds):
        right = sum(min(1, action.data["dots"] / self.dots) for action in trial.of(EntryKind.ACTION))
        return [LogEntry("score", EntryKind.SCORE, "right", seconds, {"value": float(right)})]


def tables(study, trials):
    rows = [(trial.pseudonym, action.data["dots"]) for trial in trials for action in trial.of(EntryKind.ACTION)]
    return {"counts": pd.DataFrame(rows, columns=["participant", "dots"])}


def crowd(task):
    def recruit(page, rng, spammer):
        return lambda shown, state: [Step(2, "count", {"dots": 0 if spammer else len(shown["picture"])})]

    return recruit


def evidence(tables):
    return tables["counts"].set_index("participant")[["dots"]]


def rules(plan):
    return [ScreeningRule("no dots", "counted nothing", lambda person: not person.dots, lambda _: "Counted nothing.")]


def chapter(cohorts):
    return Chapter([Finding("", f"{cohort.analysed['counts']['dots'].mean():g} dots.") for cohort in cohorts], [])


RUNNER = TaskRunner(CountingTask, tables, crowd, lambda study_file, corpus: None, Path(__file__).with_name("pages"))
COUNTS = TableSchema("counts", (PARTICIPANT, Column("dots", "Dots counted.", "number")))
SCREENING = SpamScreening(evidence, [ReportColumn("dots", "Dots counted.")], rules)
ANALYSIS = TaskAnalysis((COUNTS,), lambda tables: tables, SCREENING, chapter)
