"""The ledger and the lock, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.standins.wire import Lost
from crowdtrial.study.payment import adjustments
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.pay import pay
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.statements import PaymentResult
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.market_session import Busy
from crowdtrial.study.recruitment.reset_rehearsal import reset_rehearsal
from crowdtrial.study.store.money import PaymentState, Purpose
from tests.support.recruiting import HOUR, reference_in

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.fixture
def world(either_database, make_world):
    world = make_world("prolific", payment={"score_bonus_cents": 50})
    launch(world.market)
    world.worker = world.work(1, 0.8)
    return world


def lose_the_bonus_call(world, *, delivered):
    def hook(call, deliver):
        if not call.name.endswith("/pay/"):
            return deliver()
        world.states_at_the_call = {row.purpose: row.state for row in world.market.snapshot().ledger.values()}
        if delivered:
            deliver()
        raise Lost

    world.standin.hook = hook
    outcome = world.pay()[world.worker.name]
    world.standin.hook = None
    return outcome


def test_a_lost_reply_is_settled_from_prolifics_records(world):
    reference = reference_in(lose_the_bonus_call(world, delivered=True))
    assert world.states_at_the_call == {Purpose.REWARD: PaymentState.PAID, Purpose.SCORE: PaymentState.UNKNOWN}
    assert world.pay()[world.worker.name].result is PaymentResult.WAITING
    with pytest.raises(UserError, match="on its way"):
        adjustments.mark_not_paid(world.market, reference)

    world.wait(HOUR)
    with pytest.raises(UserError, match="records show"):
        adjustments.mark_not_paid(world.market, reference)
    assert world.pay_and_confirm()[world.worker.name].result is PaymentResult.PAID
    assert world.received() == {world.worker.worker: 140}


def test_a_lost_request_is_sent_again_only_on_the_researchers_word(world):
    reference = reference_in(lose_the_bonus_call(world, delivered=False))
    world.wait(48 * HOUR)
    assert world.pay()[world.worker.name].result is PaymentResult.WAITING
    assert world.received() == {world.worker.worker: 100}
    with pytest.raises(UserError, match="may have been paid"):
        adjustments.cancel(world.market, reference)

    adjustments.mark_not_paid(world.market, reference)
    assert world.pay_and_confirm()[world.worker.name].result is PaymentResult.PAID
    assert world.received() == {world.worker.worker: 140}


def test_of_many_who_enter_one_intent_at_once_one_succeeds(world):
    due = Due("extra-1", Purpose.EXTRA, 10, "Thanks", world.market.snapshot().people[0])
    ledger = Ledger(world.workspace, world.now)
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(lambda _: ledger.enter(due, PaymentState.UNKNOWN), range(6))) == 1
    ledger.close(due.token, PaymentState.PAID, world.now)
    ledger.close(due.token, PaymentState.FAILED, world.now)
    assert not ledger.enter(replace(due, is_repeat=True), PaymentState.UNKNOWN)
    assert world.market.snapshot().ledger[due.token].state is PaymentState.PAID


def test_commands_take_turns(world):
    with world.market.money_lock(), pytest.raises(Busy):
        pay(world.new_market())
    desks = [replace(world.new_market(), patience=60) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(pay, desks))
    assert world.received() == {world.worker.worker: 140}

    reset_rehearsal(world.workspace, simulated=False)
    snapshot = world.market.snapshot()
    assert (snapshot.ledger, snapshot.batches, snapshot.submissions, world.received()) == ({}, [], [], {})
