import pandas as pd
import pytest

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.labelling.answers import task_answers
from crowdtrial.analysis.outcomes.surveys import survey_outcomes
from crowdtrial.config.errors import UserError

PEOPLE = pd.DataFrame({"participant": ["p1", "p2"], "task": "t", "condition": "all", "status": "complete"})
QUESTIONS = [{"name": "better", "type": "preference"}, {"name": "fluent", "type": "likert", "min": 1, "max": 5}]
ANSWERS = pd.DataFrame(
    [
        ("p1", "better", "a", "i1", "", "big", "small", "TIE"),
        ("p2", "Better", "B", "i1", "", "small", "big", ""),
        ("p1", "fluent", "4,0", "i1", "big", "", "", "3.5"),
        ("p1", "age", "30", "", "", "", "", ""),
    ],
    columns=["participant", "question", "answer", "item", "system", "system_a", "system_b", "judge_x"],
)


def opened(answers=ANSWERS, questions=QUESTIONS, **frames):
    info = {"kind": "labelling", "questions": questions}
    return tables_from({"participants": PEOPLE, "answers": answers, **frames}, info)


def test_the_label_is_a_choice_question_among_the_others():
    actions = pd.DataFrame({"participant": "p2", "item": "i1", "label": ["no", "yes"], "gold": "yes"})

    tables = opened(actions=actions)
    answers = task_answers(tables)

    assert [(each.name, each.type) for each in tables.info.questions][:2] == [
        ("label", "choice"),
        ("better", "preference"),
    ]
    assert answers[["question", "block", "first_answer", "answer", "revised", "judge_x"]].to_numpy().tolist() == [
        ["label", 1, "no", "yes", True, ""],
        ["better", 1, "A", "A", False, "tie"],
        ["better", 1, "B", "B", False, ""],
        ["fluent", 1, "4", "4", False, "3.5"],
    ]
    assert answers["value"].tolist()[1:] == [1, 0, 4]
    assert answers.groupby("unit", sort=False).ngroup().tolist() == [0, 1, 1, 2]
    assert [outcome.name for outcome in survey_outcomes(tables)] == ["survey_age"]


@pytest.mark.parametrize(
    ("answers", "questions", "problem"),
    [
        (ANSWERS.replace("B", "left"), QUESTIONS, "row 1, column answer: 'left' is not accepted. Write A, B or tie"),
        (ANSWERS.replace("4,0", "good"), QUESTIONS, "'good' is not a number"),
        (ANSWERS.assign(system_b=""), QUESTIONS, "Name both systems"),
        (pd.concat([ANSWERS, ANSWERS]), QUESTIONS, "An earlier row has this person's answer"),
        (ANSWERS, [{"name": "fluent", "type": "spans"}], "Write a JSON list"),
        (ANSWERS, [{"name": "fluent", "type": "stars"}], "type cannot be 'stars'"),
        (ANSWERS, [], "crowdtrial import answers"),
    ],
)
def test_an_answer_that_does_not_fit_its_question_is_refused(answers, questions, problem):
    with pytest.raises(UserError, match=problem):
        opened(answers, questions)


def test_an_edit_to_the_log_alone_is_pointed_out():
    answers = pd.DataFrame({"participant": "p1", "question": "label", "item": ["i1"], "answer": "yes", "gold": "no"})
    log = answers.drop(columns="question").rename(columns={"answer": "label"})
    label = [{"name": "label", "type": "choice"}]

    assert opened(answers, label, actions=log).warnings == ()
    edited = opened(answers, label, actions=log.assign(gold="yes"))
    assert "differ in an item's gold" in edited.warnings[0]
    assert task_answers(edited)["gold"].tolist() == ["no"]


def test_gold_labels_in_codes_of_their_own_are_refused():
    actions = pd.DataFrame({"participant": "p1", "item": ["i1", "i2"], "label": ["no", "yes"], "gold": [0, 1]})
    with pytest.raises(UserError, match="no label is written like any value of gold"):
        opened(actions=actions)


def test_a_questionnaires_question_called_label_is_not_the_label():
    answers = pd.DataFrame({"participant": "p1", "question": "label", "item": "i1", "answer": ["yes", "4"]})
    page = {
        "name": "after",
        "when": "after_each_item",
        "questions": [{"name": "label", "type": "number", "question": "?"}],
    }
    info = {"kind": "labelling", "questions": [{"name": "label", "type": "choice"}], "questionnaires": [page]}

    tables = tables_from({"participants": PEOPLE, "answers": answers.assign(position=["1", ""])}, info)

    assert task_answers(tables)["answer"].tolist() == ["yes"]
    assert tables.questionnaire_answers["answer"].tolist() == ["4"]


def test_blocks_that_no_table_lists_are_not_merged():
    actions = pd.DataFrame({"participant": "p1", "block": [1, 2], "item": "i1", "label": ["no", "yes"]})
    with pytest.raises(UserError, match="met the item in another block"):
        opened(actions=actions)
    assert len(opened(actions=actions.assign(item=["i1", "i2"]))["actions"]) == 2
