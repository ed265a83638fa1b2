"""A reading study's share of the report."""

from collections.abc import Iterator, Sequence

import pandas as pd

from crowdtrial.analysis.reading.bayes import PRIORS
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report.behaviour import behaviour_sections
from crowdtrial.analysis.reading.report.fits import METHOD, fit_section
from crowdtrial.analysis.reading.report.glossary import GLOSSARY
from crowdtrial.analysis.reading.report.paper import paper_section
from crowdtrial.analysis.reading.results import Results
from crowdtrial.analysis.report.model import Chapter
from crowdtrial.analysis.report.wording import count, listed, number, rows
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.config.plan import AnalysisPlan

FEW_READERS = 10


def chapter(cohorts: Sequence[Cohort]) -> Chapter:
    everyone = [Results(cohort) for cohort in cohorts]
    empty = [f"{own.cohort.title}: nobody with an answer is left to analyse." for own in everyone if own.answers.empty]
    results = [own for own in everyone if len(own.answers)]
    if not results:
        return Chapter(empty, [], glossary=GLOSSARY)
    findings = [f"{own.cohort.title}: {finding}" for own in results for finding in _findings(own)]
    screening = [] if cohorts[0].keep_all else dict.fromkeys(_screening(cohort.info.plan) for cohort in cohorts)
    return Chapter(
        findings=findings,
        sections=[*behaviour_sections(results), fit_section(results), paper_section(results)],
        methods=" ".join([*dict.fromkeys(map(_task, results)), *screening, PRIORS, METHOD]),
        results=" ".join(findings),
        warnings=[*empty, *(warning for own in results for warning in _warnings(own))],
        glossary=GLOSSARY,
    )


def _findings(own: Results) -> Iterator[str]:
    means = listed(f"{number(row.words_read, 1)} words in {row.condition}" for row in rows(own.overview))
    sure = listed(number(row.confidence, 2) for row in rows(own.overview))
    yield f"readers decided after a mean of {means}, with a confidence of {sure} out of 4."
    for row in rows(own.slopes[own.slopes["unit"] == "type"]):
        yield f"by type, readers in {row.second} read {number(row.slope, 2)} times as many words as in {row.first}."
    for row in rows(own.fits):
        if row.model == Model.ACCUMULATOR.label:
            walk = next(r for r in rows(own.fits) if r.condition == row.condition and r.model != row.model)
            yield (
                f"in {row.condition}, the accumulator reproduces {row.matched} of {row.documents} agreed decisions "
                f"and the random walk {walk.matched}. The accumulator fits best at {row.yes_threshold:g}–"
                f"{row.no_threshold:g} (r = {number(row.words_r, 2)} with words read; {number(row.cv_words_r, 2)} "
                "cross-validated)."
            ) + _recovery(getattr(row, "simulated_thresholds", None), getattr(row, "region_holds", None))


def _recovery(thresholds: str | None, holds: bool | None) -> str:
    if pd.isna(thresholds):
        return ""
    return f" Its fitting region {'holds' if holds else 'does not hold'} the simulated thresholds, {thresholds}."


def _warnings(own: Results) -> Iterator[str]:
    for row in rows(own.overview[own.overview["participants"] < FEW_READERS]):
        yield (
            f"{own.cohort.title}: {row.condition} has only {count(row.participants, 'reader')}, so 90% agreement means "
            "that all agree, and its fit is rough."
        )


def _screening(plan: AnalysisPlan) -> str:
    return (
        f"We excluded readers who answered under {plan.reading.min_answered_share:.0%} of the items; whose errors on "
        f"clear items were over {plan.guessing_bayes_factor:g} times as likely from guessing as from honest work; or "
        f"whose answers showed no honest work and mostly came within {plan.reading.hasty_words} words, or were the "
        f"same on {plan.reading.one_button_share:.0%} of the items."
    )


def _task(own: Results) -> str:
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
                f"titles: {'yes' if how.get('titles') else 'no'}; least probability: {floor:g})."
            )
    return text
