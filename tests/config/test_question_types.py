import numpy as np
import pytest

from crowdtrial.config.question_types import TYPES
from crowdtrial.config.question_types.settings import QuestionSettings

WORDS = ((0, 3), (4, 9), (10, 13), (15, 18))
SETTINGS = {
    "choice": {"options": ["x", "y", "z"], "not_sure": True},
    "choices": {"options": ["x", "y", "z"]},
    "likert": {"options": ["Bad", "", "Good"], "min": -1},
    "slider": {"max": 1, "step": 0.1},
    "number": {"min": 2},
    "preference": {},
    "spans": {"options": ["x", "y"]},
    "text": {},
}


def asked(kind, **changes):
    question = QuestionSettings(name="q", type=kind, question="?", **SETTINGS[kind] | changes)
    question._words = WORDS
    return question


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_simulated_answer_is_read_shown_again_and_parsed_as_itself(kind):
    rules, question, rng = TYPES[kind], asked(kind), np.random.default_rng(1)
    for level in (None, None, None, 0, 0.5, 0.999):
        answer = rules.read(question, rules.simulate(question, rng, level))
        assert answer is not None
        assert rules.read(question, rules.values(question, answer)) == answer == rules.parse(question, str(answer))
        assert (rules.distance(answer, answer, WORDS), rules.score(question, answer, answer)) == (0, 1)


@pytest.mark.parametrize(
    ("kind", "one", "other", "distance", "against_gold", "score"),
    [
        ("choice", "x", "y", 1, 0, 0),
        ("choices", "x", "x; y", 1 - 1 / 2 * 2 / 3, 2 / 3, 2 / 3),
        ("choices", "x; z", "x; y", 1 - 1 / 3 * 1 / 3, 1 / 2, 1 / 2),
        ("choices", "[]", "x", 1, 0, 0),
        ("choices", "[]", "[]", 0, 1, 1),
        ("likert", 0, 1, 1, 1, 0.5),
        ("number", 30, "40", 10, 10, 0.75),
        ("preference", "A", "tie", 1, 0, 0),
        ("spans", '[[0, 9, "x"]]', '[[5, 18, "x"]]', 3 / 5, 2 / 5, 2 / 5),
        ("spans", '[[0, 9, "x"]]', '[[0, 9, "y"]]', 1, 0, 0),
        ("spans", "[]", "[]", 0, 1, 1),
        ("text", "Blue  sky.", "blue sky", 0, 1, 1),
    ],
)
def test_distances_and_scores(kind, one, other, distance, against_gold, score):
    rules = TYPES[kind]
    found = (
        rules.distance(one, other, WORDS),
        rules.against_gold(one, other, WORDS),
        rules.score(asked(kind), one, other),
    )
    assert found == pytest.approx((distance, against_gold, score))


@pytest.mark.parametrize(
    ("kind", "values", "answer"),
    [
        ("choice", ["3"], ""),
        ("choice", ["4"], None),
        ("preference", ["A", "B"], None),
        ("spans", ["2-3-1", "0-0-0"], '[[0, 3, "x"], [10, 18, "y"]]'),
        ("spans", ["none"], "[]"),
        *(
            ("spans", values, None)
            for values in (["0-4-0"], ["1-0-0"], ["0-1-2"], ["0-1-0", "1-2-0"], ["none", "0-0-0"])
        ),
    ],
)
def test_values_are_an_answer_or_none(kind, values, answer):
    assert TYPES[kind].read(asked(kind), values) == answer


@pytest.mark.parametrize(
    ("kind", "written", "answer"),
    [
        ("choice", " Y ", "y"),
        *(("choices", written, "x; z") for written in ("z;X", '["z", "x"]', "['x', 'z']", "['x' 'z']")),
        ("likert", "Good", 1),
        ("likert", "0,5", 0.5),
        ("preference", "Tie", "tie"),
    ],
)
def test_a_cell_is_read_as_people_write_it(kind, written, answer):
    assert TYPES[kind].parse(asked(kind), written) == answer


def test_suggested_passages_are_widened_to_words_and_never_overlap():
    assert TYPES["spans"].values(asked("spans"), '[[1, 5, "y"], [8, 11, "x"], [13, 15, "x"]]') == ["0-1-1", "2-2-0"]
