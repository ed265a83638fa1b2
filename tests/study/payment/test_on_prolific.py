"""Where Prolific differs from the other marketplaces, from the researcher's side."""

import time

from crowdtrial.study.payment import adjustments
from crowdtrial.study.payment.pay import plan_payments
from crowdtrial.study.recruitment.launch import launch, stop, top_up_places
from tests.support.commands import command, command_json
from tests.support.recruiting import DAY, HOUR, reference_in

ONE_PLACE = {"conditions": [{"name": "a"}], "per_condition": 1}


def test_a_full_study_is_topped_up_and_can_be_stopped(make_world):
    world = make_world("prolific", **ONE_PLACE)
    launch(world.market)
    world.work(1, excluded=True)
    assert top_up_places(world.market).added == 1
    last = world.work(2)
    assert top_up_places(world.market).stopped
    world.standin.give_back(last.place)
    assert world.places() == [2] and world.accept(3) is None


def test_a_raise_on_the_site_is_in_the_ledger_and_is_not_paid_again_as_a_floor_bonus(make_world):
    world = make_world("prolific", conditions=[{"name": "a"}])
    launch(world.market)
    early = world.work(1, seconds=900)
    world.pay()
    late = world.work(2, seconds=900)
    world.standin.raise_reward(early.place.batch, 180)
    assert launch(world.market).stopped and world.places() == [2]
    results = world.pay_and_confirm()
    assert world.received() == {early.worker: 200, late.worker: 200}, "$8 an hour for 15 minutes"
    assert [results[each.name].paid_cents for each in (early, late)] == [200, 200]


def test_an_accepted_bonus_is_not_paid_until_it_shows_and_is_never_sent_again_unasked(make_world):
    world = make_world("prolific", payment={"score_bonus_cents": 100}, **ONE_PLACE)
    launch(world.market)
    worker = world.work(1, 0.4)
    world.standin.drop_bonuses()
    statement = world.pay()[worker.name]
    assert (statement.result, statement.paid_cents) == ("waiting", 100) and "accepted" in statement.notes[0]
    world.wait(DAY)
    assert "--not-paid" in world.pay()[worker.name].notes[0] and world.received() == {worker.worker: 100}
    adjustments.mark_not_paid(world.market, reference_in(statement))
    assert world.pay_and_confirm()[worker.name].paid_cents == world.received()[worker.worker] == 140


def test_a_decliner_who_never_returns_is_pointed_out_replaced_and_counted_against_the_cap(make_world):
    world = make_world("prolific", **ONE_PLACE)
    launch(world.market)
    decliner = world.arrive(world.accept(1), consent=False)
    world.standin.hand_in_declined(decliner.place)
    assert "or Prolific approves it on 2026-06-18" in world.pay()[decliner.name].notes[0]
    assert top_up_places(world.market).added == 1 and plan_payments(world.market).budget.held == 2 * 141
    stop(world.market), world.wait(22 * DAY)
    assert world.pay()[decliner.name].paid_cents == 100


def test_a_draft_admits_nobody_and_launch_publishes_it_as_the_file_then_stands(make_world):
    world = make_world("prolific", now=time.time())
    assert command_json("launch", world.folder, "--draft")["places"] == 4
    assert world.places() == [] and world.accept(1) is None and not world.run().launched
    world.edit("recruitment.per_condition", 1)
    assert command_json("launch", world.folder)["added"] == 2 and world.places() == [2]
    assert "published already" in str(command("launch", world.folder, "--draft").exception)
    assert "Only Prolific" in str(command("launch", make_world("link", folder="link").folder, "--draft").exception)


def test_collect_fetches_demographics_and_status_sets_the_ledger_beside_the_charges(make_world):
    world = make_world("prolific", now=time.time() - 3 * HOUR)
    launch(world.market)
    worker, decliner = world.work(1), world.arrive(world.accept(2), consent=False)
    world.pay()
    command_json("collect", world.folder)
    assert "age" in world.participant(worker).demographics and world.participant(decliner).demographics is None
    said = command_json("status", world.folder)
    assert (said["charged_cents"], said["money"]["spent"]) == (world.standin.truth().charged_cents, 141)
    assert "has charged $1.40; the ledger" in command("status", world.folder).output


def test_the_charges_include_bonuses_once_a_later_run_has_seen_them_paid(make_world):
    world = make_world("prolific", payment={"score_bonus_cents": 100})
    launch(world.market)
    world.work(1, score=1)
    world.pay_and_confirm()
    assert world.market.snapshot().batches[0].charged_cents == world.standin.truth().charged_cents == 280
