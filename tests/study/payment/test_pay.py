import csv
import stat

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import Bonus
from crowdtrial.study.participants.withdrawal import withdraw
from crowdtrial.study.payment import adjustments
from crowdtrial.study.payment.pay import pay, plan_payments
from crowdtrial.study.payment.payout_sheet import sheet_path
from crowdtrial.study.payment.review import decide, review
from crowdtrial.study.payment.rules.statements import PaymentResult
from crowdtrial.study.recruitment.check import check_study
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import delete_hits, launch, stop
from crowdtrial.study.store.models import ParticipantStatus, TrialStatus
from crowdtrial.study.store.money import Decision
from crowdtrial.study.web.promised_pay import terms_for
from tests.support.recruiting import DAY, HOUR, LONG_REASON, MARKETPLACES, reference_in

ONE_CONDITION = {"conditions": [{"name": "a"}]}


def sheet(world):
    with sheet_path(world.workspace).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("marketplace", "charged"), [("mturk", 600), ("prolific", 704), ("link", 500)])
def test_everyone_who_did_the_work_is_paid_once_and_the_best_gets_the_bonus(make_world, marketplace, charged):
    world = make_world(marketplace, per_condition=3, payment={"best_bonus_cents": 200}, **ONE_CONDITION)
    launch(world.market)
    spammer, early, late = world.work(1, 0.2, excluded=True), world.work(2, 0.7), world.work(3, 0.7)
    world.pay()
    assert set(world.received().values()) == {100}, "someone better may still come"

    stop(world.market)
    assert {outcome.result for outcome in world.pay_and_confirm().values()} == {PaymentResult.PAID}
    assert world.received() == {spammer.worker: 100, early.worker: 300, late.worker: 100}
    assert world.standin.truth().charged_cents <= plan_payments(world.market).budget.spent == charged


def test_the_best_bonus_waits_for_those_still_working_and_never_moves_once_paid(make_world):
    world = make_world("link", per_condition=3, payment={"best_bonus_cents": 200}, **ONE_CONDITION)
    launch(world.market)
    first, second = world.work(1, 0.5), world.arrive(world.accept(2))
    assert stop(world.market) == 1
    assert world.pay()[second.name].notes == ["still working"]
    world.finish(second, 0.6)
    assert "stopped short" in plan_payments(world.market).warnings[0]
    world.pay()

    launch(world.market)
    assert "bonus" in {finding.topic for finding in check_study(world.market)}
    third = world.work(3, 0.9)
    assert "bonus" not in " ".join(terms_for(world.workspace, world.participant(third)).sentences)
    world.pay()
    assert world.received() == {first.worker: 100, second.worker: 300, third.worker: 100}


def test_a_slow_condition_is_raised_to_prolifics_floor(make_world):
    world = make_world("prolific", per_condition=3)
    launch(world.market)
    seconds, people = {"a": [500, 600, 2000], "b": [300, 400, 2000]}, []
    for number in range(6):
        visitor = world.arrive(world.accept(number))
        people.append(world.finish(visitor, seconds=seconds[visitor.condition].pop()))
        world.standin.hand_in(visitor.place, "")
        if number == 1:
            world.pay()
            assert set(world.received().values()) == {100}, "the medians are not final"
    world.pay()
    # A median of 600 s at $8.00 an hour is $1.33⅓; one of 400 s is under the reward.
    assert world.received() == {p.worker: 134 if p.condition == "a" else 100 for p in people}


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_compensation(make_world, marketplace):
    world = make_world(marketplace, per_condition=4, recruitment={"link": {"single_use": True}})
    launch(world.market)
    halfway, at_once = world.withdraw(1, after=150), world.withdraw(2, after=3)
    cut_off, wanderer = world.arrive(world.accept(3)), world.arrive(world.accept(4))
    world.set_trial(cut_off, outage_seconds=40)
    place = world.accept(5)
    stop(world.market)
    turned_away = world.arrive(place)
    assert world.participant(turned_away).status is ParticipantStatus.TURNED_AWAY

    world.wait(2 * HOUR)
    world.pay()
    world.take_compensation(*(p.worker for p in (halfway, at_once, cut_off, wanderer, turned_away)))
    results = world.pay_and_confirm()
    assert world.received() == {halfway.worker: 50, at_once.worker: 25, cut_off.worker: 100, turned_away.worker: 25}
    assert results.pop(wanderer.name).result is PaymentResult.NOTHING_OWED
    assert {outcome.result for outcome in results.values()} == {PaymentResult.PAID}


