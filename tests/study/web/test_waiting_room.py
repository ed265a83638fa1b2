import heapq
import re

import pytest

from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.simulation.browser import has_button
from crowdtrial.study.web.waiting_room import LoadGauge, WaitingRoom
from devtools.studies import write_study
from tests.support.site import FULL, open_site


def worked(gauge, people, *, cpu=0.001, waited=0.0, urgent=True, seconds=15):
    """Each person sends a request every 3 seconds, until `seconds`."""
    for number in range(people * seconds // 3):
        now = 3 * number / people
        gauge.note_job(now, waited=waited, cpu=cpu, urgent=urgent)
        gauge.note_worker(f"person {number % people}", now)
    return gauge


@pytest.mark.parametrize(
    ("people", "load", "has_room"),
    [
        (1000, {"waited": 0.03}, True),
        (1000, {"waited": 0.1}, False),
        (100, {"waited": 0.5, "urgent": False}, True),
        (100, {"waited": 2, "urgent": False}, False),
        (3, {"waited": 2, "cpu": 1}, True),  # A slow learner is no crowd.
        (1000, {"cpu": 0.0025}, False),
    ],
)
def test_there_is_room_while_requests_are_served_promptly_and_again_once_it_is_quiet(people, load, has_room):
    gauge = worked(LoadGauge(), people, **load)
    assert gauge.has_room(15) == has_room
    assert gauge.has_room(60)


def test_there_is_room_as_soon_as_a_long_queue_has_caught_up():
    gauge = worked(LoadGauge(), 300, waited=2, urgent=False)
    assert [gauge.has_room(now) for now in (15.5, 16.5)] == [False, True]


@pytest.mark.parametrize(("people", "cpu", "is_busy"), [(300, 0.001, False), (600, 0.001, True), (3, 1, False)])
def test_a_crowd_makes_the_server_busy_and_a_slow_learner_does_not(people, cpu, is_busy):
    assert worked(LoadGauge(), people, cpu=cpu).is_busy(15) == is_busy


def test_those_who_are_still_reading_the_consent_page_count_before_they_slow_anyone():
    gauge = worked(LoadGauge(), 300)  # They take a tenth of a core, and 1,350 would take all that is allowed.
    let_in = 0
    while gauge.has_room(15):
        gauge.note_newcomer(15)
        let_in += 1
    assert let_in == pytest.approx(1050, rel=0.02)


def test_a_quick_spell_of_the_host_lets_nobody_in_while_it_is_full_at_its_usual_speed():
    gauge = worked(LoadGauge(), 1000, cpu=0.0018, seconds=120)
    for number in range(2000):
        now = 120 + 0.003 * number
        gauge.note_job(now, waited=0, cpu=0.0009, urgent=True)
        gauge.note_worker(f"person {number % 1000}", now)
    assert not gauge.has_room(126)


def wait_in_line(room, people, until):
    """Have each page ask when it is told to. Return when everyone entered, and the times of all requests."""
    tickets = [room.hold(Arrival(f"w{number}", "a", "b"), 0) for number in range(people)]
    due = [(room.ask_to_wait(ticket, 0) + number / people, number) for number, ticket in enumerate(tickets)]
    heapq.heapify(due)
    entered, asked = {}, []
    while due and due[0][0] < until:
        now, number = heapq.heappop(due)
        asked.append(now)
        assert room.arrival_of(tickets[number], now), "Someone lost their place in line."
        if room.may_enter(tickets[number], now):
            room.enter(tickets[number], now)
            entered[number] = now
        else:
            heapq.heappush(due, (now + room.ask_to_wait(tickets[number], now), number))
    return entered, asked


def test_a_long_line_asks_little_of_a_full_server(monkeypatch):
    monkeypatch.setattr(LoadGauge, "has_room", lambda self, now: False)
    entered, asked = wait_in_line(WaitingRoom(LoadGauge()), 5000, until=600)
    assert not entered and len(asked) / 600 < 150  # Every 5 seconds, it would be 1,000.


def test_a_long_line_enters_in_its_order_and_at_about_20_a_second():
    entered, _ = wait_in_line(WaitingRoom(LoadGauge()), 2000, until=600)
    assert len(entered) == 2000 and max(entered.values()) < 130
    assert all(abs(place - number) < 100 for place, number in enumerate(sorted(entered, key=entered.get)))


def test_the_first_in_line_enter_first_and_those_who_left_hold_up_nobody():
    room = WaitingRoom(LoadGauge())
    tickets = [room.hold(Arrival(f"w{number}", "a", "b"), 0) for number in range(150)]
    assert [room.may_enter(ticket, 1) for ticket in (tickets[99], tickets[100], "")] == [True, False, False]
    room.enter(tickets[0], 1)
    assert room.may_enter(tickets[100], 1) and room.arrival_of(tickets[0], 1) is None
    assert room.arrival_of(tickets[149], 20).worker == "w149" and room.may_enter(tickets[149], 20)
    assert room.may_enter("", 90) and room.arrival_of(tickets[1], 90) is None


def test_a_busy_server_holds_only_newcomers_and_stores_nothing_about_them(tmp_path, monkeypatch):
    with open_site(write_study(tmp_path, conditions=[FULL])) as site:
        working, deciding, visitor = site.started("ann"), site.join("bob"), site.join("").press("consent")
        with monkeypatch.context() as busy:
            busy.setattr(LoadGauge, "has_room", lambda self, now: False)
            held = site.join("cy")
            link = re.fullmatch(r"5; url=(join\?id=cy&\w+=\w+)", held.page.headers["refresh"])[1]
            again = held.browser.request("GET", f"/{link}")
            assert "you are in line" in again.text and again.headers["refresh"] == held.page.headers["refresh"]
            assert not has_button(again, "consent") and len(site.workspace.store.records().participants) == 3
            assert site.join("ann").url == working.url and working.act("label_doc", position=0, label=0)["stored"]
            assert has_button(deciding.press("consent").page, "start")
            assert visitor.browser.request("GET", "/join").url.path == visitor.url
            assert site.join("{id}").page.status_code == 400
        assert has_button(held.browser.request("GET", f"/{link}"), "consent")
        assert "cy" in [worker.worker_id for worker in site.workspace.store.records().workers]
