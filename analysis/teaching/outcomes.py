"""What each teacher did and achieved."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.stats.breaks import natural_break
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.teaching.labels import label_counts
from crowdtrial.analysis.teaching.schemas import WORD_LABELS, classes_of

Floats = NDArray[np.float64]
STEP = 5
"""Seconds between the rows of a curve."""
SUBGROUPS = ("DV++", "DV+", "DV-")
OUTCOMES = {"final": "final accuracy", "area": "mean accuracy over the trial"}


@dataclass(frozen=True)
class Teachers:
    """A teaching cohort, with the measures that the report's sections share."""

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

    @property
    def primary(self) -> str:
        """The column of `everyone` that holds the plan's primary outcome."""
        return "final" if self.cohort.info.plan.primary_outcome == "final_accuracy" else "area"

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each later condition with each earlier one, of those in which someone has an accuracy."""
        scored = [name for name in self.cohort.conditions if len(self.values(name, "final"))]
        return [(later, earlier) for earlier, later in combinations(scored, 2)]

    @cached_property
    def classes(self) -> int:
        return int(classes_of(self.cohort.tables).max())

    @cached_property
    def duration(self) -> float:
        """The study's own or, if it does not say, the last retraining of a finished trial, rounded up to a step."""
        rows = self.cohort.tables["accuracy"]
        finished = rows["participant"].map(self.cohort.people["status"]) == "complete"
        return self.cohort.info.duration or STEP * max(1, math.ceil(max(rows["seconds"][finished], default=0) / STEP))

    @cached_property
    def grid(self) -> Floats:
        return np.append(np.arange(0.0, self.duration, STEP), self.duration)

    @cached_property
    def everyone(self) -> pd.DataFrame:
        """Everyone randomised, by participant. `area` is the area under the person's step curve, over its length."""
        rows = self.cohort.tables["accuracy"]
        person = rows["participant"]
        start = rows["seconds"].clip(upper=self.duration).where(person.duplicated(), 0.0)
        held = start.groupby(person).shift(-1).fillna(self.duration) - start
        scores = {
            "final": rows["accuracy"].groupby(person).last(),
            "area": (rows["accuracy"] * held).groupby(person).sum() / self.duration,
        }
        people = self.cohort.people[["condition", "status", "excluded"]]
        return people.join(pd.DataFrame(scores)).join(label_counts(self.cohort.tables))

    @cached_property
    def analysed(self) -> pd.DataFrame:
        """The people who are not excluded, with their `subgroup` where volunteering was possible."""
        people = self.everyone[~self.everyone["excluded"]]
        many = people["volunteered"] >= (self.many_words or math.inf)
        subgroup = np.select([many, people["volunteered"] > 0], SUBGROUPS[:2], SUBGROUPS[2])
        return people.assign(subgroup=np.where(people["condition"].isin(self.volunteering), subgroup, ""))

    @cached_property
    def many_words(self) -> int | None:
        """The least number of volunteered words in DV++."""
        counts = self.everyone["volunteered"][~self.everyone["excluded"]]
        return self.cohort.info.plan.many_words or natural_break(counts[counts > 0].to_numpy())

    @cached_property
    def with_words(self) -> list[str]:
        return self._having("word_queries", "volunteering")

    @cached_property
    def volunteering(self) -> list[str]:
        return self._having("volunteering")

    def _having(self, *switches: str) -> list[str]:
        """By `study.json` or, where that does not say, by whether anyone in the condition labelled a word."""
        actions = self.cohort.tables["actions"]
        labellers = actions["participant"][actions["action"].isin(WORD_LABELS)].unique()
        seen = set(self.cohort.people["condition"][labellers])
        stated = {
            condition.name: any(condition.switches.get(switch) for switch in switches)
            for condition in self.cohort.info.conditions
            if not condition.switches.keys().isdisjoint(switches)
        }
        return [name for name in self.cohort.conditions if stated.get(name, name in seen)]

    def values(self, condition: str, outcome: str) -> Floats:
        return self._values[outcome].get(condition, np.empty(0))

    @cached_property
    def _values(self) -> dict[str, dict[str, Floats]]:
        return {outcome: by_condition(self.analysed, outcome) for outcome in OUTCOMES}

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each analysed person's latest accuracy at each time of the grid. The last column is their final accuracy."""
        rows = self.cohort.analysed["accuracy"]
        column = np.searchsorted(self.grid, rows["seconds"].clip(upper=self.duration))
        latest = rows["accuracy"].groupby([rows["participant"], column]).last().unstack()
        filled = latest.reindex(columns=range(len(self.grid))).ffill(axis=1)
        return filled.T.fillna(rows.groupby("participant")["accuracy"].first()).T


def by_condition(people: pd.DataFrame, outcome: str) -> dict[str, Floats]:
    """The known outcomes of each condition that has any."""
    return {str(name): own.to_numpy(float) for name, own in people[outcome].dropna().groupby(people["condition"])}


def primary_outcome(cohort: Cohort) -> "pd.Series[float]":
    teachers = Teachers(cohort)
    return teachers.analysed[teachers.primary].dropna()
