"""A kind of task and a marketplace from another package run a whole study. No source file knows of either."""

from pathlib import Path

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.plugins import TASKS
from tests.support.commands import command_json
from tests.support.learning import install
from tests.support.recruiting import write_study

COUNTING = {"task": {"kind": "counting", "minutes": 1, "dots": 7}, "conditions": [{"name": "a"}, {"name": "b"}]}


def test_they_go_from_launch_to_report(toys, tmp_path):
    payment, options = {"score_bonus_cents": 50}, {"options": {"fee_percent": 10}}
    folder = write_study(
        tmp_path / "study", "panel", per_condition=12, recruitment=options, payment=payment, **COUNTING
    )
    checked = command_json("check", folder)
    assert (checked["corpus"], checked["cost_cents"]["currency"]) == (["7 dots to count"], "EUR")

    done = command_json("rehearse", folder)

    assert [each["usable"] for each in done["conditions"].values()] == [12, 12]
    assert "7 dots." in done["findings"] and "A counting study" in Path(done["report"]).read_text()
    counts = pd.read_csv(folder / "tables/counts.csv")["dots"]
    assert sum(each["excluded"] for each in done["conditions"].values()) == (counts == 0).sum() > 0
    assert done["charged_cents"] == 110 * len(counts) + 55 * (counts == 7).sum()
    assert command_json("status", folder)["money"]["spent"] == done["charged_cents"]
    assert set(pd.read_csv(folder / "payouts-rehearsal.csv")["currency"]) == {"EUR"}


def test_without_their_package_the_study_file_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"task\.kind cannot be 'counting'"):
        load_study(write_study(tmp_path, **COUNTING))
    with pytest.raises(UserError, match=r"recruitment\.marketplace cannot be 'panel'"):
        load_study(write_study(tmp_path, "panel"))


def test_a_name_that_two_packages_claim_is_refused(tmp_path, monkeypatch):
    install(tmp_path / "site", monkeypatch, "rival", {TASKS: {"teaching": "rival:KIND"}})
    with pytest.raises(UserError, match="installed more than once"):
        load_study(write_study(tmp_path))
