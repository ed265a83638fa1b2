"""Failures that the users of other harnesses have met."""

import pytest

from crowdtrial.study.participants.admission import Admission
from crowdtrial.study.payment.review import review
from crowdtrial.study.payment.rules.matching import MatchKind
from crowdtrial.study.payment.rules.statements import PaymentResult
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.store.models import Participant, ParticipantStatus
from tests.support.recruiting import HOUR


def test_an_assignment_id_reissued_to_a_second_worker(make_world):
    world = make_world(payment={"best_bonus_cents": 200}, conditions=[{"name": "a"}])
    launch(world.market)
    first = world.work(1, 0.9, hand_in=False)
    world.wait(2 * HOUR)
    second = world.work(2, 0.4)
    assert second.place.assignment == first.place.assignment

    world.pay()
    assert world.received() == {second.worker: 100}
    world.take_compensation(first.worker, second.worker)
    world.pay()
    assert world.received() == {first.worker: 300, second.worker: 100}


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_a_trial_finished_but_never_submitted(make_world, marketplace):
    world = make_world(marketplace)
    launch(world.market)
    worker = world.work(1, hand_in=False)
    assert world.pay()[worker.name].result is PaymentResult.WAITING
    assert not world.received()
    assert not world.places("compensation"), "they can still submit, and would be paid twice"

    world.wait(2 * HOUR)
    world.pay()
    world.take_compensation(worker.worker)
    assert world.pay_and_confirm()[worker.name].result is PaymentResult.PAID
    assert world.received() == {worker.worker: 100}


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_a_bonus_due_before_the_submission_is_listed(make_world, marketplace):
    world = make_world(marketplace, payment={"score_bonus_cents": 50})
    launch(world.market)
    worker = world.work(1, 0.8, hand_in=False)
    outcome = world.pay()[worker.name]
    assert (outcome.result, outcome.paid_cents) == (PaymentResult.WAITING, 0)
    assert any(note.startswith("score $0.40") for note in outcome.notes)

    world.standin.hand_in(worker.place, worker.code)
    assert world.pay_and_confirm()[worker.name].result is PaymentResult.PAID
    assert world.received() == {worker.worker: 140}
    assert not world.places("compensation")


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_a_listing_of_exactly_one_full_page(make_world, marketplace):
    """Both clients ask for pages of 100."""
    world = make_world(marketplace, per_condition=50, recruitment={"mturk": {"batch_size": 100}})
    launch(world.market)
    for number in range(99):
        world.standin.hand_in(world.accept(number), "")
    last = world.work(99)
    collected = collect(world.market)
    assert (collected.submissions, collected.matched) == (100, 1)
    world.pay()
    assert world.received() == {last.worker: 100}


def test_one_worker_holding_two_hits(make_world):
    world = make_world(recruitment={"mturk": {"batch_size": 2}})
    launch(world.market)
    one, two = (world.accept(1, batch.id) for batch in world.standin.truth().batches)
    worker = world.finish(world.arrive(one))
    assert world.arrive(two).token is None
    for place in (one, two):
        world.standin.hand_in(place, worker.code)
        world.wait(5)

    outcome = world.pay()[worker.name]
    assert world.received() == {worker.worker: 100}
    assert outcome.result is PaymentResult.WAITING
    assert [(c.assignment, c.finding, c.action) for c in review(world.market.snapshot())] == [
        (two.assignment, MatchKind.SECOND, "undecided")
    ]


def test_a_code_shared_between_workers(make_world):
    world = make_world()
    launch(world.market)
    honest, borrower = world.work(1, hand_in=False), world.accept(2)
    world.standin.hand_in(borrower, honest.code)
    world.pay()
    assert not world.received(), "the first to hand a code in need not be the one who earned it"

    world.standin.hand_in(honest.place, honest.code)
    assert [(each.where, each.why) for each in collect(world.market).unmatched] == [
        (borrower.assignment, MatchKind.SHARED_CODE)
    ]
    assert [match.action for match in review(world.market.snapshot())] == ["undecided", "approve"]
    world.pay()
    assert world.received() == {honest.worker: 100}


def test_test_runs_do_not_count_in_live_quotas(make_world):
    settings = {"recruitment": {"public_url": "https://127.0.0.1:1"}, "payment": {"budget_cents": 2000}}
    rehearsal = make_world("link", **settings)
    launch(rehearsal.market)
    rehearsal.work(1), rehearsal.work(2), rehearsal.pay()

    live = make_world("link", **settings)
    live.go_live()
    token = Admission(live.workspace).preview("a", live.now)
    with live.workspace.store.write() as session:
        preview = session.query(Participant).filter_by(token=token).one()
        preview.status, preview.code = ParticipantStatus.COMPLETE, "PREVIEW"
    launch(live.market, pilot=1)
    pilot = live.finish(live.follow_link("pilot"))
    assert launch(live.market).missing == 4

    progress = study_status(live.workspace, live.now)
    assert [standing.usable for standing in progress.conditions.values()] == [0, 0]
    assert (progress.pilots, progress.money.spent) == (1, 0)
    assert {name: outcome.paid_cents for name, outcome in live.pay().items()} == {pilot.name: 100}
