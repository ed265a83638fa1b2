from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import Engine as AnyEngine
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from crowdtrial.study.simulation.browser import code_on, has_button
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import ParticipantStatus, TrialStatus
from crowdtrial.study.trials import intake
from crowdtrial.study.trials.engine import Engine
from crowdtrial.study.trials.intake import SentAction
from crowdtrial.study.trials.maintenance import close_overdue
from crowdtrial.study.workspace import open_workspace
from devtools.studies import write_study
from tests.support.site import FULL, open_site

CHECK = {"question": "Two and two?", "options": ["3", "4"], "answer": "4"}


def actions(person):
    return [(entry.name, entry.seconds) for entry in person.log if entry.kind == EntryKind.ACTION]


def fail_commits(after=0):
    """Makes the database refuse every commit from the given one on. Returns what repairs it."""
    commits = iter(range(after))

    def fail(connection):
        if next(commits, None) is None:
            connection.connection.rollback()
            raise OperationalError("COMMIT", None, Exception("disk full"))

    event.listen(AnyEngine, "commit", fail)
    return lambda: event.remove(AnyEngine, "commit", fail)


def test_an_action_sent_again_is_stored_once_with_its_own_time(site):
    person = site.started()
    action = person.action("label_doc", position=0, label=1)
    site.clock.sleep(9)
    assert person.send(action, action)["stored"] == [action["id"]] * 2
    assert person.send(action)["stored"] == [action["id"]]
    [entry] = [entry for entry in person.log if entry.kind == EntryKind.ACTION]
    assert (entry.seconds, entry.received_seconds) == (1, 10)


def test_times_never_run_ahead_of_the_server_or_backward(site):
    person = site.started()
    future, past = person.action("skip_doc", position=0), person.action("skip_doc", position=1)
    person.send(future | {"seconds": 100}, past | {"seconds": 0})
    assert actions(person) == [("skip_doc", 2), ("skip_doc", 2.001)]


def test_an_action_made_in_time_is_taken_during_the_grace_period_and_counts(site):
    person = site.started()
    words = {0: "oven", 1: "soil", 2: "train", 3: "guitar"}
    in_time = [person.action("volunteer_word", word=word, label=label) for label, word in words.items()]
    site.clock.now = person.trial.deadline
    too_late = person.action("skip_doc", position=0)
    reply = person.send(*in_time, too_late, finish=True)
    assert reply["ended"] and len(reply["stored"]) == 4 and list(reply["refused"]) == [too_late["id"]]
    accuracy = site.tables()["accuracy"]
    assert list(accuracy.seconds) == [0, 180]
    assert accuracy.accuracy[0] == 0.25 < accuracy.accuracy[1] == person.trial.score


def test_a_browser_cannot_end_the_trial_early_or_restart_its_clock(site):
    person = site.started()
    site.clock.sleep(100)
    assert not person.send(finish=True)["ended"]
    assert person.press("start").reply["seconds"] == 100
    assert person.row.code is None


def test_nothing_is_taken_before_the_start(site):
    person = site.join().press("consent")
    assert person.act("volunteer_word", word="oven", label=0)["stored"] == [] == person.log


def test_a_finished_trial_always_shows_the_same_code(site):
    person = site.started().finish()
    assert person.row.status is ParticipantStatus.COMPLETE
    assert code_on(person.page) == code_on(site.join().page) == person.row.code != site.started("bob").finish().row.code


def test_an_abandoned_trial_is_incomplete_and_is_owed_something_only_if_work_was_done(site):
    worker, idler = site.started("worker"), site.started("idler")
    worker.act("label_doc", position=0, label=0)
    site.clock.sleep(1000)
    close_overdue(site.workspace.store, site.clock.now)
    assert [(p.row.status, p.row.code) for p in (worker, idler)] == [(ParticipantStatus.INCOMPLETE, None)] * 2
    assert code_on(worker.reload()) and "You will be paid" in worker.page.text and not worker.row.code
    assert "no work arrived" in idler.reload().text and "You will be paid" not in idler.page.text


def test_someone_who_closes_the_tab_in_the_last_seconds_is_complete(site):
    person = site.started()
    site.clock.now = person.trial.deadline - 5
    person.send()
    close_overdue(site.workspace.store, site.clock.now + 60)
    assert person.row.status is ParticipantStatus.COMPLETE and person.row.code


