"""`check.R`, for every kind of confirmatory test. R is the reference: the script fails unless it finds the same."""

import numpy as np
import pandas as pd
import pytest

from tests.support.rscript import checked, run_check
from tests.support.tables import made_up, write_folder

AWKWARD = ['-a "b" \\', "组 é", "#c\U0001f600"]
CELLS = [f"{advice}{pay}" for advice in "xy" for pay in "pqr"]
BY_PERSON = {"items_as_sample": False}
DESIGNS = {
    "between": [[name] for name in AWKWARD],
    "within": [["a", "b", "c"], ["b", "c", "a"], ["c", "a", "b"], ["c", "b", "a"]],
    "baseline": [["a", "a", "a"], ["a", "b", "a"], ["a", "c", "b"]],
    "mixed": [CELLS[:3], CELLS[:3][::-1], CELLS[3:], CELLS[3:][::-1]],
    "crossed": [[cell] for cell in CELLS],
}


def write_design(folder, design):
    """Groups of unequal size, with missing answers, an empty trial, a drop-out and an exclusion."""
    generator, people, trials, actions = np.random.default_rng(4), [], [], []
    conditions = list(dict.fromkeys(name for order in DESIGNS[design] for name in order))
    by_item = generator.normal(0, 0.6, (len(conditions), 12))
    names = ["+".join(order) for order in DESIGNS[design]]
    for number, (sequence, order) in enumerate(zip(names, DESIGNS[design], strict=True)):
        for _ in range(6 + number):
            person, skill = f"p{len(people):03}", generator.normal()
            people.append((person, "made up", sequence, "incomplete" if len(people) == 2 else "complete"))
            for block, condition in enumerate(order, 1):
                trials.append((person, block, condition, "uv"[generator.integers(2)], "complete", False))
                odds = skill + 0.2 * block + 0.4 * (at := conditions.index(condition)) + by_item[at]
                for item in np.flatnonzero(generator.random(12) < (0.9 if len(trials) != 14 else 0)):
                    label = "yes" if generator.logistic() < odds[item] - 1 else "no"
                    actions.append(
                        (person, block, "label_doc", f"d{item}", label, "yes", False, generator.uniform(3, 9))
                    )
    frames = {
        "participants": (people, "participant task condition status"),
        "trials": (trials, "participant block condition corpus status practice"),
        "actions": (actions, "participant block action item label gold attention item_seconds"),
        "overrides": ([("p004", True, "A member of the lab")], "participant excluded reason"),
    }
    info = {
        "kind": "labelling",
        "conditions": [
            {"name": name, "factors": dict(zip(("advice", "pay"), name, strict=True)) if name in CELLS else {}}
            for name in conditions
        ],
        "sequences": [
            {"name": name, "blocks": [{"condition": each} for each in order]}
            for name, order in zip(names, DESIGNS[design], strict=True)
        ],
    }
    tables = {stem: pd.DataFrame(rows, columns=columns.split()) for stem, (rows, columns) in frames.items()}
    write_folder(folder / "tables", tables, info)
    return folder


