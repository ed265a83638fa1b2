import json

import pytest
from pandas import read_csv as read

from crowdtrial.analysis import read_tables
from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching import retraining
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.replay import replay
from devtools.studies import write_real_study
from tests.support.commands import run
from tests.support.learning import install_example, study_of, topical_corpus, write_study
from tests.support.needs import shared

CORPUS = topical_corpus([40, 40, 40], length=12)


@pytest.fixture
def final(tmp_path, monkeypatch):
    """The labels of a study in the working directory."""
    monkeypatch.chdir(tmp_path)
    return write_study(tmp_path, CORPUS)


def edit(path, change):
    change(read(path)).to_csv(path, index=False)


def replayed(*options, out="again"):
    run("replay", ".", "--out", out, *options)
    return read(f"{out}/accuracy.csv")


def test_each_trials_own_learner_gives_the_logged_accuracies_exactly(final):
    logged = read("tables/accuracy.csv")
    assert logged["accuracy"].nunique() > 8
    assert replayed().equals(logged)
    assert "15 of 15 logged accuracies are unchanged" in run("replay", ".", "--out", "again").stdout


def test_another_learner_gets_the_same_labels(final):
    study = study_of("balanced")
    expected = {name: Trainer(study, CORPUS).accuracy(study.conditions[0], labels) for name, labels in final.items()}
    assert replayed("--learner", "balanced").groupby("participant")["accuracy"].last().to_dict() == expected


def test_worker_processes_find_a_plug_in_and_agree_with_one_process(final, tmp_path, monkeypatch):
    install_example(tmp_path / "site", monkeypatch)
    alone = replayed("--learner", "logistic")
    monkeypatch.setattr(retraining, "RETRAININGS_PER_PROCESS", 7)
    monkeypatch.setattr(retraining, "_cores", lambda: 2)
    assert replayed("--learner", "logistic").equals(alone)


@pytest.mark.parametrize("kinds", [["volunteer_word"], ["unlabel_doc"], ["label_word", "label_doc"]])
def test_leaving_out_actions_is_as_if_they_were_never_made(final, kinds):
    without = replayed(*(f"--without={kind}" for kind in kinds))
    assert read("again/actions.csv").equals(read("tables/actions.csv"))
    assert not without.equals(read("tables/accuracy.csv"))
    edit("tables/actions.csv", lambda actions: actions[~actions["action"].isin(kinds)])
    assert without.equals(replayed())


@pytest.mark.parametrize("timed", [True, False])
def test_without_logged_accuracies_it_trains_once_at_the_end(final, tmp_path, timed):
    last = read("tables/accuracy.csv").groupby("participant")["accuracy"].last()
    (tmp_path / "tables/accuracy.csv").unlink()
    edit("tables/actions.csv", lambda actions: actions if timed else actions.assign(seconds=""))
    expected = [row for name in final for row in ([name, 0, 1 / 3], [name, 60, last[name]])]
    assert replayed().to_numpy().tolist() == expected


def test_the_order_of_rows_and_the_case_of_labels_do_not_matter(final):
    edit("tables/actions.csv", lambda a: a.assign(label=a["label"].str.upper(), gold=a["gold"].str.upper())[::-1])
    assert replayed().equals(read("tables/accuracy.csv"))


def test_it_keeps_other_files_and_says_how_it_was_made(final, tmp_path):
    (tmp_path / "tables/study.json").write_text('{"simulated": true, "own": 1}')
    (tmp_path / "tables/notes.txt").write_text("kept")
    (tmp_path / "tables/overrides.csv").write_text("participant,excluded,reason\np1,true,asked\n")
    result = run("replay", ".", "--out", "again", "--learner", "dualist", "--without", "label_word")
    assert "3 simulated participants" in result.stdout
    assert "would have been shown other queries" in result.stdout
    how = {"learner": "dualist", "without": ["label_word"]}
    assert json.loads((tmp_path / "again/study.json").read_text()) == {"simulated": True, "own": 1, "replay": how}
    assert (tmp_path / "again/notes.txt").read_text() == "kept"
    assert read_tables("again")["overrides"]["participant"].tolist() == ["p1"]
    (tmp_path / "tables/overrides.csv").unlink()
    replayed()
    assert read_tables("again")["overrides"].empty


def test_it_takes_only_the_studys_task_and_no_curve_for_someone_who_withdrew(final, tmp_path):
    edit("tables/participants.csv", lambda people: people.assign(task=["test", "other", "test"]))
    with (tmp_path / "tables/participants.csv").open("a") as file:
        file.write("p9,test,dualist,withdrawn\n")
    assert set(replayed()["participant"]) == set(read("again/actions.csv")["participant"]) == {"p0", "p2"}
    assert read("again/participants.csv")["participant"].tolist() == ["p0", "p2", "p9"]


def test_the_exports_learner_comes_before_an_edited_study_file(final, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(study.read_text().replace('learner = "dualist"', 'learner = "balanced"'))
    assert not replayed().equals(read("tables/accuracy.csv"))
    (tmp_path / "tables/study.json").write_text('{"conditions": [{"name": "dualist", "learner": "dualist"}]}')
    assert replayed().equals(read("tables/accuracy.csv"))


def test_a_changed_corpus_is_pointed_out(final, tmp_path):
    assert "have changed" not in run("replay", ".", "--out", "again").stderr
    (tmp_path / "tables/study.json").write_text('{"fingerprint": "0123"}')
    assert "have changed since these trials ran" in run("replay", ".", "--out", "again").stderr


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("participants", {"task": "movies"}, "no participant whose task is 'test', only 'movies'"),
        ("participants", {"condition": "new"}, "no condition 'new', so its learner is unknown. Pass --learner"),
        ("actions", {"item": "test00001"}, "row 2: 'test00001' is no training document"),
        ("actions", {"label": "c7"}, "row 2: 'c7' is no class"),
    ],
)
def test_tables_of_another_study_are_refused(final, tmp_path, table, change, message):
    edit(f"tables/{table}.csv", lambda frame: frame.assign(**change))
    with pytest.raises(UserError, match=message):
        replayed()
    assert not (tmp_path / "again").exists()


@pytest.mark.parametrize("out", ["tables", ".", "study.toml"])
def test_nothing_but_an_earlier_replay_is_overwritten(final, out):
    with pytest.raises(UserError, match="Name a new"):
        replayed(out=out)


@pytest.mark.soak
def test_it_reproduces_the_servers_own_export_byte_for_byte(tmp_path):
    run("demo", "coaching", "--out", tmp_path / "demo")
    run("replay", tmp_path / "demo", "--out", tmp_path / "again")
    logged, again = ({p.name: p.read_bytes() for p in (tmp_path / f).glob("*.csv")} for f in ("demo/tables", "again"))
    assert logged["accuracy.csv"].count(b"\n") > 100
    assert again == logged


@pytest.mark.soak
@pytest.mark.parametrize(("task", "rows"), [("science", 1213), ("movies", 1537)])
def test_it_reproduces_every_accuracy_of_the_reference_study(tmp_path, task, rows):
    tables = shared("reference/study")
    result = replay(write_real_study(tmp_path / task, task), tables, tmp_path / "again")
    assert result.unchanged == result.retrainings == rows
