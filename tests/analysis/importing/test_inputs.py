"""Files whose answers could be dropped, merged or renamed on a guess."""

import json
import shlex
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

from crowdtrial.analysis import import_table, read_tables
from crowdtrial.analysis.labelling.answers import task_answers
from crowdtrial.config.errors import UserError
from tests.support.commands import command_json
from tests.support.labels import Told, flat
from tests.support.needs import shared


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def given(name):
    return shared(f"data/inputs/answers/{name}.csv")


def saved(table):
    table.to_csv("answers.csv", index=False)
    return "answers.csv"


def answers():
    return task_answers(read_tables("tables"))


def offered(file, words, **options):
    """Run the command that a refusal offers under these words."""
    with pytest.raises(UserError) as refusal:
        import_table(file, "tables", **options)
    assert not Path("tables").exists()
    lines = str(refusal.value).splitlines()
    (command,) = [after for line, after in pairwise(lines) if words in line and line.endswith(":")]
    return command_json(*shlex.split(command)[1:])


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("class-called-average", "choice", {"average": 68, "good": 58, "poor": 74}),
        ("none-class", "choice", {"Mild": 24, "None": 22, "Severe": 26}),
        ("multi-hash", "choices", {"food": 36, "price": 36, "staff": 36}),
        ("mturk-radio-hyphen", "choice", {"non-toxic": 45, "toxic": 45}),
        ("mturk-radio-negative", "choice", {"-1": 30, "0": 30, "1": 30}),
        ("mturk-radio-one-name-each", "choice", {"Negative": 19, "Neutral": 24, "Positive": 17}),
        ("mturk-radio-decimals", "choice", {"0.5": 22, "1": 18, "1.5": 20}),
        ("mturk-multi-select", "choices", {"Negative": 40, "Neutral": 20, "Positive": 60}),
    ],
)
def test_every_answer_is_kept_as_it_was_given(name, kind, options):
    found = import_table(given(name), "tables")

    assert [(each.type, each.options) for each in found.questions] == [(kind, options)]
    assert len(answers()) == len(pd.read_csv(given(name), index_col=False)) and not found.warnings


@pytest.mark.parametrize("name", ["mturk-radio-hyphen", "mturk-radio-negative"])
def test_a_buttons_label_is_spelt_as_the_gold_label(name):
    import_table(given(name), "tables")
    assert (answers()["answer"] == answers()["gold"]).all()


@pytest.mark.parametrize(("name", "rows"), [("criteria", 192), ("multi-hash", 72)])
def test_people_who_agree_are_read_as_agreeing(name, rows):
    import_table(given(name), "tables")
    assert len(answers()) == rows and answers().groupby(["question", "unit"])["answer"].nunique().max() == 1


def test_na_among_words_must_be_declared():
    assert offered(given("class-called-na"), "If it is a class")["answers"] == 72
    assert (answers()[["answer", "gold"]] == "NA").sum().tolist() == [25, 24]


def test_a_placeholder_can_be_declared_and_a_negative_time_is_none():
    for name, value in (("none-placeholder", "None"), ("timeout-minus1", "-1")):
        assert f"add --same '{value}='" in " ".join(import_table(given(name), name).notes)

    kept = import_table(given("timeout-minus1"), "tables", columns={"item_seconds": "rt"})
    assert answers()["seconds"].isna().sum() == 12 and "below 0 in 12 rows" in " ".join(kept.warnings)
    declared = import_table(given("timeout-minus1"), "tables", columns={"item_seconds": "rt"}, same={"-1": ""})
    assert declared.classes == {"0": 31, "1": 29} and answers()["seconds"].between(1, 10).all()


def test_a_file_that_was_pasted_twice_gives_the_tables_of_one():
    import_table(given("rows-once"), "once")
    import_table(given("rows-twice"), "twice")

    for name in ("answers.csv", "actions.csv"):
        assert Path("once", name).read_text() == Path("twice", name).read_text()


def test_ids_that_restart_in_each_condition_can_be_told_apart():
    found = offered(given("ids-restart"), "different people")
    assert (found["participants"], found["conditions"]) == (16, {"control": 8, "treated": 8})


def test_a_missing_block_brings_no_claim_about_who_labelled_most():
    import_table(given("paired-missing"), "tables", columns={"block": "condition"})
    assert "labelled most" not in Told(read_tables("tables")).findings


RATED = pd.DataFrame(
    [(f"p{p}", f"d{i}", team, 1 + (p + i + len(team)) % 5) for p in range(3) for i in range(4) for team in ("x", "yy")],
    columns=["participant", "item", "team", "answer"],
).assign(stamp=lambda rows: rows.index * 7)


@pytest.mark.parametrize(
    ("words", "rows", "items"),
    [
        ("what was asked", 24, 4),
        ("whose output", 24, 4),
        ("session", 24, 4),
        ("different items", 24, 8),
        ("replaces", 12, 4),
    ],
)
def test_repeats_that_a_column_tells_apart_are_refused_with_commands_that_work(words, rows, items):
    found = offered(saved(RATED), words)
    assert (found["answers"], found["items"], len(answers())) == (rows, items, rows)


