"""One task's participants, screened: the unit that a report sets side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import Tables


@dataclass(frozen=True)
class Cohort:
    name: str
    """The `task` column of the report's tables: the task, with more words only if two folders share it."""
    task: str
    tables: Tables
    """The rows of everyone who was randomised, without practice blocks."""
    people: pd.DataFrame
    """The screening verdict on everyone who was randomised, by participant. `condition` is their sequence."""
    seed: int
    keep_all: bool
    rules_applied: Sequence[str] = ()
    """The screening rules that had evidence to judge someone by, each as the rest of a sentence after `whoever`."""
    condition_order: Sequence[str] = ()
    """For a cohort from `parts`, the conditions of the cohort that it was split from."""

    @property
    def info(self) -> StudyInfo:
        return self.tables.info

    @cached_property
    def conditions(self) -> list[str]:
        """The trials' conditions, in the study file's order, or else in order of appearance."""
        planned = self.condition_order or [condition.name for condition in self.info.conditions]
        return _ordered(self.tables["trials"]["condition"], planned)

    @cached_property
    def sequences(self) -> list[str]:
        """The sequences that people were assigned to, in order. With one trial each, these are the conditions."""
        return _ordered(self.people["condition"], self.info.group_names)

    @property
    def several_blocks(self) -> bool:
        return bool(self.tables["trials"]["participant"].duplicated().any())

    @cached_property
    def analysed(self) -> Tables:
        """The rows of the complete trials of the people who are not excluded."""
        kept = self.tables.only(self.people.index[~self.people["excluded"]])
        return kept.of_trials(kept["trials"][kept["trials"]["status"] == "complete"])

    @cached_property
    def parts(self) -> list["Cohort"]:
        """Cohorts with one corpus and one trial a person, for an analysis that takes its rows to be independent.

        There is one for each corpus or, where someone met that corpus twice, for each of its blocks.
        """
        trials = self.tables["trials"]
        if not self.tables.has_sequences or trials.empty:
            return [self]
        parts = []
        for corpus, own in trials.groupby("corpus", sort=False):
            suffix = f", {corpus!s}" if corpus and trials["corpus"].nunique() > 1 else ""
            if own["participant"].is_unique:
                parts.append(self._part(own, suffix))
            else:
                parts += [self._part(rows, f"{suffix}, block {block}") for block, rows in own.groupby("block")]
        return parts

    def _part(self, trials: pd.DataFrame, suffix: str) -> "Cohort":
        tables = self.tables.as_one_trial(trials)
        own = tables["participants"].set_index("participant")
        people = self.people.loc[own.index].assign(condition=own["condition"], status=own["status"])
        people["excluded"] |= people["status"] != "complete"
        name = self.name + suffix
        task = self.task + suffix
        return replace(self, name=name, task=task, tables=tables, people=people, condition_order=self.conditions)

    @property
    def title(self) -> str:
        """The name for headings, which says so if the participants are simulated or their actions replayed."""
        replay = self.info.replay.description if self.info.replay else ""
        marks = ["simulated"] if self.tables.simulated else []
        if replay not in self.name:
            marks.append(replay)
        return f"{self.name} ({', '.join(marks)})" if marks else self.name

    def generator(self, purpose: str) -> np.random.Generator:
        """Return a seeded generator for one purpose, so that no result depends on what else the report holds."""
        return np.random.default_rng([self.seed, *purpose.encode()])


@dataclass(frozen=True)
class CohortAnalysis:
    """This is the base of the classes that work out results for one cohort."""

    cohort: Cohort

    @property
    def name(self) -> str:
        return self.cohort.name

    @property
    def title(self) -> str:
        return self.cohort.title

    @property
    def alpha(self) -> float:
        return self.cohort.info.plan.alpha


def _ordered(names: "pd.Series[str]", planned: Sequence[str]) -> list[str]:
    present = list(names.unique())
    return list(dict.fromkeys([name for name in planned if name in present] + present))


def original_of(replayed: Cohort, cohorts: Sequence[Cohort]) -> Cohort | None:
    """Return the cohort that this one is a replay of: the same task, with the same people in the same conditions."""
    if not replayed.info.replay:
        return None
    conditions = replayed.people["condition"]
    for cohort in cohorts:
        is_candidate = cohort.task == replayed.task and not cohort.info.replay
        if is_candidate and cohort.people["condition"].reindex(conditions.index).equals(conditions):
            return cohort
    return None
