import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.files.outputs import Output, OutputFile

OLD = {"main.csv": "old\n", "b.csv": "old b\n", "design-1/main.csv": "old 1\n"}
NEW = {"main.csv": "new\n", "b.csv": "new b\n", "more/c.csv": "new c\n"}


def write(folder, files):
    with Output(folder, "main.csv", {}, lambda there: None).replacing() as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def everything(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_text() for path in folder.rglob("*")}


def visible(folder):
    return {name: text for name, text in everything(folder).items() if text and not name.startswith(".")}


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", OLD)
    return tmp_path / "out"


def test_its_own_files_go_and_those_beside_them_stay(out):
    (out / "notes.txt").write_text("mine")
    (out / "b.csv").write_bytes(b"old b\r\n")
    (out / "b.csv").chmod(0o600)
    write(out, NEW)
    assert visible(out) == NEW | {"notes.txt": "mine"} and not (out / "design-1").exists()
    assert (out / "b.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["b.csv", "design-1/main.csv", "more/c.csv", "more"])
def test_a_file_that_was_edited_or_is_someone_elses_stops_everything(out, name):
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    before = everything(out)
    with pytest.raises(UserError, match=name):
        write(out, NEW)
    assert everything(out) == before


@pytest.mark.parametrize("name", [".", "b.csv"])
def test_what_is_read_only_stays(out, name):
    (out / name).chmod(0o555)
    with pytest.raises(UserError, match="read-only"):
        write(out, NEW)
    (out / name).chmod(0o755)
    assert visible(out) == OLD


@pytest.mark.parametrize("step", range(8))
def test_a_failure_at_any_step_leaves_the_old_and_a_kill_leaves_no_mixture(out, tmp_path, monkeypatch, step):
    before, move, moves = everything(out), shutil.move, iter(range(99))

    def failing(source, target):
        if next(moves) == step:
            shutil.copytree(out, tmp_path / "killed")
            raise PermissionError(13, "In use by another program")
        move(source, target)

    monkeypatch.setattr(shutil, "move", failing)
    with pytest.raises(UserError, match=r"In use by another program\. Nothing was replaced"):
        write(out, NEW)
    assert everything(out) == before
    left = visible(tmp_path / "killed")
    assert left == OLD or ("main.csv" not in left and (left.items() <= OLD.items() or left.items() <= NEW.items()))
    write(tmp_path / "killed", NEW)
    assert visible(tmp_path / "killed") == NEW and not list(tmp_path.glob("killed/*.tmp"))


def test_a_write_that_the_system_cuts_short_leaves_nothing_new(out, tmp_path):
    program = f"""
import resource
from pathlib import Path
from crowdtrial.config.errors import UserError
from crowdtrial.files.outputs import Output
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for folder in ({str(out)!r}, {str(tmp_path / "new/deep")!r}):
    try:
        with Output(Path(folder), "main.csv", {{}}, lambda there: None).replacing() as draft:
            (draft / "main.csv").write_text("new")
            (draft / "b.csv").write_text("x" * 2000)
    except UserError as error:
        print(error)
"""
    before = everything(tmp_path)
    said = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True, check=True).stdout
    assert said.count("File too large. Nothing was replaced.") == 2 and everything(tmp_path) == before


def test_of_two_commands_at_once_the_later_wins_whole(out):
    first = Output(out, "main.csv", {}, lambda there: None)
    with pytest.raises(UserError, match="Another command"), first.replacing() as draft:
        write(out, NEW)
        draft.mkdir(parents=True)
        (draft / "b.csv").write_text("the rest of the first")
    assert visible(out) == NEW


def save(path, text):
    OutputFile(path, "screen").write(lambda draft: draft.write_text(text))


def test_a_link_is_followed_unless_it_dangles(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    for attempt in (lambda: save(tmp_path / "link", "a"), lambda: write(tmp_path / "link/inner", NEW)):
        with pytest.raises(UserError, match="which does not exist"):
            attempt()
    assert list(everything(tmp_path)) == ["link"]
    (tmp_path / "real").touch()
    save(tmp_path / "link", "a"), save(tmp_path / "link", "b")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "b"


def test_standard_output_is_just_written_to(capfd):
    save(Path("/dev/stdout"), "a,b")
    assert capfd.readouterr().out == "a,b"
