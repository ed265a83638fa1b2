"""Programs that follow the manual of release 0.2.0 keep working. Additions pass; removals and renames fail.

`released_surface.toml` holds what that manual and its examples name, and nothing else.
"""

import json
import tomllib
from pathlib import Path

import httpx
import pytest

from devtools.processes import ServerProcess
from tests.support import surface
from tests.support.commands import printed
from tests.support.learning import install
from tests.support.needs import ROOT

RELEASED = tomllib.loads(Path(__file__).with_name("released_surface.toml").read_text(encoding="utf-8"))
STUDY = """
name = "tiny"
title = "Sort short texts"
description = "Teach a computer."
task = {kind = "teaching", minutes = 0.5}
corpus = {builtin = "practice"}
conditions = [{name = "a"}, {name = "b"}]
recruitment = {marketplace = "mturk", per_condition = 3}
payment = {reward_cents = 100}
pages = {consent = "You may stop at any time.", contact = "lab@example.org"}
"""


def write_study(folder, text=STUDY):
    folder.mkdir()
    (folder / "study.toml").write_text(text)
    return folder


def json_keys(*words):
    return surface.keys(json.loads(printed(*words, "--json")))


def test_commands_arguments_and_flags():
    assert surface.broken(RELEASED["commands"], surface.commands()) == []


def test_import_paths_names_and_signatures():
    assert surface.broken(RELEASED["python"], surface.python_names(RELEASED["python"])) == []


def test_json_keys(tmp_path):
    study = write_study(tmp_path / "tiny")
    commands = {"check": [], "rehearse": [], "status": [], "export": [], "pay": ["--yes"], "launch": ["--yes"]}
    found = {name: json_keys(name, study, *flags) for name, flags in commands.items()}
    assert surface.broken(RELEASED["json"], found) == []


def test_routes_and_their_replies(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDTRIAL_DASHBOARD_PASSWORD", "dummy")
    with (
        ServerProcess(write_study(tmp_path / "tiny", STUDY.replace("mturk", "link"))) as server,
        httpx.Client(base_url=server.url, auth=("", "dummy"), trust_env=False, timeout=60) as client,
    ):
        health = client.get("/health")
        dashboard = client.get("/dashboard")
    found = {
        "GET /health": [f"answers {health.status_code}", *surface.keys(health.json())],
        "GET /dashboard": [f"answers {dashboard.status_code}"],
    }
    assert surface.broken(RELEASED["routes"], found) == []


def test_entry_point_groups(tmp_path, monkeypatch):
    groups = {
        "crowdtrial.learners": {"mine": "example_plugin:logistic"},
        "crowdtrial.query_strategies": {"ours": "example_plugin:margin"},
    }
    install(tmp_path, monkeypatch, "released", groups)
    monkeypatch.syspath_prepend(ROOT / "examples/plugin")
    text = STUDY.replace("mturk", "link").replace(
        '{name = "a"}, {name = "b"}', '{name = "a", learner = "mine", documents = "ours"}'
    )
    assert json.loads(printed("check", write_study(tmp_path / "tiny", text), "--json"))["ready"]


@pytest.mark.parametrize(
    ("found", "problems"),
    [
        ({"pay": ["--yes", "-y", "--new", "requires DIR"], "new": ["requires DIR"]}, []),
        ({"pay": ["--yes", "-y"]}, []),
        ({"pay": ["--yes", "-Y", "requires DIR"]}, ["pay lost: -y"]),
        ({"pay": ["--yes", "-y", "requires --new"]}, ["pay now requires --new"]),
        ({"settle": ["--yes", "-y", "requires DIR"]}, ["pay is gone"]),
    ],
)
def test_only_what_would_break_a_caller_counts(found, problems):
    assert surface.broken({"pay": ["--yes", "-y", "requires DIR"]}, found) == problems
