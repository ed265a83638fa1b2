"""A study's life as a state machine: people, the researcher, the marketplace and the clock act in any order.

People go through the real admission code and trial engine, with the toy task. What each should get is worked out here,
from the words of their consent page, and compared with what the stand-in paid or the researcher read off the sheet.
"""

import csv
import math
import re
import shutil
import sqlite3
import sys
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.hits.arrival import Arrival, Entrance
from crowdtrial.hits.connect import open_standin
from crowdtrial.hits.standins.base import AcceptedPlace, WorkerRefused
from crowdtrial.hits.standins.wire import Lost
from crowdtrial.study.export.tables import build_tables
from crowdtrial.study.forget import forget
from crowdtrial.study.participants.quotas import sequence_counts
from crowdtrial.study.participants.withdrawal import withdraw
from crowdtrial.study.payment import adjustments
from crowdtrial.study.payment.pay import pay
from crowdtrial.study.payment.review import decide, review
from crowdtrial.study.payment.rules.plan import make_plan
from crowdtrial.study.payment.rules.statements import pay_statements
from crowdtrial.study.payment.saved_sheet import COLUMNS
from crowdtrial.study.recruitment.admission_refresh import open_admission
from crowdtrial.study.recruitment.collect import collect
from crowdtrial.study.recruitment.launch import launch, links, stop
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.recruitment.restoring import catch_up_from_sheet
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.store.backup import back_up
from crowdtrial.study.store.database import Database, Store
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role, TrialStatus
from crowdtrial.study.store.money import Decision, PaymentState, Purpose
from crowdtrial.study.trials.engine import Engine
from crowdtrial.study.trials.intake import SentAction
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.web.promised_pay import state_for, terms_for
from crowdtrial.study.workspace import Workspace
from tests.support.recruiting import DAY, HOUR, LONG_REASON, START, edit_study, write_study

PLENTY = 100_000
DOTS = 10
EDITS = {
    "payment.reward_cents": [80, 150],
    "payment.score_bonus_cents": [0, 30, 70],
    "payment.best_bonus_cents": [0, 307],
    "payment.compensation_cents": [0, 40],
    "payment.budget_cents": [300, 900, PLENTY],
    "task.minutes": [1, 2.5],  # Longer, and Prolific would rightly refuse the lower reward for two blocks.
}
DEEDS = st.sampled_from(
    ["finishes", "finishes", "withdraws", "returns", "declines", "consents", "starts", "waits", "forgets to submit"]
    + ["does one block", "does a part"] * 2
)
SCORES = st.integers(0, DOTS)
FAULTS = st.none() | st.tuples(st.integers(0, 14), st.sampled_from(["request", "reply", "kill before", "kill after"]))


class Killed(BaseException):
    pass


@dataclass
class Human:
    place: AcceptedPlace
    token: str
    name: str = ""
    page: str = ""
    """What their consent page said about pay."""
    best: int = 0
    """The best-score bonus of their design. Someone who comes after one was paid is not promised it, but may get it."""
    minutes: float = 0
    sequence: str = ""
    consented_at: float | None = None
    earned: int = 0
    """All that they are owed, apart from a best-score bonus and one up to the hourly floor."""
    counts: tuple[int, ...] = ()
    """Their answer in each block that they finished."""
    score: float | None = None
    withdrew: bool = False
    was_late: bool = False
    changed_at: int = 0
    lost: bool = False
    """A restore or `forget --unpaid` took the record of what they did. They must still not get too much."""

    def promised(self, before):
        found = re.search(rf"{before} \$(\d+)\.(\d\d)", self.page)
        return int(found[1] + found[2]) if found else 0


