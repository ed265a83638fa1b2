import json

import pytest
from pandas import read_csv as read

from crowdtrial.analysis import read_tables
from crowdtrial.config.errors import UserError
from crowdtrial.study.teaching import retraining
from crowdtrial.study.teaching.learning.labels import current_labels
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.replay import replay
from devtools import studies
from devtools.studies import write_real_study
from tests.support.commands import run
from tests.support.learning import accuracy_of, install_example, study_of, topical_corpus, write_study
from tests.support.needs import shared
from tests.support.site import FULL, open_site

CORPUS = topical_corpus([40, 40, 40], length=12)


@pytest.fixture
def final(tmp_path, monkeypatch):
    """The labels of a study in the working directory."""
    monkeypatch.chdir(tmp_path)
    return write_study(tmp_path, CORPUS)


def edit(path, change):
    change(read(path)).to_csv(path, index=False)


def in_block_one(path):
    """A hand-made table, with the `block` column that a replay writes."""
    table = read(path)
    table.insert(1, "block", 1)
    return table


def replayed(*options, out="again"):
    run("replay", ".", "--out", out, *options)
    return read(f"{out}/accuracy.csv")


def test_each_trials_own_learner_gives_the_logged_accuracies_exactly(final):
    logged = in_block_one("tables/accuracy.csv")
    assert logged["accuracy"].nunique() > 8
    assert replayed().equals(logged)
    assert "15 of 15 logged accuracies are unchanged" in run("replay", ".", "--out", "again").stdout


def test_another_learner_gets_the_same_labels(final):
    study = study_of("balanced")
    expected = {
        name: accuracy_of(Trainer(study, CORPUS), study.conditions[0], labels) for name, labels in final.items()
    }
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
    assert read("again/actions.csv").equals(in_block_one("tables/actions.csv"))
    assert not without.equals(in_block_one("tables/accuracy.csv"))
    edit("tables/actions.csv", lambda actions: actions[~actions["action"].isin(kinds)])
    assert without.equals(replayed())


@pytest.mark.parametrize("finals_kept", [False, True])
def test_without_logged_times_it_retrains_at_a_stated_cadence(final, tmp_path, finals_kept):
    actions, study = read("tables/actions.csv").query("participant == 'p1'"), study_of("dualist")
    edit("tables/accuracy.csv", lambda accuracy: accuracy.groupby("participant").tail(1).assign(seconds=60))
    if not finals_kept:
        (tmp_path / "tables/accuracy.csv").unlink()

    assert "retrain every 10 s" in run("replay", ".", "--out", "again").stderr

    curve, trainer = read("again/accuracy.csv").query("participant == 'p1'"), Trainer(study, CORPUS)
    until = [actions[actions.seconds <= at].fillna("")[["action", "item", "label"]] for at in range(0, 61, 10)]
    assert list(curve.seconds) == list(range(0, 61, 10))
    assert list(curve.accuracy) == [
        accuracy_of(trainer, study.conditions[0], current_labels(a.to_numpy())) for a in until
    ]
    assert read_tables("again").info.replay.description == "replayed every 10 s"


def test_a_cadence_can_take_the_place_of_logged_times(final):
    assert list(replayed("--every", "7").query("participant == 'p0'").seconds) == [0, 7, 14, 18]


def test_actions_without_times_give_a_final_accuracy_and_no_area(final, tmp_path):
    last = read("tables/accuracy.csv").groupby("participant")["accuracy"].last()
    edit("tables/actions.csv", lambda actions: actions.assign(seconds=""))
    assert "no curve, and no area" in run("replay", ".", "--out", "again").stderr
    run("analyze", "again", "--keep-all", "--out", "report")
    found = read("report/tables/trial_outcomes.csv")
    assert list(found.final_accuracy) == pytest.approx(list(last))
    assert "mean_accuracy" not in found or found.mean_accuracy.isna().all()
    assert not list(tmp_path.glob("report/**/*curve*"))
    with pytest.raises(UserError, match="nothing to go by"):
        replayed("--every", "5")


