import numpy as np
import pandas as pd
import pytest

from crowdtrial.analysis import screen, tables_from
from crowdtrial.analysis.screening import screening_doubts
from tests.support.commands import command, command_json
from tests.support.labels import frames_of, labelled
from tests.support.tables import made_up, write_folder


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
    assert list(screen(labelled(table))["rule"]) == [rule]


def test_the_plan_can_switch_each_rule_off():
    table = person("a" * 12, item_seconds=0.1, attention=[False] * 11 + [True])
    plan = {"labelling": {"min_seconds_per_item": 0, "constant_answers": 0, "max_failed_attention": 1}}

    assert screen(labelled(table))["reason"][0].count(". ") == 2
    assert not screen(labelled(table, plan=plan))["excluded"].any()


def test_screen_warns_when_one_class_is_rare_and_there_is_no_gold_to_show_it(tmp_path):
    table = pd.concat(person("a" * (20 - at) + "b" * at, gold="", name=f"p{at}") for at in range(4))
    folder = write_folder(tmp_path / "tables", frames_of(table), {"kind": "labelling"})
    words = ["screen", folder, "--out", tmp_path / "verdicts.csv"]

    assert "--set labelling.constant_answers=0" in command(*words).stderr
    assert command_json(*words, "--set", "labelling.constant_answers=0")["excluded"] == []


def test_a_teaching_task_that_is_too_hard_for_the_prior_gets_a_warning_and_a_prior_that_fits():
    def doubts(frames, **plan):
        tables = tables_from(frames, {"plan": plan})
        return [text for _, text in screening_doubts(screen(tables), tables.info)]

    frames = made_up()
    assert doubts(frames) == []
    actions = frames["actions"]
    hard = actions["item"].isin(["d3", "d4", "d6"])
    actions.loc[hard, "gold"] = actions["gold"].map({"cats": "dogs", "dogs": "cats"})

    (warning,) = doubts(frames)
    assert "too hard for that prior" in warning
    prior = [float(part) for part in warning.split("[")[1].split("]")[0].split(",")]
    assert doubts(frames, honest_error_prior=prior) == []
