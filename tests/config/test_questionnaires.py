import random

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.questionnaires import Questionnaire, schedule
from crowdtrial.config.questions import Question
from crowdtrial.study.answers import made_up_answers, read_answers
from tests.support.questionnaires import ABOUT_YOU, EVERY_KIND, RATING, question
from tests.support.recruiting import write_study

RATED = question("a", "likert", options=[1, 2, 3])


def page(*questions, **more):
    return {"name": "page", "questions": list(questions)} | more


def scale(**more):
    return page(RATED, RATED | {"name": "b"}, scales=[{"name": "s", "questions": ["a", "b"]} | more])


@pytest.mark.parametrize(
    ("asked", "problem"),
    [
        (page(question("a", "text", options=["x", "y"])), "a text question has no options"),
        (page(question("a", "choice", options=["x", "x"])), "'x' is there twice"),
        (page(question("a", "slider", step=30)), "do not reach 100"),
        (page(question("a", "choice", options=["x", "y"], expect="z")), "no answer that it can get"),
        (page(RATED, RATED), "named 'a'"),
        (page(RATED, conditions=["c"]), "the condition 'c', and there is none"),
        (page(RATED | {"conditions": ["b"]}, conditions=["a"]), "a is never asked"),
        (page(RATED, when="after_each_item"), "a teaching task asks nothing after_each_item"),
        (scale(questions=["a", "c"]), "names 'c'"),
        (scale(reversed=["c"]), "reverses 'c'"),
        (scale(score="sus"), "needs 10 questions"),
    ],
)
def test_a_mistake_is_explained(tmp_path, asked, problem):
    with pytest.raises(UserError, match=problem):
        load_study(write_study(tmp_path, questionnaires=[asked]))


@pytest.mark.parametrize(
    ("settings", "values", "answer"),
    [
        (question("a", "likert", options=["No", "", "Yes"], min=-1), ["0"], -1),
        (question("a", "slider", max=1, step=0.1), ["0.3"], 0.3),
        (question("a", "choices", options=["x", "y", "z"]), ["2", "0", "2"], "x; z"),
        (question("a", "text"), [" a\0\r\nb "], "a\nb"),
        *((question("a", "number", min=1, step=2), [text], None) for text in ("nan", "inf", "0", "2", "x", "", "1e99")),
        *((RATED, values, None) for values in (["3"], ["-1"], ["0", "1"], [])),
    ],
)
def test_what_a_page_sends_is_an_answer_or_a_problem(settings, values, answer):
    found = read_answers([Question(**settings)], {"a": values})
    assert (found.given.get("a"), found.problems) == (answer, ["a"] if answer is None else [])


def test_each_person_keeps_an_order_of_their_own_and_every_order_occurs():
    asked = Questionnaire(**ABOUT_YOU | {"order": "shuffled"})
    people = [asked.shown_to(f"p{number}", ["a"], 1) for number in range(60)]
    assert people[0] == asked.shown_to("p0", ["b"], 1)
    assert len({shown[0].name for shown in people}) == 5
    options = {tuple(each.shown_options) for shown in people for each in shown if each.name == "device"}
    assert len(options) == 6 and {frozenset(order) for order in options} == {
        frozenset(enumerate(["Laptop", "Phone", "N/A"]))
    }


def test_questionnaires_skip_practice_and_add_to_the_advertised_time(tmp_path):
    design = {"within": ["conditions"], "practice": {"minutes": 1}}
    asked = [ABOUT_YOU | {"minutes": 2}, RATING | {"minutes": 1.5, "conditions": ["b"]}]
    study = load_study(write_study(tmp_path, design=design, questionnaires=asked))
    assert [each.key for each in schedule(study.questionnaires, study.sequences[0].blocks)] == ["about_you", "rating/3"]
    assert study.minutes_by_block(study.sequences[0]) == [3 + 2, 5, 5 + 1.5] and study.expected_minutes == 16.5


def test_simulated_answers_are_accepted_and_pass_the_checks():
    odd = [question("x", "number", max=-3.5), question("y", "number", min=0.25, max=0.5), question("z", "slider")]
    odd += [question("w", "choices", options=["a", "b", "c"], expect="c; a"), question("v", "text", expect="Blue")]
    for asked in (Questionnaire(**each) for each in (*EVERY_KIND, page(*odd))):
        for seed in range(30):
            found = read_answers(asked.questions, made_up_answers(asked.questions, random.Random(seed)))
            assert found.problems == []
            assert all(check.passes(found.given[name]) for name, check in asked.attention_checks.items())


def test_consent_warns_only_of_a_check_that_can_end_the_study(tmp_path):
    def rules(asked, **more):
        plan = {"checks": {"attention": "screen_out"}}
        return load_study(write_study(tmp_path, questionnaires=[asked], plan=plan, **more)).screen_out_rules

    assert rules(RATING) == {}
    assert rules(ABOUT_YOU) == rules(RATING, design={"within": ["conditions"]}) == {"attention": 0}
