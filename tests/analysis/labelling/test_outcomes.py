from itertools import combinations
from math import nan

import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import analyze, tables_from
from crowdtrial.config.errors import UserError
from tests.support.labels import Told, flat, labelled
from tests.support.tables import made_up

ONE_TRIAL = [
    # seconds, action, item, label, gold, suggested, attention
    (2, "label_doc", "switched", "a", "a", "", False),
    (5, "label_doc", "switched", "b", "a", "b", False),
    (6, "label_doc", "stayed", "a", "b", "b", False),
    (7, "request_suggestion", "agreed", "", "b", "b", False),
    (10, "label_doc", "agreed", "b", "b", "b", False),
    (30, "label_doc", "check", "a", "a", "a", True),
    (32, "unsure_doc", "unsure", "", "a", "a", False),
    (35, "label_doc", "no gold", "a", "", "a", False),
    (41, "label_doc", "silent", "a", "a", "NA", False),
    (42, "label_doc", "undone", "a", "a", "a", False),
    (43, "unlabel_doc", "undone", "", "a", "a", False),
]


@pytest.mark.parametrize("order", [1, -1])
def test_each_outcome_is_as_defined(order):
    columns = ["seconds", "action", "item", "label", "gold", "suggested", "attention"]
    table = pd.DataFrame(ONE_TRIAL[::order], columns=columns).assign(participant="p", condition="only")

    (trial,) = Told(labelled(table))["trial_outcomes"].to_dict("records")

    expected = {"label_accuracy": 2 / 5, "agreement": 3 / 5, "over_reliance": 1, "under_reliance": 2 / 3}
    expected |= {"switch_rate": 1 / 3, "request_rate": 1 / 6, "seconds_per_item": 3.5}
    assert {name: trial[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda t: t.drop(columns="suggestion_shown"), "do not say who saw"),
        (lambda t: t.assign(suggestion_shown=True), "no condition was unaided"),
        (lambda t: t.assign(suggestion_shown=False), "nobody saw a suggestion"),
        (lambda t: t.assign(suggested=t["suggested"].where(t["suggestion_shown"], "")), "alone has no suggestions"),
    ],
)
def test_agreement_is_no_effect_without_an_unaided_condition_to_take_from_it(change, note):
    told = Told(labelled(change(flat())))

    assert note in told.notes
    assert "effect of the advice" not in told.findings
    assert "over_reliance" not in set(told["advice_effects"]["outcome"])


def test_highlights_without_a_label_are_not_unaided_and_simulated_reliance_is_marked():
    table = flat().assign(condition=lambda t: t["condition"].mask(t["participant"].isin(["s00", "s02"]), "marked"))
    conditions = [
        {"name": "marked", "suggestions": "none", "highlights": True},
        {"name": "alone", "suggestions": "none"},
    ]

    told = Told(labelled(table, conditions=conditions, simulated=True, assumptions=["It is assumed."]))

    assert set(told["advice_effects"]["b"]) == {"alone"} and set(told["advice_effects"]["a"]) == {"aided", "marked"}
    assert "It is assumed." in told.notes and "Simulated reliance is an assumption" in told.findings


def test_the_vote_is_that_of_every_subset_of_raters():
    votes = {"x": "aabc", "y": "abbc", "z": "bca", "w": "aaaa"}
    rows = [(f"p{at}", "all", item, label, "a") for item, own in votes.items() for at, label in enumerate(own)]
    told = Told(labelled(pd.DataFrame(rows, columns=["participant", "condition", "item", "label", "gold"])))

    def wins(subset):
        leaders = [label for label in "abc" if subset.count(label) == max(map(subset.count, "abc"))]
        return ("a" in leaders) / len(leaders)

    expected = [
        np.mean([np.mean([wins(each) for each in combinations(own, min(n, len(own)))]) for own in votes.values()])
        for n in range(1, 5)
    ]
    assert list(told["majority_vote"]["accuracy"]) == pytest.approx(expected)
    assert dict(told["item_labels"][["item", "majority"]].to_numpy()) == {"w": "a", "x": "a", "y": "b", "z": ""}
    assert list(told["label_shares"]["answers"]) == [8, 4, 3]


def test_calibration_and_the_model_alone(tmp_path):
    table = flat().assign(confidence=lambda t: np.where(t.index % 3, 0.9, 0.6))
    table["suggestion_confidence"] = np.where(table["item"].isin(["i0", "i1", "i2", "i3", "i4"]), 0.7, 0.95)
    right = table["label"] == table["gold"]
    alone = table["condition"] == "alone"

    tables = analyze(labelled(table), tmp_path, keep_all=True).tables

    bins = tables["calibration"].set_index(["condition", "level"])["accuracy"]
    assert bins["alone", "60%"] == pytest.approx(right[alone & (table["confidence"] == 0.6)].mean())
    assert bins["", "70%"] == pytest.approx(4 / 5)
    means = tables["performance"].set_index("condition").loc["alone"]
    assert means["overconfidence"] == pytest.approx((table["confidence"] - right)[alone].mean())
    assert means["brier"] == pytest.approx(((table["confidence"] - right)[alone] ** 2).mean())
    gain = tables["against_model"].set_index("condition").at["alone", "gain"]
    assert gain == pytest.approx(right[alone & (table["suggested"] != "")].mean() - 12 / 15)
    assert (tables["codebook"]["meaning"] != "").all()


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.head(1),
        lambda t: t[t["participant"] < "s02"],
        lambda t: t[t["item"] == "i3"],
        lambda t: t.assign(label=t["gold"]),
        lambda t: t.assign(label="", confidence=nan),
        lambda t: t.drop(columns=["gold", "suggested"]),
        lambda t: t.assign(gold="", confidence=0.5),
        lambda t: t.assign(item_seconds=0.1),
        lambda t: t.assign(attention=True),
    ],
)
def test_very_little_data_gives_no_nan_in_a_sentence(change):
    told = Told(labelled(change(flat(people=4))), keep_all=False)

    said = f"{told.findings} {told.notes} {told.chapter.methods}"
    assert told.findings or told.notes or not told.blocks
    assert "nan" not in said and " – " not in said


def test_a_column_that_does_not_fit_is_set_aside_and_a_strange_class_is_refused():
    tables = labelled(flat().assign(confidence=4))

    assert "column confidence: '4' is above 1" in tables.warnings[0]
    assert tables["actions"]["confidence"].isna().all()
    with pytest.raises(UserError, match=r"'spam' is not accepted.*ham, eggs"):
        labelled(flat(), classes=["ham", "eggs"])


def test_a_teaching_study_with_suggestions_has_the_reliance_outcomes():
    frames = made_up(people=3)
    actions = frames["actions"]
    documents = actions[actions["action"] == "label_doc"]
    actions["suggested"] = np.where(actions["action"] == "label_doc", "Cats", "")

    found = Told(tables_from(frames))["trial_outcomes"].set_index("participant")["over_reliance"]

    wrong = documents[documents["gold"] == "dogs"]
    assert found.to_dict() == pytest.approx((wrong["label"] == "cats").groupby(wrong["participant"]).mean().to_dict())
    actions["suggested"] = "by a friend"
    assert "Suggestions were not used" in tables_from(frames).warnings[0]
