"""A labelling cohort, with the measures that the report's sections share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from crowdtrial.analysis.labelling.answers import counted, outcomes_of
from crowdtrial.analysis.outcomes.reliance import Exposure
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Grouping
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import in_trials
from crowdtrial.analysis.tables.outcome import Outcome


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

    @cached_property
    def results(self) -> Results:
        return Results(self.cohort)

    def by_condition(
        self, answers: pd.DataFrame, values: pd.Series, bounds: tuple[float, float] | None = (0, 1)
    ) -> Grouping:
        """Return the means, in each condition, of a value for each of these answers."""
        return self.results.by_condition(Outcome.of_items("", "", answers.assign(value=values), bounds))

    def class_name(self, label: str) -> str:
        """Return a class as participants saw it."""
        info = self.cohort.info
        namings = [(info.classes, info.class_names), *((each.classes, each.class_names) for each in info.corpora)]
        for classes, given in namings:
            names = given if isinstance(given, dict) else dict(zip(classes, given, strict=False))
            if label in names:
                return names[label]
        return label or "not sure"
