"""`outcomes.csv` against the independent R script, on real studies and on awkward made-up ones."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import read_tables, tables_from
from tests.support.needs import program, shared
from tests.support.outcomes import pairs_of
from tests.support.tables import write_folder


def assert_matches(found, expected):
    """Either condition of a pair may come first. R does not cut a difference of shares off at ±1."""
    found = found.set_index(["outcome", "a", "b"]).sort_index()
    assert len(expected)
    for row in expected.to_dict("records"):
        outcome, a, b = (row.pop(key) for key in ("outcome", "a", "b"))
        if not outcome.startswith("survey_") and "seconds" not in outcome:
            row |= {end: np.clip(row[end], -1, 1) for end in ("low", "high")}
        if turned := (outcome, a, b) not in found.index:
            row |= {"n_a": row["n_b"], "n_b": row["n_a"], "low": -row["high"], "high": -row["low"]}
            row |= {key: -row[key] for key in ("difference", "adjusted_difference")}
            row["rank_statistic"] = row["n_a"] * row["n_b"] - row["rank_statistic"]
        if turned and row["paired"]:  # the other sum of ranks depends on how many differences are zero
            del row["rank_statistic"]
        own = found.loc[(outcome, b, a) if turned else (outcome, a, b)]
        assert {key: own[key] for key in row} == pytest.approx(row, abs=1e-9, nan_ok=True), (outcome, a, b)


@pytest.mark.parametrize("name", ["ruler2020", "deverna2024"])
def test_published_studies(name):
    found = pairs_of(read_tables(shared(f"data/studies/{name}")))

    assert_matches(found, pd.read_csv(shared(f"reference/studies/{name}.csv")))


def awkward(seed, task, within):
    """Ties, missing answers, trials that lack an outcome, people who miss a block, and people who drop out."""
    rng = np.random.default_rng(seed)
    names = list("abcd")[: rng.integers(2, 5)]
    people, trials, actions, answers = [], [], [], []
    for number in range(rng.choice([14, 30, 60]) * (1 if within else len(names))):
        person = f"{task}{number}"
        order = list(rng.permutation(names)) if within else [names[number % len(names)]]
        people.append((person, task, " > ".join(order), "incomplete" if rng.random() < 0.1 else "complete"))
        for block, condition in enumerate(order[: len(order) - (within and rng.random() < 0.15)], 1):
            trials.append((person, block, condition, rng.choice(["news", "mail"])))
            for item in range(rng.integers(3, 8)):
                labels = *rng.choice(["yes", "no"], 2), rng.choice(["yes", "no", ""])
                actions.append((person, block, "", "label_doc", f"d{item}", *labels))
            answers.append((person, block, "ease", "" if rng.random() < 0.1 else str(rng.integers(1, 6))))
            answers.append((person, block, "time", f"{rng.lognormal():.6f}"))
    action_columns = ["seconds", "action", "item", "label", "gold", "suggested"]
    frames = {
        "participants": pd.DataFrame(people, columns=["participant", "task", "condition", "status"]),
        "actions": pd.DataFrame(actions, columns=["participant", "block", *action_columns]),
        "answers": pd.DataFrame(answers, columns=["participant", "block", "question", "answer"]),
    }
    if within:
        return frames | {"trials": pd.DataFrame(trials, columns=["participant", "block", "condition", "corpus"])}
    return {stem: frame.drop(columns="block", errors="ignore") for stem, frame in frames.items()}


@pytest.mark.parametrize("within", [False, True])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 8))])
def test_awkward_studies_of_two_tasks(seed, within, tmp_path):
    script = [program("Rscript"), shared("reference/studies/expected.R")]
    tasks = {task: awkward([seed, at], task, within) for at, task in enumerate("xy")}
    together = {stem: pd.concat([frames[stem] for frames in tasks.values()]) for stem in tasks["x"]}

    found = pairs_of(tables_from(together))

    for task, frames in tasks.items():
        finished = frames["participants"].query("status == 'complete'")["participant"]
        kept = {stem: frame[frame["participant"].isin(finished)] for stem, frame in frames.items()}
        subprocess.run([*script, write_folder(tmp_path / task, kept), tmp_path / "expected.csv"], check=True)
        assert_matches(found[found["task"] == task], pd.read_csv(tmp_path / "expected.csv"))
