import json
import shlex

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from tests.support.commands import command, command_json
from tests.support.labels import flat
from tests.support.needs import shared

WORKERS = ["A1DUMMYWORKER1", "A2DUMMYWORKER2", "A3DUMMYWORKER3"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def importing(table, *words):
    table.to_csv("my answers.csv", index=False)
    return command("import", "my answers.csv", "--out", "tables", *words)


def actions():
    return pd.read_csv("tables/actions.csv", dtype=str, keep_default_na=False)


def test_it_says_what_it_found():
    table = flat().rename(columns={"participant": "Annotator", "gold": "y"}).assign(browser="x")
    table.loc[3, "label"] = ""

    result = importing(table, "--column", "gold=Y")

    assert "Found 191 answers by 12 people to 16 items." in result.stdout
    assert "participant=annotator" in result.stdout and "Not used: browser" in result.stdout
    assert "aided (6), alone (6)" in result.stdout
    assert "Left out 1 row with no answer; the first is row 5." in result.stderr


@pytest.mark.parametrize(
    ("table", "words", "problem"),
    [
        (flat(within=True).drop(columns="block"), [], "12 people have more than one condition"),
        (flat(within=True).assign(block=1), [], "within one block"),
        (flat().rename(columns={"label": "answer"}).assign(response="x"), [], "label could be answer or response"),
        (flat().drop(columns="item"), [], "no column is plainly item"),
        (flat(), ["--column", "gold=gould"], "If you meant gold"),
        (flat(), ["--column", "worker=participant"], "Our name goes before the ="),
        (flat(), ["--column", "gold"], "two names around an ="),
        (flat().assign(gold=lambda t: t["gold"].str[0]), [], "shares no value with the labels"),
        (flat().assign(label=range(192)), [], "codes, measures or free text"),
        (flat().assign(participant=lambda t: t["participant"].mask(t.index == 7)), [], "row 9, column participant"),
        (flat(), ["--unaided", "control"], "the conditions are alone, aided"),
        (flat(), ["--unaided", "aided"], "named as unaided, and shows a suggestion"),
        (flat(), ["--key", "tables/key.csv"], "cannot be in tables"),
        (flat().assign(attention=True), [], "If it says who passed a check"),
        (flat().assign(action="click"), [], "--column action="),
        (flat().assign(item="1.72133E+18"), [], "A spreadsheet has rounded it"),
        (flat().head(0), [], "no rows"),
    ],
)
def test_what_is_ambiguous_is_refused_and_nothing_is_written(table, words, problem, tmp_path):
    error = importing(table, *words).exception

    assert isinstance(error, UserError) and problem in str(error)
    assert not (tmp_path / "tables").exists()


def test_the_command_in_a_refusal_works():
    error = importing(flat(within=True).drop(columns="block")).exception
    offered = next(line for line in str(error).splitlines() if "block=condition" in line)

    assert command_json(*shlex.split(offered)[1:])["blocks"] == 2


def test_it_replaces_only_its_own_output(tmp_path):
    importing(flat(within=True))
    (tmp_path / "tables/overrides.csv").write_text("participant,excluded,reason\n")
    assert importing(flat()).exit_code == 0
    assert set(pd.read_csv(tmp_path / "tables/trials.csv")["block"]) == {1}
    assert (tmp_path / "tables/overrides.csv").exists()

    flat().to_csv("other.csv")
    assert "another file" in str(command("import", "other.csv", "--out", "tables").exception)
    (tmp_path / "actions.csv").write_text("mine")
    assert isinstance(command("import", "other.csv", "--out", ".").exception, UserError)
    assert (tmp_path / "actions.csv").read_text() == "mine"


def batch(**columns):
    shared_columns = {"HITId": ["H1", "H1", "H2"], "AssignmentId": ["x", "y", "z"], "WorkerId": WORKERS}
    return pd.DataFrame(shared_columns | {"AssignmentStatus": "Approved", "WorkTimeInSeconds": 30} | columns)


@pytest.mark.parametrize(
    "answers",
    [
        {"Answer.mood": ["sad", "glad", "sad"], "Answer.comments": ["", WORKERS[1], ""]},
        {"Answer.mood.sad": [True, False, True], "Answer.mood.glad": [False, True, False]},
        {"Answer.taskAnswers": [json.dumps([{"mood": {"label": name}}]) for name in ("sad", "glad", "sad")]},
    ],
)
def test_an_mturk_batch_loses_its_worker_ids(answers, tmp_path):
    table = batch(**{"Input.text": ["t", "t", "u"], "Input.gold": "sad"}, **answers)

    assert importing(table, "--key", "key.csv").exit_code == 0

    assert actions()[["participant", "item", "label", "gold", "item_seconds"]].to_numpy().tolist() == [
        ["p0001", "H1", "sad", "sad", "30.0"],
        ["p0002", "H1", "glad", "sad", "30.0"],
        ["p0003", "H2", "sad", "sad", "30.0"],
    ]
    assert not any("DUMMY" in path.read_text() for path in (tmp_path / "tables").iterdir())
    assert list(pd.read_csv("key.csv")["worker"]) == WORKERS and not (tmp_path / "key.csv").stat().st_mode & 0o077


def test_a_hit_with_several_items_and_rejected_work():
    inputs = {"Input.id1": ["a", "a", "c"], "Input.id2": ["b", "b", "d"]}
    table = batch(**inputs, **{"Answer.q1": "yes", "Answer.q2": "no"}, AssignmentStatus=["Approved", "Rejected", ""])

    table["WorkTimeInSeconds"] = "1.250"

    assert "Left out 1 rejected assignment" in importing(table).stderr
    assert actions()[["item", "label", "item_seconds"]].agg(" ".join, axis=1).tolist() == [
        *("a yes 625.0", "b no 625.0", "c yes 625.0", "d no 625.0")
    ]
    importing(table, "--keep-rejected")
    assert len(actions()) == 6


def test_real_batch_files():
    path = shared("data/exports/mturk_multiline_labels_2020.csv")
    theirs = pd.read_csv(path, dtype=str, index_col=False)

    command_json("import", path, "--out", "tables", "--column", "gold=Input.emotion_label")

    assert list(actions()["item"]) == list(theirs["Input.id_str"])
    assert list(actions()["label"].str.lower()) == list(theirs["Answer.emotion.label"].str.lower())
    codes = command("import", shared("data/exports/mturk_survey_code_2017.csv"), "--out", "codes").exception
    assert "codes, measures or free text" in str(codes)
