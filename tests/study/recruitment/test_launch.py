import shutil

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import MarketplaceError, Refused
from crowdtrial.hits.standins.wire import Lost
from crowdtrial.study.payment.pay import plan_payments
from crowdtrial.study.recruitment.barring import earlier_workers
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import PlacesTopUp, launch, links, stop, top_up_places, watch
from crowdtrial.study.store.models import ParticipantStatus, Role
from crowdtrial.study.workspace import open_workspace
from tests.support.recruiting import DAY, HOUR, MARKETPLACES, edit_study


def test_hits_have_at_most_nine_places_and_a_second_launch_adds_none(make_world):
    world = make_world(per_condition=10)
    assert launch(world.market) == PlacesTopUp(added=20, missing=20, on_offer=20)
    assert launch(world.market).added == 0
    assert world.places() == [9, 9, 2]
    assert plan_payments(world.market).budget.held == 20 * 120


@pytest.mark.parametrize(
    ("marketplace", "single_use", "places"),
    [("mturk", False, [4, 1]), ("prolific", False, [5]), ("link", False, [5]), ("link", True, [6])],
)
def test_drop_outs_and_exclusions_are_replaced_until_the_quotas_are_full(make_world, marketplace, single_use, places):
    world = make_world(marketplace, recruitment={"link": {"single_use": single_use}})
    launch(world.market)
    world.work(1), world.work(2, excluded=True)
    world.arrive(world.accept(3))
    world.wait(2 * HOUR)
    number = 4
    while not top_up_places(world.market).stopped:
        world.work(number)
        number += 1
    assert (number, world.places(), world.run().admitting) == (7, places, False)
    assert world.accept(9) is None


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_places_held_by_people_at_any_stage_are_not_offered_again(make_world, marketplace):
    world = make_world(marketplace)
    launch(world.market)
    world.accept(1), world.arrive(world.accept(2)), world.work(3, hand_in=False)
    assert top_up_places(world.market) == PlacesTopUp(added=0, missing=3, on_offer=3)
    world.work(4, hand_in=False, excluded=True)
    assert top_up_places(world.market).added == 1


def test_expired_hits_are_replaced_and_their_money_is_free_again(make_world):
    world = make_world(payment={"budget_cents": 528})
    launch(world.market)
    world.work(1)
    world.wait(4 * DAY)
    assert top_up_places(world.market).added == 3


@pytest.mark.parametrize(("marketplace", "cap"), [("mturk", 528 + 120), ("prolific", 621 + 141), ("link", 440 + 100)])
def test_replacements_stop_at_the_cap_with_the_reserve_untouched(make_world, marketplace, cap):
    world = make_world(marketplace, payment={"budget_cents": cap})
    launch(world.market)
    for number in range(4):
        world.work(number, excluded=number < 3)
    assert top_up_places(world.market) == PlacesTopUp(added=1, missing=3, on_offer=1, unaffordable=2)
    world.work(5)
    assert top_up_places(world.market) == PlacesTopUp(added=0, missing=2, on_offer=0, unaffordable=2, stopped=True)
    world.pay()
    assert plan_payments(world.market).budget.free == 0


def test_an_open_link_admits_no_more_than_the_cap_pays_for(make_world):
    world = make_world("link", payment={"budget_cents": 540})
    launch(world.market)
    for number in range(5):
        world.finish(world.follow_link(f"student{number}"), excluded=True)
    assert world.participant(world.follow_link("one-too-many")).status is ParticipantStatus.TURNED_AWAY


@pytest.mark.parametrize(("marketplace", "pause"), [*((each, False) for each in MARKETPLACES), ("prolific", True)])
def test_stop_lets_workers_finish_and_launch_offers_only_the_rest(make_world, marketplace, pause):
    world = make_world(marketplace)
    launch(world.market)
    working = world.arrive(world.accept(1))
    assert stop(world.market, pause=pause) == 1
    assert world.accept(2) is None
    assert top_up_places(world.market).stopped
    world.standin.hand_in(working.place, world.finish(working).code)

    launch(world.market)
    assert [world.accept(number) is not None for number in range(2, 6)] == [True, True, True, False]
    world.pay()
    assert world.received() == {working.worker: 100}


def test_stop_turns_newcomers_away_even_when_the_marketplace_is_down(make_world):
    world = make_world()
    launch(world.market)

    def down(call, deliver):
        raise Lost

    world.standin.hook = down
    with pytest.raises(MarketplaceError):
        stop(world.market)
    assert world.participant(world.arrive(world.accept(1))).status is ParticipantStatus.TURNED_AWAY


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
@pytest.mark.parametrize("delivered", [False, True])
def test_stop_after_an_interrupted_launch_leaves_nothing_on_offer(make_world, marketplace, delivered):
    world = make_world(marketplace)

    def cut(call, deliver):
        if call.name not in ("CreateHIT", "POST /studies/"):
            return deliver()
        if delivered:
            deliver()
        raise KeyboardInterrupt

    world.standin.hook = cut
    with pytest.raises(KeyboardInterrupt):
        launch(world.market)
    world.standin.hook = None
    stop(world.market)
    assert world.accept(1) is None
    assert plan_payments(world.market).budget.held == 0
    assert launch(world.market).on_offer == 4
    assert world.accept(1)


