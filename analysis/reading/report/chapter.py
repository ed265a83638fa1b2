"""A reading study's share of the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.reading.bayes import PRIORS
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report.behaviour import behaviour_sections, overview_section
from crowdtrial.analysis.reading.report.claims import paper_claims
from crowdtrial.analysis.reading.report.fits import METHOD, fit_section
from crowdtrial.analysis.reading.report.glossary import GLOSSARY
from crowdtrial.analysis.reading.report.paper import paper_section
from crowdtrial.analysis.reading.results import Readers
from crowdtrial.analysis.report import wording
from crowdtrial.analysis.report.cautions import only_as_files, too_few
from crowdtrial.analysis.report.model import Chapter, Note, ReportSection, Table
from crowdtrial.analysis.report.wording import count, listed, number, plain, rows
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.tables.cohort import Cohort


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    """A condition with too few readers is in the overview and in the CSV files, and nowhere else."""
    everyone = [Readers(cohort) for cohort in cohorts]
    empty = [f"{own.cohort.title}: nobody with an answer is left to analyse." for own in everyone if own.answers.empty]
    results = [own for own in everyone if len(own.answers)]
    if not results:
        return Chapter(empty, [], glossary=GLOSSARY)
    enough = [own if _has_enough(own) else Readers(own.cohort, MIN_PEOPLE) for own in results]
    claims = paper_claims(enough)
    enough = [own for own in enough if own.conditions]
    sections = _details(enough) if enough else []
    if not all(map(_has_enough, results)):
        sections = _with_every_row(sections, results)
    fitted = [(own.cohort.title, text) for own in enough for text in _fits(own)]
    methods = [*dict.fromkeys(map(_task, results)), *([PRIORS, METHOD] if enough else [])]
    return Chapter(
        findings=claims.findings or [f"{own.cohort.title}: {_matches(own)}" for own in enough if len(own.fits)],
        sections=[*claims.sections, overview_section(results), *sections],
        methods=" ".join(methods),
        results=wording.results(fitted),
        warnings=empty,
        glossary={**GLOSSARY, **claims.glossary},
    )


def _has_enough(own: Readers) -> bool:
    return all(own.readers[name] >= MIN_PEOPLE for name in own.conditions)


def _details(results: Sequence[Readers]) -> list[ReportSection]:
    return [*behaviour_sections(results), fit_section(results), paper_section(results)]


def _with_every_row(sections: Sequence[ReportSection], results: Sequence[Readers]) -> list[ReportSection]:
    """The sections, with the small conditions back in their CSV files, and one that says what the page leaves out."""
    files = only_as_files(block for section in _details(results) for block in section.blocks)
    whole = {table.name: table for table in files}
    kept = [
        replace(
            section,
            blocks=[
                replace(block, data=whole.pop(block.name, block).data) if isinstance(block, Table) else block
                for block in section.blocks
            ],
        )
        for section in sections
    ]
    notes = [
        Note(f"{own.cohort.title}: {too_few('Bayes factors, figures and model fits', own.readers)}")
        for own in results
        if not _has_enough(own)
    ]
    return [ReportSection("Left out for too few readers", [*notes, *whole.values()]), *kept]


def _matches(own: Readers) -> str:
    counts = (
        f"{row.matched} and {walk.matched} of {row.documents} in {row.condition}"
        for row, walk in zip(rows(own.fits)[::2], rows(own.fits)[1::2], strict=True)
    )
    return f"of the decisions that readers agree on, the accumulator and the random walk reproduce {listed(counts)}."


def _fits(own: Readers) -> Iterator[str]:
    for row in rows(own.fits):
        if row.model == Model.ACCUMULATOR.label:
            walks = own.walks[own.walks["condition"] == row.condition]
            r = (
                f" (r = {number(row.words_r, 2)} with words read over those documents; {number(row.cv_words_r, 2)} "
                "cross-validated)"
                if pd.notna(row.words_r) and pd.notna(row.cv_words_r)
                else ""
            )
            yield (
                f"in {row.condition} ({count(own.readers[row.condition], 'reader')}), the accumulator reproduces "
                f"{row.matched} of {row.documents} agreed decisions, and the random walk "
                f"{listed(f'{walk.matched} from {walk.start}' for walk in rows(walks))}. The accumulator fits best at "
                f"{plain(row.yes_threshold)}–{plain(row.no_threshold)}{r}."
            ) + _recovery(getattr(row, "simulated_thresholds", None), getattr(row, "region_holds", None))


def _recovery(thresholds: str | None, holds: bool | None) -> str:
    if pd.isna(thresholds):
        return ""
    return f" Its fitting region {'holds' if holds else 'does not hold'} the simulated thresholds, {thresholds}."


def _task(own: Readers) -> str:
    """The settings are in `study.json`, if the tables came with an exported one."""
    task = (own.cohort.info.model_extra or {}).get("task")
    text = (
        f"Readers saw {count(len(own.evidence), 'document')} one word at a time, decided at any moment whether each "
        "was about a given topic, and rated their confidence from 0 to 4."
    )
    match task:
        case {"words_per_second": int(rate) | float(rate), "evidence": {"words": words, "floor": float(floor)} as how}:
            return (
                f"{text} The rate was {rate:g} a second. A word's evidence was the log ratio of its rates in training "
                f"documents with and without the topic (words: {words}; "
                f"titles: {'yes' if how.get('titles') else 'no'}; least probability: {plain(floor)})."
            )
    return text
