"""The server's part of a launch: topping up, and its rotating backups."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.api import OpenStudy, back_up_study
from crowdtrial.study.recruitment import launch as launching
from crowdtrial.study.recruitment.keep_filled import follow_top_ups, keep_filled, last_top_up
from crowdtrial.study.recruitment.launch import launch, stop
from crowdtrial.study.store.backup import BACKUPS_KEPT, automatic_backups, back_up_automatically
from crowdtrial.study.workspace import open_workspace
from tests.support.recruiting import HOUR


class Killed(Exception):
    pass


def serve(world, *events):
    """Run a new server's loop. Each event is followed by a round, and the server is killed after the last."""
    waiting = list(events)

    def wait():
        if not waiting:
            raise Killed
        waiting.pop(0)()
        world.wait(30)

    with suppress(Killed):
        keep_filled(world.new_market(), wait)
    return last_top_up(world.workspace.store)


@pytest.mark.parametrize("marketplace", ["prolific", "mturk"])
def test_it_tops_up_across_a_restart_stops_when_done_and_pays_nobody(make_world, marketplace):
    world = make_world(marketplace)
    launch(world.market, top_up_every=30)
    assert serve(world, lambda: world.work(1, excluded=True)).result.added == 1
    world.reopen()
    last = serve(world, lambda: [world.work(number) for number in range(2, 6)])
    assert (last.result.stopped, last.is_last, world.run().top_up, world.run().admitting) == (True, True, None, False)
    records = world.workspace.store.records()
    assert (len(records.submissions), list(records.ledger), world.received()) == (5, [], {})


def test_it_does_nothing_unless_asked_or_after_a_stop(make_world):
    world = make_world("prolific")
    launch(world.market)
    world.work(1, excluded=True)
    assert serve(world, lambda: None) is None
    launch(world.market, top_up_every=30)
    launch(world.market)
    assert world.run().top_up
    assert serve(world, lambda: stop(world.market, pause=True), lambda: None) is None
    launch(world.market)
    assert not world.run().top_up


def test_a_pilots_request_ends_with_the_main_launch(make_world):
    world = make_world("prolific")
    launch(world.market, pilot=1, top_up_every=30)
    launch(world.market)
    assert not world.run().top_up


def test_trouble_is_shown_and_outlasted_and_a_refusal_ends_it(make_world, monkeypatch):
    world = make_world("prolific")
    launched = launch(world.market, top_up_every=30)
    file = world.folder / "study.toml"
    text = file.read_text()

    def refuse(*_):
        raise launching.Refused("No funds.")

    steps = [
        lambda: file.write_text("half an edit"),
        lambda: file.write_text(text),
        lambda: monkeypatch.setattr(launching, "top_up_places", refuse),
    ]
    world.workspace.store.set_run(alive_at=world.now + HOUR)
    market = world.new_market()

    def one_round():
        steps.pop(0)()
        world.wait(30)
        with suppress(Killed):
            keep_filled(market, lambda: (_ for _ in ()).throw(Killed))

    followed = follow_top_ups(world.workspace.store, launched, world.clock, one_round)
    assert "not valid TOML" in str(next(followed))
    assert next(followed).on_offer == 4
    with pytest.raises(UserError, match=r"stopped topping up\. No funds"):
        next(followed)
    assert not world.run().top_up


def test_a_backup_that_is_served_publishes_nothing(make_world, tmp_path):
    world = make_world("prolific")
    launch(world.market, top_up_every=30)
    with open_workspace(back_up_study(world.folder, tmp_path / "copy").out) as copy:
        assert not OpenStudy(copy).is_kept_filled


def test_backups_are_hourly_while_people_come_and_rotate_and_forget_deletes_them(make_world):
    world = make_world("link", per_condition=10)
    launch(world.market)

    def backups():
        back_up_automatically(world.folder, world.workspace.store, world.now)
        return automatic_backups(world.folder)

    assert backups() == []
    for number in range(BACKUPS_KEPT + 1):
        person = world.finish(world.follow_link(f"w{number}"), seconds=HOUR)
        kept = backups()
    assert len(kept) == BACKUPS_KEPT and not automatic_backups(kept[-1])
    with open_workspace(kept[-1]) as copy:
        assert len(copy.store.records().participants) == BACKUPS_KEPT + 1
    world.wait(100 * HOUR)
    assert backups() == kept
    world.follow_link("late")
    newer = backups()
    world.wait(60)
    world.follow_link("later")
    assert backups() == newer != kept
    OpenStudy(world.workspace).forget(person.name, unpaid=True)
    assert automatic_backups(world.folder) == []


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@contextmanager
def server_process(folder):
    words = [sys.executable, "-m", "crowdtrial.study", "serve", folder, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_real_server_tops_up_in_a_process_that_ends_with_it(make_world):
    world = make_world("prolific", now=time.time() - HOUR)
    launch(world.market, top_up_every=1)
    world.work(1, excluded=True)
    with server_process(world.folder) as server:
        until(lambda: world.places() == [5])
        children = psutil.Process(server.pid).children()
        assert any(child.nice() > psutil.Process(server.pid).nice() for child in children)
    until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))
