"""Screening by what the harness recorded around the task: automation, late actions and possible repeats."""

import pandas as pd
import pytest

from crowdtrial.analysis import screen, tables_from
from tests.support.tables import made_up, report_of, table

NO_SIGN = {"exclude_automation": []}
EVERY_SIGN = {"exclude_automation": ["automation_flag", "no_script", "untrusted_keys", "regular_timing"]}


def watched(**evidence):
    """Only p001 was watched."""
    return made_up(people=3) | {"automation": pd.DataFrame([{"participant": "p001", "timing_spread": 0.6} | evidence])}


def repeating():
    frames = made_up(people=3)
    frames["participants"]["possible_repeat"] = frames["participants"]["participant"] == "p001"
    return frames


def verdicts(frames, plan=None, keep_all=False):
    return screen(tables_from(frames, {"plan": plan}), keep_all=keep_all)


@pytest.mark.parametrize(
    ("evidence", "sign", "by_default", "reason"),
    [
        ({"automation_flag": True}, "automation_flag", True, "The browser said"),
        ({"no_script": 12}, "no_script", True, "Sent 12 actions without"),
        ({"untrusted_keys": 3}, "untrusted_keys", False, "3 key presses"),
        ({"timing_spread": 0.02}, "regular_timing", False, "only 2%"),
    ],
)
def test_a_sign_is_always_shown_and_excludes_only_if_the_plan_lists_it(evidence, sign, by_default, reason):
    frames = watched(**evidence)

    assert verdicts(frames)["automation_signs"].tolist() == [sign, *[""] * 5]
    assert not verdicts(frames, NO_SIGN)["excluded"].any()
    assert verdicts(frames)["excluded"][0] == by_default
    assert verdicts(frames, EVERY_SIGN)["rule"].tolist() == ["automation", *[""] * 5]
    assert reason in verdicts(frames, EVERY_SIGN)["reason"][0]
    assert not verdicts(frames, EVERY_SIGN, keep_all=True)["excluded"].any()


def test_clicks_and_copies_are_shown_and_are_no_sign_under_any_plan():
    found = verdicts(watched(untrusted_clicks=40, jump_clicks=40, copies=9, timing_spread=None), EVERY_SIGN).iloc[0]

    assert (found["excluded"], found["automation_signs"]) == (False, "")
    assert (found["untrusted_clicks"], found["jump_clicks"], found["copies"]) == (40, 40, 9)


@pytest.mark.parametrize("keep_all", [False, True])
def test_late_actions_exclude_like_an_outage(keep_all):
    frames = made_up(people=3)
    frames["late_actions"] = frames["actions"].head(3)
    kept = pd.DataFrame([{"participant": "p001", "excluded": False, "reason": "Only a skip was late"}])

    found = verdicts(frames, keep_all=keep_all)

    assert found["rule"].tolist() == ["lost connection", *[""] * 5]
    assert found["reason"][0] == "3 actions arrived after the trial had closed."
    assert not verdicts(frames | {"overrides": kept})["excluded"].any()


def test_a_possible_repeat_is_shown_and_excludes_only_if_the_plan_says_so():
    frames = repeating()

    assert verdicts(frames)["possible_repeat"].tolist() == [True, *[False] * 5]
    assert not verdicts(frames)["excluded"].any()
    assert verdicts(frames, {"exclude_possible_repeats": True})["rule"].tolist() == ["possible repeat", *[""] * 5]


def test_a_report_speaks_of_this_evidence_only_when_there_is_some():
    plain = report_of(tables_from(made_up(people=3)))
    frames = watched(untrusted_keys=3) | repeating()
    doubted = report_of(tables_from(frames, {"frozen": {"plan": NO_SIGN}}))

    assert table(plain, "screening").columns[-1] == "outage_seconds"
    assert not table(plain, "plan")["setting"].str.startswith("exclude").any()
    assert table(doubted, "plan")["setting"].str.startswith("exclude").sum() == 2
    assert "includes 1 person with a sign of automation" in " ".join(doubted.warnings)
    assert "includes 1 person with a possible repeat" in " ".join(doubted.warnings)
    assert table(doubted, "deviations").iloc[0, 1:].tolist() == [
        "exclude_automation",
        "empty",
        '["automation_flag", "no_script"]',
    ]
    assert table(doubted, "codebook")["meaning"].all()
