import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import sem
from sklearn.metrics import r2_score

from crowdtrial.analysis.reading import comparisons
from crowdtrial.analysis.reading.bayes import means_log_bf, paired_log_bf, rates_log_bf
from crowdtrial.analysis.reading.model_fits import agreed, item_means

CONDITIONS = ["speed", "accuracy"]
SHAPE = (2, 5, 4, 3)
"""Conditions, readers in each, types, and items of each."""
_rng = np.random.default_rng(0)
YES, CONFIDENCE = _rng.random(SHAPE) < 0.6, _rng.integers(0, 5, SHAPE)
WORDS = _rng.integers(1, 9, SHAPE) * np.array([1, 2])[:, None, None, None] * np.arange(1, 5)[:, None]
ANSWERS = pd.DataFrame(
    [(CONDITIONS[c], f"p{c}{p}", str(t), f"i{t}{i}") for c, p, t, i in np.ndindex(SHAPE)],
    columns=["condition", "participant", "type", "item"],
).assign(yes=YES.ravel(), confidence=CONFIDENCE.ravel(), words_read=WORDS.ravel())


def test_means_have_standard_errors_over_readers():
    row = comparisons.means_by(ANSWERS, "type").set_index(["condition", "type"]).loc["accuracy", "2"]
    own = WORDS[1, :, 2]
    assert [row.words_read, row.words_read_se, row.answers] == pytest.approx([own.mean(), sem(own.mean(axis=1)), 15])


def test_conditions_are_compared_on_decisions_and_on_readers():
    found = comparisons.condition_differences(ANSWERS, CONDITIONS, "type").set_index(["type", "measure"])
    assert found["log10_bf"]["1", "yes"] == pytest.approx(rates_log_bf(*YES[:, :, 1].reshape(2, -1)))
    assert found["log10_bf"]["3", "words_read"] == pytest.approx(means_log_bf(*WORDS[:, :, 3].reshape(2, -1)))
    by_reader = means_log_bf(*CONFIDENCE[:, :, 0].mean(axis=2))
    assert found["log10_bf_participants"]["0", "confidence"] == pytest.approx(by_reader)


def test_types_are_compared_within_readers():
    found = comparisons.type_differences(ANSWERS).set_index(["first", "second"]).loc["1", "3"]
    differences = (CONFIDENCE[:, :, 1] - CONFIDENCE[:, :, 3]).mean(axis=2).ravel()
    assert found.tolist() == pytest.approx([differences.mean(), paired_log_bf(differences)])


def test_the_slope_is_that_of_a_regression_without_an_intercept():
    x, y = WORDS.mean(axis=(1, 3))
    fit = sm.OLS(y, x).fit()
    row = comparisons.slopes(ANSWERS, CONDITIONS).set_index("unit").loc["type"]
    assert [row.slope, row.r2_uncentred, row.r2] == pytest.approx(
        [*fit.params, fit.rsquared, r2_score(y, fit.predict())]
    )


def test_the_last_word_is_the_one_on_the_screen_at_the_decision():
    answers = pd.DataFrame({"condition": "c", "item": "i", "words_read": [1, 3, 0]})
    counts = comparisons.evidence_counts(answers, {"i": np.array([-1.2, 0.1, 1.9, 7])})
    assert counts.drop(columns="condition").to_numpy().tolist() == [[-1, 2, 1], [0, 1, 0], [1, 0, 0], [2, 1, 1]]


def test_exactly_ninety_per_cent_is_agreement_either_way():
    votes = [(str(yes), reader < yes, 1, 1) for yes in (0, 1, 2, 8, 9) for reader in range(10)]
    answers = pd.DataFrame(votes, columns=["item", "yes", "words_read", "confidence"])
    assert list(agreed(item_means(answers)).index) == ["0", "1", "9"]
