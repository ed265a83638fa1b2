"""Running a deposit's `check.R` in real R."""

import os
import subprocess

from crowdtrial.analysis import read_tables
from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.load import read_raw_tables
from crowdtrial.analysis.outcomes.confirmatory import confirmatory
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.script import r_script
from crowdtrial.analysis.report.model import Table
from crowdtrial.files.tables import write_csv
from tests.support.needs import program

AGREES = "These numbers are the report's."


def run_check(folder):
    """From another folder and in the C locale, with no package but R's own two."""
    words = [program("Rscript"), "--vanilla", "--default-packages=stats,utils", str(folder / "check.R")]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}, check=False)


def as_exported(folder):
    """Rewrite hand-made tables as an export has them, since the script is only ever written for a deposit."""
    raw, tables = read_raw_tables(folder), read_tables(folder)
    for stem, frame in raw.frames.items():
        if stem == "trials":
            write_csv(tables["trials"], folder / "trials.csv")
        elif "block" in frame:
            blocks = tables[stem]["block"].astype(str).replace("0", "")
            write_csv(frame.assign(block=blocks.reindex(frame.index).fillna(frame["block"])), folder / f"{stem}.csv")


def checked(folder, **plan):
    """The confirmatory table of `folder/tables` under this plan, once R has found the same."""
    if not any((folder / "tables").glob(".*.crowdtrial")):
        as_exported(folder / "tables")
    results = Results(cohorts_of([read_tables(folder / "tables", plan=plan)])[0])
    (folder / "report/tables").mkdir(parents=True, exist_ok=True)
    for table in confirmatory([results]).sections[0].blocks:
        if isinstance(table, Table):
            write_csv(table.data, folder / f"report/tables/{table.name}.csv")
    (folder / "check.R").write_text(r_script(results), encoding="ascii")
    done = run_check(folder)
    assert AGREES in done.stdout and not done.stderr, f"{plan}\n{done.stdout}{done.stderr}\n{results.confirmatory.T}"
    return results.confirmatory