def test_whatever_is_left_out_is_counted_in_the_report():
    table = flat().astype(str)
    table.loc[5, "label"] = ""
    revised = table.iloc[[0]].assign(label=lambda row: row["label"].map({"ham": "spam", "spam": "ham"}))
    totals = pd.DataFrame({"participant": ["Total"], "label": ["191"]})
    import_table(saved(pd.concat([table, revised, table.iloc[[1, 2]], totals])), "tables")

    warnings = " ".join(Told(read_tables("tables")).chapter.warnings)

    for counted in ("row 197 (totals)", "1 row with no answer", "2 rows in which every cell", "1 answer was revised"):
        assert counted in warnings
    assert answers().set_index(["participant", "item"])["answer"]["s00", "i0"] == revised["label"].iloc[0]


@pytest.mark.parametrize(
    "pattern",
    ["{:032x}", "0f8fad5b-d9cb-469f-a165-{:012x}", "4403{:04}", "ann.smith{}", "user{}@example.org", "10.0.0.{}"],
)
def test_any_name_that_could_say_who_someone_is_is_replaced(pattern):
    ids = {f"s{number:02}": pattern.format(number + 170) for number in range(12)}
    table = flat().replace(ids)
    table.loc[0, "item"] = ids["s03"]

    import_table(saved(table), "tables", key="key.csv")

    written = " ".join(path.read_text() for path in Path("tables").iterdir())
    assert not any(name in written for name in ids.values())
    assert sorted(pd.read_csv("key.csv", dtype=str)["worker"]) == sorted(ids.values())


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["1", "2", "30"], True),
        (["expert_1", "expert_2", "w7"], True),
        (["A", "B", "C"], True),
        (["alice", "bob", "eve"], False),
        (["alice1985", "bob77", "eve3"], False),
    ],
)
def test_only_names_that_number_people_are_kept(names, kept):
    import_table(saved(pd.DataFrame({"rater": names, "item": "i", "label": "yes"})), "tables")
    assert list(answers()["participant"]) == (names if kept else ["p0001", "p0002", "p0003"])


def test_an_answer_that_could_be_one_class_or_two_must_be_declared():
    table = saved(pd.DataFrame({"rater": list("abc"), "item": "i", "label": ["good", "bad", "good/bad"]}))

    assert offered(table, "If it is several")["questions"][0]["options"] == {"bad": 2, "good": 2}
    assert import_table(table, "tables", types="choice").classes == {"bad": 1, "good": 1, "good/bad": 1}


def test_check_boxes_are_a_set():
    boxes = {"Answer.topic.Fine-Art": [True, False, False], "Answer.topic.sport": [True, True, False]}
    import_table(saved(pd.DataFrame({"HITId": "H", "WorkerId": ["A", "B", "C"], **boxes})), "tables")

    assert list(answers()["answer"]) == ["Fine-Art; sport", "sport", "[]"]
    assert json.loads(Path("tables/study.json").read_text())["questions"][0]["type"] == "choices"


def test_a_column_called_model_is_the_system_unless_it_holds_answers():
    one_output_each = RATED.rename(columns={"team": "model"}).iloc[::3]
    assert import_table(saved(one_output_each), "tables").systems == {"x": 4, "yy": 4}

    advised = flat().drop(columns="gold").rename(columns={"suggested": "model"})
    assert import_table(saved(advised), "tables").systems == {}


@pytest.mark.parametrize(("words", "seconds"), [("are seconds", 700), ("are milliseconds", 0.7)])
def test_a_time_that_could_be_in_either_unit_must_be_declared(words, seconds):
    offered(saved(RATED.assign(time=700)), words, columns={"system": "team", "item_seconds": "time"})
    assert set(answers()["seconds"]) == {seconds}


@pytest.mark.parametrize(("words", "questions", "items"), [("about one item", 2, 1), ("about several items", 1, 2)])
def test_numbered_answers_without_numbered_inputs_must_be_declared(words, questions, items):
    batch = pd.DataFrame({"HITId": "H", "WorkerId": ["A", "B"], "Answer.q1": "yes", "Answer.q2": "no"})
    found = offered(saved(batch), words)
    assert (len(found["questions"]), found["items"], found["answers"]) == (questions, items, 4)


def test_rows_without_an_id_are_not_one_person():
    with pytest.raises(UserError, match="row 2 has NA in participant"):
        import_table(saved(flat().replace({"s00": "NA", "s01": "NA"})), "tables")


def test_a_typed_email_address_is_masked():
    typed = RATED.assign(question="why", answer="Write to zoë@example.org please")
    table = saved(pd.concat([RATED.assign(question="good"), typed]))
    import_table(table, "tables", columns={"system": "team"}, types={"why": "text"})

    assert set(answers().query("question == 'why'")["answer"]) == {"Write to [e-mail address] please"}
