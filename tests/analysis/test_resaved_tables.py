"""Tables that R, pandas, a spreadsheet or a survey tool has saved give what the clean ones give."""

import json

import pytest

from crowdtrial.analysis import import_table, read_tables
from crowdtrial.analysis.labelling.answers import counted_answers
from crowdtrial.analysis.teaching.labels import label_counts
from crowdtrial.config.errors import UserError

PEOPLE = "participant,task,condition,status\n1,t,all,complete\n"
PAIRS = "participant,position,item,system_a,system_b,answer\np1,{},q1,{},{},A\np1,2,q2,{},{},B\np2,1,q1,{},{},tie\n"


def pairs(position=1, one="x", other="y"):
    return PAIRS.format(position, one, other, other, one, one, other)


@pytest.fixture
def folder(tmp_path):
    def read(questions=(), **tables):
        for stem, text in {"participants": PEOPLE, **tables}.items():
            (tmp_path / f"{stem}.csv").write_text(text)
        if questions:
            (tmp_path / "study.json").write_text(json.dumps({"kind": "labelling", "questions": questions}))
        return read_tables(tmp_path)

    return read


@pytest.fixture
def imported(tmp_path):
    def run(text, items="", name="answers.csv", **options):
        (tmp_path / name).write_text(text)
        if items:
            options["items"] = tmp_path / "outputs.csv"
            options["items"].write_text(items)
        found = import_table(tmp_path / name, tmp_path / "tables", **options)
        return found, counted_answers(read_tables(tmp_path / "tables"))

    return run


@pytest.mark.parametrize(("gold", "none"), [("1.0", ""), ("1", "NA")], ids=["pandas", "readr"])
def test_a_teacher_who_was_right_is_still_right(folder, gold, none):
    actions = f"""participant,seconds,action,item,label,gold
1,1,label_doc,a,1,{gold}
1,2,label_doc,b,0,{none}
1,3,label_word,orbit,1,{none}
1,4,unlabel_word,orbit,{none},{none}
"""
    counts = label_counts(folder(actions=actions)).loc["1"]
    assert (counts["error_rate"], counts["words"]) == (0, 0)


def test_a_class_that_a_teacher_gave_may_be_called_na(folder):
    actions = "participant,seconds,action,item,label,gold\n1,1,label_doc,a,NA,NA\n1,2,label_doc,b,EU,NA\n"
    assert label_counts(folder(actions=actions)).loc["1", "error_rate"] == 0.5


@pytest.mark.parametrize(
    ("kind", "answer", "pair"),
    [("choice", "yes", "NA,NA"), ("choices", "a; b", "NA,NA"), ("spans", "[]", "NA,NA"), ("preference", "A", "x,y")],
)
def test_na_is_no_gold_suggestion_judgement_or_system(folder, kind, answer, pair):
    header = "participant,question,item,answer,gold,suggested,first_answer,judge_m,system,system_a,system_b"
    tables = folder([{"name": "q", "type": kind}], answers=f"{header}\n1,q,i,{answer},NA,NA,NA,NA,NA,{pair}\n")
    row = tables["task_answers"].iloc[0]
    assert list(row[["gold", "suggested", "judge_m", "system"]]) == [""] * 4
    assert (row["answer"], row["first_answer"], row["revised"]) == (answer, answer, False)


@pytest.mark.parametrize(("options", "read"), [(["EU", "NA"], "NA"), ([], "NA"), (["EU", "AS"], "")])
def test_na_is_an_answer_unless_the_options_rule_it_out(folder, options, read):
    questions = [{"name": "q", "type": "choice", "options": options}]
    tables = folder(questions, answers="participant,question,item,answer,gold\n1,q,i,NA,NA\n")
    assert list(tables["task_answers"].iloc[0][["answer", "gold"]]) == [read, read]


def test_null_may_be_a_system_or_a_right_answer(folder):
    answers = "participant,question,item,system,answer,gold\n1,q,i,null,undefined,null\n"
    tables = folder([{"name": "q", "type": "choice"}], answers=answers)
    assert list(tables["task_answers"].iloc[0][["system", "gold"]]) == ["null", "null"]


def test_ids_are_matched_across_tables_despite_a_point_or_lost_zeros(folder):
    answers = "participant,question,item,system_a,system_b,answer\n1.0,q,007,x,y,A\n1.0,q,8,x,y,B\n"
    items = "item,system,length\n7,x,10\n7,y,20\n8.0,x,30\n8.0,y,40\n"
    tables = folder([{"name": "q", "type": "preference"}], answers=answers, items=items)
    assert counted_answers(tables)[["length_a", "length_b"]].to_numpy().tolist() == [[10, 20], [30, 40]]


def test_an_items_table_of_other_items_gets_a_warning(folder):
    answers = "participant,question,item,answer\n1,q,a,3\n"
    tables = folder([{"name": "q", "type": "likert"}], answers=answers, items="item,length\nz,10\n")
    assert "has none of the items that people answered, such as 'a'" in tables.warnings[0]


