"""The default spam screening, on simulated people whose honesty is known."""

import pandas as pd
import pytest

from crowdtrial.analysis import screen, tables_from
from tests.support.teachers import classroom


def screened(preset, condition, count, *, spammer):
    room = classroom(preset)
    condition = room.study.conditions[condition]
    trials = [room.trial(condition, seed, spammer=spammer, scored=False) for seed in range(count)]
    people = [(f"p{n}", preset, condition.name, "complete") for n in range(count)]
    actions = [(f"p{n}", *row) for n, trial in enumerate(trials) for row in trial.actions]
    frames = {
        "participants": pd.DataFrame(people, columns=["participant", "task", "condition", "status"]),
        "actions": pd.DataFrame(actions, columns=["participant", "seconds", "action", "item", "label", "gold"]),
    }
    verdicts = screen(tables_from(frames, {"classes": room.knowledge.classes}))
    print(preset, condition.name, f"{spammer=}", count, verdicts["rule"][verdicts["excluded"]].value_counts().to_dict())
    return verdicts["excluded"].mean()


def test_honest_people_stay_and_spammers_go():
    assert screened("practice", 2, 60, spammer=False) < 0.02
    assert screened("practice", 2, 20, spammer=True) > 0.8


@pytest.mark.soak
@pytest.mark.parametrize("condition", range(3))
def test_under_two_percent_of_a_thousand_honest_people_are_excluded(condition):
    """On Movies, where two classes and few documents make honest mistakes hardest to tell from guesses."""
    assert screened("movies", condition, 1000, spammer=False) < 0.02
    assert screened("movies", condition, 50, spammer=True) > 0.8