def test_options_reach_the_learner_and_are_recorded(final):
    plain = replayed("--learner", "supervised")
    assert replayed("--learner", "supervised", "--option", "word_weight=50").equals(plain)
    assert not replayed("--learner", "supervised", "--option", "word_weight=0.5").equals(plain)
    assert read_tables("again").info.replay.description == "replayed with supervised, word_weight = 0.5"
    with pytest.raises(UserError, match="needs --learner"):
        replayed("--option", "word_weight=1")


def test_blocks_are_replayed_each_on_its_own_corpus_settings_and_options(tmp_path):
    conditions = [FULL | {"name": "a", "learner_options": {"word_weight": 2}}, FULL | {"name": "b", "macro_f1": True}]
    design = {"within": ["conditions", "corpora"], "practice": {"minutes": 0.5}, "pause_seconds": 0}
    folder = studies.write_study(tmp_path, "crossover", conditions=conditions, design=design, questionnaires=[])
    with open_site(folder) as site:
        for person in map(site.started, ("ann", "bob")):
            for block in (1, 2, 3):
                document = person.action("label_doc", position=0, label=0)
                word = person.action("label_word", word=person.reply["shown"]["words"][1][0], label=1)
                person.send(document, word, person.action("submit"), block=block)
                site.clock.now = person.trial.deadline
                person.send(finish=True, block=block)
                person.press("start")
        logged = site.tables()["accuracy"]
    assert len(logged) == 18 and logged.accuracy.nunique() > 3 and set(logged.block) == {1, 2, 3}

    result = replay(folder, folder / "tables", tmp_path / "again")

    assert (tmp_path / "again/accuracy.csv").read_bytes() == (folder / "tables/accuracy.csv").read_bytes()
    assert not result.corpus_changed and {c.condition: c.trials for c in result.conditions} == {"a": 2, "b": 2}
    saving = "save-classifier", folder, "--participant", logged.participant[0], "--out", tmp_path / "saved.json"
    with pytest.raises(UserError, match="--block: 1, 2, 3"):
        run(*saving)
    for block in (2, 3):
        run(*saving, "--block", block)
        assert json.loads((tmp_path / "saved.json").read_text())["accuracy"] == logged.accuracy[3 * block - 1]


def test_conditions_with_pools_of_their_own_size_are_no_change_of_corpus(tmp_path):
    conditions = [FULL | {"name": "small", "max_documents": 100}, FULL | {"name": "whole"}]
    folder = studies.write_study(tmp_path, conditions=conditions)
    with open_site(folder) as site:
        for person in map(site.started, ("ann", "bob")):
            person.send(person.action("label_doc", position=0, label=0), person.action("submit"))
        site.tables()
    result = replay(folder, folder / "tables", tmp_path / "again")
    assert result.unchanged == result.compared == 4 and not result.corpus_changed


def test_the_order_of_rows_and_the_case_of_labels_do_not_matter(final):
    edit("tables/actions.csv", lambda a: a.assign(label=a["label"].str.upper(), gold=a["gold"].str.upper())[::-1])
    assert replayed().equals(in_block_one("tables/accuracy.csv"))


def test_it_keeps_other_files_and_says_how_it_was_made(final, tmp_path):
    (tmp_path / "tables/study.json").write_text('{"simulated": true, "own": 1}')
    (tmp_path / "tables/notes.txt").write_text("kept")
    (tmp_path / "tables/overrides.csv").write_text("participant,excluded,reason\np1,true,asked\n")
    result = run("replay", ".", "--out", "again", "--learner", "dualist", "--without", "label_word")
    assert "3 simulated participants" in result.stdout
    assert "would have been shown other queries" in result.stdout
    how = {"learner": "dualist", "without": ["label_word"]}
    info = {"simulated": True, "own": 1, "format": 3, "kind": "teaching", "replay": how}
    assert json.loads((tmp_path / "again/study.json").read_text()) == info
    assert read("again/trials.csv")["block"].tolist() == [1, 1, 1]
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
    assert not replayed().equals(in_block_one("tables/accuracy.csv"))
    (tmp_path / "tables/study.json").write_text('{"conditions": [{"name": "dualist", "learner": "dualist"}]}')
    assert replayed().equals(in_block_one("tables/accuracy.csv"))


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