def test_a_failed_write_is_not_acknowledged_and_works_when_sent_again(site):
    person = site.started()
    action = person.action("label_doc", position=0, label=1)
    repair = fail_commits()
    response = site.browser.request("POST", f"{person.url}/sync", json={"actions": [action]})
    repair()
    assert response.status_code == 503 and action["id"] not in response.text and actions(person) == []
    assert person.send(action)["stored"] == [action["id"]]


def test_no_code_is_issued_until_the_trial_is_stored(site):
    person = site.started()
    site.clock.now = person.trial.deadline
    repair = fail_commits()
    assert site.browser.request("POST", f"{person.url}/sync", json={"finish": True}).status_code == 503
    repair()
    assert (person.row.code, person.trial.status) == (None, TrialStatus.RUNNING)
    assert code_on(person.finish().page)


def test_a_score_that_was_not_stored_costs_no_code_and_comes_later(site):
    person = site.started()
    site.clock.now = person.trial.deadline
    repair = fail_commits(after=1)
    assert site.browser.request("POST", f"{person.url}/sync", json={"finish": True}).status_code == 503
    repair()
    assert person.row.code and person.trial.unscored and person.trial.score is None
    person.send(finish=True), person.send(finish=True)
    assert (person.trial.unscored, person.trial.score) == ("", 0.25)
    assert list(site.tables()["accuracy"].seconds) == [0, 180]


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_submit_whose_round_was_not_stored_still_gets_its_retraining(site, comes_back):
    person = site.started()
    body = {"actions": [person.action("label_doc", position=0, label=1), person.action("submit")]}
    repair = fail_commits(after=1)
    assert site.browser.request("POST", f"{person.url}/sync", json=body).status_code == 503
    repair()
    if comes_back:
        assert person.reply["shown"]["round"] == 1
    person.finish()
    assert list(site.tables()["accuracy"].seconds) == [0, 2, 180]


def test_two_servers_given_the_same_requests_store_each_thing_once(tmp_path, either_database):
    folder = write_study(tmp_path, conditions=[FULL])
    with open_site(folder) as site, open_workspace(folder) as other, ThreadPoolExecutor(6) as pool:
        person, engines = site.started(), [Engine(site.workspace), Engine(other)] * 3

        def at_once(*sent, **options):
            sent = [SentAction(**action) for action in sent]
            return list(pool.map(lambda engine: engine.sync(person.token, sent, site.clock.now, **options), engines))

        for number in range(4):
            replies = at_once(
                person.action("skip_doc", round=number, position=0), person.action("submit", round=number)
            )
            assert all(reply["shown"] == replies[0]["shown"] and len(reply["stored"]) == 2 for reply in replies)
        site.clock.now = person.trial.deadline
        at_once(finish=True)
        assert [
            sum(e.kind == kind for e in person.log) for kind in (EntryKind.ACTION, EntryKind.ROUND, EntryKind.SCORE)
        ] == [8, 5, 6]


def test_any_pattern_of_resending_gives_the_same_log(site):
    people = iter(range(1000))

    @settings(max_examples=10, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3)), max_size=6))
    def check(requests):
        person = site.started(f"w{next(people)}")
        made = [person.action("volunteer_word", word=word, label=0) for word in "abcdefgh"]
        acknowledged = 0
        for again, more in requests:
            person.send(*made[max(acknowledged - again, 0) : acknowledged + more])
            acknowledged += more
        person.send(*made)
        assert actions(person) == [("volunteer_word", second) for second in range(1, 9)]
        person.press("withdraw")

    check()


def test_a_trials_log_has_a_limit(site, monkeypatch):
    monkeypatch.setattr(intake, "MAX_ENTRIES", 4)
    person = site.started()
    assert person.act("skip_doc", position=0)["stored"]
    assert list(person.act("skip_doc", position=1)["refused"].values()) == ["A trial holds at most 4 actions."]


def test_the_comprehension_check_must_be_passed_and_failures_are_logged(tmp_path):
    with open_site(write_study(tmp_path, pages={"comprehension": [CHECK]})) as site:
        person = site.join().press("consent").press("start").press("start", check0="0")
        assert "answer was wrong" in person.page.text and has_button(person.page, "start")
        assert person.press("start", check0="1").trial.status is TrialStatus.RUNNING
        assert list(site.tables()["events"].event) == ["check_failed", "check_failed", "watched"]


def test_withdrawing_stops_the_trial_and_keeps_a_code_that_was_earned(site):
    during, after = site.started("during").press("withdraw"), site.started("after").finish()
    assert "You have withdrawn" in during.page.text and during.row.code is None
    assert during.act("skip_doc", position=0)["stored"] == []
    assert code_on(after.page) == code_on(after.press("withdraw").page) != ""
