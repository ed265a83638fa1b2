"""The rules of pay, on records made by hand. No database is opened."""

from itertools import count

import pytest

from crowdtrial.config.load import parse_study
from crowdtrial.config.modes import Mode
from crowdtrial.study.payment.rules.places import trials_missing
from crowdtrial.study.payment.rules.plan import make_plan
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role, Run, Trial, TrialStatus, Visit, Worker
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage, Purpose
from crowdtrial.study.store.records import Records

NOW = 100_000.0
_ids = count(1)


def study(minutes=3, **payment):
    """The expected time is two minutes more."""
    return parse_study(
        {"name": "s", "title": "t", "description": "d", "task": {"minutes": minutes}, "corpus": {}}
        | {"conditions": [{"name": "a"}], "recruitment": {"marketplace": "link", "per_condition": 3}}
        | {"payment": {"reward_cents": 100, "reserve_percent": 0} | payment}
    )


def person(design="old", *, score=0.5, seconds=300, withdrew=False, unscored=""):
    number = next(_ids)
    status = ParticipantStatus.WITHDRAWN if withdrew else ParticipantStatus.COMPLETE
    ended = TrialStatus.INCOMPLETE if withdrew else TrialStatus.COMPLETE
    trial = Trial(status=ended, deadline=seconds, outage_seconds=0, score=score, unscored=unscored)
    times = {"arrived_at": 0, "consented_at": 0, "ended_at": seconds}
    facts = {"design": design, "sequence": "a", "role": Role.MAIN, "code": None if withdrew else f"C{number}"}
    facts["screened_on"] = "today's rules"
    return Participant(id=number, pseudonym=f"p{number}", status=status, trials=[trial], **times, **facts)


def snapshot(people, today, stage=BatchStage.CLOSED, **designs):
    sizes = {"places": 3, "wanted_places": 3, "open_places": 0, "working": 0, "raise_cents": 0}
    price = {"marketplace": "link", "currency": "USD", "reward_cents": 100, "place_cost_cents": 100}
    records = Records(
        Run(mode=Mode.LIVE, secret="s", admitting=False),
        people,
        [Worker(key=each.pseudonym, participant_id=each.id) for each in people],
        [Visit(participant_id=each.id, batch="b", arrived_at=0, repeat=False) for each in people],
        [BatchRow(id="b", key="main-1", kind=BatchKind.MAIN, stage=stage, **sizes, **price)],
    )
    return PaymentSnapshot(records, today, designs.__getitem__, NOW)


def owed(purpose, people, today, **designs):
    dues = {
        due.name: due.cents for due in make_plan(snapshot(people, today, **designs)).ready if due.purpose is purpose
    }
    return [dues.get(each.pseudonym, 0) for each in people]


def test_the_reward_is_the_batchs_and_the_bonus_the_designs():
    people, old, new = [person("old"), person("new")], study(score_bonus_cents=80), study(reward_cents=900)
    assert owed(Purpose.WORK, people, new, old=old, new=new) == [100, 100]
    assert owed(Purpose.SCORE, people, new, old=old, new=new) == [40, 0]


@pytest.mark.parametrize(("seconds", "cents"), [(1, 25), (75, 25), (76, 26), (150, 50), (9000, 100)])
def test_a_withdrawal_is_priced_by_the_time_that_they_were_told(seconds, cents):
    people = [person(seconds=seconds, withdrew=True)]
    assert owed(Purpose.COMPENSATION, people, study(minutes=60, compensation_cents=0), old=study()) == [cents]


def test_the_best_score_bonus_is_among_those_who_were_promised_it_and_a_tie_goes_to_the_first():
    people = [person("none", score=0.9), person(score=0.7, seconds=301), person(score=0.7)]
    assert owed(Purpose.BEST, people, study(), none=study(), old=study(best_bonus_cents=200)) == [0, 0, 200]


def test_a_missing_score_holds_up_its_bonuses_and_their_money_is_kept():
    people = [person(score=0.9), person(score=None, unscored="The learner failed.")]
    old = study(best_bonus_cents=200, score_bonus_cents=100)
    plan = make_plan(snapshot(people, old, old=old))
    assert [(due.purpose, due.cents) for due in plan.dues if "learner failed" in due.wait] == [
        ("best", 200),
        ("score", 100),
    ]
    assert plan.budget.owed == 2 * 100 + 200 + 90 + 100


def test_a_slower_later_design_leaves_earlier_floor_bonuses_alone():
    people = [person("old"), person("new", seconds=1200), person("new", seconds=1200)]
    old, new = study(min_hourly_cents=1200), study(minutes=18, min_hourly_cents=1200)
    assert owed(Purpose.HOURLY_FLOOR, people, new, old=old, new=new) == [0, 300, 300]


def test_the_cap_is_todays_and_rewards_come_before_bonuses():
    people, old = [person(score=1), person(score=1)], study(score_bonus_cents=60, budget_cents=10**6)
    assert owed(Purpose.WORK, people, study(budget_cents=270), old=old) == [100, 100]
    assert owed(Purpose.SCORE, people, study(budget_cents=270), old=old) == [60, 0]


def test_a_withdrawal_fills_no_quota_and_uses_no_place_of_an_open_link():
    seen = snapshot([person(), person(withdrew=True)], study(), BatchStage.OPEN, old=study())
    assert (trials_missing(seen, None), seen.batches[0].open_places) == (2, 2)


@pytest.mark.parametrize(("answered_at", "cents"), [(600, 100), (86_400, 0)])
def test_a_questionnaire_counts_toward_the_hourly_floor_unless_it_came_after_the_place_had_lapsed(answered_at, cents):
    people, old = [person()], study(min_hourly_cents=1200)
    people[0].answers = {"after": {"at": answered_at, "given": {}}}
    assert owed(Purpose.HOURLY_FLOOR, people, old, old=old) == [cents]
