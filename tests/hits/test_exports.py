import csv
from collections import Counter
from datetime import UTC, datetime

import pandas as pd
import pytest

from crowdtrial.config.errors import UserError
from crowdtrial.hits.exports import read_export
from crowdtrial.hits.marketplace import Submission, SubmissionStatus
from tests.support.needs import shared

REAL = {
    "mturk_multiline_labels_2020.csv": ("WorkerId", "AssignmentId", "AssignmentStatus", "Answer.emotion.label"),
    "mturk_rejections_json_2018.csv": ("WorkerId", "AssignmentId", "AssignmentStatus", None),
    "mturk_survey_code_2017.csv": ("WorkerId", "AssignmentId", "AssignmentStatus", "Answer.surveycode"),
    "prolific_2020.csv": ("participant_id", "session_id", "status", "entered_code"),
    "prolific_2023.csv": ("Participant id", "Submission id", "Status", "Completion code"),
}
PID, SESSION = "5f" + "a" * 22, "6e" + "b" * 22


@pytest.fixture
def read(tmp_path):
    def read(*lines, id_parameter=""):
        (tmp_path / "export.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_export(tmp_path / "export.csv", id_parameter)

    return read


@pytest.mark.parametrize("name", REAL)
def test_real_exports_are_read_row_for_row(name):
    path, (worker, assignment, status, code) = shared(f"data/exports/{name}"), REAL[name]
    with path.open(encoding="utf-8-sig", newline="") as file:
        plain = list(csv.DictReader(file))
    found = [row.submission for row in read_export(path)]
    expected = [(row[worker], row[assignment], row.get(code, "").strip() if code else "") for row in plain]
    assert [(each.worker, each.assignment, each.code) for each in found] == expected
    assert sorted(Counter(each.status for each in found).values()) == sorted(Counter(r[status] for r in plain).values())
    assert all(each.accepted_at and each.status is not SubmissionStatus.OTHER for each in found)


@pytest.mark.parametrize("name", REAL)
def test_saving_again_with_url_parameters_for_names_changes_nothing(name, tmp_path):
    path, (worker, assignment, *_) = shared(f"data/exports/{name}"), REAL[name]
    names = ("workerId", "assignmentId") if name.startswith("mturk") else ("PROLIFIC_PID", "SESSION_ID")
    table = pd.read_csv(path, dtype=str, keep_default_na=False).rename(columns={worker: names[0], assignment: names[1]})
    table.to_csv(tmp_path / "again.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    table.to_excel(tmp_path / "again.xlsx", index=False)
    assert read_export(tmp_path / "again.csv") == read_export(tmp_path / "again.xlsx") == read_export(path)


def test_mturks_pacific_times_and_short_rows(read):
    (row,) = read(
        "HITId,AssignmentId,WorkerId,AssignmentStatus,SubmitTime,Answer.zipcode,Answer.code,Approve,Reject",
        "3HIT,3abc, a1b2 ,Rejected,Wed Apr 04 10:26:53 PDT 2018,15213,k7 pq",
    )
    submitted = datetime(2018, 4, 4, 17, 26, 53, tzinfo=UTC).timestamp()
    assert row.submission == Submission("A1B2", "3ABC", "3HIT", SubmissionStatus.REJECTED, "k7 pq", None, submitted)
    assert (row.row, row.demographics) == (2, {})


@pytest.mark.parametrize(
    ("columns", "cells", "code"),
    [
        ("Answer.taskAnswers", '"[{""age"":""30"",""surveycode"":""K7PQ""}]"', "K7PQ"),
        ("Answer.code,Answer.surveycode", "{},K7PQ", "K7PQ"),
        ("Answer.comment,Answer.age", "Fun,30", ""),
    ],
)
def test_the_code_is_found_among_a_hits_answers(read, columns, cells, code):
    assert read(f"WorkerId,{columns}", f"A1,{cells}")[0].submission.code == code


def test_demographics_leave_out_ids_placeholders_and_those_who_revoked_consent(read):
    kept, revoked = read(
        "Submission id,Participant id,Status,Reviewed at,Time taken,Link,Contact,Age,Sex,Student status",
        f"{SESSION},{PID.upper()},AWAITING_REVIEW,2024-01-31,300,https://x.example/?p={PID},a@b.example,31,Male,DATA_EXPIRED",
        f"{'1' * 24},{'2' * 24},RETURNED,,,,,44,CONSENT_REVOKED,CONSENT_REVOKED",
    )
    assert kept.submission == Submission(PID, SESSION, "", SubmissionStatus.SUBMITTED)
    assert (kept.demographics, revoked.demographics) == ({"age": "31", "sex": "Male"}, {})


@pytest.mark.parametrize("count", ["1424", "1424.0", '"1,424"', "1.424", "1\xa0424"])
def test_a_count_is_the_same_however_it_was_saved_and_the_researchers_notes_stay_out(read, count):
    (row,) = read("participant_id,num_approvals,Nationality,Notes", f"{PID},{count},South\xa0Africa,Jo phoned")
    assert row.demographics == {"total_approvals": "1424", "nationality": "South Africa"}


@pytest.mark.parametrize("time", ["55:58.2", "01/02/2024 10:00"])
def test_a_time_that_a_spreadsheet_spoiled_is_unknown_and_loses_nobody(read, time):
    (row,) = read("participant_id,started_datetime", f"{PID},{time}")
    assert (row.submission.worker, row.submission.accepted_at) == (PID, None)


def test_repeated_rows_and_totals_are_not_submissions(read):
    rows = read("Submission id,Participant id", f"{SESSION},{PID}", f"{SESSION},{PID}", f"{'1' * 24},", "Total: 2,")
    assert [row.row for row in rows] == [2, 4]


@pytest.mark.parametrize("name", ["prolific-wrapped-rows.csv", "mturk-totals-row.csv"])
def test_a_spreadsheet_neither_loses_nor_adds_anyone(name):
    rows = read_export(shared(f"data/corpora/shapes/{name}"))
    assert [row.row for row in rows] == list(range(2, 14))
    assert all(row.submission.code and row.submission.status is not SubmissionStatus.OTHER for row in rows)


@pytest.mark.parametrize("stray", [",,12,", "Paid so far,,12,", ",,checked by Jo,", "Exported in May,,,", ",12,12,12"])
def test_a_count_or_a_note_is_skipped_aloud(read, caplog, stray):
    rows = read("HITId,AssignmentId,WorkerId,Answer.code", "3H,3A,A1,", stray, ",,mistyped,K7PQ")
    assert [row.row for row in rows] == [2, 4]
    assert "skipped row 3 (no submission)" in caplog.text


def test_a_row_in_one_cell_that_cannot_be_put_back_is_refused(read):
    with pytest.raises(UserError, match="row 2: the whole row is in one cell"):
        read("Note;Submission id;Participant id", f"late;{SESSION},{PID};")


def test_a_panels_file_uses_the_links_parameter_and_keeps_its_case(read):
    (row,) = read("Student,Code", "ab12,K7PQ", id_parameter="student")
    assert (row.submission.worker, row.submission.code) == ("ab12", "K7PQ")


def test_another_kind_of_file_is_refused_by_the_missing_column(read):
    with pytest.raises(UserError, match="participant_id"):
        read("text,label", "a,b")
