"""Programs written against release 0.1.0 keep working. Additions pass; removals and renames fail.

`released_surface.toml` is what these same functions found in that release. Never take a fact out of it.
"""

import json
import re
import shutil
import tomllib
from pathlib import Path

import httpx
import pytest

from devtools.corpora import write_corpus
from devtools.processes import ServerProcess
from tests.support import surface
from tests.support.commands import printed
from tests.support.learning import install
from tests.support.needs import ROOT

RELEASED = tomllib.loads(Path(__file__).with_name("released_surface.toml").read_text(encoding="utf-8"))
SLOW = ("demo", "analyze", "retrieval")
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


def quick_json():
    """Run in an empty folder. The commands are in an order in which every list has a row."""
    study, corpus = write_study(Path("tiny")), write_corpus(Path("corpus.csv"))
    found = {"check": json_keys("check", study), "rehearse": json_keys("rehearse", study)}
    people = json.loads(printed("status", study, "--json"))["people"]
    who = next(each["participant"] for each in people if each["status"] == "complete" and each["paid_cents"])
    printed("override", study, who, "--exclude", "--reason", "To have one")
    Path("batch.csv").write_text("HITId,AssignmentId,WorkerId,AssignmentStatus,Answer.code\nH1,S1,A1,Submitted,guess\n")
    for name, words in {
        "status": [study],
        "status --participant": [who, study],
        "export": [study],
        "screen": [study / "tables"],
        "power": [study / "tables", "--effect", 0.05],
        "replay": [study, "--out", "replayed"],
        "save-classifier": [study, "--participant", who, "--out", "saved.json"],
        "classify": ["saved.json", corpus],
        "skim": [corpus, "--corpus", corpus, "--topic", "music"],
        "backup": [study],
        "pay": [study, "--bonus", f"{who}=10", "--reason", "Thank you", "--yes"],
        "collect --from": ["batch.csv", study],
        "collect": [study],
        "launch": [study, "--yes"],
    }.items():
        found[name] = json_keys(*name.split(), *words)
    hand_in_a_guess(study)
    found["review"] = json_keys("review", study)
    stored = shutil.copytree(ROOT / "tests/study/store/released/0.1.0", "stored")
    found["status with drop-outs"] = [key for key in json_keys("status", stored) if key.startswith(".left")]
    return found


def hand_in_a_guess(study):
    """A worker on the rehearsal marketplace submits without doing the task."""
    with ServerProcess(study) as server:
        url = re.search(r"marketplace: (\S+)", server.log.read_text())[1]
        with httpx.Client(base_url=url, trust_env=False, follow_redirects=True, timeout=60) as client:
            hit = {"worker": "A2", "hitId": re.search(r"hitId=(\w+)", client.get("/").text)[1]}
            assignment = re.search(r'"assignmentId" value="(\w+)"', client.post("/accept", data=hit).text)[1]
            client.post("/mturk/externalSubmit", data={"assignmentId": assignment, "code": "guess"}).raise_for_status()


def slow_json():
    return {
        "demo": json_keys("demo"),
        "analyze": json_keys("analyze", "demo-practice/tables"),
        "retrieval": json_keys("retrieval", "--corpus", write_corpus(Path("corpus.csv"))),
    }


def routes(folder):
    """What each route answers as one participant goes through. The dashboard's password must be `dummy`."""
    found = {}
    with (
        ServerProcess(write_study(folder, STUDY.replace("mturk", "link"))) as server,
        httpx.Client(base_url=server.url, auth=("", "dummy"), trust_env=False, timeout=60) as client,
    ):

        def ask(route, options=None, **parts):
            response = client.request(*route.format(**parts).split(), **options or {})
            is_json = response.headers.get("content-type") == "application/json"
            names = [f".{key}" for key in response.json()] if is_json else []
            found[route] = sorted({*found.get(route, ()), f"answers {response.status_code}", *names})
            return response

        token = ask("GET /join", {"params": {"id": "ann"}}).headers["location"].rpartition("/")[2]
        for step in ("consent", "start"):
            ask("POST /t/{token}", {"data": {"step": step}}, token=token)
        page = ask("GET /t/{token}", token=token)
        ask("GET /static/{name}", name=re.search(r"static/([\w.-]+)", page.text)[1])
        action = {"id": "1", "name": "label_doc", "seconds": 0, "data": {"round": 0, "position": 0, "label": 0}}
        reply = ask("POST /t/{token}/sync", {"json": {"actions": [action], "rounds": 0, "finish": False}}, token=token)
        assert (reply.json()["stored"], reply.json()["refused"]) == (["1"], {})
        ask("GET /dashboard/trials/{pseudonym}", pseudonym="p0001")
        for path in ("/", "/health", "/dashboard", "/dashboard/", "/dashboard/style.css"):
            ask(f"GET {path}")
    return found


def test_commands_arguments_and_flags():
    assert surface.broken(RELEASED["commands"], surface.commands()) == []


def test_import_paths_names_and_signatures():
    assert surface.broken(RELEASED["python"], surface.python_names(RELEASED["python"])) == []


@pytest.mark.parametrize(("run", "slow"), [(quick_json, False), pytest.param(slow_json, True, marks=pytest.mark.soak)])
def test_json_keys(tmp_path, monkeypatch, run, slow):
    monkeypatch.chdir(tmp_path)
    released = {name: keys for name, keys in RELEASED["json"].items() if (name in SLOW) == slow}
    assert surface.broken(released, run()) == []


def test_the_keys_of_every_command_with_json_are_held():
    with_json = {name for name, facts in RELEASED["commands"].items() if "--json" in facts}
    assert {name.split()[0] for name in RELEASED["json"]} == with_json


def test_routes_and_their_replies(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDTRIAL_DASHBOARD_PASSWORD", "dummy")
    assert surface.broken(RELEASED["routes"], routes(tmp_path / "tiny")) == []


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
