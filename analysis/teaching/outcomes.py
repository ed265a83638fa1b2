"""What each teacher did and achieved."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.outcomes.reliance import Exposure
from crowdtrial.analysis.stats.breaks import natural_break
from crowdtrial.analysis.tables.cohort import Cohort, CohortAnalysis
from crowdtrial.analysis.tables.model import in_trials
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome
from crowdtrial.analysis.teaching.labels import final_document_labels, label_counts, times_of
from crowdtrial.analysis.teaching.schemas import WORD_LABELS, classes_of
from crowdtrial.config.teaching import TeachingPlan

Floats = NDArray[np.float64]
STEP = 5
"""A curve has a row every so many seconds."""
SUBGROUPS = ("DV++", "DV+", "DV-")
OUTCOMES = {"final_accuracy": "final accuracy", "mean_accuracy": "mean accuracy over the trial"}
NAMES_IN_TABLES = {"final_accuracy": "final", "mean_accuracy": "area"}
"""What the CSV files of the teaching chapter call those outcomes."""


@dataclass(frozen=True)
class Teachers(CohortAnalysis):
    """A teaching cohort of one trial a person, with the measures that the report's sections share."""

    @property
    def primary(self) -> str:
        """Return the column of `everyone` with the primary outcome or, if that is no accuracy, the final one."""
        named = self.cohort.info.plan.primary_outcome
        return named if named in OUTCOMES else "final_accuracy"

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Return each later condition with each earlier one, of those in which someone has an accuracy."""
        scored = [name for name in self.cohort.conditions if len(self.values(name, "final_accuracy"))]
        return [(later, earlier) for earlier, later in combinations(scored, 2)]

    @cached_property
    def classes(self) -> int:
        return int(classes_of(self.cohort.tables).max())

    @property
    def chance(self) -> float:
        """Return the accuracy of always naming the largest class."""
        return self.cohort.info.corpus.majority_share or 1 / self.classes

    @cached_property
    def duration(self) -> float:
        """Return the length of the longest trial, in seconds."""
        return float(max(_durations(self.cohort), default=self.cohort.info.duration or STEP))

    @cached_property
    def grid(self) -> Floats:
        return np.append(np.arange(0.0, self.duration, STEP), self.duration)

    @cached_property
    def everyone(self) -> pd.DataFrame:
        """Return the scores and label counts of everyone who was randomised, by participant."""
        people = self.cohort.people[["condition", "status", "excluded"]]
        return people.join(_scores(self.cohort).droplevel("block")).join(label_counts(self.cohort.tables))

    @cached_property
    def analysed(self) -> pd.DataFrame:
        """Return the people who are not excluded, with their `subgroup` where volunteering was possible."""
        people = self.everyone[~self.everyone["excluded"]]
        many = people["volunteered"] >= (self.many_words or math.inf)
        subgroup = np.select([many, people["volunteered"] > 0], SUBGROUPS[:2], SUBGROUPS[2])
        return people.assign(subgroup=np.where(people["condition"].isin(self.volunteering), subgroup, ""))

    @cached_property
    def many_words(self) -> int | None:
        """Return the least number of volunteered words in DV++."""
        counts = self.everyone["volunteered"][~self.everyone["excluded"]]
        return TeachingPlan.of(self.cohort.info.plan).many_words or natural_break(counts[counts > 0].to_numpy())

    @cached_property
    def with_words(self) -> list[str]:
        return self._having("word_queries", "volunteering")

    @cached_property
    def volunteering(self) -> list[str]:
        return self._having("volunteering")

    def _having(self, *switches: str) -> list[str]:
        """Return the conditions with any of these switches or, if `study.json` does not say, with any word label."""
        actions = self.cohort.tables["actions"]
        labellers = actions["participant"][actions["action"].isin(WORD_LABELS)].unique()
        seen = set(self.cohort.people["condition"][labellers])
        stated = {
            condition.name: any(condition.switches.get(switch) for switch in switches)
            for condition in self.cohort.info.conditions
            if not condition.switches.keys().isdisjoint(switches)
        }
        return [name for name in self.cohort.conditions if stated.get(name, name in seen)]

    @cached_property
    def accuracy_outcomes(self) -> dict[str, Outcome]:
        """Return the final and the mean accuracy, as the comparison engine takes them."""
        return _accuracy_outcomes(self.cohort)

    def values(self, condition: str, outcome: str) -> Floats:
        """Return the final or the mean accuracies of a condition's analysed people."""
        return self._values[outcome].get(condition, np.empty(0))

    @cached_property
    def _values(self) -> dict[str, dict[str, Floats]]:
        return {outcome: _by_condition(self.analysed, outcome) for outcome in OUTCOMES}

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Return each analysed person's latest accuracy at each time of the grid, which ends with their final one."""
        rows = self.cohort.analysed["accuracy"]
        column = np.searchsorted(self.grid, rows["seconds"].clip(upper=self.duration))
        latest = rows["accuracy"].groupby([rows["participant"], column]).last().unstack()
        filled = latest.reindex(columns=range(len(self.grid))).ffill(axis=1)
        return filled.T.fillna(rows.groupby("participant")["accuracy"].first()).T


