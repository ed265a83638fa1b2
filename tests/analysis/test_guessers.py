"""The guessing rule fits the task. The people are simulated, so their honesty is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom, binom

from crowdtrial.analysis import screen, tables_from
from crowdtrial.analysis.screening import screening_doubts
from crowdtrial.analysis.stats.guessing import fit_honest_errors
from tests.support.tables import CLASSES, report_of


def teachers(error_rates, documents=40, seed=0, share=0.5, lean=0.0, **plan):
    """`error_rates` has a rate for each person of each condition.

    The second class has this `share`, and people miss it more often by `lean`, and the first less often.
    """
    generator = np.random.default_rng(seed)
    people = [(condition, rate) for condition, rates in error_rates.items() for rate in rates]
    person = np.repeat(np.arange(len(people)), documents)
    gold = generator.integers(2, size=len(person)) if share == 0.5 else 1 * (generator.random(len(person)) < share)
    label = gold ^ (
        generator.random(len(person)) < np.array([rate for _, rate in people])[person] + lean * (2 * gold - 1)
    )
    participants = pd.DataFrame(
        [(f"p{at}", "pets", condition, "complete") for at, (condition, _) in enumerate(people)],
        columns=["participant", "task", "condition", "status"],
    )
    turn = np.tile(np.arange(documents), len(people))
    actions = pd.DataFrame(
        {
            "participant": participants["participant"].to_numpy()[person],
            "seconds": 5.0 * (turn + 1),
            "action": "label_doc",
            "item": turn.astype(str),
            "label": np.array(CLASSES)[label],
            "gold": np.array(CLASSES)[gold],
        }
    )
    accuracy = participants[["participant"]].assign(seconds=0, accuracy=0.5)
    frames = {"participants": participants, "actions": actions, "accuracy": accuracy}
    return tables_from(frames, {"classes": CLASSES, "plan": plan})


def excluded(*arguments, **options):
    return screen(teachers(*arguments, **options))["excluded"]


@pytest.mark.parametrize("seed", range(3))
def test_honest_people_stay_on_a_task_where_everyone_errs_38_percent_of_the_time(seed):
    hard = {"only": [0.38] * 100}

    assert excluded(hard, seed=seed, fit_error_prior=False).sum() >= 15
    assert excluded(hard, seed=seed).sum() <= 2


@pytest.mark.parametrize(("error", "lean", "share"), [(0.38, 0.22, 0.5), (0.355, 0.345, 0.1)], ids=["leaning", "rare"])
def test_runs_of_one_label_exclude_nobody_where_a_class_is_hard_to_see(error, lean, share):
    options = {"documents": 160, "lean": lean, "share": share}

    assert excluded({"only": [error] * 100}, fit_error_prior=False, **options).sum() >= 5
    assert excluded({"only": [error] * 100}, **options).sum() <= 2


def test_a_harder_condition_loses_few_honest_people_and_an_easier_one_still_loses_its_guessers():
    people = {"easy": [0.08] * 40 + [0.5] * 10, "hard": [0.38] * 50}
    found = excluded(people, documents=100)

    assert excluded(people, documents=100, fit_error_prior=False)[50:].sum() >= 5
    assert found[:40].sum() == 0 and found[50:].sum() <= 2
    assert found[40:50].sum() >= 7


@pytest.mark.parametrize("guessers", [4, 12, 20])
def test_any_share_of_guessers_is_caught_on_an_easy_task_as_by_the_plans_prior(guessers):
    people = {"only": [0.5] * guessers + [0.08] * (20 - guessers)}

    assert excluded(people, documents=60).equals(excluded(people, documents=60, fit_error_prior=False))
    assert excluded(people, documents=60).sum() >= 0.7 * guessers


def test_the_fit_is_the_best_of_its_grid_by_scipys_distributions():
    wrong = np.array([9, 12, 10, 14, 11, 13, 8, 21, 19, 12])

    def log_posterior(a, b):
        shares = np.arange(20)[:, None] / 20
        mixed = shares * binom.pmf(wrong, 40, 0.5) + (1 - shares) * betabinom.pmf(wrong, 40, a, b)
        best = (np.log(mixed).sum(axis=1) + 3 * np.log(1 - shares[:, 0])).max()
        return best + 0.5 * np.log(a / (a + b)) + 7.5 * np.log(b / (a + b))

    grid = [(total * at / 100, total * (100 - at) / 100) for at in range(1, 50) for total in (10, 20, 50, 100)]

    expected = max(grid, key=lambda each: log_posterior(*each))
    assert fit_honest_errors(40 - wrong, wrong, 2, (1.5, 8.5)) == pytest.approx(expected)


def test_the_order_of_the_rows_changes_no_verdict():
    tables = teachers({"a": [0.3] * 8, "b": [0.3] * 6 + [0.6] * 2})
    shuffled = {stem: tables[stem].sample(frac=1, random_state=1) for stem in ("participants", "actions")}

    again = screen(tables_from(shuffled, {"classes": CLASSES})).set_index("participant").sort_index()

    pd.testing.assert_frame_equal(again, screen(tables).set_index("participant").sort_index())


def test_only_labels_at_chance_get_a_warning_and_the_methods_state_the_fit():
    hard, chance = (teachers({"only": [rate] * 12}) for rate in (0.38, 0.5))

    assert list(screening_doubts(screen(hard), hard.info)) == []
    assert "no better than guesses" in next(screening_doubts(screen(chance), chance.info))[1]
    assert "empirical Bayes" in report_of(hard).facts["methods"]
