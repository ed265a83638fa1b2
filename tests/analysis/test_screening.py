import subprocess
import sys

import pandas as pd
import pytest

from crowdtrial.analysis import screen, tables_from
from tests.support.needs import shared
from tests.support.tables import CLASSES, made_up, one_person


def documents(count, wrong=0, pace=6.0):
    """Gold alternates, and the first `wrong` labels miss."""
    return [
        (pace * (at + 1), "label_doc", f"d{at}", CLASSES[(at + (at < wrong)) % 2], CLASSES[at % 2])
        for at in range(count)
    ]


def clicks(count, pace=2.0, both=False):
    return [(500 + pace * at, "label_word", f"w{at // 2 if both else at}", CLASSES[at % 2], "") for at in range(count)]


def verdict(frames, keep_all=False, **plan):
    return screen(tables_from(frames, {"classes": CLASSES, "plan": plan}), keep_all=keep_all).iloc[0]


ONE_BUTTON = [(900 + 5 * at, "label_doc", f"late{at}", "cats", CLASSES[at % 2]) for at in range(16)]
BATCHED = [(60 * (at // 10 + 1), *row[1:]) for at, row in enumerate(documents(30))]


@pytest.mark.parametrize(
    ("actions", "rule", "reason"),
    [
        (documents(30, wrong=4), "", ""),
        (documents(2, wrong=1), "", ""),
        (documents(20, wrong=10), "guessing", "10 of 20 document labels were wrong, which is 16 times"),
        (documents(20, pace=0.4), "impossible speed", "0.40 s"),
        (documents(5, pace=0.4), "", ""),
        (BATCHED, "", ""),
        (documents(30, pace=0), "", ""),
        (documents(100) + ONE_BUTTON, "one button", "8 of them wrongly"),
        (clicks(20, pace=0.1), "arbitrary words", "0.10 s each"),
        (clicks(20, both=True), "arbitrary words", "100% give one word to several classes"),
        (clicks(20), "", ""),
        (documents(15) + clicks(20, pace=0.1), "", ""),
        ([], "too few labels", "no labels"),
        ([*documents(1), (9, "unlabel_doc", "d0", "", "")], "too few labels", "no labels"),
    ],
)
def test_each_rule_and_its_reason(actions, rule, reason):
    found = verdict(one_person(actions))

    assert (found["excluded"], found["rule"]) == (bool(rule), rule)
    assert reason in found["reason"]


def test_clicking_every_word_on_offer_looks_arbitrary():
    frames = one_person(clicks(20))
    offered = frames["actions"].assign(shown="word")

    assert "100% of those on offer" in verdict(frames | {"rounds": pd.concat([offered, offered])})["reason"]


def test_thresholds_are_settings():
    assert not verdict(one_person(documents(20, wrong=10)), guessing_bayes_factor=20)["excluded"]
    assert verdict(one_person(documents(20)), min_seconds_per_document=7)["excluded"]


def test_time_away_and_pasting_are_evidence_until_the_plan_sets_a_limit():
    frames = one_person([*documents(12), (99, "volunteer_word", "purr", "cats", "")], away_seconds=80)
    frames["actions"]["pasted"] = frames["actions"]["action"] == "volunteer_word"

    assert verdict(frames)[["excluded", "away_seconds", "pasted"]].tolist() == [False, 80, 1]
    assert verdict(frames, max_away_seconds=60)["rule"] == "away from the tab"
    assert verdict(frames, max_pasted_share=0.5)["rule"] == "pasted words"


@pytest.mark.parametrize(
    ("wrong", "columns", "override", "keep_all", "rule"),
    [
        (10, {}, None, True, ""),
        (10, {}, False, False, ""),
        (0, {}, True, True, "researcher's decision"),
        (0, {"outage_seconds": 15}, None, False, ""),
        (0, {"outage_seconds": 16}, None, True, "server outage"),
        (0, {"outage_seconds": 16}, False, False, ""),
        (0, {"status": "incomplete"}, False, True, "did not finish"),
    ],
)
def test_precedence_of_status_overrides_outages_and_spam(wrong, columns, override, keep_all, rule):
    frames = one_person(documents(20, wrong), **columns)
    if override is not None:
        frames["overrides"] = pd.DataFrame({"participant": ["p1"], "excluded": [override], "reason": ["I looked"]})

    found = verdict(frames, keep_all)

    assert (found["excluded"], found["rule"]) == (bool(rule), rule)
    assert ("I looked" in found["reason"]) == found["overridden"] == (override is not None and "status" not in columns)


def test_without_the_fit_a_verdict_depends_on_that_persons_rows_alone():
    tables = tables_from(made_up(people=3), {"classes": CLASSES, "plan": {"fit_error_prior": False}})
    together = screen(tables)

    alone = pd.concat([screen(tables.only([name])) for name in together["participant"]], ignore_index=True)

    pd.testing.assert_frame_equal(alone, together)


def test_real_workers_of_snow_and_others_from_document_labels_alone():
    labels = pd.read_csv(shared("data/crowd/snow2008_rte.csv")).rename(columns={"worker": "participant"})
    workers = (labels["label"] == labels["gold"]).groupby(labels["participant"]).agg(["mean", "size"])
    people = pd.DataFrame({"participant": workers.index, "task": "rte", "condition": "all", "status": "complete"})
    tables = tables_from({"participants": people, "actions": labels.assign(seconds=None, action="label_doc")})

    excluded = screen(tables).set_index("participant")["excluded"]

    poor, good = (excluded[workers.query(f"size >= 20 and {rule}").index] for rule in ("mean < 0.6", "mean >= 0.75"))
    assert (len(poor), len(good)) == (9, 136)
    assert poor.sum() >= 8
    assert good.sum() == 0


def test_screening_imports_no_plotting_or_modelling_library():
    script = (
        "import sys, crowdtrial.analysis, crowdtrial.analysis.teaching.kind;"
        "print({'matplotlib', 'statsmodels', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
