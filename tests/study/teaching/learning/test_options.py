from typing import Literal

import numpy as np
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.plugins import with_options
from crowdtrial.study.teaching.learning.trainer import Trainer
from tests.support.learning import study_of, topical_corpus, topical_words, word


def typed(pool, lesson, rate: float = 1, *, size: "int", how: Literal["a", "b"] = "a", sizes: tuple[int, ...] = ()):
    return rate, size, how, sizes


def test_options_arrive_as_the_types_of_their_parameters():
    assert with_options("mine", typed, {"size": 3, "rate": 2, "sizes": [1, 2]})(0, 0) == (2.0, 3, "a", (1, 2))
    assert with_options("mine", lambda pool, lesson, **given: given, {"any": "thing"})(0, 0) == {"any": "thing"}


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "needs the option 'size'"),
        ({"size": 1, "sise": 2}, "no option 'sise'. It has rate, size, how, sizes"),
        ({"size": 1, "pool": 2}, "no option 'pool'"),
        ({"size": "3"}, "cannot take size = '3'"),
        ({"size": True}, "cannot take size = True"),
        ({"size": 1, "how": "c"}, "'a' or 'b'"),
        ({"size": 1, "rate": float("inf")}, "cannot take rate = inf"),
    ],
)
def test_a_wrong_option_is_named(options, problem):
    with pytest.raises(UserError, match=problem):
        with_options("mine", typed, options)


def test_a_learner_without_options_is_called_as_it_is():
    def plain(pool, lesson): ...

    assert with_options("mine", plain, {}) is plain
    with pytest.raises(UserError, match="It takes none"):
        with_options("mine", plain, {"size": 1})


def test_word_weight_is_the_pseudocount_of_a_labelled_word():
    trainer = Trainer(study_of("supervised"), topical_corpus([20, 20]))
    model = trainer.train("supervised", Labels({}, topical_words(1, 1)), {"word_weight": 4})
    assert model.weights[1, trainer.pool.vocabulary.index(word(1))] == pytest.approx(np.log(5))
