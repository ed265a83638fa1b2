"""The real command, killed and shared."""

import asyncio
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pandas as pd
import pytest

from crowdtrial.study.trials.maintenance import OUTAGE_SECONDS
from devtools.load import drive, in_the_export, stampede
from devtools.processes import ServerProcess
from devtools.studies import write_study


def kill_under_load(tmp_path, kills, people):
    """Half of the people do one long trial. The others go through short blocks first, which kills fall between."""
    short = [{"condition": name, "minutes": 0.1} for name in ["passive-doc", "active-doc", "dualist"] * kills]
    short[0]["minutes"] += people / 100  # Nobody works until all have started.
    long = {"condition": "dualist"}
    design = {"sequences": [{"name": "one", "blocks": [long]}, {"name": "many", "blocks": [*short[:kills], long]}]}
    settings = {"task": {"minutes": 60}, "design": design, "recruitment": {"per_condition": people}}
    folder = write_study(tmp_path / "study", **settings)
    started, done, rng = threading.Event(), threading.Event(), random.Random(5)
    with ServerProcess(folder) as server, ThreadPoolExecutor() as pool:
        load = drive([server.url], people, done.is_set, act_every=0.3, submit_every=4.5, all_started=started.set)
        tally = pool.submit(asyncio.run, load)
        try:
            assert started.wait(120)
            for _ in range(kills):
                time.sleep(rng.uniform(0.6, 1.5))
                server.kill()
                time.sleep(OUTAGE_SECONDS)
                server.start()
            time.sleep(7 if kills == 1 else 0)  # Until the first block is over.
        finally:
            done.set()
        tally = tally.result()
    found, participants = in_the_export(folder)
    assert found == list(tally.acknowledged.values()) and all(found) and tally.failures >= kills
    outages = participants.set_index("condition").outage_seconds
    assert (outages["one"] > kills * OUTAGE_SECONDS).all() and (outages["many"] > 0).any()
    blocks = pd.read_csv(folder / "tables/actions.csv").groupby("participant").block.agg(list).tolist()
    assert blocks == list(tally.blocks.values()) and sum(each[-1] > 1 for each in blocks) == people // 2
    assert set(participants.status) == {"active"}
    log = server.log.read_text()
    assert "Traceback" not in log and "load1" not in log and not any(token in log for token in tally.acknowledged)
    return tally


def test_a_kill_in_mid_trial_loses_nothing_and_is_recorded(tmp_path):
    assert len(kill_under_load(tmp_path, kills=1, people=4).acknowledged) == 4


@pytest.mark.soak
@pytest.mark.realtime
def test_twenty_kills_under_load_lose_no_acknowledged_action(tmp_path, either_database):
    assert len(kill_under_load(tmp_path, kills=20, people=40).submit_seconds) >= 40


@pytest.mark.soak
@pytest.mark.realtime
def test_processes_share_a_study_without_sticky_sessions_and_cover_for_each_other(tmp_path, either_database):
    folder = write_study(tmp_path / "study", recruitment={"per_condition": 10})
    with ServerProcess(folder) as first, ServerProcess(folder) as second, ServerProcess(folder) as third:
        urls, ended = [first.url, second.url, third.url], threading.Event()
        assert len({httpx.get(f"{url}/health").text for url in urls}) == 1

        def kill_one_and_go_on():
            threading.Timer(4, third.kill).start()
            threading.Timer(15, ended.set).start()

        load = drive(urls, 30, ended.is_set, act_every=0.4, submit_every=2.8, all_started=kill_one_and_go_on)
        tally = asyncio.run(load)
    found, participants = in_the_export(folder)
    assert found == list(tally.acknowledged.values()) and tally.failures
    assert list(participants.condition.value_counts()) == [10, 10, 10]
    assert not participants.outage_seconds.any()


@pytest.mark.soak
@pytest.mark.realtime
def test_two_hundred_arrivals_in_one_second_are_balanced_within_one(tmp_path, either_database):
    folder = write_study(tmp_path / "study", recruitment={"per_condition": 100})
    with ServerProcess(folder) as server:
        asyncio.run(stampede(server.url, 200))
    assert sorted(in_the_export(folder)[1].condition.value_counts()) == [66, 67, 67]
