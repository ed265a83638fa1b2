import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import screen, tables_from
from tests.support.labels import frames_of, labelled
from tests.support.tables import notes, report_of

WITH_SAMENESS = {"labelling": {"constant_answers": 10}}


def person(labels, gold="ab" * 10, name="p", **columns):
    table = pd.DataFrame({"label": list(labels), "gold": list(gold[: len(labels)]) or "", "item": range(len(labels))})
    return table.assign(participant=name, condition="only", **columns)


@pytest.mark.parametrize(
    ("table", "rule"),
    [
        (person("ba" * 10), ""),
        (person("a" * 19 + "b"), ""),
        (person("a" * 10), "constant answers"),
        (person("a" * 9), ""),
        (person("a" * 20, gold="a" * 17 + "bbb"), ""),
        (person("a" * 20, suggested="a"), ""),
        (person("a" * 19, gold=""), ""),
        (person("a" * 20, gold=""), "constant answers"),
        (person("ab" * 5, seconds=np.arange(1, 11) * 0.3), "impossible speed"),
        (person("ab" * 5, item_seconds=0.3), "impossible speed"),
        (person("ab" * 5, seconds=[20] * 5 + [40] * 5), ""),
        (person("ab" * 5, seconds=0), ""),
        (person("aaab", attention=[False, True, False, False]), "attention items"),
        (person("abbb", attention=[False, True, False, False]), ""),
    ],
)
def test_only_speed_sameness_and_attention_exclude(table, rule):
    assert list(screen(labelled(table, plan=WITH_SAMENESS))["rule"]) == [rule]


def test_the_plan_can_switch_each_rule_off():
    table = person("a" * 12, item_seconds=0.1, attention=[False] * 11 + [True])
    plan = {"labelling": {"min_seconds_per_item": 0, "constant_answers": 0, "max_failed_attention": 1}}

    assert screen(labelled(table, plan=WITH_SAMENESS))["reason"][0].count(". ") == 2
    assert not screen(labelled(table, plan=plan))["excluded"].any()


def test_by_default_constant_answers_are_counted_and_exclude_nobody():
    table = pd.concat([person("a" * 20), person("ab" * 10, name="q"), person("b" * 20, gold="", name="r")])

    assert not screen(labelled(table))["excluded"].any()
    assert "2 people gave one answer to all of 10 or more items" in notes(report_of(labelled(table)))


def test_someone_who_finished_with_no_answer_is_excluded():
    frames = frames_of(pd.concat([person("ab"), person("ab", name="idle")]))
    frames["actions"] = frames["actions"].query("participant == 'p'")

    assert list(screen(tables_from(frames, {"kind": "labelling"}))["rule"]) == ["", "too few answers"]


@pytest.mark.parametrize(
    ("changes", "rule"),
    [({}, ""), ({"seconds": 0.5}, "impossible speed"), ({"correct": ["false"] + [None] * 23}, "attention items")],
)
def test_ratings_are_screened_by_the_page_and_by_the_questions_tolerance(changes, rule):
    pages = pd.MultiIndex.from_product([range(1, 7), ["x", "y"], ["fluent", "true"]])
    answers = pages.to_frame(index=False, name=["position", "system", "question"])
    answers = answers.assign(participant="p", item=answers["position"], answer=4, seconds=2.0)
    answers = answers.assign(attention=answers["item"] == 1, gold=[5] + [None] * 23, correct=["true"] + [None] * 23)
    people = pd.DataFrame([{"participant": "p", "task": "t", "condition": "only", "status": "complete"}])
    questions = [{"name": name, "type": "likert"} for name in ("fluent", "true")]
    info = {"kind": "labelling", "questions": questions}

    found = screen(tables_from({"participants": people, "answers": answers.assign(**changes)}, info)).iloc[0]

    assert (found["items"], found["attention_items"], found["rule"]) == (5, 1, rule)
