"""A time limit leaves items unanswered, and recruitment goes on until each has its raters."""

from collections import Counter

import pytest

from crowdtrial.analysis import read_tables
from crowdtrial.study.recruitment.item_counts import _extra_places
from crowdtrial.study.recruitment.launch import launch, top_up_places
from crowdtrial.study.recruitment.market_session import open_market_session
from crowdtrial.study.recruitment.status import study_status
from crowdtrial.study.sharing.preregistration import register
from crowdtrial.study.summaries import short_items_line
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
