"""Lost requests and replies, throttling, paging and two commands at once, on the marketplaces that have an API."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from crowdtrial.hits.marketplace import BatchState, MarketplaceError, NotYet, OutcomeUnknown, Refused
from crowdtrial.hits.standins.wire import Reply, json_reply
from tests.hits.rig import DAY, OFFER, bonus_for, lose_reply, lose_request

CALLS = {
    "mturk": {"create": "CreateHIT", "list": "ListAssignmentsForHIT", "pay": "SendBonus"},
    "prolific": {"create": "POST /studies/", "list": "GET /submissions/", "pay": "POST /bulk-bonus-payments/{id}/pay/"},
}
THROTTLED = {
    "mturk": json_reply(400, {"__type": "ThrottlingException", "message": "Rate exceeded"}),
    "prolific": Reply(429),
}


class Killed(BaseException):
    pass


def kill(deliver):
    deliver()
    raise Killed


@pytest.fixture(params=CALLS)
def name(request):
    return request.param


def at_call(rig, number, action):
    """Interferes with the call of that number. The list that is returned fills when it is reached."""
    counter, reached = itertools.count(), []

    def hook(call, deliver):
        if next(counter) != number:
            return deliver()
        reached.append(call.name)
        return action(deliver)

    rig.standin.hook = hook
    return reached


def recruit(market):
    batch = market.publish("first", OFFER, 2)
    market.set_places(batch.id, 4)


@pytest.mark.parametrize("later", [0, 2 * DAY])
@pytest.mark.parametrize("fault", [lose_request, lose_reply, kill])
def test_a_fault_at_any_call_of_publishing_leaves_one_batch(make_rig, name, fault, later, tmp_path):
    for number in itertools.count():
        rig = make_rig(name, folder=tmp_path / str(number))
        reached = at_call(rig, number, fault)
        with suppress(MarketplaceError, Killed):
            recruit(rig.market)
        if not reached:
            break
        rig.now += later
        recruit(rig.market)
        assert [(each.places, each.published) for each in rig.standin.truth().batches] == [(4, True)], reached
    assert number >= 5


@pytest.mark.parametrize("second_goes_first", [True, False])
def test_a_second_command_at_any_call_of_publishing_leaves_one_batch(make_rig, name, second_goes_first, tmp_path):
    for number in itertools.count():
        rig = make_rig(name, folder=tmp_path / str(number))

        def overlap(deliver, rig=rig):
            reply = None if second_goes_first else deliver()
            recruit(rig.open())
            return reply or deliver()

        reached = at_call(rig, number, overlap)
        recruit(rig.market)
        assert [(each.places, each.published) for each in rig.standin.truth().batches] == [(4, True)], reached
        if not reached:
            break


def test_threads_that_publish_at_once_over_http_get_one_batch(make_rig, name):
    rig = make_rig(name, http=True)
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: rig.open().publish("first", OFFER, 2).id, range(4)))
    assert ids == {each.id for each in rig.standin.truth().batches}
    assert len(ids) == 1


def test_a_batch_is_found_again_without_the_notes(make_rig, name):
    rig = make_rig(name)
    batch = rig.publish()
    rig.forget_notes()
    rig.now += 2 * DAY
    assert rig.publish().id == batch.id


@pytest.mark.parametrize("http", [False, True])
@pytest.mark.parametrize("fault", [lose_reply, lambda deliver: deliver() and Reply(503)])
def test_a_payment_without_a_clear_answer_is_unknown_and_not_resent(make_rig, name, http, fault):
    rig = make_rig(name, http=http)
    rig.publish()
    rig.intercept(CALLS[name]["pay"], fault)
    with pytest.raises(OutcomeUnknown):
        rig.pay(bonus_for(rig.work()))
    assert len(rig.payments()) == 1


def test_a_read_is_tried_three_times(make_rig, name):
    rig = make_rig(name)
    batch = rig.publish()
    rig.intercept(CALLS[name]["list"], lose_reply, times=2)
    assert rig.market.submissions(batch.id) == []
    rig.intercept(CALLS[name]["list"], lose_reply, times=3)
    with pytest.raises(NotYet):
        rig.market.submissions(batch.id)


def test_throttling_is_waited_out_with_growing_pauses(make_rig, name):
    rig = make_rig(name, http=True)
    rig.intercept(CALLS[name]["create"], lambda deliver: THROTTLED[name], times=4)
    assert rig.publish().state is BatchState.OPEN
    assert (rig.pauses, len(rig.standin.truth().batches)) == ([0.5, 1, 2, 4], 1)


def test_endless_throttling_is_known_to_have_paid_nothing(make_rig, name):
    rig = make_rig(name)
    rig.publish()
    rig.intercept(CALLS[name]["pay"], lambda deliver: THROTTLED[name], times=99)
    with pytest.raises(NotYet, match="limiting"):
        rig.pay(bonus_for(rig.work()))
    assert not rig.payments()


def test_listings_are_complete_around_exactly_one_full_page(make_rig, name):
    rig = make_rig(name, **({"batch_size": 101} if name == "mturk" else {}))
    batch = rig.publish(101)
    for count in (99, 100, 101):
        while len(rig.visits) < count:
            rig.work()
        assert [each.worker for each in rig.market.submissions(batch.id)] == [each.worker for each in rig.visits]


def test_without_funds_nothing_is_published_or_paid(make_rig, name):
    rig = make_rig(name, balance_cents=300)
    with pytest.raises(Refused, match="insufficient funds"):
        rig.publish(2)
    assert not any(each.published for each in rig.standin.truth().batches)
    assert rig.publish(1).places == 1
    with pytest.raises(Refused, match="insufficient funds"):
        rig.pay(bonus_for(rig.work()))
    assert not rig.payments()


def test_barring_keeps_people_out_of_present_and_future_batches(make_rig, name):
    rig = make_rig(name)
    early, late, free = map(rig.standin.worker_id, (1, 2, 3))
    rig.market.bar([early, "link-visitor"])
    rig.publish()
    rig.market.bar([early, late])
    rig.publish(key="second")
    assert [bool(rig.standin.accept(worker)) for worker in (early, late, free)] == [False, False, True]
    calls = rig.record()
    rig.open().bar([early, late])
    assert calls == []


def test_a_place_that_is_returned_or_abandoned_is_offered_again(make_rig, name):
    rig = make_rig(name)
    batch = rig.publish(2)
    returned, _ = rig.accept(), rig.accept()
    counts = [rig.market.batch(batch.id)]
    rig.standin.give_back(returned)
    counts.append(rig.market.batch(batch.id))
    rig.now += OFFER.allowed_minutes * 60
    counts.append(rig.market.batch(batch.id))
    assert [(each.open_places, each.working) for each in counts] == [(0, 2), (1, 1), (2, 0)]


def test_a_refusal_does_not_repeat_a_workers_id(make_rig, name):
    rig = make_rig(name)
    rig.publish()
    work = rig.work()
    said = f"Worker {work.worker} is suspended."
    refusal = {"__type": "RequestError", "Message": said, "error": {"detail": {"participant": [said]}}}
    rig.intercept(CALLS[name]["pay"], lambda deliver: json_reply(400, refusal))
    with pytest.raises(Refused, match="is suspended") as caught:
        rig.pay(bonus_for(work))
    assert work.worker not in str(caught.value)
