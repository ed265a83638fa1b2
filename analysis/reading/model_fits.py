"""Both models fitted to a condition's readers, together and one by one (Lee and Corlett 2003, sections 5.2 to 5.4)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdtrial.analysis.reading.correlation import pearson
from crowdtrial.analysis.reading.evidence import Floats
from crowdtrial.analysis.reading.first_passage import Bools, FirstPassage
from crowdtrial.analysis.reading.fitting import (
    MIN_DOCUMENTS,
    Observed,
    ThresholdFit,
    cross_validate,
    fit_thresholds,
    paper_grid,
)
from crowdtrial.analysis.reading.models import Model, Thresholds

AGREEMENT = 0.9


@dataclass(frozen=True)
class Fitter:
    """The first-passage times of a study's items on the paper's grid, shared by all its fits."""

    items: pd.Index
    first_passage: Mapping[Model, FirstPassage]

    @classmethod
    def of(
        cls, evidence: Mapping[str, Floats], priors: Mapping[str, float], models: Iterable[Model] = Model
    ) -> "Fitter":
        texts = [(values[:, None], priors[item]) for item, values in evidence.items()]
        return cls(pd.Index(list(evidence)), {model: FirstPassage.of(texts, model, paper_grid()) for model in models})

    def streams(self, model: Model, items: pd.Index) -> FirstPassage:
        return self.first_passage[model].take(self.items.get_indexer(items))

    def fit(self, model: Model, means: pd.DataFrame) -> ThresholdFit:
        """Fit the model to `means`, which has each item's share of `yes`, `words_read` and `confidence`."""
        yes, words, confidence = (means[name].to_numpy(float) for name in ("yes", "words_read", "confidence"))
        return fit_thresholds(self.streams(model, means.index), Observed(yes > 0.5, words, confidence))


@dataclass(frozen=True)
class ModelFit:
    """One model's fit to one condition. `summary` is its row of fits.csv."""

    condition: str
    fit: ThresholdFit
    summary: dict[str, object]


def item_means(answers: pd.DataFrame) -> pd.DataFrame:
    return answers.groupby("item")[["yes", "words_read", "confidence"]].mean()


def agreed(means: pd.DataFrame) -> pd.DataFrame:
    """Return the items on which at least 90% of the readers made the same decision."""
    return means[np.maximum(means["yes"], 1 - means["yes"]) >= AGREEMENT - 1e-12]


def fit_condition(fitter: Fitter, condition: str, answers: pd.DataFrame, true: Thresholds | None) -> Iterator[ModelFit]:
    """Yield each model's fit, unless readers agree on too few items. `true` are simulated readers' thresholds."""
    means = item_means(answers)
    fitted = agreed(means)
    if len(fitted) < MIN_DOCUMENTS:
        return
    for model in Model:
        fit = fitter.fit(model, fitted)
        words_on_all_items = fitter.streams(model, means.index).words_read(*fit.best_pair)
        balance, speed = fit.confidence_r()
        validation = cross_validate(fit.first_passage, fit.observed)
        summary = {
            "condition": condition,
            "model": model.label,
            **best_of(fit),
            "agreed_yes": int(fit.observed.yes.sum()),
            "words_r_all_documents": float(pearson(words_on_all_items, means["words_read"].to_numpy())),
            "max_balance_r": float(np.fmax.reduce(balance)),
            "max_speed_r": float(np.fmax.reduce(speed)),
            **_extent("region", fit, np.ones(len(fit.yes), dtype=bool)),
            **_extent("close", fit, fit.close),
            **{f"cv_{name}": value for name, value in vars(validation).items()},
        }
        if true is not None and model is Model.ACCUMULATOR:
            summary |= {
                "simulated_thresholds": str(true),
                "region_holds": bool(fit.at(true).any()),
                "close_holds": bool(fit.close[fit.at(true)].any()),
            }
        yield ModelFit(condition, fit, summary)


def fit_participants(fitter: Fitter, answers: pd.DataFrame) -> Sequence[dict[str, object]]:
    """Fit the accumulator to each reader of one condition, on the items that the condition agrees on."""
    kept = answers[answers["item"].isin(agreed(item_means(answers)).index)]
    rows = []
    for (participant, condition), own in kept.groupby(["participant", "condition"]):
        if len(own) >= MIN_DOCUMENTS:
            fit = fitter.fit(Model.ACCUMULATOR, own.set_index("item"))
            rows.append(
                {"participant": participant, "condition": condition, **best_of(fit), **_extent("close", fit, fit.close)}
            )
    return rows


def best_of(fit: ThresholdFit) -> dict[str, object]:
    """Return the best pair of thresholds and how well it fits, as the columns of a row."""
    balance, speed = fit.confidence_r(slice(fit.best, fit.best + 1))
    return {
        "documents": len(fit.observed.yes),
        "matched": fit.matched,
        "yes_threshold": fit.thresholds.yes,
        "no_threshold": fit.thresholds.no,
        "words_r": float(fit.words_r[fit.best]),
        "balance_r": float(balance[0]),
        "speed_r": float(speed[0]),
    }


def _extent(name: str, fit: ThresholdFit, pairs: Bools) -> dict[str, object]:
    yes, no = fit.first_passage.levels[fit.yes[pairs]], fit.first_passage.levels[fit.no[pairs]]
    limits = {"yes_min": yes.min(), "yes_max": yes.max(), "no_min": no.min(), "no_max": no.max()}
    return {f"{name}_pairs": len(yes)} | {f"{name}_{limit}": float(value) for limit, value in limits.items()}
