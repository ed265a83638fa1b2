import asyncio
import os
import threading
from contextlib import closing
from functools import partial

import pytest
from sqlalchemy import URL
from sqlalchemy.exc import OperationalError

from crowdtrial.config.modes import Mode
from crowdtrial.study.store.database import Database, Store
from crowdtrial.study.web.request_queue import RequestQueue, leave_the_queue


@pytest.fixture
def store(tmp_path):
    with closing(Database(URL.create("sqlite", database=str(tmp_path / "study.sqlite")))) as database:
        yield Store(database, Mode.REHEARSAL, "small")


@pytest.fixture
def events(monkeypatch):
    noted = []
    monkeypatch.setattr("crowdtrial.study.store.database._flush", lambda path: noted.append(path.rpartition(os.sep)[2]))
    monkeypatch.setattr("crowdtrial.study.web.request_queue._LONGEST_GROUP_SECONDS", 60)
    return noted


def together(*waits):
    async def everything():
        return await asyncio.gather(*waits, return_exceptions=True)

    return asyncio.run(everything())


def test_those_who_wait_share_a_group_commit_and_none_is_answered_before_it(store, events):
    queue = RequestQueue(store.database)

    async def ask(name):
        def job():
            store.set_run(local_url=name)
            events.append(name)
            if name == "action 1":
                raise ValueError

        try:
            await queue.run(job, urgent=name.startswith("action"))
        finally:
            events.append("answer")

    ends = together(*map(ask, ["page 1", "page 2", "action 1", "action 2"]))
    assert events == ["page 1", "action 1", "action 2", "page 2", "study.sqlite-wal", *["answer"] * 4]
    assert [type(end) for end in ends] == [type(None), type(None), ValueError, type(None)]


@pytest.mark.parametrize(("group_seconds", "order"), [(60, "a1 a2 b1 b2"), (1e-9, "a1 b1 a2 b2")])
def test_pages_of_a_kind_run_together_but_each_group_starts_with_the_oldest(store, monkeypatch, group_seconds, order):
    monkeypatch.setattr("crowdtrial.study.web.request_queue._LONGEST_GROUP_SECONDS", group_seconds)
    queue, ran = RequestQueue(store.database), []
    together(*(queue.run(partial(ran.append, name), kind=name[0]) for name in ("a1", "b1", "a2", "b2")))
    assert ran == order.split()


def test_reading_waits_for_no_disk(store, events):
    assert together(RequestQueue(store.database).run(lambda: store.current_run().study_name)) == ["small"]
    assert events == []


def test_nothing_is_acknowledged_if_the_disk_fails(store, monkeypatch):
    def fail(*_):
        raise OSError("Input/output error")

    monkeypatch.setattr(os, "open", fail)
    queue = RequestQueue(store.database)
    ends = together(*(queue.run(lambda: store.set_run(local_url="a"), urgent=True) for _ in range(2)))
    assert [type(end) for end in ends] == [OperationalError] * 2


def test_outside_a_group_each_commit_waits_for_the_disk(store):
    def level():
        with store.database.write_raw() as connection:
            return connection.exec_driver_sql("PRAGMA synchronous").scalar()

    assert [level(), *together(RequestQueue(store.database).run(level)), level()] == [2, 1, 2]


def test_slow_work_holds_up_nobody(store):
    queue, served = RequestQueue(store.database), threading.Event()

    def slow():
        leave_the_queue()
        return served.wait(30)

    assert together(queue.run(slow), queue.run(served.set)) == [True, None]


def test_jobs_go_on_while_the_disk_is_awaited_and_each_waits_for_a_flush_that_began_after_it(store, monkeypatch):
    events, first_began, second_ran = [], threading.Event(), threading.Event()

    def flush(path):
        events.append("flush")
        first_began.set()
        assert second_ran.wait(30)

    def second():
        store.set_run(local_url="second")
        events.append("second ran")
        second_ran.set()

    async def ask_second():
        await asyncio.to_thread(first_began.wait, 30)
        await queue.run(second)
        events.append("second answered")

    monkeypatch.setattr("crowdtrial.study.store.database._flush", flush)
    queue = RequestQueue(store.database)
    assert together(queue.run(lambda: store.set_run(local_url="first")), ask_second()) == [None, None]
    assert events == ["flush", "second ran", "flush", "second answered"]