def test_a_trial_cut_off_by_a_server_that_never_came_back_is_paid(make_world):
    world = make_world("prolific")
    launch(world.market)
    worker = world.arrive(world.accept(1))
    world.set_trial(
        worker,
        status=TrialStatus.RUNNING,
        started_at=world.now,
        deadline=world.now + 180,
        expires_at=world.now + 200,
    )
    with world.workspace.store.write() as session:
        world.workspace.store.run(session).alive_at = world.now + 60
    world.wait(DAY)
    world.pay()
    assert world.received() == {worker.worker: 100}


def test_someone_compensated_who_later_gets_a_code_is_paid_the_difference(make_world):
    world = make_world("prolific")
    launch(world.market)
    worker = world.withdraw(1, after=90)
    world.pay()
    world.set(worker, code="LATE")
    world.pay()
    assert [payment.cents for payment in world.standin.truth().payments] == [30, 70]


def test_work_paid_through_a_compensation_hit_is_not_approved_again(make_world, monkeypatch):
    world = make_world()
    monkeypatch.setattr(world.market.client, "bar", lambda workers: None)  # MTurk has not enforced it yet.
    launch(world.market)
    worker = world.work(1, hand_in=False)
    world.wait(2 * HOUR)
    world.pay()
    world.take_compensation(worker.worker)
    world.standin.hand_in(world.accept(1), worker.code)
    assert "already paid" in world.pay()[worker.name].notes[0]
    assert world.received() == {worker.worker: 100}


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_made_up_ids_are_not_paid(make_world, marketplace):
    world = make_world(marketplace)
    launch(world.market)
    place = world.accept(1)
    url = place.url.replace(place.worker, world.standin.worker_id(2)).replace(place.batch, place.batch[::-1])
    made_up = world.finish(world.arrive(type(place)("", "", "", url)))
    world.wait(DAY)
    outcome = world.pay()[made_up.name]
    assert outcome.result is PaymentResult.WAITING
    assert not world.received()
    assert not world.places("compensation")

    adjustments.cancel(world.market, reference_in(outcome))
    assert world.pay()[made_up.name].result is PaymentResult.NOTHING_OWED


def test_an_expired_compensation_hit_is_reported_and_can_be_offered_again(make_world):
    world = make_world()
    launch(world.market)
    worker = world.withdraw(1)
    world.wait(2 * HOUR)
    reference = reference_in(world.pay()[worker.name])
    with pytest.raises(UserError, match="still on offer"):
        adjustments.mark_not_paid(world.market, reference)

    world.wait(31 * DAY)
    assert world.pay()[worker.name].result is PaymentResult.FAILED
    adjustments.mark_not_paid(world.market, reference)
    world.pay()
    world.take_compensation(worker.worker)
    assert world.pay()[worker.name].result is PaymentResult.PAID
    assert world.received() == {worker.worker: 50}


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_a_rejection_needs_a_reason_forfeits_the_bonus_and_can_be_reversed(make_world, marketplace):
    world = make_world(marketplace, payment={"best_bonus_cents": 200}, **ONE_CONDITION)
    launch(world.market)
    cheat, honest = world.work(1, 0.99), world.work(2, 0.6)
    launch(world.market)
    with pytest.raises(UserError, match="needs a reason"):
        decide(world.market, {Decision.REJECT: [cheat.name]}, "  ")
    decide(world.market, {Decision.REJECT: [cheat.name.upper()]}, LONG_REASON)
    assert world.pay()[cheat.name].notes == ["rejected"]
    assert world.received() == {honest.worker: 300}
    assert world.accept(3) is None
    with pytest.raises(UserError, match="is approved, so you cannot reject"):
        decide(world.market, {Decision.REJECT: [honest.name]}, LONG_REASON)

    decide(world.market, {Decision.APPROVE: [cheat.name]})
    world.pay()
    assert world.received() == {honest.worker: 300, cheat.worker: 100}


def test_on_prolific_a_short_reason_is_refused_and_a_return_can_be_asked_for(make_world):
    world = make_world("prolific")
    launch(world.market)
    quitter = world.arrive(world.accept(1))
    withdraw(world.workspace.store, quitter.token, world.now)
    world.standin.hand_in(quitter.place, "")
    assert world.pay()[quitter.name].result is PaymentResult.WAITING
    with pytest.raises(UserError, match="needs 100"):
        decide(world.market, {Decision.REJECT: [quitter.name]}, "No trial.")
    decide(world.market, {Decision.RETURN: [quitter.name]}, "You withdrew.")
    assert (
        "was asked to return the submission, or Prolific approves it on 2026-06-18" in world.pay()[quitter.name].notes
    )

    world.standin.give_back(quitter.place)
    world.pay()
    assert world.received() == {quitter.worker: 25}


