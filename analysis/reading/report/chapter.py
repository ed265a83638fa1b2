"""A reading study's share of the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.reading.bayes import PRIORS
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report.behaviour import behaviour_sections, overview_section
from crowdtrial.analysis.reading.report.claims import paper_claims
from crowdtrial.analysis.reading.report.fits import METHOD, fit_section
from crowdtrial.analysis.reading.report.paper import paper_section
from crowdtrial.analysis.reading.results import Readers
from crowdtrial.analysis.report.cautions import only_as_files, too_few
from crowdtrial.analysis.report.methods import said_of_tasks
from crowdtrial.analysis.report.model import (
    Chapter,
    Finding,
    Note,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import count, listed, number, plain, rows
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.tables.cohort import Cohort


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    """Return the chapter. A condition with too few readers is in its overview and CSV files, and nowhere else."""
    everyone = [Readers(cohort) for cohort in cohorts]
    empty = [
        Finding(readers.cohort.title, "nobody with an answer is left to analyse.")
        for readers in everyone
        if readers.answers.empty
    ]
    results = [readers for readers in everyone if len(readers.answers)]
    if not results:
        return Chapter(empty, [])
    enough = [
        readers if _has_enough(readers) else Readers(readers.cohort, min_readers=MIN_PEOPLE) for readers in results
    ]
    claims = paper_claims(enough)
    enough = [readers for readers in enough if readers.conditions]
    sections = _details(enough) if enough else []
    if not all(map(_has_enough, results)):
        sections = _with_every_row(sections, results)
    methods = said_of_tasks({readers.cohort.name: [_task_methods(readers)] for readers in results})
    if enough:
        methods += [PRIORS, METHOD]
    return Chapter(
        findings=claims.findings or [_matched_decisions(readers) for readers in enough if len(readers.fits)],
        sections=[*claims.sections, overview_section(results), *sections],
        methods=" ".join(methods),
        results=[finding for readers in enough for finding in _fit_findings(readers)],
        warnings=[str(finding) for finding in empty],
    )


def _has_enough(readers: Readers) -> bool:
    return all(readers.counts[name] >= MIN_PEOPLE for name in readers.conditions)


def _details(results: Sequence[Readers]) -> list[ReportSection]:
    return [*behaviour_sections(results), fit_section(results), paper_section(results)]


def _with_every_row(sections: Sequence[ReportSection], results: Sequence[Readers]) -> list[ReportSection]:
    """Put the small conditions back in the sections' CSV files, and add a section on what the page leaves out."""
    files = only_as_files(content for section in _details(results) for content in section.blocks)
    whole = {table.name: table for table in files}

    def with_whole_csv(content: SectionContent) -> SectionContent:
        if not isinstance(content, Table) or content.name not in whole:
            return content
        table = whole.pop(content.name)
        page_rows = content.rows if content.page_rows is None else content.page_rows
        return replace(content, rows=table.rows, columns=table.columns, page_rows=page_rows)

    kept = [replace(section, blocks=[with_whole_csv(content) for content in section.blocks]) for section in sections]
    notes = [
        Note(too_few("Bayes factors, figures and model fits", readers.counts), lead=readers.cohort.title)
        for readers in results
        if not _has_enough(readers)
    ]
    return [ReportSection("Left out for too few readers", [*notes, *whole.values()]), *kept]


def _matched_decisions(readers: Readers) -> Finding:
    accumulators = rows(readers.fits[readers.fits["model"] == Model.ACCUMULATOR.label])
    walks = rows(readers.fits[readers.fits["model"] == Model.RANDOM_WALK.label])
    accumulator = listed(f"{row.matched} of {row.documents} in {row.condition}" for row in accumulators)
    walk = listed(str(row.matched) for row in walks)
    text = f"of the decisions that readers agree on, the accumulator reproduces {accumulator}."
    return Finding(readers.cohort.title, f"{text} The random walk reproduces {walk}.")


def _fit_findings(readers: Readers) -> Iterator[Finding]:
    for row in rows(readers.fits):
        if row.model != Model.ACCUMULATOR.label:
            continue
        walks = rows(readers.walks[readers.walks["condition"] == row.condition])
        correlation = ""
        if pd.notna(row.words_r) and pd.notna(row.cv_words_r):
            correlation = (
                f" (r = {number(row.words_r, 2)} with words read over those documents; {number(row.cv_words_r, 2)} "
                "cross-validated)"
            )
        recovery = _recovery(getattr(row, "simulated_thresholds", None), getattr(row, "region_holds", None))
        yield Finding(
            readers.cohort.title,
            f"in {row.condition} ({count(readers.counts[row.condition], 'reader')}), the accumulator reproduces "
            f"{row.matched} of {row.documents} agreed decisions, and the random walk "
            f"{listed(f'{walk.matched} from {walk.start}' for walk in walks)}. The accumulator fits best at "
            f"a yes threshold of {plain(row.yes_threshold)} and a no threshold of {plain(row.no_threshold)}"
            f"{correlation}.{recovery}",
        )


def _recovery(thresholds: str | None, holds: bool | None) -> str:
    if pd.isna(thresholds):
        return ""
    return f" Its fitting region {'holds' if holds else 'does not hold'} the simulated thresholds, {thresholds}."


def _task_methods(readers: Readers) -> str:
    """Describe the task, with its settings if the tables came with an exported `study.json`."""
    task = (readers.cohort.info.model_extra or {}).get("task")
    text = (
        f"Readers saw {count(len(readers.evidence), 'document')} one word at a time, decided at any moment whether "
        "each was about a given topic, and rated their confidence from 0 to 4."
    )
    match task:
        case {"words_per_second": int(rate) | float(rate), "evidence": {"words": words, "floor": float(floor)} as how}:
            source = "titles and bodies" if how.get("titles") else "bodies"
            rule = "split at spaces" if words == "spaces" else "runs of letters"
            return (
                f"{text} Words appeared at {rate:g} a second. A word's evidence was the log ratio of its probabilities "
                f"in the {source} of training documents with and without the topic. Words were {rule}, and no "
                f"probability was under {plain(floor)}."
            )
    return text
