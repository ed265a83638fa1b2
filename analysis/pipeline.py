"""The `analyze` command's work, from tables to a report folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.cohorts import cohorts_of
from crowdtrial.analysis.load import read_tables
from crowdtrial.analysis.report.folder import PAGE, check_report_folder, report_output
from crowdtrial.analysis.report.model import Report
from crowdtrial.analysis.screening import screening_doubts, screening_methods, verdict_columns
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.errors import UserError

Source = Tables | Path | str


@dataclass(frozen=True)
class Analysis:
    path: Path
    """The `report.html` that was written."""
    findings: Sequence[str]
    warnings: Sequence[str]
    simulated: bool
    tables: Mapping[str, pd.DataFrame]
    """Every table of the report, unrounded, by the stem of its file."""


def analyze(
    folders: Source | Sequence[Source],
    out: Path | str,
    *,
    keep_all: bool = False,
    seed: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Analysis:
    """Screen, analyse and report tables folders, or `Tables`, side by side.

    `keep_all` skips spam screening. `seed` replaces each study's own. `progress` gets the steps done and in all.
    """
    from crowdtrial.analysis.report.write import write_report

    progress(0, 100)
    sources = [folders] if isinstance(folders, Tables | Path | str) else folders
    if not sources:
        raise UserError("There is nothing to analyse. Give at least one tables folder.")
    studies = [source if isinstance(source, Tables) else read_tables(source) for source in sources]
    output = report_output(Path(out), studies=[(tables.info.name, tables.info.mode) for tables in studies])
    check_report_folder(output)
    cohorts = cohorts_of(studies, keep_all=keep_all, seed=seed)
    progress(15, 100)
    report = build_report(cohorts, studies, seed)
    progress(40, 100)
    report = write_report(report, output, lambda done, total: progress(40 + 55 * done // total, 100))
    progress(100, 100)
    tables = {table.name: table.data for table in report.tables}
    findings = [str(finding) for finding in report.findings]
    return Analysis(output.folder / PAGE, findings, report.warnings, report.simulated, tables)


def build_report(cohorts: Sequence[Cohort], studies: Sequence[Tables], seed: int | None) -> Report:
    """Analyse the screened cohorts of these studies and return their report, with nothing drawn or written yet."""
    from threadpoolctl import threadpool_limits

    from crowdtrial.analysis.outcomes.chapter import whole_chapter
    from crowdtrial.analysis.report.assemble import assemble

    with threadpool_limits(1):  # the matrices are small, and the last digits should not depend on the machine's cores
        chapter = whole_chapter(cohorts)
    screened = [cohort for cohort in cohorts if not cohort.keep_all and not cohort.info.replay]
    doubts = [f"{each.title}: {text}" for each in screened for _, text in screening_doubts(each.people, each.info)]
    methods = f"{screening_methods(cohorts)} {chapter.methods}".strip()
    chapter = replace(chapter, methods=methods, warnings=[*doubts, *chapter.warnings])
    return assemble(chapter, cohorts, studies, seed, verdict_columns(cohorts[0].info.kind))
