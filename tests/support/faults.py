"""One small study, run from launch to the last payment while marketplace calls go wrong.

What everyone should get is worked out by hand here, and compared with the stand-in's own record of what it did.
"""

import copy
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import StrEnum

from crowdtrial.hits.marketplace import MarketplaceError
from crowdtrial.hits.standins.wire import Lost
from crowdtrial.study.payment import adjustments
from crowdtrial.study.payment.pay import pay
from crowdtrial.study.payment.review import decide
from crowdtrial.study.payment.rules.statements import PaymentResult, pay_statements
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import launch
from crowdtrial.study.recruitment.market_session import Busy
from crowdtrial.study.store.money import Decision, PaymentState, Route
from tests.support.recruiting import DAY, HOUR, LONG_REASON, World, write_study

# The least with which the story can be told: a cent less and the second replacement is not offered.
CAPS = {"mturk": 1380, "prolific": 1620}
PLACES = 6
IN_TWO_BLOCKS = {"task": {"kind": "teaching", "minutes": 0.5}, "design": {"within": ["conditions"]}}


class Fault(StrEnum):
    LOSE_REQUEST = "lose the request"
    LOSE_REPLY = "lose the reply"
    GO_OFFLINE = "lose the reply and every later request"
    KILL_BEFORE = "kill the process before the call"
    KILL_AFTER = "kill the process after the call"
    TWO_AT_ONCE = "run the command a second time during the call"


class Killed(BaseException):
    pass


@dataclass(frozen=True)
class Mishap:
    step: int
    call: int
    fault: Fault
    rerun_after: float = 0


class Story:
    """Each step is something that workers do, then a command. `calls` records each command's calls."""

    STEPS = ("launch", "launch", "launch", "pay", "pay")
    LAUNCHES, LAST = STEPS.count("launch"), len(STEPS)

    def __init__(self, folder, marketplace, blocks=1):
        payment = {"best_bonus_cents": 200, "budget_cents": CAPS[marketplace]}
        design = IN_TWO_BLOCKS if blocks == 2 else {}
        write_study(folder, marketplace, recruitment={"mturk": {"batch_size": 3}}, payment=payment, **design)
        self.marketplace, self.world, self.step = marketplace, World(folder), 0
        self.owed, self.names, self.scores, self.calls, self.struck = Counter(), {}, {}, {}, 0

    def save(self, folder):
        """Returns a function that puts the database, the stand-in and the clock back, and gives the story as it was."""
        world, kept = self.world, sqlite3.connect(":memory:")
        state, now, story = world.folder / "marketplace", world.now, copy.deepcopy(self, {id(world): world})
        state.mkdir(exist_ok=True)
        shutil.copytree(state, folder)
        with closing(sqlite3.connect(world.folder / "study.sqlite")) as database:
            database.backup(kept)

        def restore():
            with closing(sqlite3.connect(world.folder / "study.sqlite")) as database:
                kept.backup(database)
            shutil.rmtree(state)
            shutil.copytree(folder, state)
            world.now = now
            return copy.deepcopy(story, {id(world): world})

        return restore

    def play(self, mishaps=(), until=LAST):
        while self.step < until:
            for mishap in (each for each in mishaps if each.step == self.step):
                self._run(mishap)
                self.world.wait(mishap.rerun_after)
            self.calls[self.step] = self._run(None)
            self.step += 1
            self._workers_act()
        if self.step == self.LAST:
            self._finish()

    def _workers_act(self):
        world = self.world
        if self.step == 1:
            self._did(world.work(1, 0.6), 100)
            self._did(world.work(2, 0.3, excluded=True), 100)
            leaver = world.leave_after_a_block(3) if world.workspace.study.has_blocks else world.withdraw(3, after=150)
            self._did(leaver, 50)
            self._did(world.work(4, 0.9, hand_in=False), 100)
            world.wait(2 * HOUR)
            self.stranger = world.accept(5)
            world.standin.hand_in(self.stranger, "guess")
            self._did(world.work(6, 0.2, excluded=True), 100)
        elif self.step == 2:
            self._did(world.work(7, 0.7), 100)
            self._did(world.work(8, 0.8), 100)
        elif self.step == 3:
            assert sum(world.places()) == PLACES
            assert world.accept(99) is None, "a place was left on offer"
            for scores in self.scores.values():
                self.owed[max(scores)[1]] += 200
            collect(world.market)
            decide(world.market, {Decision.REJECT: [self.stranger.assignment]}, LONG_REASON)
        else:
            world.take_compensation(*self.owed)

    def _did(self, visitor, cents):
        self.owed[visitor.worker], self.names[visitor.worker] = cents, visitor.name
        if visitor.code:
            self.scores.setdefault(visitor.condition, []).append(
                (self.world.participant(visitor).trial.score, visitor.worker)
            )

    def _run(self, mishap):
        """Runs the step's command once, as a new process would, and returns its calls."""
        world, calls = self.world, []
        command = launch if self.STEPS[min(self.step, self.LAST - 1)] == "launch" else pay

        def hook(call, deliver):
            calls.append(call)
            if not mishap or len(calls) <= mishap.call:
                return deliver()
            if len(calls) > mishap.call + 1:
                if mishap.fault is Fault.GO_OFFLINE:
                    raise Lost
                return deliver()
            self.struck += 1
            if mishap.fault is Fault.TWO_AT_ONCE:
                with suppress(Busy):
                    command(world.new_market())
                return deliver()
            if mishap.fault not in (Fault.LOSE_REQUEST, Fault.KILL_BEFORE):
                deliver()
            raise Killed if mishap.fault in (Fault.KILL_BEFORE, Fault.KILL_AFTER) else Lost

        world.standin.hook, result = hook, None
        with suppress(*((Killed, MarketplaceError) if mishap else ())):
            result = command(world.new_market())
        world.standin.hook = None
        self._check(pay_statements(result.after) if command is pay and result else None)
        return calls

    def _check(self, reported):
        truth, received = self.world.standin.truth(), self.world.received()
        keys = [batch.key for batch in truth.batches if batch.published]
        assert len(keys) == len(set(keys)), "a batch was published twice"
        assert sum(self.world.places()) <= (4 if self.step == 0 else PLACES), "too many places"
        assert sum(self.world.places("compensation")) <= 2, "too many compensation places"
        assert all(cents <= self.owed[worker] for worker, cents in received.items()), "someone was paid twice"
        assert truth.charged_cents <= CAPS[self.marketplace], "over the cap"
        results = {outcome.participant: outcome.result for outcome in reported or ()}
        for worker, name in self.names.items() if reported else ():
            unpaid = received.get(worker, 0) < self.owed[worker]
            assert not unpaid or results[name] in (PaymentResult.WAITING, PaymentResult.FAILED), (
                "someone is silently unpaid"
            )

    def _finish(self):
        """The researcher does what `pay` asks, until nobody is waiting."""
        world = self.world
        for _ in range(4):
            snapshot = world.market.snapshot()
            if (
                all(row.state is PaymentState.PAID for row in snapshot.ledger.values())
                and world.received() == self.owed
            ):
                break
            world.wait(DAY)
            self._run(None)
            world.take_compensation(*self.owed)
            for row in world.market.snapshot().ledger.values():
                if row.state is PaymentState.UNKNOWN and row.route is Route.BONUS:
                    assert self.marketplace == "prolific", "only Prolific may need the researcher"
                    adjustments.mark_not_paid(world.market, row.token)
        truth, snapshot = world.standin.truth(), world.market.snapshot()
        assert world.received() == self.owed
        assert all(row.state is PaymentState.PAID for row in snapshot.ledger.values())
        assert sum(row.cents for row in snapshot.ledger.values()) == sum(self.owed.values())
        assert truth.charged_cents <= sum(row.cost_cents for row in snapshot.ledger.values())
        assert world.accept(99) is None, "a place was left on offer"


