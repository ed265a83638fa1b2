from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtrial.analysis.reading.first_passage import FirstPassage
from crowdtrial.analysis.reading.models import Model, Thresholds, decide
from crowdtrial.config.errors import UserError

WAVERING = [3, -2, 3, -4, 1, -3]


def test_the_accumulator_does_not_let_evidence_cancel():
    decision = decide(WAVERING, Model.ACCUMULATOR, Thresholds(5, 10))
    assert (decision.yes, decision.words_read, decision.forced) == (True, 3, False)
    assert decision.confidence == pytest.approx((6 / 5 - 2 / 10) / (6 / 5 + 2 / 10))
    assert decision.speed == 1 / 3


def test_the_random_walk_does_and_is_forced_by_its_final_sign():
    decision = decide(WAVERING, Model.RANDOM_WALK, Thresholds(5, 10))
    assert (decision.yes, decision.words_read, decision.forced, decision.confidence) == (False, 6, True, 1 / 6)


def test_only_the_random_walk_starts_at_the_prior():
    walk, accumulator = (decide(WAVERING, m, Thresholds(5, 10), prior=3) for m in ("random-walk", "accumulator"))
    assert (walk.yes, walk.words_read, accumulator.words_read) == (True, 1, 3)


def test_a_forced_accumulator_compares_totals_not_shares_of_thresholds():
    decision = decide([4, -5], Model.ACCUMULATOR, Thresholds(5, 100))
    assert (decision.yes, decision.forced) == (False, True)


def test_nothing_is_read_after_the_decision():
    words = iter(WAVERING)
    decide(words, Model.ACCUMULATOR, Thresholds(5, 10))
    assert list(words) == [-4, 1, -3]


def test_an_empty_text_is_a_no_without_confidence():
    decision = decide([], Model.ACCUMULATOR, Thresholds(0, 0))
    assert (decision.yes, decision.words_read, decision.confidence, decision.speed) == (False, 0, 0, 0)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_thresholds_are_finite_sizes(value):
    with pytest.raises(UserError, match="finite"):
        Thresholds(1, value)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.integers(-4, 4), max_size=12), st.integers(-6, 6), st.sampled_from(Model))
def test_looked_up_passages_equal_reading_word_by_word(evidence, prior, model):
    levels = np.array([0, 1, 2.5, 4, 9, 50])
    first_passage = FirstPassage.of([(np.array(evidence, dtype=float).reshape(-1, 1), prior)], model, levels)
    for yes, no in product(range(len(levels)), repeat=2):
        decision = decide(evidence, model, Thresholds(levels[yes], levels[no]), prior)
        assert first_passage.decisions(yes, no) == decision.yes == (no >= first_passage.first_yes()[yes])
        assert first_passage.words_read(yes, no) == decision.words_read
        if model is Model.ACCUMULATOR:
            assert first_passage.balance(yes, no) == pytest.approx(decision.balance)
