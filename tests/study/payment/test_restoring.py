"""A backup is restored after the original went on recruiting and paying."""

import shutil

import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.files.tables import read_table_file
from crowdtrial.hits.standins.base import AcceptedPlace
from crowdtrial.study.payment import adjustments
from crowdtrial.study.payment.pay import plan_payments
from crowdtrial.study.payment.payout_sheet import kept_sheets
from crowdtrial.study.recruitment.launch import launch, links, stop, top_up_places
from crowdtrial.study.recruitment.restoring import catch_up_from_sheet
from crowdtrial.study.store.backup import back_up
from tests.support.commands import command, command_json
from tests.support.recruiting import DAY, HOUR, reference_in

ONE_CONDITION = {"conditions": [{"name": "a"}], "per_condition": 3}


def backed_up(world):
    """Returns the function that restores it in place. The marketplace, of course, remembers everything."""
    copy = world.folder.with_name("backup")
    back_up(world.folder, world.workspace.store.database, copy, world.clock)
    world.wait(1)

    def restore():
        world.close()
        for path in [*world.folder.glob("study.sqlite*"), *world.folder.glob("marketplace/*-rehearsal.json")]:
            path.unlink()
        shutil.copytree(
            copy, world.folder, ignore=shutil.ignore_patterns("*-stand-in.json", "*.csv"), dirs_exist_ok=True
        )
        world.reopen()

    return restore


def rows(path):
    return read_table_file(path, ["round"])[["round", "participant", "worker", "state"]].values.tolist()


@pytest.mark.parametrize("marketplace", ["prolific", "mturk"])
def test_a_bonus_is_not_sent_again_even_at_once_and_the_rest_follow(make_world, marketplace):
    world = make_world(marketplace, payment={"score_bonus_cents": 50}, **ONE_CONDITION)
    launch(world.market)
    paid, unpaid = world.work(1, 0.8), world.work(2, 0.6, hand_in=False)
    restore = backed_up(world)
    since = world.work(3, 0.4)
    world.pay(), restore()
    world.standin.hand_in(unpaid.place, unpaid.code)

    world.pay()
    assert world.received()[paid.worker] == 140
    world.wait(HOUR), world.pay_and_confirm()
    assert world.received() == {paid.worker: 140, unpaid.worker: 130, since.worker: 120}
    assert 0 <= plan_payments(world.market).budget.spent - world.standin.truth().charged_cents < 10


@pytest.mark.parametrize("marketplace", ["prolific", "mturk"])
@pytest.mark.parametrize("winner_had_come", [True, False])
def test_the_best_score_bonus_is_not_paid_again_to_the_best_whom_the_copy_knows(
    make_world, marketplace, winner_had_come
):
    world = make_world(marketplace, payment={"best_bonus_cents": 200}, **ONE_CONDITION)
    launch(world.market)
    known = world.work(1, 0.5)
    since = world.arrive(world.accept(2)) if winner_had_come else None
    restore = backed_up(world)
    since = world.finish(since or world.arrive(world.accept(2)), 0.9)
    world.standin.hand_in(since.place, since.code)
    stop(world.market), world.pay(), restore(), stop(world.market)
    world.pay(), world.wait(HOUR), world.pay()
    assert world.received() == {known.worker: 100, since.worker: 300}


def test_a_payment_that_the_copy_cannot_place_is_left_to_the_researcher(make_world):
    world = make_world("prolific", payment={"score_bonus_cents": 50}, **ONE_CONDITION)
    launch(world.market)
    worker = world.work(1, 0.8, hand_in=False)
    restore = backed_up(world)
    world.standin.hand_in(worker.place, worker.code)
    world.edit("payment.budget_cents", 10**4)
    extra = adjustments.extra_bonuses(world.market.snapshot(), {worker.name: 7}, "Thanks")
    adjustments.promise(world.market, extra)
    adjustments.cancel(world.market, plan_payments(world.market).dues[1].token)
    world.pay(), restore(), world.pay(), world.wait(HOUR)

    statement = world.pay()[worker.name]
    assert "paid them $0.07" in statement.notes[0] and world.received() == {worker.worker: 107}
    adjustments.mark_not_paid(world.market, reference_in(statement))
    assert world.pay_and_confirm()[worker.name].paid_cents == world.received()[worker.worker] == 147


