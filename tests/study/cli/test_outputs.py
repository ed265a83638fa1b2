"""No command destroys what it did not make."""

import shutil
import subprocess
from pathlib import Path

import pytest

from crowdtrial.analysis.report.folder import report_output
from crowdtrial.config.errors import UserError
from crowdtrial.study.cli import rehearsing
from devtools.studies import write_study
from tests.study.store.test_released import RELEASED
from tests.support.commands import command, run
from tests.support.site import FULL, open_site

SINGLE_FILES = {
    "screen": ["study/tables"],
    "save-classifier": ["study", "--participant", "p0002"],
    "classify": ["saved.json", "texts.csv"],
    "skim": ["texts.csv", "--corpus", "texts.csv", "--topic", "a"],
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """`study` is as release 0.1.0 left it, tables included."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "0.1.0", "study")
    Path("texts.csv").write_text("text,label\n" + "".join(f"the oven {n},{'ab'[n % 2]}\n" for n in range(20)))


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def refused(*words, kept=".", match="with --out"):
    before = contents(kept)
    with pytest.raises(UserError, match=match):
        run(*words)
    assert contents(kept) == before


def append(path, text="My note\n"):
    with Path(path).open("a") as file:
        file.write(text)


def earlier_report(folder, name="practice", mode="rehearsal"):
    with report_output(Path(folder), studies=[(name, mode)]).replacing() as draft:
        (draft / "figures").mkdir()
        for file in ("results.json", "report.html", "figures/a.png"):
            (draft / file).write_text("Part of a report")


@pytest.mark.parametrize("name", SINGLE_FILES)
def test_a_command_replaces_its_own_file_and_no_other(name):
    if name == "classify":
        run("save-classifier", *SINGLE_FILES["save-classifier"], "--out", "saved.json")
    words = [name, *SINGLE_FILES[name], "--out"]
    for precious in ("study/study.sqlite", "study/study.toml", "texts.csv", "study/tables/actions.csv", "study"):
        refused(*words, precious, match="--out")
    run(*words, "new/result")
    Path("new/.result.crowdtrial").rename("record")
    refused(*words, "new/result", match="no record of writing it")
    Path("record").rename("new/.result.crowdtrial")
    run(*words, "new/result")
    append("new/result")
    refused(*words, "new/result", match="edited by hand")


def test_an_export_spares_tables_with_no_record_until_they_are_moved_and_then_notices_any_edit():
    refused("export", "study", kept="study/tables", match="no record of writing it.*move it away")
    Path("study/tables").rename("study/old-tables")
    Path("study/tables").mkdir()
    append("study/tables/codes.csv")
    run("export", "study")
    assert Path("study/tables/codes.csv").read_text() == "My note\n"
    append("study/tables/actions.csv")
    refused("export", "study", kept="study/tables", match=r"actions\.csv was edited")


def test_an_export_spares_a_users_tables_a_replay_and_another_studys():
    Path("mine").mkdir()
    append("mine/events.csv")
    run("replay", "study", "--out", "replayed")
    run("replay", "study", "--out", "replayed")
    for out in ("mine", "replayed"):
        refused("export", "study", "--out", out, kept=out)
    shutil.rmtree("study/tables")
    run("export", "study")
    for name in ("practice", "other"):
        refused("export", write_study(Path(name), name=name), "--out", "study/tables", kept="study/tables")


def test_real_peoples_tables_are_told_from_those_of_a_study_of_the_same_name():
    run("export", write_study(Path("one")), "--out", "shared")
    refused("export", write_study(Path("two")), "--out", "shared", kept="shared", match="another study")


@pytest.mark.parametrize("out", ["study", "loose", "mine", "texts.csv"])
def test_a_report_stays_out_of_a_studys_tables_and_a_users_files(out):
    shutil.copytree("study/tables", "loose/tables")
    Path("mine").mkdir()
    append("mine/results.json", '{"files": ["a.txt"]}')
    refused("analyze", "study/tables", "--out", out)
    refused("retrieval", "--corpus", "texts.csv", "--out", out)


def test_a_report_is_replaced_only_by_the_command_that_made_it():
    earlier_report("report")
    assert sorted(report_output(Path("report")).check()) == ["figures/a.png", "report.html", "results.json"]
    refused("retrieval", "--corpus", "texts.csv", "--out", "report")


@pytest.mark.parametrize(("name", "mode"), [("other", "rehearsal"), ("practice", "live")])
def test_a_rehearsal_spares_the_report_of_other_data(name, mode):
    earlier_report("out/report", name, mode)
    refused("rehearse", "study", "--out", "out", kept="out")


@pytest.mark.parametrize("there", ["tables/events.csv", "report/report.html", "study.sqlite"])
def test_a_demo_makes_no_study_around_someone_elses_files(there):
    Path("mine", there).parent.mkdir(parents=True)
    append(Path("mine", there))
    refused("demo", "--out", "mine")


def test_a_second_demo_asks_before_it_deletes_real_trials():
    file = write_study(Path("demo"), conditions=[FULL]) / "study.toml"
    file.write_text(text := rehearsing._DEMO_MARK + file.read_text())
    with open_site(Path("demo")) as site:
        person = site.started()
        result = command("demo", "--out", "demo", answer="n\n")
        assert "deletes 1 rehearsal trials" in result.output and "Not confirmed" in str(result.exception)
        assert person.trial.started_at and file.read_text() == text


@pytest.mark.parametrize("before", [b"*.log", b"caf\xe9\r\nmarketplace/\r\n", b""])
def test_init_extends_a_gitignore(before):
    Path("new").mkdir()
    Path("new/.gitignore").write_bytes(before)
    for _ in range(2):
        run("init", "new")
        Path("new/study.toml").unlink()
    after = Path("new/.gitignore").read_bytes()
    assert after.startswith(before) and set(before.splitlines()) < set(after.splitlines())
    assert [after.splitlines().count(line) for line in (b"study.sqlite*", b"marketplace/", b"payout*.csv")] == [1, 1, 1]


def test_git_sees_a_deposit_and_no_tables_or_report():
    assert command("init", "new").exit_code == 0
    for folder in ("tables", "report", "pilot-tables", "pilot-report", "deposit/tables", "deposit/report"):
        Path("new", folder).mkdir(parents=True)
        Path("new", folder, "a.csv").touch()
    subprocess.run(["git", "init", "-q"], cwd="new", check=True)
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard", "*.csv"], cwd="new", text=True)
    assert seen.split() == ["deposit/report/a.csv", "deposit/tables/a.csv"]
