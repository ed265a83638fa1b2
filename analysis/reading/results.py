"""Everything that is computed from one task's readers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from crowdtrial.analysis.reading import comparisons
from crowdtrial.analysis.reading.evidence import Floats, evidence_by_position
from crowdtrial.analysis.reading.model_fits import (
    Fitter,
    ModelFit,
    agreed,
    best_of,
    fit_condition,
    fit_participants,
    item_means,
)
from crowdtrial.analysis.reading.models import Model, Thresholds
from crowdtrial.analysis.reading.schemas import answers_of
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.config.errors import UserError

STARTS = ("the prior odds", "zero")
"""Where a random walk begins. The paper's equation has the first, and its published means need the second."""


@dataclass(frozen=True)
class Readers:
    """`answers` are those of the people analysed, and `conditions` those in which someone is."""

    cohort: Cohort
    least: int = 1
    """A condition with fewer readers than this is left out."""

    @cached_property
    def readers(self) -> dict[str, int]:
        """Of every condition, also one that is left out."""
        counts = self._every_answer.groupby("condition")["participant"].nunique()
        return {condition: int(counts.get(condition, 0)) for condition in self.cohort.conditions}

    @cached_property
    def answers(self) -> pd.DataFrame:
        return self._every_answer[self._every_answer["condition"].isin(self.conditions)]

    @cached_property
    def conditions(self) -> list[str]:
        return [condition for condition, readers in self.readers.items() if readers >= self.least]

    @cached_property
    def evidence(self) -> dict[str, Floats]:
        return {str(item): words.to_numpy() for item, words in self.cohort.tables["words"].groupby("item")["evidence"]}

    @cached_property
    def positions(self) -> pd.DataFrame:
        sources = {"training": self.cohort.tables["positions"], "items": evidence_by_position(self.evidence.values())}
        frames = [frame[["position", "evidence"]].assign(documents=name) for name, frame in sources.items()]
        return pd.concat([frame for frame in frames if len(frame)], ignore_index=True)

    @cached_property
    def overview(self) -> pd.DataFrame:
        rows = []
        for condition, own in self._by_condition.items():
            settled = agreed(item_means(own))
            rows.append(
                {
                    "condition": condition,
                    "participants": own["participant"].nunique(),
                    "answers": len(own),
                    **own[list(comparisons.MEASURES)].mean(),
                    "gold_agreement": (own["yes"] == own["gold"]).mean(),
                    "read_to_end": (own["words_read"] == own["words"]).mean(),
                    "agreed": len(settled),
                    "agreed_yes": int((settled["yes"] > 0.5).sum()),
                    "paused": int((own["pauses"] > 0).sum()),
                    "reloaded": int(own["reloaded"].sum()),
                }
            )
        return pd.DataFrame(rows)

    @cached_property
    def means(self) -> dict[str, pd.DataFrame]:
        return {unit: comparisons.means_by(self.answers, unit) for unit in ("item", "type")}

    @cached_property
    def differences(self) -> dict[str, pd.DataFrame]:
        return {unit: comparisons.condition_differences(self.answers, self.conditions, unit) for unit in self.means}

    @cached_property
    def type_differences(self) -> pd.DataFrame:
        return comparisons.type_differences(self.answers)

    @cached_property
    def slopes(self) -> pd.DataFrame:
        return comparisons.slopes(self.answers, self.conditions)

    @cached_property
    def words_read(self) -> pd.DataFrame:
        return comparisons.words_read_counts(self.answers)

    @cached_property
    def last_words(self) -> pd.DataFrame:
        return comparisons.evidence_counts(self.answers, self.evidence)

    @cached_property
    def timing(self) -> pd.DataFrame:
        """How long words stayed on the screen. An item's last word is left out, since the decision cuts it short."""
        display = self.cohort.analysed["display"]
        last = display.groupby(["participant", "item"])["position"].transform("max")
        spans = display["duration_ms"][display["position"] < last]
        quantiles = {"p01_ms": spans.quantile(0.01), "median_ms": spans.median(), "p99_ms": spans.quantile(0.99)}
        return pd.DataFrame([{"words": len(spans), **quantiles, "max_ms": spans.max()}] if len(spans) else [])

    @cached_property
    def true_thresholds(self) -> dict[str, Thresholds]:
        """Those of simulated readers, by condition."""
        given = {c.name: c.switches.get("simulated_thresholds") for c in self.cohort.info.conditions}
        pair = TypeAdapter(tuple[float, float])
        try:
            simulated = given.items() if self.cohort.tables.simulated else ()
            return {name: Thresholds(*pair.validate_python(value)) for name, value in simulated if value is not None}
        except ValidationError as error:
            raise UserError("study.json: simulated_thresholds must be two numbers. Export it again.") from error

    @cached_property
    def model_fits(self) -> list[ModelFit]:
        return [
            model_fit
            for condition, own in self._by_condition.items()
            for model_fit in fit_condition(self._fitter, condition, own, self.true_thresholds.get(condition))
        ]

    @cached_property
    def fits(self) -> pd.DataFrame:
        return pd.DataFrame([model_fit.summary for model_fit in self.model_fits])

    @cached_property
    def individuals(self) -> pd.DataFrame:
        return pd.DataFrame([row for own in self._by_condition.values() for row in fit_participants(self._fitter, own)])

    @cached_property
    def walks(self) -> pd.DataFrame:
        """The random walk's best fit to each fitted condition, from the topic's log prior odds and from zero."""
        from_zero = Fitter.of(self.evidence, dict.fromkeys(self.evidence, 0.0), [Model.RANDOM_WALK])
        walks = (each for each in self.model_fits if each.fit.first_passage.model is Model.RANDOM_WALK)
        return pd.DataFrame(
            {"condition": each.condition, "start": start, **best_of(fit)}
            for each in walks
            for means in [agreed(item_means(self._by_condition[each.condition]))]
            for start, fit in zip(STARTS, (each.fit, from_zero.fit(Model.RANDOM_WALK, means)), strict=True)
        ).drop(columns="balance_r", errors="ignore")

    @cached_property
    def _every_answer(self) -> pd.DataFrame:
        return answers_of(self.cohort.analysed)

    @cached_property
    def _by_condition(self) -> Mapping[str, pd.DataFrame]:
        return {condition: self.answers[self.answers["condition"] == condition] for condition in self.conditions}

    @cached_property
    def _fitter(self) -> Fitter:
        items = self.cohort.tables["items"]
        return Fitter.of(self.evidence, dict(zip(items["item"], items["log_prior_odds"], strict=True)))


def of_all_tasks(results: Sequence[Readers], table: Callable[[Readers], pd.DataFrame]) -> pd.DataFrame:
    """One table of every task, under a first column `task`."""
    frames = [frame.assign(task=own.cohort.name) for own in results if len(frame := table(own))]
    joined = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame({"task": []})
    return joined[["task", *joined.columns.drop("task")]]