@pytest.mark.parametrize("taken_before_the_restore", [True, False])
def test_a_compensation_hit_is_not_offered_again(make_world, taken_before_the_restore):
    world = make_world("mturk", **ONE_CONDITION)
    launch(world.market)
    leaver = world.withdraw(1)
    restore = backed_up(world)
    world.wait(DAY), world.pay()
    if taken_before_the_restore:
        world.take_compensation(leaver.worker), world.pay()
    restore(), world.pay(), world.take_compensation(leaver.worker)
    assert world.pay()[leaver.name].result == "paid"
    assert (world.places("compensation"), world.received()) == ([1], {leaver.worker: 50})


def test_a_link_study_gives_no_pseudonym_or_round_twice_and_asks_for_the_latest_sheet(
    make_world, either_database, monkeypatch
):
    world = make_world("link", payment={"budget_cents": 1000}, conditions=[{"name": "a"}], per_condition=5)
    launch(world.market)
    first = world.finish(world.follow_link("first"))
    restore = backed_up(world)
    since = world.finish(world.follow_link("since"))
    world.pay()
    monkeypatch.delenv("CROWDTRIAL_DATABASE_URL", raising=False)
    restore()

    newcomer = world.finish(world.follow_link("newcomer"))
    assert newcomer.name.startswith(f"{since.name}-")
    assert all("--reconcile" in each.notes[0] for each in world.pay().values())
    with pytest.raises(UserError, match="restored copy"):
        launch(world.market)
    [latest] = kept_sheets(world.workspace)
    assert [row[:3] for row in rows(latest)] == [["1", first.name, "first"], ["1", since.name, "since"]]

    result = command_json("pay", world.folder, "--yes", "--reconcile", latest)
    assert [each["participant"] for each in result["plan"]] == [newcomer.name]
    assert (result["waiting"], result["money"]["spent"]) == (0, 300)
    *old, (new_round, *who) = rows(world.folder / "payouts-rehearsal.csv")
    assert [row[0] for row in old] == ["1", "1"] and int(new_round) > 1000
    assert who == [newcomer.name, "newcomer", "for you to pay"]


@pytest.mark.parametrize("resume", [launch, top_up_places])
def test_a_copy_neither_counts_on_nor_repeats_its_originals_single_use_links(make_world, resume):
    world = make_world("link", recruitment={"link": {"single_use": True}}, **ONE_CONDITION)
    launch(world.market)
    spent, unused, _ = handed_out = links(world.market)
    restore = backed_up(world)
    world.finish(world.arrive(AcceptedPlace("", "", "", spent)))
    stop(world.market), launch(world.market)
    handed_out = {*handed_out, *links(world.market)}
    restore()

    assert (resume(world.market).added, resume(world.market).added) == (3, 0)
    assert len(fresh := set(links(world.market)) - handed_out) == 3
    assert world.finish(world.arrive(AcceptedPlace("", "", "", unused))).code

    shutil.rmtree(world.folder.with_name("backup"))
    backed_up(world)()
    assert (resume(world.market).added, resume(world.market).added) == (2, 0)
    assert len(set(links(world.market)) - handed_out - fresh) == 2


def test_reconciling_needs_a_copy_and_a_sheet_that_is_not_older_than_it(make_world, tmp_path):
    world = make_world("link", **ONE_CONDITION)
    launch(world.market)
    world.work(1), world.pay()
    old = shutil.copy(world.folder / "payouts-rehearsal.csv", tmp_path / "old.csv")
    world.work(2), world.pay()
    assert "for a restored backup" in str(command("pay", world.folder, "--reconcile", "none").exception)
    unpaid = world.work(3)
    backed_up(world)()
    with pytest.raises(UserError, match="not the original's latest"):
        catch_up_from_sheet(world.market, old)
    catch_up_from_sheet(world.market, None)
    assert world.pay()[unpaid.name].paid_cents == 100
