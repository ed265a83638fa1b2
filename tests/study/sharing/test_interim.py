"""A report before a live study's end says so, and the last report lists each such look."""

from datetime import UTC, datetime

import pytest

from crowdtrial.analysis import read_tables
from crowdtrial.analysis.report.wording import day
from crowdtrial.study.recruitment.launch import launch, stop
from crowdtrial.study.recruitment.live_scores import mean_scores
from crowdtrial.study.sharing.preregistration import register
from tests.support.recruiting import DAY
from tests.support.site import exported
from tests.support.tables import report_of, table


def report(world):
    exported(world.workspace, world.now)
    return report_of(read_tables(world.folder / "tables"))


def work(world, *numbers):
    for number in numbers:
        world.set(world.work(number), override=None)


def today(world):
    return day(datetime.fromtimestamp(world.now, UTC))


def listed(made, name):
    return {row[1]: row[3] for row in table(made, name).to_numpy()}


@pytest.fixture
def world(make_live_world):
    world = make_live_world("mturk", payment={"budget_cents": 5000}, plan={"min_labels": 0})
    world.wait(DAY - world.now % DAY)  # All that follows is then on one day.
    return world


@pytest.mark.parametrize("is_registered", [False, True])
def test_an_early_report_is_interim_and_the_last_one_lists_each_look_once(world, is_registered):
    if is_registered:
        register(world.workspace, world.folder / "preregistration.md", world.now - 1)
    where = "registration" if is_registered else "deviations"
    launch(world.market)
    exported(world.workspace, world.now)
    work(world, 0)

    early = report(world)
    exported(world.workspace, world.now)
    work(world, 1, 2)
    mean_scores(world.workspace, world.clock)
    work(world, 3)
    last = report(world)

    assert early.interim and early.facts["interim"] and "interim" in early.subtitle and "Interim" in early.stamp
    assert "interim results, from 1 of the 4 people planned" in early.findings[0].text
    assert listed(early, where)["interim looks"] == "1: this report (1 finished)"
    assert {"sample size of a", "sample size of b"} < listed(early, where).keys()
    assert not last.interim
    assert listed(last, where) == {
        "interim looks": f"2: export on {today(world)} (1 finished) and status on {today(world)} (3 finished)"
    }
    assert "interim looks" in last.facts["methods"] and "interim looks" in last.warnings[0]


def test_exports_after_the_end_are_no_deviation(world):
    launch(world.market)
    work(world, *range(4))

    assert not any("deviation" in text for _ in range(2) for text in report(world).warnings)


def test_a_study_that_stops_short_is_final_until_it_goes_on(world):
    launch(world.market)
    work(world, 0, 1)
    stop(world.market)

    stopped = report(world)
    launch(world.market)
    work(world, 2, 3)

    assert not stopped.interim
    assert listed(stopped, "deviations") == {"sample size of a": "1", "sample size of b": "1"}
    assert listed(report(world), "deviations") == {"interim looks": f"1: export on {today(world)} (2 finished)"}


def test_a_rehearsal_records_no_look(make_world):
    world = make_world(plan={"min_labels": 0})
    launch(world.market)
    work(world, 0)

    assert not report(world).interim and world.run().looks is None


def test_a_quota_that_was_raised_and_put_back_is_a_deviation(world):
    register(world.workspace, world.folder / "preregistration.md", world.now - 1)
    world.edit("recruitment.per_condition", 3)
    world.go_live()
    launch(world.market)
    work(world, *range(6))
    world.edit("recruitment.per_condition", 2)

    assert listed(report(world), "registration") == {"sample size of a": "3", "sample size of b": "3"}