def _by_condition(people: pd.DataFrame, outcome: str) -> dict[str, Floats]:
    """Return the known outcomes of each condition that has any."""
    return {str(name): own.to_numpy(float) for name, own in people[outcome].dropna().groupby(people["condition"])}


def outcomes(cohort: Cohort) -> list[Outcome]:
    """Return every outcome of a teaching study."""
    accuracy = cohort.tables["accuracy"]
    actions = cohort.tables["actions"]
    documents = final_document_labels(actions)
    graded = documents[documents["gold"] != ""]
    found = list(_accuracy_outcomes(cohort).values())
    if accuracy["macro_f1"].notna().any():
        last = accuracy.groupby(TRIAL)["macro_f1"].last()
        found.insert(1, Outcome("macro_f1", "final macro-F1", last, bounds=(0, 1), beside="final_accuracy"))
    return [
        *found,
        Outcome.of_items("label_accuracy", "label accuracy", graded.assign(value=graded["label"] == graded["gold"])),
        Outcome.of_item_medians("seconds_per_item", "seconds per document", times_of(actions, "label_doc")),
        *(Exposure(cohort, documents).outcomes() if "suggested" in actions else ()),
    ]


def _accuracy_outcomes(cohort: Cohort) -> dict[str, Outcome]:
    scores = _scores(cohort)
    start = float(cohort.tables["accuracy"].groupby(TRIAL)["accuracy"].first().median())
    return {
        name: Outcome(name, title, scores[name], bounds=(0, 1), unstarted=start, ks=True, has_own_figure=True)
        for name, title in OUTCOMES.items()
    }


def has_curves(cohort: Cohort) -> bool:
    """Return False for a replay whose actions have no times."""
    return not (cohort.info.replay and cohort.info.replay.untimed)


def _durations(cohort: Cohort) -> "pd.Series[float]":
    """Return each trial's length or, if the tables do not say, the last retraining of any finished one, rounded up."""
    trials = cohort.tables["trials"]
    rows = cohort.tables["accuracy"]
    finished = rows["seconds"][in_trials(rows, trials[trials["status"] == "complete"])]
    steps = max(1, math.ceil(max(finished, default=0) / STEP))
    return trials.set_index(TRIAL)["duration"].fillna(STEP * steps)


def _scores(cohort: Cohort) -> pd.DataFrame:
    """Return each trial's final accuracy, and its mean accuracy: the area under its step curve over its length."""
    durations = _durations(cohort)
    rows = cohort.tables["accuracy"][[*TRIAL, "seconds", "accuracy"]].join(durations, on=TRIAL)
    rows["start"] = rows["seconds"].clip(upper=rows["duration"]).where(rows.duplicated(TRIAL), 0.0)
    held = rows.groupby(TRIAL)["start"].shift(-1).fillna(rows["duration"]) - rows["start"]
    trials = rows.assign(area=rows["accuracy"] * held).groupby(TRIAL)
    mean = trials["area"].sum() / trials["duration"].first() if has_curves(cohort) else math.nan
    return pd.DataFrame({"final_accuracy": trials["accuracy"].last(), "mean_accuracy": mean})
