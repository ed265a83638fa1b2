"""Study folders that released versions made, with simulated workers. They are never regenerated: migrate them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from crowdtrial.analysis import read_tables
from crowdtrial.files.tables import read_table_file
from crowdtrial.study.simulation.browser import code_on
from tests.support.commands import command_json
from tests.support.site import open_site

RELEASED = Path(__file__).with_name("released")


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
        then, now = (read_table_file(each, ["participant"]) for each in (path, tmp_path / "now" / path.name))
        assert now[then.columns].equals(then), path.name
    assert len(read_table_file(folder / "tables/actions.csv", ["participant"]))
    assert read_tables(folder / "tables").info.simulated


def test_its_ledger_is_whole_and_nobody_is_paid_again(folder):
    [(people, cents)] = query(folder, "SELECT count(DISTINCT participant_id), sum(cost_cents) FROM ledger")
    result = command_json("pay", folder, "--yes")
    assert (result["plan"], result["paid"], result["money"]["spent"]) == ([], people, cents) and people


def test_its_links_show_the_same_codes_and_its_trials_replay_exactly(folder, tmp_path):
    codes = dict(query(folder, "SELECT token, code FROM participants WHERE code IS NOT NULL"))
    with open_site(folder) as site:
        assert codes and {token: code_on(site.browser.request("GET", f"/t/{token}")) for token in codes} == codes
    command_json("replay", folder, "--tables", folder / "tables", "--out", tmp_path / "replayed")
    then, now = (
        read_table_file(each / "accuracy.csv", ["participant"]) for each in (folder / "tables", tmp_path / "replayed")
    )
    assert now[then.columns].equals(then) and "block" in now
