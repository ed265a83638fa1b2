"""One task's participants, screened: the unit that a report sets side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis.screening import screen
from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.errors import UserError

MAX_TASKS = 40
MAX_CONDITIONS = 100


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
        marks = ["simulated"] * self.tables.simulated + [replay] * (replay not in self.name)
        return f"{self.name} ({', '.join(marks)})" if marks else self.name

    def generator(self, purpose: str) -> np.random.Generator:
        """A seeded stream of its own, so that no result depends on what else the report holds."""
        return np.random.default_rng([self.seed, *purpose.encode()])


def cohorts_of(studies: Sequence[Tables], *, keep_all: bool = False, seed: int | None = None) -> list[Cohort]:
    """Without `seed`, each study uses its own."""
    for key in ("kind", "mode"):
        if len(values := sorted({getattr(tables.info, key) for tables in studies} - {None})) > 1:
            raise UserError(f"These tables mix {values[0]} and {values[1]} data. Analyse each {key} separately.")
    if sum(tables["participants"]["task"].nunique() for tables in studies) > MAX_TASKS:
        raise UserError(f"A report holds at most {MAX_TASKS} tasks. Check the task column, or make several reports.")
    cohorts = []
    for tables in studies:
        if tables["participants"].empty:
            raise UserError(f"{tables.sources['participants']} lists nobody. Export again once people have taken part.")
        for task, people in tables["participants"].groupby("task", sort=False):
            if people["condition"].nunique() > MAX_CONDITIONS:
                raise UserError(f"{task} has over the limit of {MAX_CONDITIONS} conditions. Check that column.")
            own = tables.only(people["participant"])
            verdicts = screen(own, keep_all=keep_all).set_index("participant")
            cohorts.append(
                Cohort(str(task), str(task), own, verdicts, own.info.seed if seed is None else seed, keep_all)
            )
    return _named_apart([_screened_as_original(cohort, cohorts) for cohort in cohorts])


def original_of(replayed: Cohort, cohorts: Sequence[Cohort]) -> Cohort | None:
    """The cohort that this one is a replay of: the same task, with the same people in the same conditions."""
    conditions = replayed.people["condition"]
    candidates = (cohort for cohort in cohorts if cohort.task == replayed.task and not cohort.info.replay)
    same = (cohort for cohort in candidates if cohort.people["condition"].reindex(conditions.index).equals(conditions))
    return next(same, None) if replayed.info.replay else None


def _screened_as_original(cohort: Cohort, cohorts: Sequence[Cohort]) -> Cohort:
    """A replay may leave out the very actions that a verdict rests on."""
    original = original_of(cohort, cohorts)
    return replace(cohort, people=original.people.loc[cohort.people.index]) if original else cohort


def _named_apart(cohorts: list[Cohort]) -> list[Cohort]:
    def by_replay(cohort: Cohort, _: int) -> str:
        return f", {cohort.info.replay.description}" if cohort.info.replay else ""

    def by_folder(cohort: Cohort, _: int) -> str:
        return f" [{cohort.tables.folder.resolve().name}]" if cohort.tables.folder else ""

    for suffix in (by_replay, by_folder, lambda _, number: f" {number}"):
        counts = Counter(cohort.name for cohort in cohorts)
        cohorts = [
            replace(cohort, name=cohort.name + suffix(cohort, number)) if counts[cohort.name] > 1 else cohort
            for number, cohort in enumerate(cohorts, 1)
        ]
    return cohorts
