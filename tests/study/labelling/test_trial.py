"""A labelling trial through the real routes."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.support.labelling import ATTENTION, EVERYTHING, QUESTIONS, Labeller, documents, write_labelling
from tests.support.site import Visitor, open_site

GOOD = {"answers": {"label": ["0"]}}
HELP = GOOD | {"confidence": 73, "explanation": "because <i>0</i>"}
HIGHLIGHTED = [{"text": "Text", "label": 1}, {"text": " 0 is <b>fine</b>."}]


@contextmanager
def trial(folder, *arguments, **settings):
    with open_site(write_labelling(folder, *arguments, **settings)) as site:
        yield site, Labeller(site.started())


def rows(table, *columns):
    return table[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize("suggestions", ["none", "before", "on_request", "after"])
def test_what_is_hidden_makes_no_difference_to_a_single_byte_that_is_sent(tmp_path, suggestions):
    """Two studies differ in all that the condition hides, and their participants get the same pages and replies."""
    wires = []
    for name in ("one", "other"):
        corpus, task = documents(), {}
        for number, row in enumerate(corpus if name == "other" else ()):
            row |= {"id": f"x{number}", "label": "neg-key", "sure": "0.1", "why": "no", "spans": "[]"}
            row["model"] = row["model"] if suggestions == "before" else "neg-key"
            task = {"attention": [{"id": "x1"}], "items": ["x0"]}
        task = task or {"items": ["secret0", "secret1"]}
        corpus[1]["model"] = "neg-key"
        hidden = EVERYTHING if suggestions in ("on_request", "after") else {}
        folder = write_labelling(tmp_path / name, {"suggestions": suggestions, **hidden}, corpus, task=task)
        with open_site(folder) as site:
            visitor = site.join().press("consent")
            tutorial, ann = visitor.page.text, Labeller(visitor.press("start"))
            if suggestions != "after":
                ann.do("label", choice=0)
                assert ann.shown["text"] == "Text 1 is <b>poor</b>."
            ann.send()
            wires.append(re.sub(r'"a\d+"', "an action's ID", tutorial + ann.wire + visitor.reload().text))
    one, other = wires
    assert one == other
    assert not [
        word for word in ("secret", "pos-key", "neg-key", "because", "attention", "gold", "Text 2") if word in one
    ]


def test_help_comes_with_the_text_and_holds_only_the_parts_that_are_switched_on(tmp_path):
    with trial(tmp_path / "all", {"suggestions": "before", **EVERYTHING}) as (_, ann):
        assert ann.shown["help"] == HELP
    with trial(tmp_path / "aids", {"highlights": True}) as (site, ann):
        assert (ann.shown["help"], ann.shown["fields"][0]["nodes"]) == ({}, HIGHLIGHTED)
        ann.do("label", choice=1)
        assert rows(site.tables()["actions"], "suggested", "suggestion_shown") == [["pos-key", False]]
    with trial(tmp_path / "words", {"suggestions": "before", "show_label": False, "show_explanation": True}) as (
        _,
        ann,
    ):
        assert ann.shown["help"] == {"explanation": "because <i>0</i>"}


def test_a_request_brings_the_help_for_that_item_alone(tmp_path):
    with trial(tmp_path, {"suggestions": "on_request", **EVERYTHING}) as (site, ann):
        assert ann.do("request").shown["help"] == HELP
        assert ann.visitor.reply["shown"]["help"] == HELP
        assert "help" not in ann.do("label", choice=0).shown
        ann.send(ann.action("request"), ann.action("label", choice=1))  # Made offline, so the help never came.
        assert "because <i>1" not in ann.wire
        assert rows(site.tables()["actions"], "action", "item", "label", "suggestion_shown") == [
            ["request_suggestion", "secret0", "", False],
            ["label_doc", "secret0", "pos-key", True],
            ["request_suggestion", "secret1", "", False],
            ["label_doc", "secret1", "neg-key", False],
        ]


def test_every_step_of_an_item_reaches_the_tables_and_nothing_is_revealed_before_its_turn(tmp_path):
    condition = {"suggestions": "after", "ask_confidence": True, "feedback": True}
    settings = {"task": {"not_sure": True, "items": ["secret1", "secret0"]}, "questionnaires": QUESTIONS}
    with trial(tmp_path, condition, **settings) as (site, ann):
        assert "help" not in ann.do("label", choice=1).shown
        assert ann.do("rate", choice=1).shown["help"] == GOOD
        assert "feedback" not in ann.do("revise", choice=0).do("rate", choice=4).shown
        assert ann.refusal("answer", answers={"note": ["no rating"]})
        assert ann.do("answer", answers={"hard": ["2"], "note": ["=1+1"]}).shown["feedback"]["gold"] == {"label": ["1"]}
        assert ann.do("next").do("label", choice=2).shown["help"] == GOOD
        ann.do("revise", choice=0).do("rate", choice=2).do("answer", answers={"hard": ["0"]}).do("next")
        assert ann.reply["ended"]
        assert ann.visitor.trial.score == 0.5
        tables = site.tables()
    columns = "action", "item", "label", "gold", "suggestion_shown", "confidence", "position", "item_seconds"
    assert rows(tables["actions"], *columns) == [
        ["label_doc", "secret1", "neg-key", "neg-key", False, "0.25", 1, 1],
        ["label_doc", "secret1", "pos-key", "neg-key", True, "1.0", 1, 2],
        ["unsure_doc", "secret0", "", "pos-key", False, "", 2, 1],
        ["label_doc", "secret0", "pos-key", "pos-key", True, "0.5", 2, 2],
    ]
    assert set(map(tuple, rows(tables["actions"], "suggested", "suggestion_confidence"))) == {("pos-key", 0.73)}
    assert rows(tables["answers"], "question", "item", "first_answer", "confidence") == [
        ["label", "secret1", "neg-key", "1.0"],
        ["hard", "secret1", "", ""],
        ["note", "secret1", "", ""],
        ["label", "secret0", "", "0.5"],
        ["hard", "secret0", "", ""],
    ]
    assert tables["answers"].answer.tolist()[::3] == ["pos-key", "pos-key"]
    assert tables["answers"].answer.tolist()[1::3] == ["3", "1"]


def test_a_shuffled_option_is_stored_as_the_one_that_the_page_showed_in_that_place(tmp_path):
    question = {"name": "why", "type": "choice", "question": "Why?", "options": list("abcdefgh"), "order": "shuffled"}
    with open_site(write_labelling(tmp_path, questionnaires=[QUESTIONS[0] | {"questions": [question]}])) as site:
        people = [Labeller(site.started(name)) for name in ("ann", "bob", "cat")]
        third = [re.findall(r'name="survey_why" value="(.)">\s*<span[^>]*>(.)<', each.wire)[2] for each in people]
        for each, (value, _) in zip(people, third, strict=True):
            each.do("label", choice=0).do("answer", answers={"why": [value]})
        assert site.tables()["answers"].answer.tolist()[1::2] == [label for _, label in third] != ["c"] * 3


def test_an_action_out_of_turn_is_refused_and_reveals_nothing(tmp_path):
    with trial(tmp_path, {"suggestions": "after", "feedback": True}) as (site, ann):
        assert ann.refusal("request") == "That action is not part of your task."
        assert ann.refusal("revise", choice=0) == ann.refusal("next") == "That item has not been shown."
        assert ann.refusal("label", choice=0, round=1) == "That item has not been shown."
        for data in (
            {"choice": 2},
            {"choice": -1},
            {"choice": True},
            {"answers": {"label": [0]}},
            {},
            {"choice": 0, "step": 1},
        ):
            assert ann.refusal("label", **data) == "That action was not understood."
        assert "help" not in ann.shown
        ann.do("label", choice=1)
        assert ann.refusal("label", choice=0, step=0) == "That item was answered already."
        assert ann.refusal("revise", choice=0, round=0) == "That item has not been shown."
        ann.do("revise", choice=1).do("next")
        assert ann.refusal("label", choice=0, round=0) == "That item was answered already."
        assert site.tables()["actions"].label.tolist() == ["neg-key", "neg-key"]


def test_an_attention_item_has_a_right_suggestion_and_counts_for_no_score(tmp_path):
    condition, task = {"suggestions": "before", "show_confidence": True}, {"attention": [*ATTENTION, {"id": "secret3"}]}
    with trial(tmp_path, condition, task=task) as (site, ann):
        assert len(ann.finish(lambda text: 0)) == 5
        assert ann.visitor.trial.score == pytest.approx(2 / 3)
        actions = site.tables()["actions"]
    assert rows(actions[actions.attention], "item", "gold", "suggested", "suggestion_confidence") == [
        ["attention-1", "neg-key", "neg-key", 0.73],
        ["secret3", "neg-key", "neg-key", 0.73],
    ]


def test_each_person_has_an_order_of_their_own_that_a_restart_keeps(tmp_path):
    folder = write_labelling(tmp_path, rows=documents(12), task={"order": "shuffled"})
    with open_site(folder) as site:
        ann, bob = Labeller(site.started("ann")), Labeller(site.started("bob"))
        first, bobs, clock = ann.shown["text"], bob.finish(), site.clock
    with open_site(folder, clock) as site:
        anns = Labeller(Visitor(site, site.browser.request("GET", ann.visitor.url))).finish()
    assert anns[0] == first
    assert anns != bobs
    assert sorted(anns) == sorted(bobs) == sorted(row["text"] for row in documents(12))


@pytest.mark.parametrize(("minutes", "limit", "status"), [(None, 45 * 60, "incomplete"), (1, 60, "complete")])
def test_staying_to_the_end_completes_only_a_trial_that_has_a_time_limit(tmp_path, minutes, limit, status):
    with trial(tmp_path, task={"minutes": minutes}) as (site, ann):
        ann.do("label", choice=0).visitor.finish()
        assert (ann.visitor.trial.limit, ann.visitor.trial.score) == (limit, 0.25)
        assert site.tables()["participants"].status.tolist() == [status]
        assert bool(ann.visitor.row.code) == (status == "complete")


def test_answers_that_come_after_the_end_are_kept_apart(tmp_path):
    with trial(tmp_path, {"ask_confidence": True}, task={"minutes": 1}, questionnaires=QUESTIONS) as (site, ann):
        ann.do("label", choice=1)
        unsent = ann.action("rate", choice=3), ann.action("answer", step=2, answers={"hard": ["1"]})
        site.clock.sleep(200)
        assert len(ann.send(*unsent)["stored"]) == 2
        tables = site.tables()
    assert rows(tables["actions"], "label", "confidence") == [["neg-key", ""]]
    assert rows(tables["late_actions"], "action", "item", "confidence") == [["rate_doc", "secret0", 0.75]]
    assert rows(tables["late_answers"], "question", "answer", "item") == [["hard", 2, "secret0"]]


def test_a_worker_id_in_a_remark_on_an_item_is_masked_even_if_it_came_late(tmp_path):
    answers = {"hard": ["1"], "note": ["I am A1B2C3D4E5"]}
    with open_site(write_labelling(tmp_path, task={"minutes": 1}, questionnaires=QUESTIONS)) as site:
        ann = Labeller(site.started("A1B2C3D4E5"))
        ann.do("label", choice=0).do("answer", answers=answers).do("label", choice=0)
        unsent = ann.action("answer", answers=answers)
        site.clock.sleep(200)
        ann.send(unsent)
        tables = site.tables()
    for name in ("answers", "late_answers"):
        assert tables[name].query("question != 'label'").answer.tolist() == ["2", "I am [worker-id]"]


def test_without_gold_labels_there_is_no_score_and_the_tables_say_so(tmp_path):
    unlabelled = [{"text": f"Text {number}", "model": "Bad" if number else ""} for number in range(12)]
    task = {"confidence_column": None, "explanation_column": None, "highlights_column": None}
    with trial(tmp_path, {"suggestions": "before"}, unlabelled, task=task) as (site, ann):
        assert ann.shown["help"] == {"answers": {}}
        assert ann.finish() == [row["text"] for row in unlabelled]
        assert (ann.visitor.trial.score, ann.visitor.trial.unscored) == (None, "")
        actions = site.tables()["actions"]
    assert rows(actions, "item", "gold", "suggested")[:2] == [[1, "", ""], [2, "", "neg-key"]]
    assert json.loads((tmp_path / "tables/study.json").read_text())["classes"] == ["pos-key", "neg-key"]


def test_someone_keeps_the_questions_and_items_of_their_own_design(tmp_path):
    with trial(tmp_path, questionnaires=QUESTIONS) as (site, ann):
        clock = site.clock
    with open_site(write_labelling(tmp_path), clock) as site:
        ann = Labeller(Visitor(site, site.browser.request("GET", ann.visitor.url)))
        bob = Labeller(site.started("bob"))
        assert (ann.steps, bob.steps) == (["label", "answer"], ["label"])
        assert len(ann.finish()) == len(bob.finish()) == 4
