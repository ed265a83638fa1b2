"""One task's participants, screened: the unit that a report sets side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import Tables


class Rule(StrEnum):
    """The grounds for exclusion that every kind of task shares."""

    UNFINISHED = "did not finish"
    OUTAGE = "server outage"
    LATE = "lost connection"
    AUTOMATION = "automation"
    REPEAT = "possible repeat"
    AWAY = "away from the tab"
    RESEARCHER = "researcher's decision"


@dataclass(frozen=True)
class Cohort:
    name: str
    """The `task` column of the report's tables: the task, with more words only if two folders share it."""
    task: str
    tables: Tables
    """The rows of everyone who was randomised."""
    people: pd.DataFrame
    """What `screen` says of everyone who was randomised, indexed by participant."""
    seed: int
    keep_all: bool

    @property
    def info(self) -> StudyInfo:
        return self.tables.info

    @cached_property
    def conditions(self) -> list[str]:
        """In the study file's order, or else in order of appearance."""
        present = list(self.people["condition"].unique())
        planned = [condition.name for condition in self.info.conditions if condition.name in present]
        return list(dict.fromkeys(planned + present))

    @cached_property
    def analysed(self) -> Tables:
        """The rows of the people who are not excluded."""
        return self.tables.only(self.people.index[~self.people["excluded"]])

    @property
    def title(self) -> str:
        """The name for headings, which says so if the participants are simulated or their actions replayed."""
        replay = self.info.replay.description if self.info.replay else ""
        marks = ["simulated"] if self.tables.simulated else []
        if replay not in self.name:
            marks.append(replay)
        return f"{self.name} ({', '.join(marks)})" if marks else self.name

    def generator(self, purpose: str) -> np.random.Generator:
        """A seeded stream of its own, so that no result depends on what else the report holds."""
        return np.random.default_rng([self.seed, *purpose.encode()])


def original_of(replayed: Cohort, cohorts: Sequence[Cohort]) -> Cohort | None:
    """The cohort that this one is a replay of: the same task, with the same people in the same conditions."""
    conditions = replayed.people["condition"]
    candidates = (cohort for cohort in cohorts if cohort.task == replayed.task and not cohort.info.replay)
    same = (cohort for cohort in candidates if cohort.people["condition"].reindex(conditions.index).equals(conditions))
    return next(same, None) if replayed.info.replay else None
