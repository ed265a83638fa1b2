"""What readers did, by document and by type, and how conditions differ (Lee and Corlett 2003, section 4.4).

`answers` has a row per decision, with `participant`, `condition`, `item`, `type` and the `MEASURES`.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from crowdtrial.analysis.reading.bayes import means_log_bf, paired_log_bf, rates_log_bf
from crowdtrial.analysis.reading.evidence import Floats

MEASURES = {"yes": "Share of yes", "confidence": "Confidence", "words_read": "Words read"}
MIN_POINTS = 3
"""A line through fewer points than this is not shown."""


def means_by(answers: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Return each measure's mean and standard error over readers, by condition and `unit` (`item` or `type`)."""
    numeric = answers.astype({"yes": float})
    groups = numeric.groupby(["condition", unit])[list(MEASURES)]
    readers = numeric.groupby(["condition", unit, "participant"])[list(MEASURES)].mean()
    errors = readers.groupby(["condition", unit]).sem()
    means = groups.mean().join(errors.add_suffix("_se")).assign(answers=groups.size())
    return means.reset_index()


def condition_differences(answers: pd.DataFrame, conditions: Sequence[str], unit: str) -> pd.DataFrame:
    """Compare the first condition with each other one, for every `unit` and measure.

    `log10_bf` pools the decisions, as the paper does. `log10_bf_participants` compares each person's mean instead,
    so it does not treat one person's decisions as independent.
    """
    rows = []
    for name, group in answers.groupby(unit):
        sides = {condition: group[group["condition"] == condition] for condition in conditions}
        people = {condition: side.groupby("participant")[list(MEASURES)].mean() for condition, side in sides.items()}
        for other in conditions[1:]:
            for measure in MEASURES:
                a, b = sides[conditions[0]][measure], sides[other][measure]
                pooled = rates_log_bf(a, b) if measure == "yes" else means_log_bf(a, b)
                by_person = means_log_bf(people[conditions[0]][measure], people[other][measure])
                rows.append((name, measure, conditions[0], other, a.mean(), b.mean(), pooled, by_person))
    columns = [unit, "measure", "first", "second", "first_mean", "second_mean", "log10_bf", "log10_bf_participants"]
    return pd.DataFrame(rows, columns=columns)


def type_differences(answers: pd.DataFrame) -> pd.DataFrame:
    """Compare confidence in each pair of types, over all conditions, paired on each participant's mean."""
    means = answers.pivot_table(index="participant", columns="type", values="confidence")
    rows = []
    for first, second in combinations(means.columns, 2):
        differences = (means[first] - means[second]).dropna()
        rows.append((first, second, differences.mean(), paired_log_bf(differences)))
    return pd.DataFrame(rows, columns=["first", "second", "difference", "log10_bf"])


def slopes(answers: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """Fit a line through the origin, of the mean words read in each other condition on those in the first.

    `r2` is the share of the variance about the mean that it explains. Statistics packages print `r2_uncentred`.
    """
    from statsmodels.regression.linear_model import OLS

    rows = []
    for unit in ("type", "item"):
        means = answers.pivot_table(index=unit, columns="condition", values="words_read")
        for other in conditions[1:]:
            x, y = means[[conditions[0], other]].dropna().to_numpy().T
            if x.any() and y.any():
                fit = OLS(y, x, hasconst=False).fit()
                r2 = 1 - fit.ssr / fit.centered_tss if fit.centered_tss else np.nan
                rows.append((unit, conditions[0], other, len(x), fit.params[0], r2, fit.rsquared))
    return pd.DataFrame(rows, columns=["unit", "first", "second", "points", "slope", "r2", "r2_uncentred"])


def words_read_counts(answers: pd.DataFrame) -> pd.DataFrame:
    """Count the `answers` of each condition and decision after each number of words (the paper's figure 8)."""
    labelled = answers.assign(decision=np.where(answers["yes"], "yes", "no"))
    return labelled.groupby(["condition", "decision", "words_read"]).size().reset_index(name="answers")


def evidence_counts(answers: pd.DataFrame, evidence: Mapping[str, Floats]) -> pd.DataFrame:
    """Count `all_words` read, and the `last_words` before a decision, at each whole number of nats.

    Evidence is rounded to the nearest (the paper's figure 9).
    """
    rounded = {item: np.rint(values).astype(int) for item, values in evidence.items()}
    frames = []
    for condition, group in answers[answers["words_read"] > 0].groupby("condition"):
        read = [rounded[item][:words] for item, words in zip(group["item"], group["words_read"], strict=True)]
        every, last = pd.Series(np.concatenate(read)), pd.Series([words[-1] for words in read])
        counts = pd.DataFrame({"all_words": every.value_counts(), "last_words": last.value_counts()})
        counts = counts.reindex(range(every.min(), every.max() + 1)).fillna(0).astype(int)
        frames.append(counts.reset_index(names="evidence").assign(condition=condition))
    columns = ["condition", "evidence", "all_words", "last_words"]
    return pd.concat(frames, ignore_index=True)[columns] if frames else pd.DataFrame(columns=columns)
