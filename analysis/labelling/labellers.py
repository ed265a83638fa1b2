"""What each labeller answered, for the sections of the report."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from crowdtrial.analysis.labelling.answers import (
    by_question,
    counted_answers,
    label_outcomes,
    labels_among,
    screen_outcomes,
)
from crowdtrial.analysis.labelling.questions import Answered
from crowdtrial.analysis.outcomes.reliance import Exposure
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Grouping
from crowdtrial.analysis.tables.cohort import CohortAnalysis
from crowdtrial.analysis.tables.model import in_trials
from crowdtrial.analysis.tables.outcome import Outcome


@dataclass(frozen=True)
class Labellers(CohortAnalysis):
    """A labelling cohort, with the measures that the report's sections share."""

    @cached_property
    def _everyones_answers(self) -> pd.DataFrame:
        return counted_answers(self.cohort.tables)

    @cached_property
    def all_answers(self) -> pd.DataFrame:
        """Return the analysed trials' answers to every question."""
        return self._everyones_answers[in_trials(self._everyones_answers, self.cohort.analysed["trials"])]

    @cached_property
    def questions(self) -> list[Answered]:
        return by_question(self.all_answers, self.cohort.info.questions)

    @cached_property
    def exposure(self) -> Exposure:
        return Exposure(self.cohort, labels_among(self._everyones_answers, self.cohort.info.questions))

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Return the analysed trials' labels."""
        everyone = self.exposure.answers
        return everyone[in_trials(everyone, self.cohort.analysed["trials"])]

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """Return the outcomes of the label, and the time and confidence."""
        found = [*label_outcomes(self.cohort, self.exposure.answers), *screen_outcomes(self._everyones_answers)]
        return {each.name: each for each in found}

    @cached_property
    def conditions(self) -> dict[str, pd.DataFrame]:
        """Return the answers of each condition that has any."""
        found = dict(list(self.answers.groupby("condition")))
        return {name: found[name] for name in self.cohort.conditions if name in found}

    def groups(self, answers: pd.DataFrame) -> Iterator[tuple[dict[str, object], pd.DataFrame]]:
        """Yield the answers to one question in each condition and corpus, with the columns that name them.

        Someone who met an item in several blocks counts with the last. An ID with two gold answers names two items.
        """
        several = self.all_answers["corpus"].nunique() > 1
        if (answers["system_a"] == "").all() and (answers["gold"] != "").any():
            answers = answers.assign(unit=answers["unit"] + "\t" + answers["gold"])
        for condition in self.cohort.conditions:
            for corpus, own in answers[answers["condition"] == condition].groupby("corpus"):
                keys: dict[str, object] = {
                    "task": self.name,
                    "condition": condition,
                    "corpus": corpus if several else "",
                }
                yield keys, own[own["block"] == own.groupby(["participant", "unit"])["block"].transform("max")]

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
