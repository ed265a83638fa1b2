"""People who do several blocks of the toy task, through the real pages. What each is paid is worked out by hand."""

import json
from contextlib import ExitStack

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.connect import open_standin
from crowdtrial.study.forget import forget
from crowdtrial.study.participants.withdrawal import withdraw
from crowdtrial.study.payment.pay import pay
from crowdtrial.study.recruitment.launch import launch, stop
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.recruitment.participant_timeline import timeline
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.simulation.browser import code_on, has_button, trial_data
from crowdtrial.study.store.models import ParticipantStatus, TrialStatus
from crowdtrial.study.trials.closing import TUTORIAL_SECONDS, score_closed_trials
from crowdtrial.study.trials.maintenance import close_overdue, heartbeat
from tests.support.recruiting import HOUR, edit_study, write_study
from tests.support.site import open_site

TASK = {"kind": "counting", "minutes": 2, "tutorial_minutes": 0, "dots": 10}
CONDITIONS = [{"name": "a", "instructions": "Count **slowly**."}, {"name": "b", "minutes": 5, "dots": 20}]
BLOCKS = [
    {"condition": "a", "practice": True, "minutes": 1},
    {"condition": "a", "instructions": "Now it counts."},
    {"condition": "b"},
]
"""Of 1, 2 and 5 minutes, and so worth 100, 200 and 500 of the reward of 800."""
IN_TURN = {"sequences": [{"name": "s", "blocks": BLOCKS}]}
MARKED = {"sequences": [{"name": "s", "blocks": [BLOCKS[0] | {"pass_mark": 0.7}, *BLOCKS[1:]]}]}


@pytest.fixture
def make(toys, tmp_path):
    with ExitStack() as stack:

        def make(design=IN_TURN, conditions=CONDITIONS, per_condition=5, **payment):
            settings = {"task": TASK, "conditions": conditions, "design": design, "per_condition": per_condition}
            folder = write_study(tmp_path / "study", "link", payment={"reward_cents": 800} | payment, **settings)
            site = stack.enter_context(open_site(folder))
            standin = open_standin(site.workspace.study.recruitment, folder, site.clock)
            site.market = open_market_session(site.workspace, site.clock, standin, site.clock.sleep)
            launch(site.market)
            return site

        yield make


def consented(site, name="ann"):
    return site.join(name).press("consent")


def count(person, *answers):
    """Does a block with each answer."""
    for dots in answers:
        block = trial_data(person.press("start").page)["block"]
        person.send(person.action("count", dots=dots), block=block)
        person.reload()
    return person


def paid(site, *people):
    stop(site.market)
    site.clock.sleep(2 * HOUR)
    close_overdue(site.workspace.store, site.clock.now)
    cents = {
        person.name: sum(row.cents for row in person.payments) for person in pay(site.market).after.snapshot.people
    }
    return [cents[person.row.pseudonym] for person in people]


def test_each_block_has_its_own_instructions_task_and_clock_and_the_code_comes_last(make):
    person, seen = consented(make()), []
    for number, said in enumerate(["This part is practice", "Now it counts.", "The time limit is 5 minutes"], 1):
        assert f"Part {number} of 3" in person.page.text and said in person.page.text and not person.row.code
        assert ("<strong>slowly</strong>" in person.page.text) == (number < 3)
        person.site.clock.sleep(100)
        data = trial_data(person.press("start").page)
        seen.append((data["block"], data["duration"], data["reply"]["seconds"], len(data["reply"]["shown"]["picture"])))
        person.send(person.action("count", dots=5), block=number)
        person.reload()
    assert seen == [(1, 60, 0, 10), (2, 120, 0, 10), (3, 300, 0, 20)]
    assert code_on(person.page) and [trial.score for trial in person.row.trials] == [0.5, 0.5, 0.25]


def test_an_old_page_neither_starts_the_next_block_nor_acts_in_it(make):
    person = consented(make()).press("start")
    first, stray = person.action("count", dots=3), person.action("count", dots=9)
    person.send(first, block=1)
    assert has_button(person.press("start", block="1").page, "start")
    person.press("start", block="2")
    assert person.send(first, block=1)["stored"] == [first["id"]]
    assert not person.send(first | {"block": 1}, stray | {"block": 1}, block=2)["ended"]
    assert person.send(person.action("count", dots=1), block=3)["refused"]
    tables = person.site.tables()
    assert tables["counts"][["block", "dots"]].values.tolist() == [[1, 3]]
    assert tables["late_actions"].block.tolist() == [1] and person.trial.status is TrialStatus.RUNNING


