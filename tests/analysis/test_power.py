import math

import numpy as np
import pytest
from statsmodels.stats.power import TTestIndPower

from crowdtrial.analysis import sample_size, sample_sizes_from_pilot, tables_from
from crowdtrial.config.errors import UserError
from tests.support.tables import made_up


@pytest.mark.parametrize(("d", "per_condition"), [(0.2, 394), (0.5, 64), (0.8, 26)])
def test_the_textbook_sizes_for_small_medium_and_large_effects(d, per_condition):
    assert sample_size(-d / 10, 0.1).per_condition == per_condition


def test_more_conditions_share_alpha_and_losses_are_replaced_and_paid():
    needed = math.ceil(TTestIndPower().solve_power(0.5, alpha=0.01 / 6, power=0.9))

    size = sample_size(0.05, 0.1, conditions=4, power=0.9, alpha=0.01, loss=0.5, cost_cents=192)

    assert (size.per_condition, size.recruits, size.cost_cents) == (needed, 8 * needed, 8 * needed * 192)


@pytest.mark.parametrize(("effect", "per_condition"), [(0, None), (1e-5, None), (1e6, 3)])
def test_extreme_effects(effect, per_condition):
    assert sample_size(effect, 0.1).per_condition == per_condition


def test_a_pilot_gives_the_spread_the_loss_and_the_cost():
    frames = made_up({"a": 0.7, "b": 0.72})
    frames["participants"].loc[[0, 8], "status"] = "incomplete"
    finals = frames["accuracy"].groupby("participant")["accuracy"].last().to_numpy().reshape(2, 8)[:, 1:]
    sd = np.sqrt(finals.var(axis=1, ddof=1).mean())
    pilot = tables_from(frames, {"cost_per_participant_cents": 100})

    (observed,), (chosen,) = sample_sizes_from_pilot(pilot), sample_sizes_from_pilot(pilot, effect=0.02)

    assert (observed.effect, observed.sd) == pytest.approx((finals[1].mean() - finals[0].mean(), sd))
    needed = math.ceil(TTestIndPower().solve_power(0.02 / sd, alpha=0.05, power=0.8))
    assert (chosen.per_condition, chosen.cost_cents) == (needed, 200 * math.ceil(needed * 8 / 7))


def test_a_pilot_without_a_spread_says_what_to_give_instead():
    with pytest.raises(UserError, match="--effect and --sd"):
        sample_sizes_from_pilot(tables_from(made_up(people=1)))


@pytest.mark.parametrize(
    ("plan", "named"),
    [
        ({"effect": "tool"}, "an F test"),
        ({"test": "rank"}, "a rank test"),
        ({"test": "equivalence", "equivalence_margin": 0.05}, "a test of equivalence"),
    ],
)
def test_a_pilot_whose_plan_has_another_test_gets_no_t_tests_size(plan, named):
    conditions = [{"name": name, "factors": {"tool": name}} for name in ("passive", "dualist")]
    pilot = tables_from(made_up(people=3), {"conditions": conditions, "plan": plan})

    with pytest.raises(UserError, match=f"The plan's test is {named}"):
        sample_sizes_from_pilot(pilot, effect=0.05)
