import numpy as np
import pytest

from crowdtrial.analysis import screen, tables_from

RIGHT = np.arange(20) % 2 == 0
COIN = np.arange(20) % 4 < 2


def verdict(frames, plan=None, **columns):
    frames = frames | {"decisions": frames["decisions"].assign(**columns)}
    return screen(tables_from(frames, {"kind": "reading", "plan": plan})).iloc[0]


@pytest.mark.parametrize(
    ("columns", "rule"),
    [
        ({}, ""),
        ({"words_read": 1}, ""),
        ({"decision": RIGHT ^ (np.arange(20) < 5)}, ""),
        ({"decision": COIN}, "guessing"),
        ({"decision": COIN, "words_read": 2}, "did not read"),
        ({"decision": True}, "one button"),
        ({"confidence": np.where(np.arange(20) < 9, 3, np.nan)}, "too few answers"),
    ],
    ids=["right", "quick and right", "a quarter wrong", "a coin", "a quick coin", "always yes", "unfinished"],
)
def test_each_kind_of_reader(frames, columns, rule):
    found = verdict(frames, **columns)
    assert (found["rule"], found["excluded"], bool(found["reason"])) == (rule, bool(rule), bool(rule))


def test_someone_without_any_answer_is_excluded(frames):
    assert verdict(frames | {"decisions": frames["decisions"].head(0)})["reason"].startswith("Answered 0 of 20")


def test_disagreeing_with_a_label_that_the_opening_does_not_bear_out_is_no_error(frames):
    frames["items"]["gold"] = COIN
    found = verdict(frames)
    assert (found["clear"], found["wrong"], found["excluded"]) == (10, 0, False)


def test_the_plan_sets_the_limits(frames):
    lenient = {"guessing_bayes_factor": 1000, "reading": {"hasty_words": 1}}
    assert not verdict(frames, lenient, decision=COIN, words_read=2)["excluded"]
