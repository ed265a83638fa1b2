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
    """One task's results. `answers` are those of the people analysed, and `conditions` those that have enough."""

    cohort: Cohort
    min_readers: int = 1
    """A condition with fewer readers than this is left out."""

    @cached_property
    def counts(self) -> dict[str, int]:
        """Count the readers of every condition, also of one that is left out."""
        counts = self._every_answer.groupby("condition")["participant"].nunique()
        return {condition: int(counts.get(condition, 0)) for condition in self.cohort.conditions}

    @cached_property
    def answers(self) -> pd.DataFrame:
        return self._every_answer[self._every_answer["condition"].isin(self.conditions)]

    @cached_property
    def conditions(self) -> list[str]:
        return [condition for condition, readers in self.counts.items() if readers >= self.min_readers]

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
            agreed_items = agreed(item_means(own))
            rows.append(
                {
                    "condition": condition,
                    "participants": own["participant"].nunique(),
                    "answers": len(own),
                    **own[list(comparisons.MEASURES)].mean(),
                    "gold_agreement": (own["yes"] == own["gold"]).mean(),
                    "read_to_end": (own["words_read"] == own["words"]).mean(),
                    "agreed": len(agreed_items),
                    "agreed_yes": int((agreed_items["yes"] > 0.5).sum()),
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
        """Summarise how long words stayed on the screen, without each item's last, which the decision cuts short."""
        display = self.cohort.analysed["display"]
        last = display.groupby(["participant", "item"])["position"].transform("max")
        spans = display["duration_ms"][display["position"] < last]
        quantiles = {"p01_ms": spans.quantile(0.01), "median_ms": spans.median(), "p99_ms": spans.quantile(0.99)}
        return pd.DataFrame([{"words": len(spans), **quantiles, "max_ms": spans.max()}] if len(spans) else [])

    @cached_property
    def true_thresholds(self) -> dict[str, Thresholds]:
        """Return the thresholds of simulated readers, by condition."""
        if not self.cohort.tables.simulated:
            return {}
        given = {each.name: each.switches.get("simulated_thresholds") for each in self.cohort.info.conditions}
        pair = TypeAdapter(tuple[float, float])
        try:
            return {
                name: Thresholds(*pair.validate_python(value)) for name, value in given.items() if value is not None
            }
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
        """Return the random walk's best fit to each fitted condition, from the log prior odds and from zero."""
        from_zero = Fitter.of(self.evidence, dict.fromkeys(self.evidence, 0.0), [Model.RANDOM_WALK])
        rows = []
        for model_fit in self.model_fits:
            if model_fit.fit.first_passage.model is not Model.RANDOM_WALK:
                continue
            means = agreed(item_means(self._by_condition[model_fit.condition]))
            fits = (model_fit.fit, from_zero.fit(Model.RANDOM_WALK, means))
            for start, fit in zip(STARTS, fits, strict=True):
                rows.append({"condition": model_fit.condition, "start": start, **best_of(fit)})
        return pd.DataFrame(rows).drop(columns="balance_r", errors="ignore")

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
    """Return the rows of every task in one table, under a first column `task`."""
    frames = [table(task).assign(task=task.cohort.name) for task in results]
    frames = [frame for frame in frames if len(frame)]
    joined = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame({"task": []})
    return joined[["task", *joined.columns.drop("task")]]
