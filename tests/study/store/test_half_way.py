"""A live, frozen and registered study that 0.2.0 left half way ends as it would have under 0.2.0.

Its participants are simulated. The fixtures are never regenerated: `tests/support/half_way.py` says how they were made.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from crowdtrial.study.api import open_study
from tests.support.half_way import conclude, second_half

FIXTURES = Path(__file__).with_name("half_way")


@pytest.fixture(scope="module", params=["teaching", "labelling"])
def ended(request, tmp_path_factory):
    fixture = FIXTURES / request.param
    folder = shutil.copytree(fixture / "study", tmp_path_factory.mktemp("half-way") / "study")
    second_half(folder, json.loads((fixture / "left.json").read_text()))
    return SimpleNamespace(fixture=fixture, expected=fixture / "expected", folder=folder, report=conclude(folder))


def assert_same_columns(expected_file, found_file, ignoring=()):
    expected = pd.read_csv(expected_file).drop(columns=list(ignoring), errors="ignore")
    found = pd.read_csv(found_file)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9, obj=expected_file.name)


def test_it_exports_the_same_tables_as_one_design(ended):
    for path in (ended.expected / "tables").iterdir():
        assert_same_columns(path, ended.folder / "tables" / path.name)


def test_the_same_people_are_excluded_and_the_confirmatory_test_gives_the_same_result(ended):
    for path in (ended.expected / "report").iterdir():
        assert_same_columns(path, ended.folder / "report/tables" / path.name, ignoring=("reason", "why"))


def test_the_report_lists_no_deviation(ended):
    results = json.loads((ended.folder / "report/results.json").read_text(encoding="utf-8"))
    assert results["as_registered"] == {"half-way": True}
    assert not {"deviations", "registration"} & ended.report.tables.keys()
    assert list(ended.report.warnings) == []


def test_everyone_is_paid_the_same_and_earlier_payments_keep_their_tokens(ended):
    sheet = ended.folder / "payouts-live.csv"
    assert_same_columns(ended.expected / "payouts-live.csv", sheet, ignoring=("code", "references"))
    before = pd.read_csv(ended.fixture / "study/payouts-live.csv")
    assert pd.read_csv(sheet)[before.columns].head(len(before)).equals(before)


def test_registering_again_changes_nothing(ended):
    [registration] = json.loads((ended.fixture / "study/registrations.json").read_text(encoding="utf-8"))
    with open_study(ended.folder, "live") as study:
        again = study.register()
    assert (again.hash, list(again.changes)) == (registration["hash"], [])
    for name in ("study.toml", "preregistration.md"):
        assert (ended.folder / name).read_bytes() == (ended.fixture / "study" / name).read_bytes()


def test_a_visitor_who_withdrew_before_working_is_still_owed_what_their_last_page_said(tmp_path):
    folder = shutil.copytree(FIXTURES / "labelling/study", tmp_path / "study")
    with closing(sqlite3.connect(folder / "study.sqlite")) as database:
        database.executescript(
            """
            UPDATE workers SET worker_id = 'visitor-0a1b2c3d4e5f' WHERE participant_id = 6;
            UPDATE participants SET status = 'withdrawn', ended_at = consented_at + 5 WHERE id = 6;
            UPDATE trials SET status = 'incomplete', started_at = NULL, deadline = NULL WHERE participant_id = 6;
            DELETE FROM log WHERE trial_id IN (SELECT id FROM trials WHERE participant_id = 6);
            """
        )
    with open_study(folder, "live") as study:
        owed = [(due.cents, due.was_promised) for due in study.payment_plan().ready if due.name == "p0006"]
    assert owed == [(25, True)]


def test_someone_who_is_excluded_can_still_win_the_best_score_bonus_as_they_were_told(tmp_path):
    folder = shutil.copytree(FIXTURES / "labelling/study", tmp_path / "study")
    with open_study(folder, "live") as study:
        study.override("p0003", excluded=True, reason="Too fast.")
        study.stop()
        plan = study.payment_plan()
    assert "p0003" in [due.name for due in plan.ready if due.purpose == "best"]
    assert not any("cannot win it" in sentence for sentence in plan.states[0].person.terms.sentences)
