import pandas as pd

from crowdtrial.analysis import analyze, read_tables, screen
from tests.support.tables import write_folder

COUNTING = """
from crowdtrial.analysis.kinds import TaskAnalysis
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.spam_flags import with_verdicts
from crowdtrial.analysis.tables.model import PARTICIPANT
from crowdtrial.analysis.tables.schema import Column, TableSchema

def evidence(tables):
    facts = tables["counts"].set_index("participant")
    return with_verdicts(facts, lambda person: [] if person.dots else [("no dots", "Counted nothing.")])

def chapter(cohorts):
    return Chapter([f"{cohort.analysed['counts']['dots'].mean():g} dots." for cohort in cohorts], [])

COUNTS = TableSchema("counts", (PARTICIPANT, Column("dots", "Dots counted.", "number")))
ANALYSIS = TaskAnalysis((COUNTS,), lambda tables: tables, evidence, chapter)
KIND = {"analysis": "counting_analysis:ANALYSIS"}
"""


def test_an_installed_kind_is_read_screened_and_reported(tmp_path, monkeypatch):
    (tmp_path / "counting_analysis.py").write_text(COUNTING)
    (installed := tmp_path / "counting-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: counting\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[crowdtrial.tasks]\ncounting = counting_analysis:KIND\n")
    monkeypatch.syspath_prepend(tmp_path)
    people = pd.DataFrame({"participant": list("abc"), "task": "dots", "condition": "few", "status": "complete"})
    counts = pd.DataFrame({"participant": list("abc"), "dots": [4, 0, 8]})
    folder = write_folder(tmp_path / "tables", {"participants": people, "counts": counts}, {"kind": "counting"})

    result = analyze(folder, tmp_path / "report")

    assert screen(read_tables(folder))["rule"].tolist() == ["", "no dots", ""]
    assert result.findings == ["6 dots."]
    assert ["counts (input)", "dots", "Dots counted."] in result.tables["codebook"].to_numpy().tolist()
    assert "A counting study" in result.path.read_text()
