import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.study.forget import forget
from crowdtrial.study.payment.pay import plan_payments
from crowdtrial.study.payment.rules.statements import PaymentResult
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.store import log
from tests.support.recruiting import MARKETPLACES


def files_holding(folder, text):
    """The stand-in's state is the marketplace's own copy."""
    ours = (path for path in folder.rglob("*") if path.is_file() and "stand-in" not in path.name)
    return [path.name for path in ours if text.encode() in path.read_bytes()]


@pytest.mark.parametrize("marketplace", MARKETPLACES)
def test_nothing_of_theirs_stays_on_disk_but_the_amounts(make_world, marketplace):
    world = make_world(marketplace)
    launch(world.market)
    leaver, stayer = world.work(1), world.work(2)
    world.set(leaver, answers={"pages.survey": {"given": {"comments": "my-comment"}}}, demographics={"age": "my-age"})
    with world.workspace.store.write() as session:
        log.append(
            session,
            world.participant(leaver).trial.id,
            [log.LogEntry("1", "action", "volunteer_word", 1, {"w": "my-word"})],
        )
    world.pay()
    spent, private = plan_payments(world.market).budget.spent, [leaver.worker, leaver.code, leaver.token, "my-"]
    assert all(files_holding(world.folder, text) for text in private)

    assert forget(world.workspace, leaver.worker.lower(), world.now, unpaid=marketplace == "link") == leaver.name
    assert [files_holding(world.folder, text) for text in private] == [[], [], [], []]
    results = world.pay()
    assert files_holding(world.folder, leaver.worker) == []
    assert [row.assignment for row in world.market.snapshot().submissions if row.assignment] == [
        stayer.place.assignment
    ]
    assert (results[leaver.name].paid_cents, plan_payments(world.market).budget.spent) == (100, spent)
    assert "payouts-rehearsal.csv" in files_holding(world.folder, stayer.worker)
    assert sum(each.usable for each in study_status(world.workspace, world.now).conditions.values()) == 1
    assert world.arrive(leaver.place).token is None


def test_someone_who_is_owed_money_is_paid_first(either_database, make_world):
    world = make_world()
    launch(world.market)
    worker = world.work(1)
    with pytest.raises(UserError, match="owed money"):
        forget(world.workspace, worker.name, world.now)
    forget(world.workspace, f" {worker.code.lower()} ", world.now, unpaid=True)
    assert world.pay()[worker.name].result is PaymentResult.NOTHING_OWED


def test_a_stranger_with_only_a_submission_can_be_forgotten(make_world):
    world = make_world()
    launch(world.market)
    place = world.accept(1)
    world.standin.hand_in(place, place.worker)
    collect(world.market)
    assert forget(world.workspace, place.worker, world.now, unpaid=True) is None
    collect(world.market)
    assert files_holding(world.folder, place.worker) == []
    with pytest.raises(UserError, match="Nobody") as error:
        forget(world.workspace, "AUNKNOWN", world.now)
    assert "AUNKNOWN" not in str(error.value)