def test_the_pause_is_kept_by_the_server(make):
    site = make(IN_TURN | {"pause_seconds": 30})
    person = count(consented(site), 10)
    site.clock.sleep(20)
    assert 'role="timer">10<' in person.press("start").page.text and "kept for 30 minutes" in person.page.text
    site.clock.sleep(10)
    assert trial_data(person.press("start").page)["block"] == 2


def test_whoever_leaves_is_paid_for_the_blocks_that_they_finished_and_is_replaced(make):
    site = make(score_bonus_cents=100)
    people = [count(consented(site, f"did{done}"), *[10] * done) for done in range(3)]
    people[1].press("start")
    people.append(count(consented(site, "withdrew"), 10, 10).press("withdraw"))
    assert study_status(site.workspace, site.clock.now).conditions["s"].active == 3
    site.clock.sleep(TUTORIAL_SECONDS + 1)
    progress = study_status(site.workspace, site.clock.now)
    assert progress.conditions["s"].dropped == 4
    assert progress.left == {"left before block 1": 1, "left in block 2": 1, "left before block 3": 1, "withdrawn": 1}
    assert "$3.00" in people[2].reload().text and not has_button(people[2].page, "start")
    assert paid(site, *people) == [0, 100, 300, 300]


def test_whoever_is_under_the_pass_mark_is_told_so_paid_and_replaced(make):
    site = make(MARKED, per_condition=1)
    failed = consented(site, "failed")
    assert "a score of at least 70%" in failed.page.text
    assert "under the pass mark" in count(failed, 6).page.text and "$1.00" in failed.page.text
    assert not has_button(failed.press("start").page, "start") and failed.trial.started_at is None
    assert paid(site, failed, count(consented(site, "passed"), 7, 0, 0)) == [100, 800]


def test_a_pass_mark_that_an_outage_cost_is_paid_in_full(make):
    site = make(MARKED)
    person = consented(site).press("start")
    heartbeat(site.workspace.store, site.clock), site.clock.sleep(50), heartbeat(site.workspace.store, site.clock)
    person.act("count", dots=1)
    assert "under the pass mark" in person.reload().text and paid(site, person) == [800]


def test_the_next_block_waits_for_the_practice_score_unless_there_can_be_none(make, monkeypatch):
    site = make(MARKED)
    with monkeypatch.context() as patch:
        patch.setattr("crowdtrial.study.trials.engine.score_trial", lambda *which: None)
        slow = count(consented(site, "slow"), 1)
        assert slow.press("start").trial.status is TrialStatus.TUTORIAL
    score_closed_trials(site.workspace)
    assert "under the pass mark" in slow.reload().text

    with monkeypatch.context() as patch:
        patch.setattr("counting.CountingTask.conclude", lambda *given: 1 / 0)
        unlucky = count(consented(site, "unlucky"), 1, 1)
    score_closed_trials(site.workspace)
    assert code_on(count(unlucky, 1).page)


def test_work_that_comes_too_late_in_a_middle_block_earns_that_block(make):
    site = make()
    person = count(consented(site), 10).press("start")
    queued = person.action("count", dots=10)
    site.clock.sleep(600)
    assert person.send(queued, block=2)["stored"] == [queued["id"]]
    assert (person.row.status, person.row.code) == (ParticipantStatus.INCOMPLETE, None)
    assert paid(site, person) == [300]


def test_time_offline_past_the_deadline_earns_nothing_on_withdrawing(make):
    site = make()
    person = count(consented(site), 10).press("start")
    queued = person.action("count", dots=10)
    site.clock.sleep(HOUR)
    person.send(queued, block=2)
    withdraw(site.workspace.store, person.row.token, site.clock.now)
    assert paid(site, person) == [300]


def test_an_outage_is_charged_to_the_block_that_it_hit_and_costs_no_place_in_a_pause(make):
    site = make()
    resting, working = count(consented(site, "resting"), 10, 10), count(consented(site, "working"), 10).press("start")
    heartbeat(site.workspace.store, site.clock)
    site.clock.sleep(HOUR)
    heartbeat(site.workspace.store, site.clock)
    site.clock.sleep(600)
    site.set_run(alive_at=site.clock.now)
    close_overdue(site.workspace.store, site.clock.now)
    assert code_on(count(resting, 20).page)
    assert [[trial.outage_seconds for trial in each.row.trials] for each in (resting, working)] == [
        [0] * 3,
        [0, 120, 0],
    ]
    assert paid(site, resting, working) == [800, 800]