def test_a_title_above_the_items_does_not_hide_them(folder):
    answers = "participant,question,item,answer\n1,q,a,3\n"
    tables = folder([{"name": "q", "type": "likert"}], answers=answers, items="My items,\n\nitem,length\na,10\n")
    assert tables["items"][["item", "length"]].to_numpy().tolist() == [["a", 10]]


def test_a_length_with_a_thousands_point_is_refused(folder):
    answers = "participant,question,item,answer\n1,q,a,3\n"
    with pytest.raises(UserError, match=r"row 2, column length: .* no thousands marks"):
        folder([{"name": "q", "type": "likert"}], answers=answers, items="item;length\na;1.200\n")


def test_import_reads_a_whole_number_with_a_point_as_the_same_id(imported):
    text = "participant,item,system_a,system_b,answer\n1,101,x,y,A\n1.0,102.0,x,y,B\n2,101.0,x,y,B\n"
    found, answers = imported(text, items="item,system,text\n0101,x,ab\n0101,y,abc\n102.0,x,a\n102.0,y,abcd\n")
    assert (found.participants, found.items, found.warnings) == (2, 2, [])
    assert list(answers["length_b"]) == [3, 4, 3]


def test_import_keeps_ids_with_real_decimals_apart(imported):
    _, answers = imported("participant,item,label\np1,1,a\np1,1.0,b\np1,1.1,a\np1,1.10,b\n")
    assert list(answers["item"]) == ["1", "1.0", "1.1", "1.10"]


def test_one_missing_position_does_not_lose_the_others(imported):
    _, answers = imported(pairs("NA"))
    assert list(answers["position"].fillna(0)) == [0, 2, 1]


def test_wide_digits_are_the_same_rating(imported):
    found, _ = imported("participant,item,system,answer\np1,a,x,\uff14\np1,a,y,2\n")
    assert (found.questions[0].type, found.questions[0].highest) == ("likert", 4)


def test_imported_spans_have_the_words_of_a_study_that_was_run(imported):
    _, answers = imported('participant,item,answer,text\np1,a,"[[0, 2]]",แมวกินปลา 3.5\n')
    assert json.loads(answers["word_offsets"].iloc[0]) == [[0, 3], [3, 6], [6, 9], [10, 13]]


@pytest.mark.parametrize(("passage", "warnings"), [("[4, 7]", 0), ("[5, 8]", 1)])
def test_offsets_that_miss_the_words_get_a_warning(imported, passage, warnings):
    found, _ = imported(f'participant,item,answer,text\np1,a,"[{passage}]"," Ann met Bob"\n')
    assert sum("inside a word" in text for text in found.warnings) == warnings


def test_a_text_in_json_keeps_the_spaces_that_its_offsets_count(imported):
    record = {"participant": "p1", "item": "a", "answer": [[5, 8]], "text": " Ann met"}
    found, answers = imported(json.dumps(record), name="a.jsonl")
    assert (json.loads(answers["word_offsets"].iloc[0]), found.warnings) == ([[1, 4], [5, 8]], [])


def test_an_items_text_need_be_on_only_one_of_its_rows(imported):
    _, answers = imported('participant,item,answer,text\np1,a,"[[0, 3]]",\np2,a,[],Ann met\n')
    assert list(answers["word_offsets"]) == ["[[0, 3], [4, 7]]"] * 2


def test_a_category_of_items_has_one_spelling(imported, tmp_path):
    imported("participant,item,label\np1,a,x\np1,b,y\np1,c,x\np1,d,y\n", "item,genre\na,law\nb,law\nc,Law\nd,news\n")
    assert list(read_tables(tmp_path / "tables")["items"]["genre"]) == ["law", "law", "law", "news"]


def test_the_extra_header_rows_of_qualtrics_are_no_people(imported):
    text = 'ResponseId,q_1,q_2\nResponse ID,Spam?,Spam?\n"{""ImportId"":""_recordId""}",x,y\nR_1,yes,no\nR_2,no,no\n'
    found, _ = imported(text, wide="q_{item}", columns={"participant": "ResponseId"})
    assert (found.participants, found.classes) == (2, {"no": 3, "yes": 1})


def test_systems_that_are_named_like_the_sides_get_a_warning(imported):
    found, _ = imported(pairs(one="A", other="B"))
    assert "An answer A is read as the output that was shown first" in found.warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", pairs("#DIV/0!"), "row 2, column position: '#DIV/0!' is not a number"),
        ("a.csv", "participant,item,system_a,answer\np1,q,x,A\n", "no column names the other system"),
        ("a.csv", "participant,item,label\np1,1,a\np1,n/a,b\n", "row 3 has n/a in item, which is no ID"),
        ("a.csv", 'participant,item,answer,text\np1,a,"[[0, 1]]",x\np2,a,[],y\n', "row 3 has another text than"),
        ("a.jsonl", "", "it is empty"),
        ("a.jsonl", '{"a": 1}\n{"a": 1,}\n', r"a.jsonl, line 2, character \d is not valid JSON"),
        ("a.json", '[{"a": 1},\n\n oops]', "a.json, line 3, character 2 is not valid JSON"),
    ],
)
def test_a_refusal_names_its_cause(imported, name, text, cause):
    with pytest.raises(UserError, match=cause):
        imported(text, name=name)