def test_a_study_stopped_on_prolifics_site_is_not_published_again_by_the_watch(make_world):
    world = make_world("prolific")
    launch(world.market)
    world.market.client.close(world.market.client.batches()[0].id)
    assert top_up_places(world.market).stopped
    assert world.places() == [4]


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_a_refused_launch_holds_no_money(make_world, marketplace):
    world = make_world(marketplace, standin={"balance_cents": 10})
    with pytest.raises(Refused):
        launch(world.market)
    assert (world.places(), world.run().admitting, plan_payments(world.market).budget.held) == ([], False, 0)


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_a_pilot_is_paid_at_its_own_rate_and_stays_outside_the_quotas(make_world, marketplace):
    world = make_world(marketplace, payment={"best_bonus_cents": 200})
    assert launch(world.market, pilot=2).added == 2
    pilot = world.work(1, 0.99)
    assert world.participant(pilot).role is Role.PILOT
    assert launch(world.market, pilot=2).added == 0

    world.edit("payment.reward_cents", 150)
    assert launch(world.market) == PlacesTopUp(added=4, missing=4, on_offer=4)
    assert marketplace == "link" or world.accept(1) is None
    main = world.work(2, 0.1)
    stop(world.market)
    world.pay()
    assert world.received() == {pilot.worker: 100, main.worker: 350}
    with pytest.raises(UserError, match="too late for a pilot"):
        launch(world.market, pilot=3)


def test_a_pilot_on_an_open_link_admits_only_its_number(make_world):
    world = make_world("link")
    launch(world.market, pilot=1)
    assert [world.follow_link(name).condition is not None for name in ("ada", "bo")] == [True, False]


@pytest.mark.parametrize("source", ["../earlier", "../earlier/payouts-rehearsal.csv"])
def test_the_workers_of_an_earlier_study_are_barred(make_world, source):
    earlier = make_world(folder="earlier")
    launch(earlier.market)
    earlier.work(1), earlier.pay()
    world = make_world(recruitment={"bar_studies": [source]})
    launch(world.market)
    assert world.accept(1) is None
    place = world.accept(2)
    slipped_in = type(place)("", "", "", place.url.replace(place.worker, world.standin.worker_id(1)))
    assert world.participant(world.arrive(slipped_in)).status is ParticipantStatus.BARRED

    world.edit("recruitment.bar_studies", ["../misspelt"])
    with pytest.raises(UserError, match="misspelt"):
        launch(world.market)


def test_ids_that_a_spreadsheet_took_for_numbers_are_barred_or_refused(make_world):
    world = make_world("link", recruitment={"bar_studies": ["students.csv"]})
    path = world.folder / "students.csv"
    path.write_text('worker,name\n10234.0,Ann\n"10,567",Bo\n0042,Cy\nA1.0,Di\n')
    assert earlier_workers(world.workspace) == {"10234", "10567", "0042", "A1.0"}

    path.write_text("worker,name\n10234,Ann\n1.23457E+17,Bo\n")
    with pytest.raises(UserError, match=r"row 3.*rounded ID"):
        earlier_workers(world.workspace)


@pytest.mark.parametrize("marketplace", ["mturk", "prolific"])
def test_a_database_restored_from_before_the_launch_does_not_publish_again(make_world, marketplace, tmp_path):
    world = make_world(marketplace)
    world.close()
    shutil.copy(world.folder / "study.sqlite", tmp_path)
    world.reopen()
    launch(world.market)
    world.close()
    shutil.copy(tmp_path / "study.sqlite", world.folder)
    world.reopen()
    assert launch(world.market).added == 0
    assert world.places() == [4]


def test_another_account_is_noticed_before_anything_is_published_or_paid(make_world):
    world = make_world()
    launch(world.market)
    (world.folder / "marketplace" / "mturk-stand-in.json").unlink()
    for command in (launch, collect):
        with pytest.raises(UserError, match="does not list this study's batch"):
            command(world.market)


def test_the_watch_outlasts_trouble_and_obeys_a_new_cap(make_world, monkeypatch):
    monkeypatch.setattr("crowdtrial.study.recruitment.launch.refuse_if_unready", lambda findings: None)
    monkeypatch.setattr("crowdtrial.study.recruitment.launch.server_finding", lambda workspace: None)
    world = make_world(payment={"budget_cents": 528})
    launch(world.market)

    def down(call, deliver):
        raise Lost

    events = iter(
        [
            lambda: setattr(world.standin, "hook", down),
            lambda: (setattr(world.standin, "hook", None), world.work(1, excluded=True)),
            lambda: edit_study(world.folder, "payment.budget_cents", 648),
            lambda: [world.work(number) for number in range(2, 6)],
        ]
    )
    trouble, *rounds = watch(world.market, None, lambda: next(events)())
    assert isinstance(trouble, MarketplaceError)
    assert [(r.added, r.unaffordable, r.stopped) for r in rounds] == [(0, 1, False), (1, 0, False), (0, 0, True)]


def test_there_is_a_single_use_link_for_each_place(make_world):
    world = make_world("link", recruitment={"link": {"single_use": True}})
    launch(world.market)
    assert len(set(links(world.market))) == 4


def test_the_watch_scores_with_the_task_of_the_file_as_it_is_now(make_world):
    world = make_world()
    launch(world.market)
    before = world.workspace.design
    next(watch(world.market, None, lambda: edit_study(world.folder, "conditions.0.name", "c")))
    with open_workspace(world.folder) as restarted:
        edited = restarted.design
    assert world.workspace.design.hash == edited.hash != before.hash
    assert world.workspace.task_for(edited, "c", 1) is not world.workspace.task_for(before, "a", 1)