def test_the_score_bonus_is_for_the_mean_of_the_scored_blocks_and_the_best_bonus_is_by_sequence(make):
    site = make({"within": ["conditions"], "practice": {}}, per_condition=2, score_bonus_cents=100, best_bonus_cents=7)
    groups = {"a+b": [], "b+a": []}
    for number in range(4):
        person = consented(site, f"person{number}")
        groups[person.row.sequence].append(person)
    assert "no place left" in site.join("fifth").page.text
    answers = (20, 4, 4), (1, 10, 4)
    people = [count(person, *dots) for group in groups.values() for person, dots in zip(group, answers, strict=True)]
    assert paid(site, *people) == [800 + 30, 800 + 60 + 7, 800 + 30, 800 + 45 + 7]


def test_a_conditions_own_bonus_is_stated_before_its_block_and_paid_so(make):
    site = make(conditions=[CONDITIONS[0], CONDITIONS[1] | {"score_bonus_cents": 200}])
    person = site.join()
    assert "explained before the task" in person.page.text
    pages = [person.press("consent").page.text, count(person, 10).page.text, count(person, 10).page.text]
    assert ["a bonus of up to $1.00" in page for page in pages] == [False, False, True]
    assert paid(site, count(person, 15)) == [875]


def test_someone_between_blocks_keeps_their_design_through_an_edit(make):
    site = make()
    person = count(consented(site), 10)
    edit_study(site.workspace.folder, "conditions.1.minutes", 1)
    edit_study(site.workspace.folder, "design.pause_seconds", 300)
    with open_site(site.workspace.folder, site.clock) as person.site:
        assert trial_data(count(person, 10).press("start").page)["duration"] == 300


def test_a_change_of_corpus_is_refused_until_nobody_has_blocks_left(tmp_path):
    corpora = {"x": {"builtin": "practice"}, "y": {"builtin": "messages"}}
    folder = write_study(tmp_path, "link", corpus=corpora["x"], corpora=corpora, design={"within": ["corpora"]})
    with open_site(folder) as site:
        consented(site)
    edit_study(folder, "corpora.y.builtin", "practice")
    with pytest.raises(UserError, match="p0001 with 2 blocks to go"), open_site(folder, site.clock):
        pass
    site.clock.sleep(HOUR)
    with open_site(folder, site.clock) as site:
        assert site.tables()["participants"].status.tolist() == ["incomplete"]


def test_the_export_has_a_row_for_each_block_begun_and_none_for_those_withdrawn_or_forgotten(make):
    site = make()
    count(consented(site, "whole"), 1, 2, 3), count(consented(site, "half"), 4)
    count(consented(site, "withdrew"), 5, 6).press("withdraw"), count(consented(site, "forgotten"), 7, 8)
    forget(site.workspace, "forgotten", site.clock.now, unpaid=True)
    tables = site.tables()
    assert tables["trials"][["participant", "block", "condition", "status", "practice"]].values.tolist() == [
        ["p0001", 1, "a", "complete", True],
        ["p0001", 2, "a", "complete", False],
        ["p0001", 3, "b", "complete", False],
        ["p0002", 1, "a", "complete", True],
        ["p0002", 2, "a", "active", False],
    ]
    assert tables["counts"][["block", "dots"]].values.tolist() == [[1, 1], [2, 2], [3, 3], [1, 4]]
    assert tables["participants"].condition.tolist() == ["s"] * 3
    assert json.loads((site.workspace.folder / "tables/study.json").read_bytes())["format"] == 3
    starts = {m.seconds: m.detail for m in timeline(site.workspace, "p0001", scores=False) if m.what == "started"}
    assert starts == {0: "block 1, a, practice", 1: "block 2, a", 2: "block 3, b"}


def test_an_action_is_stored_even_if_the_task_then_fails_to_respond(make, monkeypatch):
    person = consented(make()).press("start")
    monkeypatch.setattr("counting.CountingTask.respond", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        person.send(person.action("guess", dots=3))
    assert [entry.data for entry in person.log if entry.name == "guess"] == [{"dots": 3}]


def test_a_busy_server_gives_the_code_and_leaves_only_the_last_score_for_later(make, monkeypatch):
    monkeypatch.setattr("crowdtrial.study.web.waiting_room.LoadGauge.is_busy", lambda self, now: True)
    site = make(MARKED)
    person = count(consented(site), 10, 5, 20)
    assert code_on(person.page) and [trial.score for trial in person.row.trials] == [1, 0.5, None]
    assert not score_closed_trials(site.workspace, only_awaited=True)
    assert paid(site, person) == [800] and person.row.trials[-1].score == 1