def test_work_that_the_marketplace_approved_by_itself_counts_as_spent(make_world):
    world = make_world()
    launch(world.market)
    worker = world.work(1)
    world.wait(8 * DAY)
    plan = plan_payments(world.market)
    assert (plan.ready, plan.budget.spent, review(plan.snapshot)) == ([], 120, [])
    assert world.pay()[worker.name].paid_cents == 100


def test_only_what_was_shown_is_paid(make_world):
    world = make_world()
    launch(world.market)
    first = world.work(1)
    shown = plan_payments(world.market)
    assert not world.received()
    world.work(2)
    pay(world.market, shown)
    assert world.received() == {first.worker: 100}


def test_extras_stop_at_the_cap_and_leave_the_advertised_bonus_alone(make_world):
    # Two places and the best-score bonus cost 480 with fees, which leaves 120.
    world = make_world(payment={"best_bonus_cents": 200, "budget_cents": 600}, **ONE_CONDITION)
    launch(world.market)
    worker = world.work(1)
    for cents in (100, 100, 1):
        adjustments.promise(
            world.market, adjustments.extra_bonuses(world.market.snapshot(), {worker.name: cents}, "Thanks")
        )
        outcome = world.pay()[worker.name]
    assert (outcome.result, outcome.paid_cents) == (PaymentResult.WAITING, 200)
    assert "break the cap of $6.00" in outcome.notes[0]

    world.work(2)
    world.pay()
    assert world.standin.truth().charged_cents == 600
    world.edit("payment.budget_cents", 602)
    assert world.pay()[worker.name].result is PaymentResult.PAID


def test_a_lowered_cap_holds_back_approvals_too(make_world):
    world = make_world("link")
    launch(world.market)
    world.work(1), world.work(2)
    world.edit("payment.budget_cents", 199)
    assert sorted(outcome.result for outcome in world.pay().values()) == [PaymentResult.PAID, PaymentResult.WAITING]


def test_a_refusal_is_reported_and_the_others_are_still_paid(make_world):
    world = make_world(standin={"balance_cents": 500})
    launch(world.market)
    first, second = world.work(1), world.work(2)
    adjustments.promise(
        world.market, adjustments.extra_bonuses(world.market.snapshot(), {first.name: 300, second.name: 10}, "Thanks")
    )
    results = world.pay()
    assert (results[first.name].result, results[second.name].result) == (PaymentResult.FAILED, PaymentResult.PAID)
    stop(world.market)
    adjustments.mark_paid(world.market, reference_in(results[first.name]))
    assert world.pay()[first.name].paid_cents == 400
    assert world.received() == {first.worker: 100, second.worker: 110}


@pytest.mark.parametrize(("ruling", "total"), [(adjustments.mark_paid, 140), (adjustments.mark_not_paid, 180)])
def test_a_bonus_that_prolific_shows_and_the_ledger_lacks_is_not_sent_unasked(make_world, ruling, total):
    world = make_world("prolific", payment={"score_bonus_cents": 50})
    launch(world.market)
    worker = world.work(1, 0.8)
    by_hand = Bonus("hand", worker.worker, worker.place.assignment, worker.place.batch, 40, "By hand")
    world.market.client.send_bonus(by_hand, world.market.client.prepare_bonus(by_hand))
    world.wait(HOUR)
    outcome = world.pay()[worker.name]
    assert (outcome.result, world.received()) == (PaymentResult.FAILED, {worker.worker: 140})

    ruling(world.market, reference_in(outcome))
    assert world.pay_and_confirm()[worker.name].result is PaymentResult.PAID
    assert world.received() == {worker.worker: total}


def test_the_payout_sheet_of_a_link_study_grows_by_rounds(make_world):
    world = make_world("link", payment={"best_bonus_cents": 200}, **ONE_CONDITION)
    launch(world.market)
    first = world.finish(world.follow_link("=ada"), 0.9)
    world.pay()
    before = sheet(world)
    second = world.finish(world.follow_link("bo"), 0.1)
    world.pay(), world.pay()
    assert sheet(world)[:1] == before
    assert [(row["round"], row["worker"], row["code"], row["amount"]) for row in sheet(world)] == [
        ("1", "'=ada", first.code, "1.00"),
        ("2", "'=ada", first.code, "2.00"),
        ("2", "bo", second.code, "1.00"),
    ]
    assert stat.S_IMODE(sheet_path(world.workspace).stat().st_mode) == 0o600


def test_hits_are_deleted_only_when_nothing_is_owed(make_world):
    world = make_world()
    launch(world.market)
    worker = world.work(1)
    stop(world.market)
    with pytest.raises(UserError, match="unpaid"):
        delete_hits(world.market)
    world.pay()
    assert delete_hits(world.market) == 1
    assert world.market.client.batches() == []
    assert collect(world.market).matched == 1
    assert world.pay()[worker.name].paid_cents == 100
