"""A study folder remembers where its data is."""

import shutil
import stat
from pathlib import Path

import pytest
from sqlalchemy import create_engine, inspect, make_url

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.recruitment.barring import earlier_workers
from crowdtrial.study.store.database_location import NOTE_FILE, URL_VARIABLE, network_drive
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.study.store.test_released import RELEASED
from tests.study.store.test_upgrade import move_to_postgres
from tests.support.commands import command, command_json
from tests.support.databases import postgres_database
from tests.support.site import FULL, open_site


@pytest.fixture
def postgres(monkeypatch):
    with postgres_database() as url:
        address = make_url(url)
        url = address.set(password=address.password or "dummy-password").render_as_string(hide_password=False)
        monkeypatch.setenv(URL_VARIABLE, url)
        yield url


def run_study(folder):
    with open_site(write_study(folder, conditions=[FULL])) as site:
        site.started("worker-77")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, message):
    before = contents(folder.parent)
    for name, *flags in (["status"], ["export"], ["backup"], ["pay", "--yes"], ["rehearse", "--yes"]):
        assert message in str(command(name, folder, *flags).exception), name
    assert contents(folder.parent) == before


def barred_by(folder):
    with open_workspace(write_study(folder.parent / "next", recruitment={"bar_studies": [str(folder)]})) as workspace:
        return earlier_workers(workspace)


def test_a_postgresql_study_opens_only_with_its_database_and_its_backup_only_without(tmp_path, postgres, monkeypatch):
    folder = run_study(tmp_path / "study")
    assert make_url(postgres).password not in (folder / NOTE_FILE).read_text()
    command_json("backup", folder, "--out", tmp_path / "copy")
    assert_refused(tmp_path / "copy", f"Unset {URL_VARIABLE}")

    with postgres_database() as other:
        monkeypatch.setenv(URL_VARIABLE, other)
        assert_refused(folder, "does not lead to this study's data")
        engine = create_engine(other)
        assert inspect(engine).get_table_names() == []
        engine.dispose()

    monkeypatch.delenv(URL_VARIABLE)
    assert_refused(folder, f"Set {URL_VARIABLE}")
    with pytest.raises(UserError, match="Give a backup"):
        barred_by(folder)
    assert barred_by(tmp_path / "copy") == {"worker-77"}
    assert command_json("export", tmp_path / "copy")["participants"] == 1

    monkeypatch.setenv(URL_VARIABLE, postgres.replace("127.0.0.1", "localhost"))
    assert command_json("export", folder)["participants"] == 1


def test_an_sqlite_study_moves_to_postgresql_only_on_purpose(tmp_path, postgres, monkeypatch):
    monkeypatch.delenv(URL_VARIABLE)
    folder = run_study(tmp_path / "study")
    monkeypatch.setenv(URL_VARIABLE, postgres)
    assert_refused(folder, f"Unset {URL_VARIABLE}")
    (folder / "study.sqlite").rename(folder / "study.sqlite.old")
    assert command_json("export", folder)["participants"] == 0


def test_a_file_that_nobody_came_to_holds_nothing_back_and_bars_nobody(tmp_path, postgres, monkeypatch):
    monkeypatch.delenv(URL_VARIABLE)
    command_json("status", write_study(tmp_path / "study"))
    with pytest.raises(UserError, match="with data"):
        barred_by(tmp_path / "study")
    monkeypatch.setenv(URL_VARIABLE, postgres)
    command_json("status", tmp_path / "study")
    assert (tmp_path / "study" / NOTE_FILE).exists()


def test_a_released_postgresql_folder_learns_it_when_first_opened(tmp_path, postgres, monkeypatch):
    folder = shutil.copytree(RELEASED / "0.1.0", tmp_path / "study")
    move_to_postgres(folder)
    assert command_json("export", folder, "--out", tmp_path / "tables")["participants"]
    monkeypatch.delenv(URL_VARIABLE)
    assert_refused(folder, f"Set {URL_VARIABLE}")


def test_a_launched_study_without_a_database_gets_no_empty_one(tmp_path):
    (write_study(tmp_path / "study") / "payouts-live.csv").write_text("precious")
    assert_refused(tmp_path / "study", "has been launched")


@pytest.mark.parametrize("fault", ["read-only", "does not exist"])
def test_a_database_that_cannot_be_written_is_named(tmp_path, fault):
    folder = write_study(tmp_path / "study")
    if fault == "read-only":
        folder.chmod(0o555)
    else:
        (folder / "study.sqlite").symlink_to(tmp_path / "unmounted.sqlite")
    assert_refused(folder, fault)
    folder.chmod(0o755)


def test_a_full_database_is_explained(tmp_path):
    with (
        pytest.raises(UserError, match="disk is full"),
        open_workspace(write_study(tmp_path), Mode.LIVE) as workspace,
        workspace.store.write() as session,
    ):
        session.connection().exec_driver_sql("PRAGMA max_page_count=1")
        workspace.store.run(session).local_url = "x" * 1_000_000


@pytest.mark.parametrize("released", [False, True])
def test_files_with_worker_ids_are_their_owners_alone(tmp_path, released):
    folder = tmp_path / "study"
    shutil.copytree(RELEASED / "0.1.0", folder) if released else write_study(
        folder, recruitment={"marketplace": "mturk"}
    )
    command_json("launch", folder, "--yes")
    with open_workspace(folder):
        files = [*folder.glob("study.sqlite*"), *folder.glob("marketplace/*.json")]
        assert {"study.sqlite-wal", "study.sqlite-shm", "mturk-stand-in.json"} < {path.name for path in files}
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/lab/study", "nfs4"), ("/lab/scratch/study", None), ("/labour", None), ("/far/study", "fuse.sshfs")],
)
def test_a_network_drive_is_known_by_the_nearest_mount(path, kind):
    mounts = [("/lab/scratch", "ext4", "rw"), ("/", "ext4", "rw"), ("/lab", "autofs", "rw"), ("/lab", "nfs4", "rw")]
    assert network_drive(Path(path), [*mounts, ("/far", "fuse.sshfs", "rw")]) == kind
