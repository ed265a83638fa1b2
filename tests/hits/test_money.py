from fractions import Fraction

import pytest

from crowdtrial.config.recruitment import RecruitmentSettings
from crowdtrial.hits import money
from crowdtrial.hits.policy import policy_for
from crowdtrial.hits.standins.mturk.records import fee
from crowdtrial.hits.standins.prolific.records import AccountSettings


@pytest.mark.parametrize(("text", "cents"), [("0.07", 7), ("1.5", 150), ("12", 1200), ("3.", 300), ("19.99", 1999)])
def test_amounts_are_read_and_written_exactly(text, cents):
    assert money.to_cents(text) == money.to_cents(money.to_decimal(cents)) == cents


@pytest.mark.parametrize("text", ["", "1.005", "-1", "$1", "1,50", "1e2", ".5"])
def test_anything_else_is_not_an_amount(text):
    with pytest.raises(ValueError, match="not an amount"):
        money.to_cents(text)


def test_amounts_are_shown_in_their_currency():
    shown = [money.show(5, "USD"), money.show(-150, "GBP"), money.show(1000, "CHF")]
    assert shown == ["$0.05", "-£1.50", "10.00 CHF"]


@pytest.mark.parametrize(
    ("cents", "places", "masters", "cost"),
    [
        (100, 9, False, 120),
        (100, 10, False, 140),
        (100, 9, True, 125),
        (1, 1, False, 2),
        (12, 1, False, 14),
        (13, 1, False, 16),
    ],
)
def test_mturks_fee_on_a_reward(cents, places, masters, cost):
    assert money.MTurkFees(masters).reward_cost(cents, places) == cost


def test_mturks_fee_on_a_bonus_has_no_surcharge():
    assert [money.MTurkFees(masters=True).bonus_cost(cents) for cents in (0, 1, 500)] == [0, 2, 600]


def test_prolifics_tax_is_on_the_fee_alone():
    assert money.PercentFees(Fraction(25), Fraction(20)).reward_cost(400) == 520


def test_estimates_are_never_under_what_the_stand_ins_charge():
    prolific = policy_for(RecruitmentSettings(marketplace="prolific")).fees
    a_third = AccountSettings("", "", "USD", 100 / 3, 20, 0)
    for cents in range(1, 3000):
        assert 0 <= prolific.reward_cost(cents) - a_third.cost(cents) <= 3
        assert 0 <= money.MTurkFees(masters=True).reward_cost(cents, 10) - cents - fee(cents, 45) <= 2


def test_only_prolific_has_a_pay_floor():
    studies = [
        {"marketplace": "prolific"},
        {"marketplace": "prolific", "prolific": {"currency": "GBP"}},
        {"marketplace": "link"},
    ]
    assert [policy_for(RecruitmentSettings(**each)).hourly_floor_cents for each in studies] == [800, 600, 0]


@pytest.mark.parametrize("seconds", [450, 451, 600.1, 3599.9])
def test_a_floor_bonus_is_the_least_that_reaches_the_floor(seconds):
    raised = 99 + money.cents_short_of_floor(99, seconds, 800)
    assert money.hourly_cents(raised - 1, seconds) < 800 <= money.hourly_cents(raised, seconds)
    assert money.cents_short_of_floor(raised + 1, seconds, 800) == 0