class Sweep:
    """Keeps the story as it stands before each step, so that a schedule starts at its first mishap."""

    def __init__(self, folder, marketplace, blocks):
        self.blocks, self._starts, story = blocks, [], Story(folder / "study", marketplace, blocks)
        for step in range(Story.LAST):
            self._starts.append(story.save(folder / f"before-{step}"))
            story.play(until=step + 1)
        self.calls, self.close = story.calls, story.world.close

    def single_mishaps(self):
        """Every fault at every call. A write gets each twice: run again at once, and run again a day later.

        A read changes nothing, so for a read it makes no difference whether the fault comes before or after it.
        """
        later, of_reads = DAY + HOUR, [f for f in Fault if f not in (Fault.LOSE_REQUEST, Fault.KILL_BEFORE)]
        return [
            [Mishap(step, number, fault, delay)]
            for step, calls in self.calls.items()
            for number, call in enumerate(calls)
            for turn, fault in enumerate(Fault if call.writes else of_reads)
            for delay in ((0, later) if call.writes else (later * ((number + turn) % 2),))
        ]

    def several_mishaps(self, random):
        """Two to four, so that the runs that recover from one are hit too."""
        steps = sorted(random.choices(list(self.calls), [len(c) for c in self.calls.values()], k=random.randint(2, 4)))
        delays = [DAY + HOUR, 0, 60, HOUR]
        random.shuffle(delays)
        return [
            Mishap(step, random.randrange(len(self.calls[step])), random.choice(list(Fault)), delay)
            for step, delay in zip(steps, delays, strict=False)
        ]

    def try_out(self, schedule):
        """One mishap in `launch` is followed to the end of recruitment, and any other schedule to the last payment."""
        story = self._starts[schedule[0].step]()
        only_launch = len(schedule) == 1 and schedule[0].step < Story.LAUNCHES
        try:
            story.play(schedule, Story.LAUNCHES if only_launch else Story.LAST)
            assert story.struck, "no fault was injected"
        except Exception as error:
            error.add_note(f"Schedule: {schedule}")
            raise