class History(RuleBasedStateMachine):
    database: Database
    """That of `home/study`. Every history starts by emptying it, which is quicker than opening another."""
    home: Path
    marketplace: str
    seen: Counter

    @initialize(
        quota=st.integers(1, 2),
        cap=st.sampled_from([PLENTY, 1500, 900, 600]),
        bonuses=st.sampled_from([(0, 0), (50, 0), (0, 211), (50, 211)]),
        link=st.sampled_from([{}, {"require_id": True}, {"single_use": True}]),
        pilot=st.sampled_from([None, None, 2]),
        fills=st.booleans(),
        blocks=st.sampled_from([2, 1]),
    )
    def begin(self, quota, cap, bonuses, link, pilot, fills, blocks):
        shutil.rmtree(self.home / "backup", ignore_errors=True)
        shutil.rmtree(self.home / "study/marketplace", ignore_errors=True)
        for path in [*self.home.glob("**/*.csv"), *self.home.glob("study/*.txt")]:
            path.unlink()
        payment = {"budget_cents": cap, "score_bonus_cents": bonuses[0], "best_bonus_cents": bonuses[1]}
        toy = {"task": {"kind": "counting", "minutes": 3, "dots": DOTS}, "conditions": [{"name": "a"}, {"name": "b"}]}
        self.blocks = blocks
        if blocks > 1:
            toy["task"] |= {"minutes": 2, "tutorial_minutes": 0.5}
            toy["design"] = {"within": ["conditions"]}
        recruitment = {"link": link, "mturk": {"batch_size": 3}}
        self.folder = write_study(
            self.home / "study", self.marketplace, per_condition=quota, payment=payment, recruitment=recruitment, **toy
        )
        self._put_back(self.home / "empty.sqlite")
        self.now, self.steps, self.people, self.fills, self.pilot = START, 0, [], fills, pilot
        self.floor_bonuses_of_the_original, self.noted = Counter(), set()
        self.highest_cap, self.strained, self.restored, self.backed_up_at = cap, False, False, None
        self.handed_out, self.rounds_paid, self.from_sheet = set(), set(), Counter()
        self._open()
        self._command(lambda market: launch(market, pilot))

    # People

    @rule(deed=DEEDS, score=SCORES)
    def someone_comes(self, deed, score):
        if human := self._arrive():
            self._do(human, deed, score)

    @rule(deeds=st.lists(st.tuples(DEEDS, SCORES), min_size=2, max_size=4))
    def several_come(self, deeds):
        for deed, score in deeds:
            self.someone_comes(deed, score)

    @precondition(lambda self: self.people)
    @rule(who=st.integers(0, 20), deed=DEEDS, score=SCORES)
    def someone_goes_on(self, who, deed, score):
        self._do(self.people[-1 - who % len(self.people)], deed, score)

    @rule(first=st.booleans(), away=st.sampled_from([400, 2 * DAY]), paid_meanwhile=st.booleans())
    def someone_sends_their_work_late(self, first, away, paid_meanwhile):
        """They go offline in their first or last block. It is paid as if they had finished it, with no score."""
        if not (human := self._arrive()):
            return
        if self.blocks > 1 and not first:
            self._do(human, "does one block", 4)
        self._do(human, "starts", 0)
        if human.consented_at is None:
            return
        human.was_late = True
        self.now += away
        if paid_meanwhile:
            self._pay(None)
        self.strained = True
        self._send_count(human, DOTS)
        code = self.engine.visit(human.token, self.now).code
        self._earn(human, 0)
        assert bool(code) == (human.score is not None), "late work in the last block got no code"
        if code:
            self._tell_marketplace(self.standin.hand_in, human.place, code)
        self.seen["sends late"] += 1

    @rule()
    def made_up_ids_open_the_study(self):
        self.steps += 1
        batch = next((batch.id for batch in self.market.snapshot().batches if batch.id), "")
        if self.marketplace != "link":
            self.admission.arrive(
                Arrival(self.standin.worker_id(900 + self.steps), f"{self.steps:024x}", batch), self.now
            )

    @precondition(lambda self: self.people)
    @rule(collects=st.booleans())
    def looks_at_everything(self, collects):
        if collects:
            self._command(collect, certain=True)
        self._check_the_states()

    @rule(seconds=st.sampled_from([60, 400, 2 * HOUR, 2 * DAY]))
    def the_clock_jumps(self, seconds):
        self.now += seconds

    # The researcher

    @rule(edit=st.sampled_from([(key, v) for key, values in EDITS.items() for v in values]), restarts=st.booleans())
    def edits_the_file(self, edit, restarts):
        key, value = edit
        before = self.market.workspace.study.payment.model_dump()
        edit_study(self.folder, key, value)
        if key == "payment.budget_cents":
            self.highest_cap = max(self.highest_cap, value)
            self.strained |= value < before["budget_cents"]
        elif key.endswith("bonus_cents"):
            self.strained = True
        self.market = replace(self.market, workspace=self._workspace())
        if restarts:
            self._serve()

    @rule(ends_pilot=st.booleans(), fault=FAULTS)
    def launches(self, ends_pilot, fault):
        self.pilot = None if ends_pilot else self.pilot
        self._command(lambda market: launch(market, self.pilot), fault)

    @rule(fault=FAULTS)
    def stops(self, fault):
        self._command(stop, fault)

    @rule(fault=FAULTS)
    def pays(self, fault):
        self._pay(fault)

    @precondition(lambda self: self.people)
    @rule(who=st.integers(0, 20), unpaid=st.booleans())
    def forgets(self, who, unpaid):
        human = self.people[who % len(self.people)]
        with suppress(UserError):
            forget(self.market.workspace, human.name, self.now, unpaid=unpaid)
            self.steps += 1
            human.changed_at, human.token = self.steps, ""
            # Without --unpaid they have had all that is due so far, and only later bonuses are lost.
            has_had_it = self._received()[human.place.worker] >= human.earned
            assert unpaid or human.lost or has_had_it, f"{human.name} was forgotten while owed money"
            human.lost = self.strained = True
            self.seen["forgotten"] += 1

    @precondition(lambda self: self.people and not self.restored)
    @rule()
    def backs_up_or_restores(self):
        self.steps += 1
        if self.backed_up_at is None:
            back_up(self.folder, self.store.database, self.home / "backup", lambda: self.now)
            self.backed_up_at, self.now = self.steps, self.now + 1
            return
        sent = (PaymentState.PAID, PaymentState.ACCEPTED, PaymentState.UNKNOWN)
        self.floor_bonuses_of_the_original = self._floor_bonuses(self.market.snapshot(), sent)
        if (sheet := self.folder / "payouts-rehearsal.csv").exists():
            sheet.replace(self.home / "latest.csv")
        self._put_back(self.home / "backup/study.sqlite")
        others = shutil.ignore_patterns("*-stand-in.json", "study.toml", "study.sqlite*")
        for path in self.folder.glob("marketplace/*-rehearsal.json"):
            path.unlink()
        shutil.copytree(self.home / "backup", self.folder, ignore=others, dirs_exist_ok=True)
        shutil.rmtree(self.home / "backup")
        for human in self.people:
            if human.changed_at > self.backed_up_at:
                # The copy cannot know what they were promised, so it may promise the same money to someone else.
                human.lost = self.strained = True
        self.restored, self.backed_up_at = True, None
        self.seen["restores"] += 1
        self._open()

    # The end

    def teardown(self):
        if hasattr(self, "market") and sys.exception() is None:
            self._wind_up()
            self.seen.update(histories=1, people=len(self.people), paid=len(+self._received()))
            self.seen["left between blocks"] += sum(0 < len(human.counts) < self.blocks for human in self.people)

    def _wind_up(self):
        if self.backed_up_at is not None:
            self.backs_up_or_restores()
        if self.fills:
            self._fill()
        self._command(stop, certain=True)
        self.now += 2 * HOUR
        plan = self._settle()
        over_the_cap = [due for due in plan.dues if "break the cap" in due.wait]
        if over_the_cap:
            unforeseen = self.strained or any(due.purpose is Purpose.HOURLY_FLOOR for due in plan.dues)
            is_promised = any(due.was_promised for due in over_the_cap)
            assert unforeseen or self._floor_bonuses(plan.snapshot) or not is_promised, (
                "more was promised than the cap can pay"
            )
            self.edits_the_file(("payment.budget_cents", PLENTY), False)
            plan = self._settle()
        self._check_the_final_amounts(self._floor_bonuses(plan.snapshot))
        self._check_the_states()

    def _check_the_final_amounts(self, floor_bonuses):
        """Everyone has what they earned and at most one floor bonus, and each group has one best-score bonus.

        A restore changes none of that, except that those whose records it lost may have had too little.
        """
        received, winners = self._received(), Counter()
        for human in self.people:
            extra = received[human.place.worker] - human.earned
            best = human.best if human.score is not None and not human.was_late else 0
            possible_floor_bonuses = {floor_bonuses[human.name], self.floor_bonuses_of_the_original[human.name]}
            if floor_bonuses[human.name]:
                possible_floor_bonuses = {floor_bonuses[human.name]}
            if best and extra - best in possible_floor_bonuses:
                winners[human.sequence] += 1
            elif not human.lost:
                allowed = possible_floor_bonuses if human.consented_at else range(41)
                assert extra >= min(allowed), f"{human.name} got {min(allowed) - extra} cents less than promised"
                assert extra in allowed, f"{human.name} got {extra} cents more than promised"
        assert max(winners.values(), default=0) <= 1, "two best-score bonuses in one group"
        finishers = (h for h in self.people if h.score is not None and not (h.withdrew or h.was_late))
        rivals = [human for human in finishers if human.promised("gets a bonus of")]
        with_a_lost_rival = {human.sequence for human in self.people if human.lost and human.score is not None}
        for group in {human.sequence for human in rivals} - with_a_lost_rival:
            assert winners[group], "a best score went unpaid"

    def _fill(self):
        """With money enough, and people who all finish."""
        self.edits_the_file(("payment.budget_cents", PLENTY), True)
        self.now += 2 * HOUR
        if self.restored and self.marketplace == "link":
            self._reconcile()
        for _ in range(4):
            result = self._command(launch, certain=True)
            if result.stopped:
                break
            for _ in range(result.missing):
                if human := self._arrive():
                    self._do(human, "finishes", 5)
                    assert human.score is not None, "someone willing was turned away from a study with room"
            if self.people and not human:
                self._settle()
        assert self.market.snapshot().shortfall == 0, "the study did not fill"
        self.seen["filled"] += 1

    def _settle(self):
        """The researcher does what `pay` asks, and people take what they are offered."""
        for _ in range(6):
            plan = self._pay(None, certain=True).after
            took = [self._take_compensation(human) for human in self.people if self.marketplace == "mturk"]
            decided = [self._decide(match) for match in plan.matches if match.needs_decision]
            unreconciled = plan.snapshot.run.copied_at is not None and not plan.snapshot.run.reconciled
            ruled = self._reconcile() if unreconciled else self._rule_on_doubts(plan)
            under_way = any(row.state.is_under_way for row in plan.snapshot.ledger.values())
            if not (any(took) or decided or ruled or under_way or plan.ready):
                return plan
            self.now += 2 * HOUR
        raise AssertionError(f"pay never came to rest: {[(due.name, due.wait) for due in plan.dues]}")

    def _reconcile(self):
        if self.marketplace == "link":
            sheet = self.home / "latest.csv"
            catch_up_from_sheet(self.market, sheet if sheet.exists() else None)
        return True

    def _rule_on_doubts(self, plan):
        """As someone who has looked at the marketplace's records would."""
        humans, received, ruled = {human.name: human for human in self.people}, self._received(), False
        for due in (due for due in plan.dues if due.in_doubt):
            human = humans[due.name]
            unpaid = not human.lost and received[human.place.worker] + due.cents <= human.earned
            (adjustments.mark_not_paid if unpaid else adjustments.cancel)(self.market, due.token)
            ruled = True
        for row in plan.snapshot.ledger.values():
            is_lost = row.state.is_under_way and row.changed_at < self.now - HOUR and row.purpose is not Purpose.REWARD
            if is_lost or row.state is PaymentState.DOUBTED:
                adjustments.mark_not_paid(self.market, row.token)
                ruled = True
        return ruled

    def _decide(self, match):
        human = next(
            (
                human
                for human in self.people
                if human.place.assignment == match.row.assignment and human.score is not None
            ),
            None,
        )
        unpaid = human and self._received()[human.place.worker] == 0
        decide(self.market, {Decision.APPROVE if unpaid else Decision.REJECT: [match.row.assignment]}, LONG_REASON)

    def _take_compensation(self, human):
        offers = (batch for batch in self.standin.truth().batches if batch.key.startswith("compensation"))
        places = [place for batch in offers if (place := self.standin.accept(human.place.worker, batch.id))]
        for place in places:
            self.standin.hand_in(place, "")
        return bool(places)

    def _floor_bonuses(self, snapshot, states=(PaymentState.PAID,)):
        paid = (
            (person.name, row.cents)
            for person in snapshot.people
            for row in person.payments
            if row.purpose is Purpose.HOURLY_FLOOR and row.state in states
        )
        return Counter(dict(paid))

    # What people do

    def _arrive(self):
        self.steps += 1
        self.now += 5
        worker = self.standin.worker_id(self.steps)
        if not (place := self._take_a_link(worker) if self.marketplace == "link" else self.standin.accept(worker)):
            return None
        query = dict(parse_qsl(urlsplit(place.url).query))
        query.pop("turkSubmitTo", None)
        arrival = self.server.policy.read_arrival(query, Entrance(self.server.mode, self.store.keys.secret))
        human = Human(
            replace(place, worker=arrival.worker), self.admission.arrive(arrival, self.now), changed_at=self.steps
        )
        participant = self._participant(human)
        human.name = participant.pseudonym
        assert human.name not in {other.name for other in self.people}, "a pseudonym was given twice"
        self.people.append(human)
        if participant.status is ParticipantStatus.TURNED_AWAY:
            self.seen["turned away"] += 1
            self._tell_marketplace(self.standin.give_back, human.place)
        else:
            human.page = " ".join(terms_for(self.server, participant).sentences)
            if participant.role is Role.MAIN:
                human.best = self.server.study_of(participant.design).payment.best_bonus_cents
            assert human.promised("gets a bonus of") in (0, human.best)
            human.minutes = self.server.study_of(participant.design).expected_minutes
        return human

    def _take_a_link(self, worker):
        offered = links(self.market)
        if not self.server.policy.one_link_each:
            return AcceptedPlace(worker, "", "", f"{offered[-1]}&id={worker}") if offered else None
        if link := next((link for link in offered if link not in self.handed_out), None):
            self.handed_out.add(link)
        return link and AcceptedPlace(worker, "", "", link)

    def _do(self, human, deed, score):
        if human.lost or not human.token or not human.page or deed == "waits":
            return
        self.steps += 1
        human.changed_at = self.steps
        self.seen[deed] += 1
        if deed == "declines" and human.consented_at is None:
            self.admission.decline(human.token)
            self._tell_marketplace(self.standin.give_back, human.place)
            return
        if human.consented_at is None:
            self.admission.consent(human.token, self.now)
            if (participant := self._participant(human)).trial is None:
                self._tell_marketplace(self.standin.give_back, human.place)
                return
            human.consented_at, human.sequence = self.now, participant.sequence
        self.now += 20
        if deed == "withdraws":
            self._withdraw(human)
        elif deed in ("returns", "declines"):
            if human.score is None:
                self._tell_marketplace(self.standin.give_back, human.place)
        elif deed == "does a part":
            self._do_a_part(human)
        elif deed != "consents":
            self._work(human, score, deed)

    def _withdraw(self, human):
        if not human.withdrew and human.score is None:
            in_time = self._participant(human).is_active(self.now)
            reward = human.promised("will be paid")
            spent = self.now - human.consented_at if in_time else 0
            for_time = max(human.promised("at least"), math.ceil(round(reward * spent / 60 / human.minutes, 6)))
            human.earned = max(human.earned, min(reward, for_time))
            self.strained |= not in_time
            self._tell_marketplace(self.standin.give_back, human.place)
        withdraw(self.store, human.token, self.now)
        human.withdrew = True

    def _work(self, human, score, deed):
        while human.score is None and self._participant(human).is_active(self.now):
            self._do_a_block(human, None if deed == "starts" else score)
            if human.score is not None and deed != "forgets to submit":
                self._tell_marketplace(self.standin.hand_in, human.place, self._participant(human).code)
            if deed in ("starts", "does one block"):
                break

    def _do_a_block(self, human, dots):
        if dots is not None and human.counts:  # An even sum, so that no bonus ends in half a cent.
            dots = abs(dots - (dots + human.counts[0]) % 2)
        self.engine.start(human.token, [], self.now)
        self.now += 0 if dots is None else 1
        self._send_count(human, dots)
        if dots is not None:
            self._earn(human, dots)

    def _do_a_part(self, human):
        """They work for ten seconds of a new block. That is paid even if they are never heard from again."""
        trial = self._participant(human).trial
        if trial.status is not TrialStatus.TUTORIAL or not trial.is_active(self.now):
            return
        self.engine.start(human.token, [], self.now)
        self.now += 10
        look = SentAction(id="look", name="look", seconds=10, data={"dots": 0})
        self.engine.sync(human.token, [look], self.now, block=trial.block)
        assert "you are paid for the share of it that you did" in human.page
        blocks_done = len(human.counts) + 10 / self._participant(human).trial.limit
        for_work = math.ceil(round(human.promised("will be paid") * blocks_done / self.blocks, 6))
        human.earned = max(for_work, human.promised("at least"))

    def _send_count(self, human, dots):
        count = [] if dots is None else [SentAction(id="a", name="count", seconds=0.5, data={"dots": dots})]
        self.engine.sync(human.token, count, self.now, block=len(human.counts) + 1)

    def _earn(self, human, dots):
        human.counts += (dots,)
        assert self.blocks == 1 or "you are paid for those that you finished" in human.page
        human.earned = math.ceil(human.promised("will be paid") * len(human.counts) / self.blocks)
        if len(human.counts) == self.blocks:
            human.score = sum(human.counts) / DOTS / self.blocks
            human.earned += round(human.promised("bonus of up to") * human.score)

    def _tell_marketplace(self, step, *about):
        if self.marketplace != "link":
            with suppress(WorkerRefused):
                step(*about)

    def _participant(self, human):
        with self.store.read() as session:
            return by_token(session, human.token)

    # Commands, and what must hold after each

    def _command(self, command, fault=None, *, certain=False):
        calls = iter(range(10**6))

        def hook(call, deliver):
            if next(calls) != fault[0]:
                return deliver()
            self.seen["failed calls"] += 1
            if fault[1] in ("reply", "kill after"):
                deliver()
            raise Killed if fault[1].startswith("kill") else Lost

        self.standin.hook, result = fault and hook, None
        with suppress(*(() if certain else (Killed, UserError))):
            result = command(self.market)
        self.standin.hook = None
        self._check_the_money()
        return result

    def _pay(self, fault, *, certain=False):
        receipt = self._command(pay, fault, certain=certain)
        if receipt:
            with receipt.sheet.open(encoding="utf-8") as file:
                rows = list(csv.DictReader(file))
            self._pay_from_the_sheet(rows)
            self._check_that_all_agree(rows)
            self._mark_the_sheet(receipt.sheet, rows)
        return receipt

    def _pay_from_the_sheet(self, rows):
        """Each round once, as `pay` says."""
        new = [row for row in rows if row["state"] == "for you to pay" and row["round"] not in self.rounds_paid]
        for row in new:
            assert row["worker"], "a row to pay has no payee"
            self.from_sheet[row["worker"]] += round(100 * float(row["amount"]))
        self.rounds_paid |= {row["round"] for row in new}
        self._check_the_money()

    def _mark_the_sheet(self, path, rows):
        """They note what they have paid, and find their notes again. A copy finds them once it is reconciled."""
        run = self.store.current_run()
        for row in rows:
            was_noted = row["references"] in self.noted
            if was_noted and row["worker"] and (run.copied_at is None or run.reconciled):
                assert (row["state"], row.get("note")) == ("paid", "sent"), "a row has lost its marks"
            if row["state"] == "for you to pay":
                row |= {"state": "paid", "note": "sent"}
                self.noted.add(row["references"])
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, [*COLUMNS, "note"])
            writer.writeheader()
            writer.writerows(rows)

    def _check_that_all_agree(self, rows):
        status, dashboard = (study_status(each, self.now) for each in (self.market.workspace, self.server))
        assert status == dashboard, "status and the dashboard differ"
        on_sheet = Counter()
        known = {each.participant for each in status.people}
        for row in rows:
            if row["participant"] in known and row["state"] not in (
                "unknown",
                "accepted",
                "offered",
                "waiting",
                "failed",
                "doubted",
            ):
                on_sheet[row["participant"]] += round(100 * float(row["amount"]))
        assert on_sheet == +Counter({each.participant: each.paid_cents for each in status.people}), "the sheet differs"
        in_force = status.money.cap == self.store.current_run().cap_cents
        assert status.money.free >= 0 or not in_force or self.strained or self._floor_bonuses_loom(), (
            f"{status.money} is over the cap"
        )

    def _check_the_states(self):
        """The last page, `status`, `review`, `pay`, the quotas and the export tell one story about each person."""
        status = study_status(self.server, self.now)
        rows = {each.participant: each for each in status.people}
        plan = make_plan(self.market.snapshot())
        notes = {each.participant: each.notes for each in pay_statements(plan)}
        reviewed = {each.participant: each for each in review(plan.snapshot)}
        with self.store.read() as session:
            assert sequence_counts(session, self.server.study.quotas, self.now) == status.conditions
            participants = session.scalars(select(Participant)).all()
            exported = self._exported_statuses(session, [each for each in participants if each.sequence])
        for participant in participants:
            name = participant.pseudonym
            on_page, row = state_for(self.server, participant, self.now), rows[name]
            is_working = row.status.startswith(("tutorial", "running"))
            assert row.status.startswith(on_page.whereabouts), f"{name}'s page and status differ"
            assert ("still working" in notes[name]) == is_working, f"pay and status differ on {name}"
            in_tables = (
                "active" if is_working else row.status if row.status in ("complete", "withdrawn") else "incomplete"
            )
            assert exported.get(name, in_tables) == in_tables, f"the export and status differ on {name}"
            if name in reviewed:
                assert (reviewed[name].status, reviewed[name].earned_cents) == (
                    on_page.whereabouts,
                    on_page.earned_cents,
                )
                assert not reviewed[name].proposed or participant.code or "compensation" in reviewed[name].finding
            if participant.trial and not participant.code and not on_page.is_rewarded:
                sent = sum(payment.cents for payment in on_page.person.base_payments)
                assert on_page.earned_cents <= sent + row.owed_cents, f"{name}'s page promises what pay will not pay"
                assert not row.owed_cents or on_page.earned_cents == sent + row.owed_cents
            self.seen["states compared"] += 1

    def _exported_statuses(self, session, participants):
        statuses = {}
        for design in {each.design for each in participants}:
            theirs = [each for each in participants if each.design == design]
            table = build_tables(session, self.server, self.server.design_named(design), theirs, self.now)[
                "participants"
            ]
            statuses |= dict(zip(table["participant"], table["status"], strict=True))
        return statuses

    def _floor_bonuses_loom(self):
        return self.marketplace == "prolific" and self.now > START + 400

    def _check_the_money(self):
        received = self._received()
        charged = sum(received.values()) if self.marketplace == "link" else self.standin.truth().charged_cents
        assert charged <= self.highest_cap, "over the cap"
        known = {human.place.worker: human for human in self.people}
        for worker, cents in received.items():
            human = known[worker]
            most = (human.earned or 40) + (human.best if human.score is not None else 0)
            has_a_floor = self.marketplace == "prolific" and human.score is not None
            assert cents <= most or (has_a_floor and self._floor_bonuses_loom()), f"{human.name} was paid too much"
        if self.marketplace != "link":
            paid = Counter((p.kind, p.worker, p.cents) for p in self.standin.truth().payments)
            twice = [each for each, count in paid.items() if count > 1 and each[2] > 70]
            assert not twice, f"paid twice: {twice}"

    def _received(self):
        if self.marketplace == "link":
            return self.from_sheet
        received = Counter()
        for payment in self.standin.truth().payments:
            received[payment.worker] += payment.cents
        return received

    def _put_back(self, file):
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(self.folder / "study.sqlite")) as target:
            source.backup(target)

    def _open(self):
        self.store = Store(self.database, Mode.REHEARSAL, "small")
        workspace = self._workspace()
        self.standin = open_standin(workspace.study.recruitment, self.folder, lambda: self.now)
        if self.marketplace == "prolific":
            self.standin.terms.stops_when_full = self.fills  # Unconfirmed, so both are tried.
        self.market = open_market_session(workspace, lambda: self.now, self.standin, sleep=lambda seconds: None)
        self._serve()

    def _serve(self):
        self.server = self._workspace()
        self.admission, self.engine = open_admission(self.server), Engine(self.server)

    def _workspace(self):
        return Workspace(self.folder, load_study(self.folder), self.store)
