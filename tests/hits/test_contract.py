"""What `Marketplace` promises, on every marketplace, in-process and over HTTP."""

from dataclasses import replace

import pytest

from crowdtrial.config.modes import Mode
from crowdtrial.hits.arrival import Arrival, Entrance
from crowdtrial.hits.marketplace import BatchState, NotYet, Refused, SubmissionStatus
from crowdtrial.hits.policy import policy_for
from tests.hits.rig import DAY, HOUR, OFFER, REASON, SECRET, bonus_for, query_of, submission_of

RIGS = {
    "mturk": ("mturk", {}),
    "mturk-link-and-code-http": ("mturk", {"http": True, "hit": "link-and-code"}),
    "prolific": ("prolific", {}),
    "prolific-http": ("prolific", {"http": True}),
    "open-link": ("link", {}),
    "single-use-links": ("link", {"single_use": True}),
}


@pytest.fixture(params=RIGS)
def rig(request, make_rig):
    marketplace, options = RIGS[request.param]
    return make_rig(marketplace, **options)


where_money_moves = pytest.mark.parametrize(
    "rig", [name for name, (kind, _) in RIGS.items() if kind != "link"], indirect=True
)


def test_a_published_batch_is_open_and_listed(rig):
    batch = rig.publish(3)
    assert (batch.key, batch.state, batch.reward_cents) == ("first", BatchState.OPEN, 150)
    assert (batch.places, batch.open_places, batch.working) == (3, 3, 0)
    assert rig.open().batches() == [batch] == [rig.market.batch(batch.id)]


def test_a_key_is_published_once_even_days_later(rig):
    batch = rig.publish(3)
    rig.now += 2 * DAY
    assert rig.open().publish("first", OFFER, 5).id == batch.id
    assert rig.publish(2, "second").id != batch.id
    assert [(each.key, each.places) for each in rig.standin.truth().batches] == [("first", 3), ("second", 2)]


def test_another_study_in_the_account_is_kept_apart(rig, tmp_path):
    other = rig.open(secret="another study", folder=tmp_path / "other")
    theirs, ours = other.publish("first", OFFER, 1), rig.publish(2)
    assert theirs.id != ours.id
    assert (other.batches(), rig.market.batches()) == ([theirs], [ours])


@pytest.mark.parametrize(("places", "url"), [(0, OFFER.entry_url), (1, "http://study.example/join")])
def test_no_places_or_plain_http_is_refused(rig, places, url):
    with pytest.raises(Refused):
        rig.publish(places, entry_url=url)
    assert not rig.standin.truth().batches


def test_the_server_reads_the_same_ids_as_the_marketplace_holds(rig):
    rig.publish()
    rig.standin.trial_url = "http://127.0.0.1:8123"
    place = rig.accept()
    assert place.url.startswith("http://127.0.0.1:8123/join?")
    arrival = policy_for(rig.settings).read_arrival(
        query_of(place.url), Entrance(Mode.REHEARSAL, SECRET, rig.standin.url)
    )
    assert arrival == Arrival(place.worker, place.assignment, place.batch)


def test_places_run_out_and_can_be_added(rig):
    batch = rig.publish(2)
    rig.work(), rig.work()
    assert (rig.accept(), rig.market.batch(batch.id).open_places) == (None, 0)
    for total in (3, 3, 1):
        grown = rig.market.set_places(batch.id, total)
        assert (grown.places, grown.open_places, grown.state) == (3, 1, BatchState.OPEN)
    assert rig.accept()
    assert not rig.accept()


def test_one_person_gets_one_place_in_a_batch(rig):
    rig.publish()
    worker = rig.standin.worker_id(1)
    assert rig.standin.accept(worker)
    assert not rig.standin.accept(worker)


def test_closing_stops_newcomers_and_lets_workers_finish(rig):
    batch = rig.publish()
    place = rig.accept()
    rig.market.close(batch.id), rig.market.close(batch.id)
    closed = rig.market.batch(batch.id)
    assert (closed.state, closed.open_places, rig.accept()) == (BatchState.CLOSED, 0, None)
    work = rig.finish(place)
    assert rig.status(work) is SubmissionStatus.SUBMITTED
    if rig.policy.moves_money:
        rig.market.approve(work)
        assert rig.payments() == [("reward", place.worker, 150)]
    with pytest.raises(Refused):
        rig.market.resume(batch.id)


def test_pausing_takes_a_batch_off_offer(rig):
    batch = rig.publish()
    rig.market.pause(batch.id), rig.market.pause(batch.id)
    assert not rig.accept()
    if rig.settings.marketplace == "mturk":
        assert rig.market.batch(batch.id).state is BatchState.CLOSED
    else:
        assert rig.market.batch(batch.id).state is BatchState.PAUSED
        rig.market.resume(batch.id), rig.market.resume(batch.id)
        assert rig.accept()


