"""Scales, their reliability and the counts of ratings. `scales.R` makes the reference."""

from pathlib import Path

import pandas as pd
import pytest

from crowdtrial.analysis import read_tables, tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.outcomes.questionnaires import questionnaires
from crowdtrial.analysis.outcomes.surveys import survey_outcomes
from crowdtrial.analysis.report.model import Figure, Note, Table
from tests.support.needs import shared
from tests.support.questionnaires import AGREE, question

REFERENCE = pd.read_csv(Path(__file__).with_name("scales.csv"), index_col="scale")
SLIDERS = [f"s{number}" for number in range(1, 7)]
THREE = {"questions": ["q1", "q2", "q3"], "reversed": ["q2"]}
SCALES = [
    {"name": "usability", "questions": ["matrix"], "score": "sus"},
    {"name": "liking", **THREE},
    {"name": "total", **THREE, "score": "sum"},
    {"name": "workload", "questions": SLIDERS, "reversed": ["s4"], "score": "raw_tlx"},
]
ROWS = [{"name": f"q{number}", "question": "?"} for number in range(1, 11)]
QUESTIONS = [
    question("matrix", "likert", options=AGREE, rows=[*ROWS, {"name": "check", "question": "?", "expect": "Agree"}]),
    *(question(name, "slider", min=1, max=21) for name in SLIDERS),
    question("tools", "choices", options=["R", "N/A", "None of these"]),
    question("note", "text"),
]


def study(people=12, scales=SCALES, without=()):
    rows = []
    for p in range(1, people + 1):
        ratings = {q: min(5, max(1, p % 5 + (p * q + q * q) % 3)) for q in range(1, 11)}
        given = {f"q{q}": rating if q % 2 else 6 - rating for q, rating in ratings.items()}
        given |= {f"s{q}": (p * 3 + p * (q % 4) + q) % 20 + 1 for q in range(1, 7)}
        given |= {"check": 4, "note": p, "tools": "R; N/A" if p < 3 else "N/A"}
        rows += [(f"p{p:02}", name, "" if (p, name) in without else answer) for name, answer in given.items()]
    answers = pd.DataFrame(rows, columns=["participant", "question", "answer"])
    everyone = answers[["participant"]].drop_duplicates().assign(task="t", condition="a", status="complete")
    asked = {"name": "page", "questions": QUESTIONS, "scales": scales}
    return tables_from({"participants": everyone, "answers": answers}, {"questionnaires": [asked]})


def blocks(tables, kind):
    sections = questionnaires(cohorts_of([tables], keep_all=True, seed=None)).sections
    return [block for section in sections for block in section.blocks if isinstance(block, kind)]


def data(tables):
    return {table.name: table.data for table in blocks(tables, Table)}


def test_scores_and_alpha_equal_rs():
    tables = study()
    outcomes = {outcome.name: outcome for outcome in survey_outcomes(tables)}
    found = data(tables)["reliability"].set_index("scale")
    for name, row in REFERENCE.iterrows():
        assert list(outcomes[f"survey_{name}"].values) == pytest.approx([float(x) for x in row.scores.split()])
        assert list(found.loc[name, ["alpha", "low", "high"]]) == pytest.approx(list(row.iloc[:3]), abs=1e-9)
    assert [outcomes[f"survey_{name}"].bounds for name in REFERENCE.index] == [(0, 100), (1, 5), (3, 15), (0, 100)]
    assert {"survey_check", "survey_note", "survey_tools"}.isdisjoint(outcomes)


def test_whoever_leaves_out_an_item_has_no_score():
    tables = study(without=[(2, "q3")])
    scored = {outcome.name: len(outcome.values) for outcome in survey_outcomes(tables)}
    assert (scored["survey_total"], scored["survey_workload"]) == (11, 12)
    assert list(data(tables)["reliability"].n) == [11, 11, 11, 12]


def test_an_item_that_was_not_reversed_is_pointed_out():
    scales = [{"name": "liking", "questions": ["q1", "q2", "q3", "q5", "q7"]}]
    assert "answers to q2 run against the rest" in blocks(study(scales=scales), Note)[0].text


def test_two_people_have_no_alpha():
    assert "needs three people" in blocks(study(people=2), Note)[0].text


def test_several_choices_are_counted_one_by_one():
    found = data(study())["choices"]
    assert found[["answer", "n", "answered"]].to_numpy().tolist() == [
        ["R", 2, 12],
        ["N/A", 12, 12],
        ["None of these", 0, 12],
    ]


def test_a_real_studys_ratings_are_counted_by_the_condition_of_their_block():
    folder = shared("data/studies/ruler2020")
    given = pd.read_csv(folder / "answers.csv").merge(pd.read_csv(folder / "trials.csv"))
    tables = read_tables(folder)
    found = data(tables)["ratings"].set_index(["question", "condition", "answer"]).n
    assert found[found > 0].to_dict() == given.groupby(["question", "condition", "answer"]).size().to_dict()
    assert len(found) == 4 * 2 * 5 and [figure.name for figure in blocks(tables, Figure)] == ["ratings"]


def test_a_scale_that_is_answered_twice_has_two_alphas_and_what_is_asked_once_is_pooled():
    once = study()
    people, given = once["participants"][["participant", "task", "status"]], once["answers"]
    orders = people.assign(condition=["ab", "ba"] * 6)
    trials = pd.concat(orders.assign(block=at + 1, condition=orders.condition.str[at]) for at in (0, 1))
    blocks = [given[given.question.str.startswith("q")].assign(block=block) for block in "12"]
    answers = pd.concat([*blocks, given[given.question == "s1"].assign(block="")], ignore_index=True)
    asked = {"name": "page", "questions": QUESTIONS, "scales": SCALES[1:2]}
    frames = {"participants": orders, "trials": trials.reset_index(drop=True), "answers": answers}
    found = data(tables_from(frames, {"questionnaires": [asked]}))
    assert list(found["reliability"].condition) == ["a", "b"]
    assert list(found["reliability"].alpha) == pytest.approx([REFERENCE.alpha["liking"]] * 2)
    values = given.answer[given.question == "s1"].astype(int)
    assert found["asked_once"][["question", "n", "mean"]].to_numpy().tolist() == [["s1", 12, values.mean()]]
