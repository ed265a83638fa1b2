"""Editing the study file in the console."""

import time

import pytest
import tomlkit

from crowdtrial.config.errors import UserError
from crowdtrial.study.api import open_study
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.support.console import console_for, form_on
from tests.support.labelling import write_labelling
from tests.support.site import open_site


def edited(folder, key, value):
    document = tomlkit.parse((folder / "study.toml").read_text(encoding="utf-8")).unwrap()
    *tables, name = key.split(".")
    table = document
    for each in tables:
        table = table[int(each)] if each.isdecimal() else table.setdefault(each, {})
    table[name] = value
    return tomlkit.dumps(document)


def test_an_edit_is_served_at_once_and_a_refused_one_comes_back(tmp_path):
    with open_workspace(write_study(tmp_path)) as workspace, console_for(workspace) as researcher:
        researcher.sign_in()
        other_tab = form_on(researcher.open("/study-file"), "/study-file")
        before = (tmp_path / "study.toml").read_bytes()
        refused = researcher.do("/study-file", "study-file", text=edited(tmp_path, "payment.reward_cent", 250))
        assert "Did you mean payment.reward_cents?" in refused.text and "reward_cent = 250" in refused.text
        assert (tmp_path / "study.toml").read_bytes() == before

        text = edited(tmp_path, "title", "</textarea>A new title")
        assert "and is now" in researcher.do("/study-file", "study-file", text=text.replace("\n", "\r\n")).text
        assert (tmp_path / "study.toml").read_bytes() == text.encode()
        assert "&lt;/textarea&gt;A new title" in researcher.request("GET", "/join?id=ann").text

        stale = researcher.send(other_tab, text=before.decode())
        assert "changed elsewhere" in stale.text and (tmp_path / "study.toml").read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("corpus.path", "../outside.csv", "not inside"),
        ("corpus.path", "{outside}", "not inside"),
        ("corpus.path", "~/notes.csv", "not inside"),
        ("corpus.path", "shortcut.csv", "not inside"),
        ("corpus.path", ".", "not inside"),
        ("corpus.path", "payouts-live.csv", "own records"),
        ("corpus.path", "barred-workers.csv", "own records"),
        ("corpus.path", "inner/../.env", "own records"),
        ("corpus.url", "http://127.0.0.1:9/corpus.csv", "outside the study"),
        ("recruitment.bar_studies", ["../earlier"], "not inside"),
        ("recruitment.mturk.profile", "other", "outside the study"),
        ("task.learner_options", {"model": ["someone/code"]}, "for a file or for code"),
        ("recruitment.marketplace", "mturk", "while the study is served"),
        ("corpus.path", "missing.csv", "There is no corpus at"),
    ],
)
def test_an_edit_reaches_nothing_outside_the_study(tmp_path, key, value, why):
    folder = write_labelling(
        tmp_path / "study",
        task={"learner": "balanced", "suggestion_column": None, "confidence_column": None, "highlights_column": None}
        if "learner" in key
        else None,
    )
    outside = tmp_path / "outside.csv"
    outside.write_bytes((folder / "corpus.csv").read_bytes())
    (folder / "shortcut.csv").symlink_to(outside)
    before = (folder / "study.toml").read_bytes()
    with open_study(folder) as study, pytest.raises(UserError, match=why):
        study.edit(edited(folder, key, str(outside) if value == "{outside}" else value))
    assert (folder / "study.toml").read_bytes() == before


def test_a_file_that_only_one_condition_names_is_checked_too(tmp_path):
    folder = write_study(tmp_path, "reading")
    with open_study(folder) as study, pytest.raises(UserError, match="not inside"):
        study.edit(edited(folder, "conditions.0.task", {"items_file": "../items.csv"}))


def test_a_path_that_the_file_already_had_may_stay(tmp_path):
    folder = write_labelling(tmp_path / "study", corpus={"path": "../corpus.csv"})
    (folder / "corpus.csv").rename(tmp_path / "corpus.csv")
    with open_study(folder) as study:
        [change] = study.edit(edited(folder, "payment.budget_cents", 9900))
        assert change.setting == "payment.budget_cents" and study.settings.payment.budget_cents == 9900


def test_a_corpus_that_people_are_working_on_stays(tmp_path):
    with open_site(write_study(tmp_path)) as site, open_study(tmp_path) as study:
        site.clock.now = time.time()
        site.started()
        with pytest.raises(UserError, match="People are working on the corpus"):
            study.edit(edited(tmp_path, "corpus.test_seed", 5))


def test_a_frozen_setting_is_refused_and_the_cap_is_not(make_live_world):
    world = make_live_world("link")
    launch(world.market)
    with open_study(world.folder, "live") as study:
        with pytest.raises(UserError, match="froze the design"):
            study.edit(edited(world.folder, "task.minutes", 1))
        with pytest.raises(UserError, match="starting with https"):
            study.edit(edited(world.folder, "recruitment.public_url", ""))
        assert study.edit(edited(world.folder, "payment.budget_cents", 5000))


def test_the_workers_that_a_deployment_bars_can_be_barred_again(tmp_path):
    folder = write_labelling(tmp_path)
    (folder / "barred-workers.csv").write_text("worker\nann\n")
    with open_study(folder) as study:
        [change] = study.edit(edited(folder, "recruitment.bar_studies", ["barred-workers.csv"]))
    assert change.setting == "recruitment.bar_studies"
