"""A time limit leaves items unanswered, and recruitment goes on until each has its raters."""

from collections import Counter

import numpy as np
import pytest

from crowdtrial.analysis import read_tables
from crowdtrial.config.load import load_study
from crowdtrial.study.payment.rules.costs import estimate_cost
from crowdtrial.study.recruitment.check import study_findings
from crowdtrial.study.recruitment.item_counts import _extra_places
from crowdtrial.study.recruitment.launch import launch, top_up_places
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.sharing.preregistration import register
from crowdtrial.study.summaries import cost_lines, short_items_line
from tests.support.items import BETTER, RATED, write_items
from tests.support.labelling import Labeller, documents, write_labelling
from tests.support.site import open_site
from tests.support.tables import report_of


def answer_two(site, name):
    Labeller(site.started(name)).do("label", choice=0).do("label", choice=1).visitor.finish()


@pytest.mark.parametrize("fills", [True, False])
def test_top_up_recruits_for_the_items_that_a_time_limit_left(tmp_path, fills):
    task = {"items_per_person": 3, "raters": 1, "minutes": 1, "fill_raters": fills}
    with open_site(write_labelling(tmp_path, rows=documents(6), task=task, recruitment={"per_condition": 2})) as site:
        made = register(site.workspace, tmp_path / "preregistration.md", site.clock.now - 1)
        market = open_market_session(site.workspace, site.clock)
        launch(market)
        answer_two(site, "ann")
        assert top_up_places(market).missing == 1
        answer_two(site, "bob")

        at_quota = top_up_places(market)
        status = study_status(site.workspace, site.clock.now)

        assert "2 of 6 items" in short_items_line(status)
        assert (at_quota.stopped, status.conditions["only"].quota) == (not fills, 2 + fills)
        assert ("too few raters" in made.out.read_text(encoding="utf-8")) == fills
        if not fills:
            return
        answer_two(site, "cy")
        assert top_up_places(market).stopped
        assert short_items_line(study_status(site.workspace, site.clock.now)) == ""
        assert len(Counter(site.tables()["actions"]["item"])) == 6
    assert all(report_of(read_tables(tmp_path / "tables")).facts["as_registered"].values())


def test_where_everyone_gets_the_same_items_further_people_begin_with_those_that_were_not_reached(tmp_path):
    task = {"raters": 2, "minutes": 1}
    with open_site(write_labelling(tmp_path, task=task, recruitment={"per_condition": 2})) as site:
        market = open_market_session(site.workspace, site.clock)
        launch(market)
        for name in "abcd":
            assert not top_up_places(market).stopped
            answer_two(site, name)

        assert top_up_places(market).stopped
        assert list(Counter(site.tables()["actions"]["item"]).values()) == [2] * 4


@pytest.mark.parametrize(
    ("seats", "people", "extra"),
    [
        ([0, 1, 2, 3], 0, 0),
        ([0, 1, 3], 2, 0),
        ([0, 1, 2, 3], 2, 2),
        ([0, 1, 2, 3, 5], 1, 1),
        ([0, 1, 2, 3, 5], 2, 3),
        ([0, 1, 2, 3], 9, 4),
    ],
)
def test_a_quota_of_four_is_raised_only_when_met_and_at_most_doubled(seats, people, extra):
    assert _extra_places(4, seats, people) == extra


@pytest.mark.parametrize(("question", "outputs", "counted"), [(BETTER, "pairs", "pairs"), (RATED, "one", "outputs")])
def test_status_names_what_is_short_of_raters(tmp_path, question, outputs, counted):
    with open_site(write_items(tmp_path, [question], task={"outputs": outputs, "raters": 1})) as site:
        market = open_market_session(site.workspace, site.clock)
        launch(market)
        top_up_places(market)

        assert f"6 of 6 {counted}" in short_items_line(study_status(site.workspace, site.clock.now))


def timed_study(folder, payment=(), **task):
    task = {"items_per_person": 3, "raters": 1, "minutes": 4} | task
    payment = {
        "reward_cents": 100,
        "score_bonus_cents": 0,
        "best_bonus_cents": 0,
        "reserve_percent": 0,
        **dict(payment),
    }
    return write_labelling(folder, rows=documents(6), task=task, recruitment={"per_condition": 100}, payment=payment)


@pytest.mark.parametrize("typical_minutes", [1, 3, 4, 6, 12])
def test_the_cost_has_the_people_who_are_expected_to_finish_the_items(tmp_path, typical_minutes):
    minutes = np.random.default_rng(0).lognormal(np.log(typical_minutes), 0.5, 200_000)
    share_done = np.minimum(1, 4 / minutes).mean()

    cost = estimate_cost(load_study(timed_study(tmp_path, typical_minutes=typical_minutes)))

    assert cost.further_people == pytest.approx(min(100, 100 / share_done - 100), abs=0.7)
    assert cost.total == 100 * (100 + cost.further_people)


def test_nobody_further_is_expected_in_a_pilot_or_without_fill_raters(tmp_path):
    assert estimate_cost(load_study(timed_study(tmp_path)), pilot=3).total == 300
    assert estimate_cost(load_study(timed_study(tmp_path, fill_raters=False))).total == 10_000


def test_a_cap_that_covers_only_the_quotas_launches_with_a_note(tmp_path):
    with open_site(timed_study(tmp_path, {"budget_cents": 10_000}, typical_minutes=4)) as site:
        study = site.workspace.study
        [finding] = [each for each in study_findings(site.workspace, None) if each.topic == "budget"]

    assert finding.level == "note" and "at least 11800" in finding.text
    assert cost_lines(study, estimate_cost(study))["About 18 more people, to finish items"] == "$18.00"
