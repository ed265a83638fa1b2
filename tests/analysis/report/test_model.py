import pandas as pd

from crowdtrial.analysis.report.model import TASK, Finding, Note, Report, ReportColumn, ReportSection, Table
from crowdtrial.analysis.report.page import page
from crowdtrial.analysis.report.wording import number

ROWS = pd.DataFrame({"unlisted": [4, 8], "mean": [0.12345, None], "task": ["a", "b"], "n": [2, 2000]})
COLUMNS = [
    TASK,
    ReportColumn("n", "The number of people."),
    ReportColumn("mean", "Their mean.", "Mean", lambda row: number(row.mean, 2)),
    ReportColumn.page_only("Ratio", lambda row: row.n // row.unlisted),
]


def test_one_list_of_columns_gives_the_csv_and_the_page():
    table = Table("means", "Means.", ROWS, COLUMNS)

    assert list(table.data) == ["task", "n", "mean"]
    assert table.data["mean"][0] == 0.12345
    assert table.printed.to_dict("list") == {"Task": ["a", "b"], "Mean": ["0.12", "–"], "Ratio": ["0", "250"]}
    assert list(Table("means", "Means.", pd.DataFrame(), COLUMNS).data) == ["task", "n", "mean"]


def test_a_dash_is_explained_where_the_page_has_one_whatever_the_footnote_says():
    options = {"footnote": "From the dashboard.", "dash_note": "No mean."}

    assert Table("t", "", ROWS, COLUMNS, **options).printed_footnote == "From the dashboard. No mean."
    assert Table("t", "", ROWS, COLUMNS, page_rows=ROWS.head(1), **options).printed_footnote == "From the dashboard."


def test_a_task_whose_name_has_a_colon_still_heads_its_findings_and_notes():
    task = "Study 1: pets"
    findings = [Finding(task, "it rose."), Finding(task, "it fell.")]
    section = ReportSection("Details", [Note("few people.", lead=task)])

    html = page(Report("Title", "", False, findings, [], [section], {}), {})

    assert html.count("<h3>Study 1: pets</h3>") == 1 and "<p>it fell.</p>" in html
    assert "<strong>Study 1: pets:</strong> few people." in html