@pytest.mark.parametrize(
    ("design", "plan", "method"),
    [
        ("between", {"alpha": 0.1}, "items"),
        ("between", {"items_as_sample": False}, "welch"),
        ("between", {"contrasts": [dict(zip(AWKWARD, (1, 1, -2), strict=True))]}, "items"),
        ("between", {"contrasts": [dict(zip(AWKWARD, (1, 1, -2), strict=True))], "test": "t"}, "welch"),
        ("between", {"test": "rank"}, "mann_whitney"),
        ("between", {"test": "rank", "primary_outcome": "seconds_per_item"}, "mann_whitney"),
        ("between", {"primary_outcome": "seconds_per_item"}, "items"),
        ("within", {}, "items"),
        ("within", {"test": "t"}, "paired"),
        ("within", {"test": "rank"}, "signed_rank"),
        ("within", {"test": "rank", "primary_outcome": "seconds_per_item"}, "signed_rank"),
        ("within", {"test": "adjusted"}, "order"),
        ("within", {"test": "equivalence", "equivalence_margin": 0.2}, "items"),
        ("baseline", {}, "adjusted_items"),
        ("baseline", {"contrasts": [["a", "b"]]}, "items"),
        ("baseline", {"block": 2, "test": "equivalence", "equivalence_margin": 0.2, **BY_PERSON}, "baseline"),
        ("mixed", {"contrasts": [{"xp": 1, "xq": -1, "yp": -1, "yq": 1}]}, "items"),
        ("mixed", {"contrasts": [{"xp": 1, "xq": -1, "yp": -1, "yq": 1}], **BY_PERSON}, "welch"),
        ("mixed", {"effect": "advice"}, "anova"),
        ("mixed", {"effect": "pay", **BY_PERSON}, "anova"),
        ("mixed", {"effect": "pay:advice"}, "anova"),
        ("mixed", {"effect": "pay:advice", **BY_PERSON}, "anova"),
        ("mixed", {"effect": "pay:advice", "equal_variances": True}, "anova"),
        ("crossed", {"effect": "pay"}, "anova"),
        ("crossed", {"effect": "advice:pay", **BY_PERSON}, "anova"),
    ],
)
def test_r_finds_the_reported_result(tmp_path, design, plan, method):
    result = checked(write_design(tmp_path / "a folder", design), **plan)
    assert set(result["method"]) == {method} and result["p"].notna().all()


def test_it_fails_when_one_answer_in_the_tables_is_changed(tmp_path):
    checked(write_design(tmp_path, "between"))
    path = tmp_path / "tables/actions.csv"
    path.write_text(path.read_text().replace(",no,yes,", ",yes,yes,", 1))
    done = run_check(tmp_path)
    assert done.returncode and "differ from the report's" in done.stderr


def test_r_takes_each_conditions_own_length_for_the_area(tmp_path):
    conditions = [{"name": "passive", "minutes": 1}, {"name": "dualist"}]
    write_folder(tmp_path / "tables", made_up(), {"duration": 120, "conditions": conditions})
    assert checked(tmp_path, primary_outcome="mean_accuracy")["p"].notna().all()


def on_two_corpora(kind, ids):
    """Twelve people, half on each corpus. `ids` is the pattern of an item's name."""
    generator = np.random.default_rng(2)
    people = pd.DataFrame({"participant": [f"p{at}" for at in range(12)], "task": "t", "status": "complete"})
    people["condition"] = ["a", "b"] * 6
    trials = people.drop(columns="task").assign(block=1, corpus=["u"] * 6 + ["v"] * 6, practice=False)
    items = pd.DataFrame(
        {"corpus": corpus, "item": ids.format(corpus=corpus, at=at), "gold": "yes" if corpus == "u" else "no"}
        for corpus in "uv"
        for at in range(8)
    )
    rows = trials[["participant", "corpus"]].merge(items).drop(columns="corpus")
    rows["label"] = generator.choice(["yes", "no"], len(rows))
    frames = {"participants": people, "trials": trials}
    if kind == "teaching":
        return frames | {"actions": rows.assign(action="label_doc", seconds=rows.index % 8 * 5.0)}
    return frames | {
        "items": items.assign(type="x", log_prior_odds=0.0),
        "words": items.drop(columns="gold").assign(position=1, evidence=0.0),
        "decisions": rows[["participant", "item"]].assign(decision=rows["label"], confidence=2, words_read=1),
    }


@pytest.mark.parametrize("kind", ["teaching", "reading"])
def test_an_id_that_two_corpora_use_names_two_items(tmp_path, kind):
    p_values = []
    for name, ids in (("alike", "d{at}"), ("apart", "{corpus}{at}")):
        write_folder(tmp_path / name / "tables", on_two_corpora(kind, ids), {"kind": kind})
        plan = {"primary_outcome": "label_accuracy", "test": "items", "guessing_bayes_factor": 1e9}
        p_values.append(checked(tmp_path / name, **plan)["p"].item())
    assert p_values[0] == pytest.approx(p_values[1])
