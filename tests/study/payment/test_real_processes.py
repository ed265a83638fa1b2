"""The real command, killed with SIGKILL during a call or run twice at once, against a stand-in on loopback."""

import subprocess

import pytest

from crowdtrial.hits.standins.wire import Lost
from crowdtrial.study.recruitment.launch import launch
from devtools.processes import COMMAND
from tests.support.recruiting import HOUR

pytestmark = pytest.mark.soak
WITH_BONUS = {"budget_cents": 2000, "score_bonus_cents": 50}


def start(world, name):
    words = [*COMMAND, name, world.folder, "--live", "--yes"]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output


def kill_during(world, name, call_name, *, delivered):
    def hook(call, deliver):
        if call.name != call_name:
            return deliver()
        if delivered:
            deliver()
        process.kill()
        raise Lost

    world.served.hook = hook
    process = start(world, name)
    output = process.communicate(timeout=300)[0]
    world.served.hook = None
    assert process.returncode == -9, output


@pytest.mark.parametrize(("marketplace", "call"), [("mturk", "CreateHIT"), ("prolific", "POST /studies/")])
def test_launch_is_killed(make_live_world, marketplace, call):
    world = make_live_world(marketplace)
    kill_during(world, "launch", call, delivered=True)
    for process in [start(world, "launch"), start(world, "launch")]:
        finish(process)
    assert [batch.places for batch in world.standin.truth().batches] == world.places() == [4]


@pytest.mark.parametrize(
    ("marketplace", "call", "delivered"),
    [("mturk", "SendBonus", False), ("prolific", "POST /bulk-bonus-payments/{id}/pay/", True)],
)
def test_pay_is_killed(either_database, make_live_world, marketplace, call, delivered):
    world = make_live_world(marketplace, payment=WITH_BONUS)
    launch(world.market)
    workers = [world.work(number, 0.8).worker for number in range(3)]
    kill_during(world, "pay", call, delivered=delivered)
    world.wait(HOUR)
    # On Prolific, the two bonuses that are sent only now have yet to show in its records.
    waiting = 2 if marketplace == "prolific" else 0
    for process in [start(world, "pay"), start(world, "pay")]:
        assert f"{3 - waiting} paid, 0 nothing owed, {waiting} waiting, 0 failed" in finish(process)
    world.wait(HOUR)
    assert "3 paid, 0 nothing owed, 0 waiting, 0 failed" in finish(start(world, "pay"))
    assert world.received() == dict.fromkeys(workers, 140)
