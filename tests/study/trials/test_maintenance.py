import pytest

from crowdtrial.study.participants.places import give_back
from crowdtrial.study.store.models import Participant, ParticipantStatus
from crowdtrial.study.trials.maintenance import close_overdue, heartbeat


def stay_up(site, seconds):
    for _ in range(seconds):
        site.clock.sleep(1)
        heartbeat(site.workspace.store, site.clock)


def test_an_outage_is_recorded_on_the_trials_that_it_hit(site):
    hit = site.started("hit")
    stay_up(site, 10)
    site.clock.sleep(19)
    stay_up(site, 3)
    spared = site.started("spared")
    stay_up(site, 3)
    assert (hit.trial.outage_seconds, spared.trial.outage_seconds) == (20, 0)
    outages = site.tables()["events"].query("event == 'outage'")
    assert outages[["seconds", "value"]].astype(float).values.tolist() == [[10, 20]]


def test_an_outage_counts_for_whoever_gave_up_during_it_and_not_for_whoever_had_left_before(site):
    store = site.workspace.store

    def returns_the_place(person):
        participant_id = person.row.id
        with store.write() as session:
            give_back(session.get(Participant, participant_id), site.clock.now)
        close_overdue(store, site.clock.now)

    before, during = site.started("before"), site.started("during")
    stay_up(site, 2)
    returns_the_place(before)
    site.clock.sleep(19)
    returns_the_place(during)
    stay_up(site, 1)
    close_overdue(store, site.clock.now)
    assert (before.trial.outage_seconds, during.trial.outage_seconds) == (0, 20)
    assert before.row.status is during.row.status is ParticipantStatus.INCOMPLETE


def test_work_queued_through_an_outage_over_the_deadline_is_not_lost(site):
    person = site.started()
    site.clock.sleep(170)
    site.set_run(alive_at=site.clock.now)
    queued = person.action("label_doc", position=0, label=0)
    site.clock.sleep(600)
    close_overdue(site.workspace.store, site.clock.now)
    stay_up(site, 2)
    close_overdue(site.workspace.store, site.clock.now)
    assert person.send(queued, finish=True)["stored"] == [queued["id"]]
    assert (person.row.status, person.trial.outage_seconds) == (ParticipantStatus.COMPLETE, 10)


def test_someone_who_does_not_come_back_after_an_outage_is_closed(site):
    person = site.started()
    stay_up(site, 1)
    site.clock.sleep(600)
    stay_up(site, 23)
    close_overdue(site.workspace.store, site.clock.now)
    assert (person.row.status, person.trial.outage_seconds) == (ParticipantStatus.INCOMPLETE, 179)


def test_outages_are_still_noticed_after_the_clock_has_jumped_forward_and_back(site):
    stay_up(site, 2)
    site.clock.sleep(86_400), stay_up(site, 2)
    ahead = site.started("ahead")
    stay_up(site, 5), ahead.send()
    site.clock.sleep(-86_400), stay_up(site, 1)
    assert ahead.reply["seconds"] == pytest.approx(5) and ahead.trial.outage_seconds == 0

    person = site.started()
    stay_up(site, 2), site.clock.sleep(29), stay_up(site, 1)
    assert person.trial.outage_seconds == 30
