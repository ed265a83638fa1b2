"""The released database, revision 0002, brought up to date on SQLite and on PostgreSQL."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command as alembic
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, create_engine, insert, select, text

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.study.designs.protocol import freeze
from crowdtrial.study.recruitment.barring import earlier_workers
from crowdtrial.study.simulation.browser import code_on
from crowdtrial.study.store import migrate
from crowdtrial.study.store.database_location import database_url
from crowdtrial.study.workspace import open_workspace
from tests.support.commands import command_json
from tests.support.recruiting import edit_study, write_study
from tests.support.site import Visitor, open_site

RELEASED = Path(__file__).with_name("released") / "0.1.0"
MIGRATIONS = Path(migrate.__file__).with_name("migrations")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "study")


def rows_in(url):
    engine, schema = create_engine(url), MetaData()
    schema.reflect(engine)
    with engine.connect() as connection:
        found = {
            table.name: [dict(row) for row in connection.execute(select(table).order_by(*table.primary_key)).mappings()]
            for table in schema.sorted_tables
        }
    engine.dispose()
    return found


def move_to_postgres(folder):
    rows, engine, schema = rows_in(f"sqlite:///{folder}/study.sqlite"), create_engine(database_url(folder)), MetaData()
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        alembic.upgrade(config, "0002")
        schema.reflect(connection)
        for table in schema.sorted_tables:
            if rows[table.name] and table.name != "alembic_version":
                connection.execute(insert(table), rows[table.name])
        for name in ("participants", "visits", "log"):
            connection.execute(text(f"SELECT setval('{name}_id_seq', MAX(id)) FROM {name}"))
    engine.dispose()
    (folder / "study.sqlite").unlink()


def change(folder, sql, *values):
    with closing(sqlite3.connect(folder / "study.sqlite", timeout=30)) as database, database:
        return database.execute(sql, values).fetchall()


def exported_info(folder, out):
    return [
        json.loads(Path(each["out"], "study.json").read_text())
        for each in command_json("export", folder, "--out", out)["designs"]
    ]


def test_the_revision_that_is_checked_for_is_the_latest():
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == migrate.REVISION


def test_every_value_is_kept_nothing_is_paid_again_and_newcomers_can_take_part(folder, either_database):
    if either_database == "postgresql":
        move_to_postgres(folder)
    before = rows_in(database_url(folder))
    assert command_json("pay", folder, "--yes")["plan"] == []
    after = rows_in(database_url(folder))

    for table in ("ledger", "workers", "visits"):
        assert (
            before[table] and [{name: row[name] for name in before[table][0]} for row in after[table]] == before[table]
        )
    assert (folder / "payouts-rehearsal.csv").read_text() == (RELEASED / "payouts-rehearsal.csv").read_text()
    trials = {trial["participant_id"]: trial for trial in after["trials"]}
    for old, new in zip(before["participants"], after["participants"], strict=True):
        together = trials.get(old["id"], {}) | new | {"condition": new["sequence"]}
        together["survey"] = new["answers"] and new["answers"]["pages.survey"]["given"]
        assert {name: together.get(name) or None for name in old} == {name: old[name] or None for name in old}
    whose = {trial["id"]: trial["participant_id"] for trial in after["trials"]}
    assert [{"participant_id": whose[row.pop("trial_id")], **row} for row in after["log"]] == before["log"]
    assert [design["reconstructed"] for design in after["designs"]] == [True]

    edit_study(folder, "recruitment.per_condition", 3)
    with open_workspace(folder) as workspace:
        workspace.store.set_run(simulated=False)  # Only a study that real people have met keeps its defaults.
    (folder / "tables").rename(folder / "earlier-tables")
    with open_site(folder) as site:
        site.set_run(admitting=True)
        assert code_on(
            site.join(workerId="A1", assignmentId="B", hitId=before["batches"][0]["id"])
            .press("consent")
            .press("start")
            .finish()
            .press("survey")
            .page
        )
        assert len(site.tables()["participants"]) == len(trials) + 1


def test_a_private_copy_of_the_old_file_is_left_and_foreign_keys_are_on_again(folder):
    before = rows_in(database_url(folder))
    with open_workspace(folder) as workspace, workspace.store.read() as session:
        assert session.scalar(text("PRAGMA foreign_keys")) == 1
    [copy] = migrate.copies_before_upgrade(folder / "study.sqlite")
    assert rows_in(f"sqlite:///{copy}") == before and copy.stat().st_mode & 0o077 == 0


def test_an_upgrade_that_fails_changes_nothing(folder):
    change(folder, "UPDATE log SET participant_id = 999 WHERE id = 1")
    before = rows_in(database_url(folder))
    with pytest.raises(UserError, match="was not upgraded"), open_workspace(folder):
        pass
    assert rows_in(database_url(folder)) == before


def test_it_waits_for_an_older_server_to_stop(folder):
    change(folder, "UPDATE runs SET alive_at = ?", time.time())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            migrate.time, "sleep", lambda seconds: change(folder, "UPDATE runs SET alive_at = alive_at + 0.5")
        )
        with pytest.raises(UserError, match="older crowdtrial is serving"), open_workspace(folder):
            pass
    assert command_json("status", folder)["people"]


def test_the_design_comes_from_the_frozen_protocol_before_the_file(folder, tmp_path):
    change(folder, "UPDATE runs SET frozen = ?", json.dumps(freeze(load_study(folder), "corpus", 0)))
    for key, value in {"task.minutes": 5, "conditions.1.learner": "balanced", "payment.best_bonus_cents": 9}.items():
        edit_study(folder, key, value)
    [said] = exported_info(folder, tmp_path / "out")
    assert (said["duration"], said["conditions"][1]["learner"], said["design"]["reconstructed"]) == (
        42,
        "dualist",
        True,
    )


def test_without_one_the_time_limit_comes_from_each_persons_clock(folder, tmp_path):
    edit_study(folder, "task.minutes", 5)
    assert [said["duration"] for said in exported_info(folder, tmp_path / "out")] == [42]
    assert command_json("pay", folder, "--yes")["plan"] == []


def test_a_study_that_an_edit_had_already_broken_can_be_paid(folder):
    change(folder, "UPDATE runs SET task_facts = json_set(task_facts, '$.classes', json_array('cooking', 'music'))")
    assert command_json("status", folder)["conditions"]["full"]["usable"] == 2
    assert command_json("pay", folder, "--yes")["plan"] == []


def test_nothing_new_is_paid_on_reconstructed_terms_until_they_are_confirmed(folder):
    as_run = (folder / "study.toml").read_text()
    [(token, cents)] = change(folder, "SELECT token, cents FROM ledger WHERE purpose = 'best' LIMIT 1")
    change(folder, "DELETE FROM ledger WHERE token = ?", token)
    edit_study(folder, "payment.best_bonus_cents", 1)
    held = command_json("pay", folder, "--yes")
    assert (held["plan"], held["waiting"]) == ([], 1) and "--confirm-terms" in held["notes"][0]

    (folder / "study.toml").write_text(as_run)
    confirmed = command_json("pay", folder, "--dry-run"), command_json("pay", folder, "--yes", "--confirm-terms")
    assert [[(due["reference"], due["cents"]) for due in each["plan"]] for each in confirmed] == [[], [(token, cents)]]
    assert confirmed[1]["notes"] == [] and command_json("export", folder, "--out", folder / "now")["participants"] == 9


def test_a_trial_that_was_running_carries_on(folder):
    [(token, started)] = change(folder, "SELECT token, started_at FROM participants WHERE pseudonym = 'p0005'")
    change(folder, "UPDATE participants SET status = 'running', code = NULL, ended_at = NULL WHERE token = ?", token)
    change(folder, "DELETE FROM log WHERE key = 'score:last'")
    change(folder, "UPDATE runs SET simulated = 0")  # Only a study that people have met keeps its word rule.
    with open_site(folder) as site:
        site.clock.now = started + 41
        person = Visitor(site, site.browser.request("GET", f"/t/{token}"))
        assert person.reply["state"]["labelled"] and person.finish().row.code and person.trial.score


def test_barring_an_earlier_study_reads_it_without_upgrading_it(folder, tmp_path):
    before = rows_in(database_url(folder))
    with open_workspace(write_study(tmp_path / "next", recruitment={"bar_studies": ["../study"]})) as workspace:
        barred = earlier_workers(workspace)
    assert len(barred) == sum(row["condition"] is not None for row in before["participants"])
    assert rows_in(database_url(folder)) == before
