"""Study folders that released versions made, with simulated workers. They are never regenerated: migrate them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from crowdtrial.analysis import read_tables
from crowdtrial.files.tables import read_table_file
from crowdtrial.study.simulation.browser import code_on
from tests.support.commands import command_json
from tests.support.site import open_site

RELEASED = Path(__file__).with_name("released")
TEACHING_RELEASES = ["0.1.0", "0.2.0"]


@pytest.fixture(params=sorted(path.name for path in RELEASED.iterdir()))
def folder(request, tmp_path):
    return shutil.copytree(RELEASED / request.param, tmp_path / "study")


def query(folder, sql):
    with closing(sqlite3.connect(folder / "study.sqlite")) as database:
        return database.execute(sql).fetchall()


def test_it_keeps_every_row_and_exports_what_it_did_then(folder, tmp_path):
    names = [name for (name,) in query(folder, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    before = {name: query(folder, f"SELECT count(*) FROM {name}") for name in names}
    command_json("export", folder, "--out", tmp_path / "now")
    assert {name: query(folder, f"SELECT count(*) FROM {name}") for name in names} == before
    for path in (folder / "tables").glob("*.csv"):
        key = "item" if path.stem == "items" else "participant"
        then, now = (read_table_file(each, [key]) for each in (path, tmp_path / "now" / path.name))
        assert now[then.columns].equals(then), path.name
    tables = read_tables(folder / "tables")
    assert tables.info.simulated and (len(tables["actions"]) or len(tables["answers"]))


def test_its_ledger_is_whole_and_nobody_is_paid_again(folder):
    [(people, cents)] = query(folder, "SELECT count(DISTINCT participant_id), sum(cost_cents) FROM ledger")
    result = command_json("pay", folder, "--yes")
    assert (result["plan"], result["paid"], result["money"]["spent"]) == ([], people, cents) and people


def test_its_links_show_the_same_codes(folder):
    codes = dict(query(folder, "SELECT token, code FROM participants WHERE code IS NOT NULL"))
    with open_site(folder) as site:
        assert codes and {token: code_on(site.browser.request("GET", f"/t/{token}")) for token in codes} == codes


@pytest.mark.parametrize("folder", TEACHING_RELEASES, indirect=True)
def test_its_trials_replay_exactly(folder, tmp_path):
    command_json("replay", folder, "--tables", folder / "tables", "--out", tmp_path / "replayed")
    then, now = (
        read_table_file(each / "accuracy.csv", ["participant"]) for each in (folder / "tables", tmp_path / "replayed")
    )
    assert now[then.columns].equals(then) and "block" in now


@pytest.mark.parametrize("folder", ["0.3.0"], indirect=True)
def test_its_pairs_and_spans_give_the_same_report_and_follow_its_registration(folder, tmp_path):
    command_json("export", folder, "--out", tmp_path / "now")
    command_json("analyze", tmp_path / "now", "--out", tmp_path / "report")
    answers = pd.read_csv(folder / "tables/answers.csv")
    pairs, spans = (answers[answers["question"] == name] for name in ("better", "faults"))
    share_of_a = pairs["answer"].map({"A": 1, "tie": 0.5, "B": 0})
    wins = pd.concat([share_of_a.set_axis(pairs["system_a"]), (1 - share_of_a).set_axis(pairs["system_b"])])
    passages = spans["answer"].map(json.loads).map(len).groupby(spans["system"]).mean()

    systems = pd.read_csv(tmp_path / "report/tables/systems.csv").set_index(["question", "system"])
    assert (len(pairs), len(spans)) == (18, 36)
    assert systems.loc["better", "win_rate"].to_dict() == pytest.approx(wins.groupby(level=0).mean().to_dict())
    assert systems.loc["faults", "mean"].to_dict() == pytest.approx(passages.to_dict())
    [registration] = json.loads((folder / "registrations.json").read_text(encoding="utf-8"))
    assert registration["hash"][:12] in (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "report/tables/deviations.csv").exists()