def test_adding_places_reopens_a_closed_batch_except_on_mturk(rig):
    batch = rig.publish(1)
    rig.market.close(batch.id)
    if rig.policy.largest_batch:
        with pytest.raises(Refused, match="Publish another"):
            rig.market.set_places(batch.id, 2)
    else:
        assert rig.market.set_places(batch.id, 2).open_places == 2


def test_a_submission_carries_its_ids_and_code(rig):
    batch = rig.publish()
    work = rig.finish(rig.accept(), " k7pq <&> é ")
    (listed,) = rig.market.submissions(batch.id)
    assert replace(listed, code=work.code, accepted_at=None, submitted_at=None) == work
    assert (listed.code == work.code) == rig.policy.code_is_personal


@where_money_moves
def test_an_approval_pays_once_and_is_final(rig):
    rig.publish()
    work = rig.work()
    rig.market.approve(work), rig.open().approve(work)
    with pytest.raises(Refused, match="already approved"):
        rig.market.reject(work, REASON)
    assert (rig.status(work), rig.payments()) == (SubmissionStatus.APPROVED, [("reward", work.worker, 150)])


@where_money_moves
def test_a_rejection_needs_a_reason_pays_nothing_and_can_be_reversed(rig):
    rig.publish()
    work = rig.work()
    with pytest.raises(Refused, match="reason"):
        rig.market.reject(work, " ")
    rig.market.reject(work, REASON), rig.market.reject(work, REASON)
    assert (rig.status(work), rig.payments()) == (SubmissionStatus.REJECTED, [])
    rig.market.approve(work)
    assert rig.payments() == [("reward", work.worker, 150)]


@where_money_moves
def test_work_that_is_not_handed_in_has_to_wait(rig):
    rig.publish()
    place = rig.accept()
    with pytest.raises(NotYet):
        rig.market.approve(submission_of(place))
    assert rig.market.bonuses(place.batch, place.assignment) == rig.payments() == []


@where_money_moves
def test_nobody_is_approved_under_another_persons_assignment(rig):
    rig.publish()
    with pytest.raises(Refused, match="another"):
        rig.market.approve(replace(rig.work(), worker=rig.standin.worker_id(99)))
    assert not rig.payments()


@where_money_moves
def test_a_bonus_is_paid_on_sending_and_then_recorded(rig):
    rig.publish()
    bonus = bonus_for(rig.work(), 1205)
    ticket = rig.market.prepare_bonus(bonus)
    assert not rig.payments()
    rig.market.send_bonus(bonus, ticket)
    assert rig.payments() == [("bonus", bonus.worker, 1205)]
    rig.now += HOUR
    (paid,) = rig.market.bonuses(bonus.batch, bonus.assignment)
    assert (paid.cents, paid.token) == (1205, "best" if rig.policy.bonus_is_repeatable else None)


@pytest.mark.parametrize("later", [0, 2 * DAY])
@where_money_moves
def test_a_repeated_bonus_pays_again_only_where_the_policy_says_so(rig, later):
    rig.publish()
    work = rig.work()
    rig.pay(bonus_for(work))
    rig.now += later
    rig.pay(bonus_for(work))
    rig.pay(bonus_for(work, token="top-up"))
    assert len(rig.payments()) == (2 if rig.policy.bonus_is_repeatable else 3)


@pytest.mark.parametrize("change", [{"cents": 0}, {"cents": -5}, {"reason": " "}])
@where_money_moves
def test_an_empty_bonus_is_refused(rig, change):
    rig.publish()
    with pytest.raises(Refused):
        rig.pay(replace(bonus_for(rig.work()), **change))
    assert not rig.payments()


@where_money_moves
def test_a_bonus_before_submission_waits_only_where_the_policy_says_so(rig):
    rig.publish()
    place = rig.accept()
    if rig.policy.compensation_places:
        with pytest.raises(NotYet):
            rig.pay(bonus_for(place))
        rig.finish(place)
    else:
        with pytest.raises(Refused):
            rig.market.publish_compensation("sorry", [place.worker], 50, "Sorry.")
    rig.pay(bonus_for(place))
    assert rig.payments() == [("bonus", place.worker, 125)]


@where_money_moves
def test_the_account_is_charged_what_the_fees_predict(rig):
    before, fees = rig.market.account().balance_cents, rig.policy.fees
    batch = rig.publish(3)
    work = rig.work()
    rig.market.approve(work), rig.pay(bonus_for(work, 300)), rig.market.close(batch.id)
    charged = rig.standin.truth().charged_cents
    assert charged == {"mturk": 540, "prolific": 630}[rig.settings.marketplace]
    assert 0 <= fees.reward_cost(150) + fees.bonus_cost(300) - charged <= 4
    assert rig.market.account().balance_cents == before - charged


def test_no_worker_id_is_written_to_the_clients_files(rig):
    rig.publish()
    work = rig.work()
    if rig.policy.moves_money:
        rig.market.approve(work), rig.pay(bonus_for(work))
    rig.market.bar([work.worker])
    (notes,) = (rig.folder / "marketplace").glob("*-rehearsal.json")
    assert work.worker not in notes.read_text() + repr(work) + repr(bonus_for(work))
