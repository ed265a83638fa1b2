"""A plug-in learner that takes its time, in the process that a server gives it."""

import os
import time
from pathlib import Path

import pytest

from crowdtrial.study.api import open_study
from crowdtrial.study.teaching.learning.plugins import LEARNER_GROUP
from devtools.studies import write_study
from tests.support.learning import install
from tests.support.site import DOCUMENTS_ONLY, open_site

BRIEFLY = {"patience": 0.1}


@pytest.fixture(autouse=True)
def learners(tmp_path, monkeypatch):
    points = {name: f"slow:{name}" for name in ("gated", "sleepy", "broken")}
    install(tmp_path / "site", monkeypatch, "slow", {LEARNER_GROUP: points})
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "toys")


def test_it_is_warmed_up_holds_up_nobody_else_and_the_wait_is_logged(tmp_path):
    slow = DOCUMENTS_ONLY | {"name": "slow", "learner": "gated", "learner_options": {"folder": str(tmp_path)}}
    shut, calls = tmp_path / "shut", tmp_path / "calls"
    with open_site(write_study(tmp_path / "study", conditions=[slow, DOCUMENTS_ONLY])) as site:
        with site.workspace.warmed_up():
            warm_up = calls.read_text().split()
            assert len(warm_up) == 2 and str(os.getpid()) not in warm_up
            people = {each.trial.condition: each for each in (site.started("ann"), site.started("bob"))}
            waiter, other = people["slow"], people["documents"]
            assert calls.read_text().split() == warm_up

            shut.touch()
            sent = [waiter.action("label_doc", position=0, label=0), waiter.action("submit")]
            assert waiter.send(*sent, **BRIEFLY) == {"waiting": True}
            assert [entry.name for entry in waiter.log if entry.kind == "action"] == ["label_doc", "submit"]
            other.act("label_doc", position=0, label=0)
            assert other.act("submit")["shown"]["round"] == 1
            site.clock.sleep(8.7)
            assert waiter.send(*sent, **BRIEFLY) == {"waiting": True}
            shut.unlink()
            reply = waiter.send(*sent)
            assert (reply["stored"], reply["shown"]["round"]) == ([each["id"] for each in sent], 1)
            assert len(calls.read_text().split()) == 3

            shut.touch()
            assert waiter.finish().row.code and waiter.trial.score is None
            shut.unlink()
            give_up = time.monotonic() + 30
            while waiter.trial.unscored and time.monotonic() < give_up:
                time.sleep(0.01)
            assert waiter.trial.score is not None
        rounds = site.tables()["rounds"]
        waits = rounds[rounds["round"] == 1].groupby("participant").wait_seconds.max()
        assert waits.to_dict() == {waiter.row.pseudonym: 10.7, other.row.pseudonym: 0}
    with pytest.raises(ProcessLookupError):
        os.kill(int(warm_up[0]), 0)


def test_a_learner_that_runs_in_the_server_has_its_wait_logged_too(tmp_path, monkeypatch):
    with open_site(write_study(tmp_path, conditions=[DOCUMENTS_ONLY])) as site:
        person, respond = site.started(), site.workspace.task.respond
        monkeypatch.setattr(site.workspace.task, "respond", lambda *given: site.clock.sleep(10.7) or respond(*given))
        person.act("submit")
        assert set(site.tables()["rounds"].wait_seconds) == {0, 10.7}


def test_check_names_a_learner_that_is_slow_or_fails(tmp_path):
    conditions = [DOCUMENTS_ONLY | {"name": name, "learner": name} for name in ("sleepy", "broken")]
    with open_study(write_study(tmp_path, conditions=conditions)) as study:
        slow, broken = (finding for finding in study.check().findings if finding.topic == "learner")
    assert slow.level == "note" and "s for the sleepy learner of sleepy at each submit" in slow.text
    assert broken.level == "problem" and "KeyError: 'weights'" in broken.text
