"""Stopping and growing a study that is full, under each reading of what Prolific does."""

import pytest

from crowdtrial.hits.marketplace import BatchState, OutcomeUnknown, Refused
from crowdtrial.hits.standins.wire import json_reply
from tests.hits.rig import lose_reply, lose_request

PATCH, TRANSITION = "PATCH /studies/{id}/", "POST /studies/{id}/transition/"


@pytest.fixture
def rig(make_rig):
    return make_rig("prolific")


def full(rig):
    batch = rig.publish(1)
    rig.work()
    return batch.id


def seen(rig):
    (batch,) = rig.open().batches()
    return batch.state, batch.places, batch.open_places


@pytest.mark.parametrize("how", ["close", "pause"])
@pytest.mark.parametrize("submitted", [False, True])
def test_a_full_study_is_open_until_it_is_stopped_and_then_offers_no_returned_place(rig, how, submitted):
    batch, place = rig.publish(1), rig.accept()
    if submitted:
        rig.finish(place)
    assert seen(rig) == (BatchState.OPEN, 1, 0)
    getattr(rig.market, how)(batch.id)
    assert seen(rig) == (BatchState.CLOSED, 1, 0)
    rig.standin.give_back(place)
    assert not rig.accept()


def test_a_full_study_that_will_not_stop_is_seen_to_reopen_and_is_stopped_then(rig):
    rig.standin.terms.stops_when_full = False
    batch, place = rig.publish(1), rig.accept()
    rig.market.close(batch.id)
    rig.standin.give_back(place)
    assert seen(rig) == (BatchState.OPEN, 1, 1)
    rig.market.close(batch.id)
    assert not rig.accept()


@pytest.mark.parametrize("raise_reopens", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
def test_added_places_are_started_only_if_they_need_it(rig, raise_reopens, stopped):
    rig.standin.terms.raise_reopens, batch = raise_reopens, full(rig)
    if stopped:
        rig.market.close(batch)
    calls = rig.record()
    assert rig.market.set_places(batch, 2).open_places == 1
    assert (TRANSITION in calls) != raise_reopens
    assert rig.accept()
    assert seen(rig) == (BatchState.OPEN, 2, 0)


@pytest.mark.parametrize("call", [PATCH, TRANSITION])
@pytest.mark.parametrize("fault", [lose_request, lose_reply])
def test_an_interrupted_raise_is_finished_by_the_next(rig, call, fault):
    batch = full(rig)
    rig.intercept(call, fault)
    with pytest.raises(OutcomeUnknown):
        rig.market.set_places(batch, 3)
    is_done = (call, fault) == (TRANSITION, lose_reply)
    assert seen(rig) == ((BatchState.OPEN, 3, 2) if is_done else (BatchState.OPEN, 1, 0))
    assert rig.open().set_places(batch, 3).open_places == 2
    rig.standin.move_on_site(batch, "STOP")
    assert seen(rig) == (BatchState.CLOSED, 3, 0), "the researcher's stop is taken for an unfinished raise"


@pytest.mark.parametrize("then", ["close", "want fewer", "be refused"])
def test_added_places_that_are_given_up_are_never_offered(rig, then):
    batch = full(rig)
    rig.intercept(PATCH, lose_reply)
    with pytest.raises(OutcomeUnknown):
        rig.market.set_places(batch, 3)
    if then == "close":
        rig.market.close(batch)
    else:
        rig.intercept(TRANSITION, lambda deliver: json_reply(400, {}), times=int(then == "be refused"))
        with pytest.raises(Refused, match="Launch again"):
            rig.market.set_places(batch, 2 if then == "want fewer" else 3)
    assert (seen(rig), rig.accept()) == ((BatchState.CLOSED, 3, 0), None)


def test_a_paused_study_stays_paused_when_it_grows(rig):
    batch = rig.publish(2)
    rig.market.pause(batch.id)
    assert rig.market.set_places(batch.id, 3).state is BatchState.PAUSED
