"""What every kind's report has: the flow, the survey and the plan."""

import pytest
from scipy.stats import fisher_exact

from crowdtrial.analysis import read_tables, tables_from
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.report.participants import participants
from crowdtrial.analysis.report.provenance import plan
from crowdtrial.config.plan import AnalysisPlan
from tests.support.tables import made_up, write_folder

FROZEN = {"hash": "abc123", "at": "2026-01-05T09:00:00Z", "plan": AnalysisPlan().model_dump(mode="json")}


def named(section, name):
    return next(block.data for block in section.blocks if getattr(block, "name", "") == name)


def test_unequal_drop_out_is_tested_without_those_still_working():
    frames = made_up()
    frames["participants"].loc[8:14, "status"] = ["incomplete"] * 6 + ["active"]

    section, warnings = participants(cohorts_of([tables_from(frames, {"not_randomised": {"declined": 3}})]))

    assert named(section, "dropout")["p"].tolist() == [pytest.approx(fisher_exact([[0, 8], [6, 1]]).pvalue)]
    assert "drop-out differs between conditions" in warnings[0]
    assert "19 people arrived, of whom 3 declined" in section.blocks[0]


def test_answers_are_counted_summarised_or_listed():
    frames = made_up()
    frames["participants"] = frames["participants"].assign(
        survey_ml=["None"] * 10 + ["Some"] * 5 + [None],
        survey_comments=[f"Remark {at}" for at in range(16)],
        demographic_age=range(20, 36),
    )

    section, _ = participants(cohorts_of([tables_from(frames)]))

    tallies = named(section, "survey")[["answer", "n"]].to_numpy().tolist()
    assert tallies == [["None", 10], ["Some", 5], ["median 27.5, from 20 to 35", 16]]
    assert len(named(section, "comments")) == 16


def test_a_plan_that_was_followed_has_no_deviation():
    section, warnings = plan(cohorts_of([tables_from(made_up(people=1), {"frozen": FROZEN})]))

    assert warnings == []
    assert section.blocks[0].endswith("with the hash abc123. This report follows it.")


def test_every_way_to_change_a_frozen_plan_shows_as_a_deviation(tmp_path):
    write_folder(tmp_path, made_up(people=1), {"frozen": FROZEN, "plan": {"primary_outcome": "mean_accuracy"}})

    section, warnings = plan(cohorts_of([read_tables(tmp_path, plan={"many_words": 9})], keep_all=True, seed=4))

    assert named(section, "deviations").drop(columns="task").to_numpy().tolist() == [
        ["primary_outcome", "final_accuracy", "mean_accuracy"],
        ["many_words", "none", "9"],
        ["spam screening", "applied", "skipped"],
        ["seed", "1", "4"],
    ]
    assert "deviation from the frozen plan" in warnings[0]
