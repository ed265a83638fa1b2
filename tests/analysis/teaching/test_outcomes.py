import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtrial.analysis import tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.teaching.labels import final_document_labels, label_counts, word_spells
from crowdtrial.analysis.teaching.outcomes import Teachers
from crowdtrial.study.teaching.learning.labels import current_labels
from tests.support.tables import ACTIONS, made_up, one_person


def teachers(frames, **info):
    return Teachers(*cohorts_of([tables_from(frames, info)], keep_all=True))


def test_only_the_labels_that_stand_are_counted():
    actions = [
        ("label_doc", "d1", "cats", "dogs"),
        ("label_doc", "d1", "dogs", "dogs"),
        ("label_doc", "d2", "cats", "dogs"),
        ("label_doc", "d3", "cats", "dogs"),
        ("unlabel_doc", "d3", "", ""),
        ("skip_doc", "d4", "", "cats"),
        ("label_word", "fur", "cats", ""),
        ("label_word", "fur", "dogs", ""),
        ("volunteer_word", "Purr", "cats", ""),
        ("label_word", "purr", "cats", ""),
        ("volunteer_word", "bark", "cats", ""),
        ("unlabel_word", "bark", "cats", ""),
    ]

    counts = label_counts(tables_from(one_person([(at, *row) for at, row in enumerate(actions)]))).iloc[0]

    entropy = math.log(3) - 2 / 3 * math.log(2)
    assert counts.to_dict() == pytest.approx(
        {"docs": 2, "words": 2, "volunteered": 1, "error_rate": 0.5, "entropy": entropy}
    )


labelling = st.tuples(
    st.sampled_from(["label_doc", "label_word", "volunteer_word"]), *map(st.sampled_from, ["xy", "ab"])
)
undoing = st.tuples(st.sampled_from(["unlabel_doc", "unlabel_word"]), st.sampled_from("xy"), st.sampled_from(["a", ""]))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(labelling | undoing, min_size=1, max_size=12))
def test_the_labels_that_stand_are_those_that_the_learner_got(rows):
    actions = pd.DataFrame([("p1", at, *row, "") for at, row in enumerate(rows)], columns=ACTIONS).assign(block=1)
    expected = current_labels(rows)

    documents, words = final_document_labels(actions), word_spells(actions)

    assert dict(documents[["item", "label"]].to_numpy()) == expected.documents
    assert sorted(map(tuple, words[words["until"] == math.inf][["item", "label"]].to_numpy())) == sorted(expected.words)


def test_a_curve_holds_each_accuracy_until_the_next_and_ends_at_the_final_one():
    accuracy = pd.DataFrame({"participant": "p1", "seconds": [0, 5, 12, 21.5], "accuracy": [0.5, 0.6, 0.8, 0.9]})

    task = teachers(one_person([]) | {"accuracy": accuracy}, duration=20)

    assert task.curves.iloc[0].tolist() == [0.5, 0.6, 0.6, 0.8, 0.9]
    assert task.analysed.loc["p1", ["final_accuracy", "mean_accuracy"]].tolist() == pytest.approx(
        [0.9, (2.5 + 4.2 + 6.4) / 20]
    )


def test_the_plan_overrides_the_natural_break():
    people = teachers(made_up(people=20), plan={"many_words": 2}).analysed.query("condition == 'dualist'")

    expected = people["volunteered"].clip(upper=2).map({0: "DV-", 1: "DV+", 2: "DV++"})
    assert people["subgroup"].tolist() == expected.tolist()
    assert expected.nunique() == 3


def test_a_conditions_switches_say_whether_it_has_words():
    conditions = [{"name": "passive", "word_queries": True, "volunteering": False}]

    task = teachers(made_up(people=2), conditions=conditions)

    assert (task.with_words, task.volunteering) == (["passive", "dualist"], ["dualist"])
