"""A labelling cohort, with the measures that the report's sections share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from crowdtrial.analysis.labelling.answers import counted, outcomes_of
from crowdtrial.analysis.outcomes.reliance import Exposure
from crowdtrial.analysis.outcomes.sample import values_on
from crowdtrial.analysis.stats.contrasts import Contrast, contrast
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import in_trials
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome


@dataclass(frozen=True)
class Labellers:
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

    @cached_property
    def exposure(self) -> Exposure:
        return Exposure(self.cohort, counted(self.cohort.tables))

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Return the answers of the analysed trials."""
        everyone = self.exposure.answers
        return everyone[in_trials(everyone, self.cohort.analysed["trials"])]

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return {each.name: each for each in outcomes_of(self.cohort, self.exposure.answers)}

    @cached_property
    def conditions(self) -> dict[str, pd.DataFrame]:
        """Return the answers of each condition that has any."""
        found = dict(list(self.answers.groupby("condition")))
        return {name: found[name] for name in self.cohort.conditions if name in found}

    def groups(self) -> Iterator[tuple[dict[str, object], pd.DataFrame]]:
        """Yield each condition on each corpus: the columns that name it, and each person's last answer to an item."""
        several = self.answers["corpus"].nunique() > 1
        for condition, answers in self.conditions.items():
            for corpus, own in answers.sort_values("block", kind="stable").groupby("corpus"):
                keys: dict[str, object] = {
                    "task": self.name,
                    "condition": condition,
                    "corpus": corpus if several else "",
                }
                yield keys, own.drop_duplicates(["participant", "item", "gold"], keep="last")

    def mean(self, answers: pd.DataFrame, values: pd.Series) -> Contrast:
        """Return the mean over people of a value for each answer. Someone with several trials counts once."""
        trials = values.astype(float).groupby([answers[name] for name in TRIAL]).mean()
        return contrast([trials.groupby(level=0).mean().to_numpy(float)], [1], self.alpha)

    def outcome_mean(self, outcome: str, condition: str) -> Contrast:
        """Return the mean of an outcome over a condition's people, with its interval."""
        return contrast([self._people[outcome][condition].dropna().to_numpy(float)], [1], self.alpha)

    @cached_property
    def _people(self) -> pd.DataFrame:
        """Return each analysed person's mean of each outcome, by condition and participant."""
        trials = self.cohort.analysed["trials"][[*TRIAL, "condition"]]
        values = {name: values_on(trials, outcome) for name, outcome in self.outcomes.items()}
        return trials.assign(**values).groupby(["condition", "participant"]).mean()

    def class_name(self, label: str) -> str:
        """Return a class as participants saw it."""
        info = self.cohort.info
        namings = [(info.classes, info.class_names), *((each.classes, each.class_names) for each in info.corpora)]
        for classes, given in namings:
            names = given if isinstance(given, dict) else dict(zip(classes, given, strict=False))
            if label in names:
                return names[label]
        return label or "not sure"
