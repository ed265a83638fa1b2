"""No duplicate batch, no double payment, nobody silently unpaid and never over the cap, whatever call goes wrong."""

import random
from contextlib import closing, nullcontext
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.money import PaymentState
from tests.support import faults
from tests.support.faults import Fault, Mishap, Story, Sweep

PAY = Story.LAUNCHES
SHARDS = 24


@pytest.fixture(scope="module", autouse=True)
def no_screening():
    """The story sets each verdict itself, and screening would take most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crowdtrial.study.recruitment.launch.refresh_exclusions", lambda *_, **__: None)
        yield


@pytest.fixture(scope="module", params=[("mturk", 1), ("prolific", 2)], ids=str)
def sweep(request, no_screening):
    """In memory where the system offers that: a kill here is an exception, so no write has to reach a disk."""
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with TemporaryDirectory(dir=memory) as folder, closing(Sweep(Path(folder), *request.param)) as sweep:
        yield sweep


def first_bonus(sweep):
    return next(n for n, call in enumerate(sweep.calls[PAY]) if call.name == "SendBonus" or call.name.endswith("/pay/"))


@pytest.mark.soak(sample=5)
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("sweep", list(product(faults.CAPS, (1, 2))), indirect=True, ids=str)
def test_every_fault_at_every_call(sweep, shard):
    """Each shard draws the same schedules and takes its turns of them, so that processes can share the work.

    The study of one block and that of two make the same calls, and take turns too.
    """
    generator, schedules = random.Random(4), sweep.single_mishaps()
    schedules += [sweep.several_mishaps(generator) for _ in range(max(30, 500 - len(schedules)))]
    for schedule in schedules[sweep.blocks - 1 :: 2][shard::SHARDS]:
        sweep.try_out(schedule)


def test_a_sample_of_the_schedules(sweep):
    generator = random.Random(1)
    writes = [each for each in sweep.single_mishaps() if sweep.calls[each[0].step][each[0].call].writes]
    for schedule in [*generator.sample(writes, 2), sweep.several_mishaps(generator)]:
        sweep.try_out(schedule)


def test_a_kill_just_after_a_bonus_call(sweep):
    sweep.try_out([Mishap(PAY, first_bonus(sweep), Fault.KILL_AFTER)])


def test_the_ledger_alone_stops_a_second_payer_who_gets_past_the_lock(sweep, monkeypatch):
    monkeypatch.setattr(MarketSession, "money_lock", lambda market: nullcontext())
    for call in (first_bonus(sweep) - 1, first_bonus(sweep)):
        sweep.try_out([Mishap(PAY, call, Fault.TWO_AT_ONCE)])


@pytest.mark.parametrize("sweep", [("prolific", 2)], ids=str, indirect=True)
@pytest.mark.parametrize(
    ("taken_as", "fault", "caught"),
    [
        (PaymentState.WAITING, Fault.LOSE_REPLY, "paid twice"),
        (PaymentState.PAID, Fault.LOSE_REQUEST, "silently unpaid"),
    ],
)
def test_the_sweep_catches_a_ledger_that_guesses(sweep, monkeypatch, taken_as, fault, caught):
    close = Ledger.close

    def guess(ledger, token, state, *rest):
        close(ledger, token, taken_as if state is PaymentState.UNKNOWN else state, *rest)

    monkeypatch.setattr(Ledger, "close", guess)
    with pytest.raises(AssertionError, match=caught):
        sweep.try_out([Mishap(PAY, first_bonus(sweep), fault)])


@pytest.mark.parametrize("marketplace", faults.CAPS)
def test_the_story_needs_every_cent_of_its_cap(tmp_path, monkeypatch, marketplace):
    monkeypatch.setitem(faults.CAPS, marketplace, faults.CAPS[marketplace] - 1)
    story = Story(tmp_path, marketplace)
    with closing(story.world):
        story.play(until=1)
        faults.launch(story.world.market)
        assert sum(story.world.places()) == faults.PLACES - 1
