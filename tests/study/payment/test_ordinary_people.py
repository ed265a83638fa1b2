"""What people and researchers really do, in the orders in which they do it. The reward is 100, and compensation 25."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from crowdtrial.files.tables import read_table_file
from crowdtrial.hits.arrival import Arrival
from crowdtrial.hits.marketplace import Refused
from crowdtrial.hits.standins.base import AcceptedPlace
from crowdtrial.study.forget import forget
from crowdtrial.study.participants.withdrawal import withdraw
from crowdtrial.study.payment.adjustments import mark_not_paid
from crowdtrial.study.recruitment import admission_refresh
from crowdtrial.study.recruitment.admission_refresh import open_admission
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import launch, links, stop, top_up_places
from crowdtrial.study.recruitment.links_file import links_path
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.store.models import ParticipantStatus
from crowdtrial.study.web.promised_pay import state_for
from tests.support.recruiting import DAY, HOUR, MARKETPLACES, edit_study, reference_in

ONE_PLACE = {"conditions": [{"name": "a"}], "per_condition": 1}


def status(world):
    return study_status(world.workspace, world.now)


def sheet(world):
    return read_table_file(world.folder / "payouts-rehearsal.csv", ["round"])


def leave(world, visitor, after):
    world.wait(after)
    withdraw(world.workspace.store, visitor.token, world.now)


@pytest.mark.parametrize("marketplace", ["prolific", "mturk"])
def test_a_returned_place_is_free_at_once(make_world, marketplace):
    world = make_world(marketplace, payment={"budget_cents": 200}, **ONE_PLACE)
    launch(world.market)
    for number in range(8):
        visitor = world.arrive(world.accept(number))
        assert visitor.condition == "a"
        world.standin.give_back(visitor.place)
    worker = world.work(8)
    world.wait(DAY), world.pay()
    assert world.received() == {worker.worker: 100} and status(world).money.free >= 0
    assert status(world).left == {"gave the place back": 8}


def test_pay_says_when_someone_who_withdrew_can_be_paid(make_world):
    world = make_world("mturk", **ONE_PLACE)
    launch(world.market)
    visitor = world.arrive(world.accept(1))
    leave(world, visitor, after=90)
    world.standin.give_back(visitor.place)
    statement = world.pay()[visitor.name]
    when = datetime.strptime(statement.notes[0].split("again from ")[1], "%Y-%m-%d %H:%M UTC").replace(tzinfo=UTC)
    world.wait(when.timestamp() - world.now - 61)
    assert "again from" in world.pay()[visitor.name].notes[0]
    world.wait(61)
    assert "compensation HIT" in world.pay()[visitor.name].notes[0]


def test_the_status_counts_those_who_have_not_consented_in_words_that_fit_any_number(make_world):
    world = make_world("mturk")
    launch(world.market)
    for number in range(2):
        world.arrive(world.accept(number), consent=False)
    assert status(world).left == {"at the consent page": 2}


def test_collect_frees_a_returned_place_too_and_someone_who_carries_on_is_paid(make_world):
    world = make_world("prolific", **ONE_PLACE)
    launch(world.market)
    visitor = world.arrive(world.accept(1))
    world.set_trial(visitor, status="running")
    world.standin.give_back(visitor.place)
    collect(world.market)
    assert status(world).conditions["a"].active == 0
    world.finish(visitor), world.pay()
    assert world.received() == {visitor.worker: 100}


def test_a_server_that_cannot_ask_trusts_the_marketplace_and_one_that_can_does_not(make_world, monkeypatch):
    def no_credentials(*_, **__):
        raise Refused("No token.")

    world = make_world("prolific", **ONE_PLACE)
    launch(world.market)
    first = world.arrive(world.accept(1))
    made_up = replace(first.place, url=first.place.url.replace(first.worker, "f" * 24))
    assert world.arrive(made_up).condition is None
    world.standin.give_back(first.place)
    monkeypatch.setattr(admission_refresh, "open_market_session", no_credentials)
    assert world.arrive(world.accept(2)).condition == "a"


@pytest.mark.parametrize("marketplace", ["prolific", "mturk"])
def test_withdrawals_never_promise_more_than_the_cap(make_world, marketplace):
    world = make_world(marketplace, payment={"budget_cents": 200}, **ONE_PLACE)
    launch(world.market)
    leavers = []
    for number in range(8):
        visitor = world.arrive(world.accept(number))
        if visitor.condition:
            leave(world, visitor, 3)
            leavers.append(visitor.worker)
        world.standin.give_back(visitor.place)
        assert status(world).money.free >= 0
    assert 1 < len(leavers) < 4 and status(world).recruitment == "out of money"
    assert top_up_places(world.market).unaffordable == 1

    world.wait(DAY), world.pay(), world.take_compensation(*leavers), world.pay()
    assert [world.received()[worker] for worker in leavers] == [25] * len(leavers)
    assert world.standin.truth().charged_cents <= 200 and status(world).money.free >= 0


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_made_up_ids_that_open_a_full_stopped_study_are_owed_nothing(make_world, marketplace):
    world = make_world(marketplace, recruitment={"link": {"require_id": True}}, **ONE_PLACE)
    launch(world.market)
    batch = world.work(1).place.batch
    stop(world.market)
    for number in range(3):
        open_admission(world.workspace).arrive(Arrival(f"A{number}", f"B{number}", batch), world.now)
    assert status(world).left == {"turned away": 3} and status(world).money.owed == 0
    world.wait(DAY)
    assert [each.result for each in world.pay().values()] == ["paid", *["nothing owed"] * 3]


@pytest.mark.parametrize(("share_done", "cents"), [(None, 25), (0.1, 25), (0.4, 40)])
def test_withdrawing_after_the_trial_has_closed_pays_for_the_work_and_adds_no_time(make_world, share_done, cents):
    world = make_world("link")
    launch(world.market)
    visitor = world.follow_link("ann")
    times = {"started_at": world.now + 100, "deadline": world.now + 280, "last_seen_at": world.now + 220}
    world.set_trial(visitor, status="running", share_done=share_done, **times)
    leave(world, visitor, 2 * HOUR), leave(world, visitor, HOUR)
    assert world.pay()[visitor.name].paid_cents == cents
    assert state_for(world.workspace, world.participant(visitor), world.now).earned_cents == cents
    reference = world.workspace.store.keys.reference(visitor.name)
    assert sheet(world)["code"].tolist() == [reference]
    assert forget(world.workspace, reference.lower(), world.now, unpaid=True) == visitor.name


def test_someone_who_finishes_and_withdraws_keeps_their_pay_and_leaves_the_best_score_bonus(make_world):
    world = make_world("link", payment={"best_bonus_cents": 200}, conditions=[{"name": "a"}])
    launch(world.market)
    leaver, stayer = world.work(1, 0.9), world.work(2, 0.4)
    leave(world, leaver, 5), stop(world.market), world.pay()
    assert world.received() == {leaver.worker: 100, stayer.worker: 300}


@pytest.mark.parametrize("pilot", [None, 2])
def test_an_open_link_admits_people_after_withdrawals_as_status_says(make_world, pilot):
    world = make_world("link", per_condition=1, payment={"budget_cents": 320})
    launch(world.market, pilot)
    for name in ("a", "b", "c"):
        leave(world, world.follow_link(name), 3)
    assert status(world).open_places == 2 and status(world).recruitment in ("recruiting", "piloting")
    assert [bool(world.follow_link(name).condition) for name in ("d", "e", "f")] == [True, True, False]
    assert status(world).open_places == 0


def test_a_running_server_shows_todays_cap_and_survives_a_half_made_edit(make_world):
    world = make_world("link", payment={"budget_cents": 500})
    edit_study(world.folder, "payment.budget_cents", 900)
    assert status(world).money.cap == 900
    (world.folder / "study.toml").write_text("name = ")
    assert status(world).money.cap == 500


def test_a_single_use_link_whose_holder_never_consents_is_replaced(make_world):
    world = make_world("link", per_condition=1, recruitment={"link": {"single_use": True}})
    launch(world.market)
    world.arrive(AcceptedPlace("", "", "", links(world.market)[0]), consent=False)
    assert launch(world.market).added == 0
    world.wait(2 * HOUR)
    assert launch(world.market).added == 1


def test_the_file_of_links_keeps_notes_and_old_links_and_marks_the_used(make_world):
    world = make_world("link", per_condition=1, recruitment={"link": {"single_use": True}})
    launch(world.market)
    path = links_path(world.workspace)
    first, second = path.read_text().splitlines()
    path.write_bytes(f"Sent on Monday\r\n{first} to Zo\xeb\r\n{second}\r\n".encode("latin-1"))
    visitor = world.arrive(AcceptedPlace("", "", "", first))
    leave(world, visitor, 3), stop(world.market), launch(world.market)

    assert path.read_text("latin-1").splitlines() == [
        "Sent on Monday",
        f"{first} to Zo\xeb  # used",
        second,
        *links(world.market),
    ]
    assert path.stat().st_mode & 0o077 == 0
    assert world.arrive(AcceptedPlace("", "", "", first)).token == visitor.token
    assert world.participant(visitor).status is ParticipantStatus.WITHDRAWN


def test_a_place_returned_in_mid_trial_gives_its_money_to_the_next_person(make_world):
    world = make_world("prolific", payment={"budget_cents": 200}, **ONE_PLACE)
    launch(world.market)
    first = world.arrive(world.accept(1))
    world.set_trial(first, status="running")
    world.standin.give_back(first.place)
    assert world.arrive(world.accept(2)).condition == "a"


def test_a_stopped_hit_has_only_as_many_holders_as_were_working(make_world):
    world = make_world("mturk", per_condition=3)
    launch(world.market)
    worker = world.arrive(world.accept(1))
    stop(world.market)
    world.standin.hand_in(world.finish(worker).place, worker.code)
    for number in range(3):
        open_admission(world.workspace).arrive(Arrival(f"A{number}", f"B{number}", worker.place.batch), world.now)
    world.wait(DAY), world.pay()
    assert world.places("compensation") == []


@pytest.mark.parametrize("marketplace", MARKETPLACES)
@pytest.mark.parametrize("declined", [True, False])
def test_someone_who_comes_back_long_after_the_stop_has_no_place_and_is_owed_nothing(make_world, marketplace, declined):
    world = make_world(marketplace, recruitment={"link": {"require_id": True}})
    launch(world.market)
    visitor = world.arrive(world.accept(1), consent=False)
    if declined:
        open_admission(world.workspace).decline(visitor.token)
    stop(world.market), world.wait(30 * DAY)
    assert world.arrive(visitor.place).condition is None
    assert world.pay()[visitor.name].result == "nothing owed"


def test_a_link_that_was_posted_earlier_leads_to_todays_places_and_pay(make_world):
    world = make_world("link")
    launch(world.market, pilot=1)
    old = links(world.market)[0]
    world.finish(world.follow_link("first"))
    assert top_up_places(world.market, pilot=1).stopped
    world.edit("payment.reward_cents", 60)
    launch(world.market, pilot=2)
    second, third = (world.arrive(AcceptedPlace(name, "", "", f"{old}&id={name}")) for name in ("second", "third"))
    assert second.condition and not third.condition and status(world).open_places == 0
    world.finish(second)
    assert world.pay()[second.name].paid_cents == 60


def test_forgetting_someone_gives_nobody_their_share_of_the_cap(make_world):
    world = make_world("link", per_condition=1, payment={"budget_cents": 220})
    launch(world.market)
    first = world.finish(world.follow_link("first"))
    world.pay(), world.finish(world.follow_link("second")), forget(world.workspace, first.name, world.now, unpaid=True)
    assert world.follow_link("third").condition is None


def test_a_cap_that_is_lowered_while_the_server_works_out_its_limit_holds(make_world, monkeypatch):
    def lowered_meanwhile(snapshot):
        world.workspace.store.set_run(cap_cents=140)
        return room(snapshot)

    world, room = make_world("link", payment={"budget_cents": 900}), admission_refresh.newcomers_allowed
    launch(world.market)
    monkeypatch.setattr(admission_refresh, "newcomers_allowed", lowered_meanwhile)
    assert [bool(world.follow_link(name).condition) for name in "ab"] == [True, False]


def leave_in_the_last_of_two_blocks(make_world, marketplace):
    """They are due 50 for the first block, and `come_back` sends the work that finishes the second."""
    task = {"kind": "teaching", "minutes": 2, "tutorial_minutes": 0.5}
    world = make_world(marketplace, task=task, design={"within": ["conditions"]})
    launch(world.market)
    visitor = world.leave_after_a_block(1)
    world.set_trial(visitor, deadline=world.now + 120)
    world.wait(DAY)
    return world, visitor


def come_back(world, visitor):
    world.set(visitor, code="LATE")


@pytest.mark.parametrize("marketplace", ["prolific", "link"])
def test_someone_who_was_paid_for_a_block_and_comes_back_for_a_code_gets_only_the_rest(make_world, marketplace):
    world, visitor = leave_in_the_last_of_two_blocks(make_world, marketplace)
    world.pay_and_confirm()
    assert world.received() == {visitor.worker: 50}
    come_back(world, visitor)
    assert world.pay_and_confirm()[visitor.name].result == "paid"
    assert world.received() == {visitor.worker: 100}


def test_a_first_instalment_that_was_lost_is_sent_again_after_the_second(make_world):
    world, visitor = leave_in_the_last_of_two_blocks(make_world, "prolific")
    world.standin.drop_bonuses()
    lost = reference_in(world.pay()[visitor.name])
    world.set(visitor, status=ParticipantStatus.WITHDRAWN, ended_at=world.participant(visitor).consented_at + 210)
    world.pay_and_confirm()
    assert world.received() == {visitor.worker: 20}
    world.wait(HOUR), mark_not_paid(world.market, lost), world.pay_and_confirm()
    assert world.received() == {visitor.worker: 70}


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_a_share_of_the_items_that_nobody_finished_is_recruited_for(make_world, marketplace):
    world = make_world(marketplace, conditions=[{"name": "a"}])
    launch(world.market)
    for number in (1, 2):
        world.set(world.work(number), seat=0)
    assert (status(world).conditions["a"].usable, status(world).conditions["a"].quota) == (2, 3)
    assert top_up_places(world.market).added == 1
    world.set(world.work(3), seat=1)
    assert top_up_places(world.market).stopped
