"""Questions, systems, pairs and judges, in the shapes in which such data are published."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import import_table, read_tables
from crowdtrial.analysis.labelling.answers import task_answers
from crowdtrial.config.errors import UserError
from tests.support.commands import command
from tests.support.needs import shared

KEY = ["item", "system", "question", "participant"]
LONG = pd.MultiIndex.from_product(
    [["d1", "d2"], ["big_4", "small"], ["Fluency", "style"], ["rater1", "rater2"]], names=KEY
)
RATINGS = LONG.to_frame(index=False).assign(answer=np.random.default_rng(0).integers(1, 6, len(LONG)))
PAIRS = pd.DataFrame(
    [("p1", "d1", "big", "small", "A"), ("p1", "d1", "small", "big", "B"), ("p2", "d1", "big", "small", "tie")],
    columns=["participant", "item", "system_a", "system_b", "answer"],
)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(table, name="answers.csv", **options):
    if name.endswith(".csv"):
        table.to_csv(name, index=False)
    elif name.endswith(".parquet"):
        table.to_parquet(name)
    else:
        table.to_json(name, orient="records", lines="jsonl" in name)
    found = import_table(name, "tables", **options)
    return found, task_answers(read_tables("tables"))


def wide(*names, separator="_"):
    table = RATINGS.pivot(index=[name for name in KEY if name not in names], columns=list(names), values="answer")
    table.columns = [separator.join(name) if len(names) > 1 else name for name in table.columns]
    return table.reset_index()


def nested():
    rows = wide("question").groupby(["item", "system"])[["Fluency", "style"]]
    return rows.apply(lambda own: own.to_dict("records")).rename("ratings").reset_index()


SHAPES = {
    "a row for each answer": (RATINGS, {}),
    "JSON Lines": (RATINGS, {"name": "answers.jsonl.gz"}),
    "a JSON list": (RATINGS, {"name": "answers.json"}),
    "Parquet": (RATINGS, {"name": "answers.parquet"}),
    "a column for each criterion": (wide("question"), {"questions": "fluency,Style"}),
    "a column for each rater": (wide("participant"), {}),
    "raters by a pattern": (wide("participant"), {"raters": "rater*"}),
    "a column for each system on each criterion": (wide("system", "question"), {"wide": "{system}_{question}"}),
    "a list of each rater's answers": (
        RATINGS.groupby(KEY[:3])["answer"].agg(list).reset_index(),
        {"name": "answers.parquet", "raters": "answer"},
    ),
    "a list of objects": (
        nested(),
        {"name": "answers.jsonl", "questions": "ratings.*", "columns": {"participant": "ratings.number"}},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_ratings(shape):
    table, options = SHAPES[shape]
    found, answers = imported(table, **options)

    answers["participant"] = "rater" + answers["participant"].str[-1]
    assert answers.sort_values(KEY)[[*KEY, "value"]].to_numpy().tolist() == RATINGS.to_numpy().tolist()
    assert [each.type for each in found.questions] == ["likert", "likert"] and not found.warnings


def test_a_wide_table_is_refused_with_the_command_that_reads_it():
    with pytest.raises(UserError, match="--questions fluency,style"):
        imported(wide("question"))


def test_each_criterion_keeps_its_own_judge():
    _, answers = imported(wide("question").assign(judge_x_fluency=4.5, judge_x_style=2), questions="fluency,style")
    assert answers.groupby("question")["judge_x"].agg(set).to_dict() == {"Fluency": {"4.5"}, "style": {"2"}}


@pytest.mark.parametrize(
    ("name", "types", "judges"),
    [
        ("rankme2018", {"likert"}, []),
        ("squality2022", {"number"}, []),
        ("paraphrase2025", {"preference"}, []),
        ("pandalm2024", {"preference"}, ["gpt35"]),
    ],
)
def test_real_evaluations_import_whole_with_no_options(name, types, judges):
    path = shared(f"data/evaluations/{name}/answers.csv")
    theirs = pd.read_csv(path, dtype=str, keep_default_na=False)

    found = import_table(path, "tables")

    ours = pd.read_csv("tables/answers.csv", dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs)
    assert ({each.type for each in found.questions}, list(found.judges), found.warnings) == (types, judges, [])


@pytest.mark.parametrize("written", [["a", "b", "TIE"], ["model_a", "model_b", "tie"], ["big", "Big", "tie"]])
def test_a_preference_is_a_side_or_a_system(written):
    _, answers = imported(PAIRS.assign(answer=written))
    assert list(answers["answer"]) == ["A", "B", "tie"]


def test_systems_that_are_called_by_letters_are_not_taken_for_sides():
    _, answers = imported(PAIRS.replace({"big": "B", "small": "C"}).assign(answer=["B", "C", "C"]))
    assert list(answers["answer"]) == ["A", "A", "B"]


def test_a_model_among_the_people_is_never_pooled():
    model = pd.DataFrame(
        [("GPT-4o", "d1", "big", "small", "B"), ("GPT-4o", "d9", "big", "small", "A")], columns=PAIRS.columns
    )
    table = pd.concat([PAIRS, model])
    with pytest.raises(UserError, match="--judge GPT-4o"):
        imported(table)

    found, answers = imported(table, judges="gpt-4o")

    assert found.participants == 2 and list(answers["judge_gpt_4o"]) == ["B", "A", "B"]
    assert found.warnings == ["Left out 1 answer of GPT-4o on what no person judged."]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (PAIRS.assign(answer=[1, 2, 0]), "--same '1=A|B|tie'"),
        (PAIRS.assign(system_b=["x", "", "x"]), "row 3 names only one system"),
        (PAIRS.assign(judge_x=["A", "garbage", "B"]), "judge_x has garbage, first in row 3"),
        (RATINGS.astype(str).replace({"answer": {"5": "skip"}}), "--same skip="),
        (RATINGS.assign(system=RATINGS["system"].mask(RATINGS.index == 3)), "row 5 names no system"),
        (RATINGS.assign(answer="[[0, 4]]"), "has no text"),
        (RATINGS.assign(answer="[[0, 40]]", text="Too short"), "ends after its text"),
        (RATINGS.assign(answer="[[4, 0]]", text="Backwards"), "is no list of passages"),
    ],
)
def test_what_does_not_fit_its_type_is_refused(table, problem):
    with pytest.raises(UserError) as refusal:
        imported(table)
    assert problem in str(refusal.value)


def test_it_says_each_type_and_an_option_corrects_it():
    RATINGS.to_csv("answers.csv", index=False)
    said = command("import", "answers.csv", "--out", "tables", "--type", "style=choice").stdout

    assert "Question Fluency is of type likert: from 1 to 5" in said and "Question style is of type choice" in said
    assert "Systems (answers): big_4 (8), small (8)" in said


def test_spans_come_with_the_words_of_their_text():
    marked = [[{"start": 4, "end": 7, "labels": ["pet"]}], []]
    table = pd.DataFrame({"rater": ["a", "b"], "item": "d1", "answer": marked, "text": "The cat's 猫だ"})

    _, answers = imported(table, "answers.jsonl")

    assert list(answers["answer"]) == ['[[4, 7, "pet"]]', "[]"]
    assert json.loads(read_tables("tables")["items"]["word_offsets"].iloc[0]) == [[0, 3], [4, 9], [10, 11], [11, 12]]


def test_items_keep_their_columns_and_lose_their_texts():
    table = RATINGS.assign(genre=RATINGS["item"].map({"d1": "news", "d2": "blog"}), age=RATINGS["participant"].str[-1])
    found, _ = imported(table)
    assert (found.item_columns, found.unused) == (["genre"], ["age"])

    outputs = table.drop_duplicates(["item", "system"])[["item", "system", "genre"]]
    outputs.assign(text=["Secret", "Secret.", "Secret..", "Secret..."]).to_csv("outputs.csv", index=False)
    imported(RATINGS, items="outputs.csv")
    assert read_tables("tables")["items"]["length"].tolist() == [6, 7, 8, 9]
    assert "Secret" not in Path("tables/items.csv").read_text()


def test_seconds_beside_questions_are_the_time_on_the_item():
    _, answers = imported(RATINGS.assign(seconds=RATINGS.index + 1))
    assert sorted(answers["seconds"]) == list(range(1, 17))
