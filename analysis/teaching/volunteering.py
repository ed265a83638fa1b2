"""How people spent their effort: the subgroups of the paper's Table 1, and the balance of their word labels."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.columns import CONDITION, N, P, frame, number_column, stacked
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Figure,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import MISSING, count, listed, number, p_is, plain, rows
from crowdtrial.analysis.stats import correlation
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.teaching import figures
from crowdtrial.analysis.teaching.columns import (
    AREA,
    BEHAVIOUR,
    DOCS,
    ENTROPY,
    ERROR_RATE,
    SECONDS,
    SUBGROUP,
    VOLUNTEERED,
    WORDS,
    mean_of,
)
from crowdtrial.analysis.teaching.comparisons import summary_table
from crowdtrial.analysis.teaching.labels import entropy, word_spells
from crowdtrial.analysis.teaching.outcomes import NAMES_IN_TABLES, SUBGROUPS, Teachers
from crowdtrial.config.teaching import TeachingPlan

_BEHAVIOUR_COLUMNS = (
    ReportColumn("participant", "The participant's pseudonym."),
    TASK,
    CONDITION.shown_as(""),
    ReportColumn("final", "The accuracy at the participant's last retraining."),
    *BEHAVIOUR,
    AREA,
    SUBGROUP,
)
_SUBGROUP_COLUMNS = (
    TASK,
    SUBGROUP.shown_as("Group"),
    ReportColumn(
        "least",
        "The fewest words that anyone in the subgroup volunteered.",
        "Words",
        lambda row: word_range(row.least, row.most),
    ),
    ReportColumn("most", "The most words that anyone in the subgroup volunteered."),
    N,
    number_column("mean", "Mean final accuracy.", "Final accuracy"),
    number_column("sd", "The standard deviation of final accuracy.", "SD"),
    mean_of(ENTROPY).shown_as("Word entropy", lambda row: number(row.entropy)),
)
_SPEARMAN_COLUMNS = (
    TASK,
    ReportColumn.page_only("Sample", lambda row: row.sample),
    ReportColumn.page_only("People", lambda row: row.n),
    number_column("rho", "Spearman's correlation of volunteered with entropy.", "ρ", 2),
    P,
    N.shown_as(""),
    ReportColumn("rho_volunteers", "The same correlation among people who volunteered a word."),
    ReportColumn("p_volunteers", "The p-value of rho_volunteers."),
    ReportColumn("n_volunteers", "The number of people who volunteered a word."),
)
_ENTROPY_COLUMNS = (
    TASK,
    SUBGROUP,
    SECONDS,
    mean_of(ENTROPY),
    ReportColumn("se", "The standard error of the mean entropy."),
)


def subgroups_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    """Return a row for each subgroup of each task in which people could volunteer words."""
    entries = [_subgroup_row(task, name) for task in tasks if _has_subgroups(task) for name in SUBGROUPS]
    return frame(entries, _SUBGROUP_COLUMNS).astype({"least": float, "most": float})


def _has_subgroups(task: Teachers) -> bool:
    return not _could_volunteer(task).empty


def _could_volunteer(task: Teachers) -> pd.DataFrame:
    return task.analysed[task.analysed["subgroup"] != ""]


def _subgroup_row(task: Teachers, subgroup: str) -> dict[str, object]:
    people = task.analysed[task.analysed["subgroup"] == subgroup]
    return {
        "task": task.name,
        "subgroup": subgroup,
        "n": len(people),
        "least": people["volunteered"].min(),
        "most": people["volunteered"].max(),
        "mean": people["final_accuracy"].mean(),
        "sd": people["final_accuracy"].std(),
        "entropy": people["entropy"].mean(),
    }


def spearman_table(tasks: Sequence[Teachers]) -> pd.DataFrame:
    """Return each task's correlation of volunteering with entropy, among all who could and among those who did."""
    entries = []
    for task in filter(_has_subgroups, tasks):
        people = _could_volunteer(task)
        volunteers = people[people["volunteered"] > 0]
        entries.append({"task": task.name, **_spearman(people), **_spearman(volunteers, "_volunteers")})
    return frame(entries, _SPEARMAN_COLUMNS)


def _spearman(people: pd.DataFrame, suffix: str = "") -> dict[str, float]:
    found = correlation.spearman(people["volunteered"], people["entropy"])
    return {f"rho{suffix}": found.r, f"p{suffix}": found.p, f"n{suffix}": found.n}


def word_range(least: float, most: float) -> str:
    """Format a range of counts, such as `3–9`."""
    if pd.isna(least):
        return MISSING
    return plain(least) if least == most else f"{plain(least)}–{plain(most)}"


def volunteering(
    tasks: Sequence[Teachers], originals: Sequence[Teachers], subgroups: pd.DataFrame, spearman: pd.DataFrame
) -> Chapter:
    """Return the section on how people taught. `originals` are the tasks that are not replays."""
    people = pd.concat([task.analysed.assign(task=task.name) for task in tasks]).reset_index()
    behaviour = people.rename(columns=NAMES_IN_TABLES)
    curves = (curve for task in originals for curve in _entropy_curves(task))
    over_time = stacked(curves, _ENTROPY_COLUMNS)
    with_subgroups = [task for task in originals if _has_subgroups(task)]
    contents: list[SectionContent] = [_effort(originals)]
    contents += [Note(text, lead=task.title) for task in originals for text in _remarks(task, spearman)]
    contents.append(_subgroups(originals, subgroups))
    if with_subgroups:
        caption = (
            "How many words each person volunteered, and the mean class entropy of each subgroup's word "
            "labels over time, ±1 standard error. The grey line is perfect balance."
        )
        draw = partial(figures.volunteering, with_subgroups, over_time)
        contents.append(Figure("volunteering", caption, draw, (9, 0.2 + 2.8 * len(with_subgroups))))
    contents += [
        _correlations(spearman),
        Table("entropy", "Word-label entropy over time.", over_time, _ENTROPY_COLUMNS),
        Table("behaviour", "What each analysed participant did and achieved.", behaviour, _BEHAVIOUR_COLUMNS),
    ]
    results = [Finding("", text) for task in with_subgroups for text in _results(task, subgroups, spearman)]
    return Chapter([], [ReportSection("How people taught", contents)], results=results)


def _effort(tasks: Sequence[Teachers]) -> Table:
    with_words = any(task.with_words for task in tasks)
    columns = [
        TASK,
        CONDITION,
        mean_of(DOCS).shown_as("Documents", lambda row: number(row.docs, 1)),
        mean_of(WORDS).shown_as("Query words" if with_words else "", lambda row: number(row.words, 1)),
        mean_of(VOLUNTEERED).shown_as("Volunteered" if with_words else "", lambda row: number(row.volunteered, 1)),
        mean_of(ERROR_RATE).shown_as("Error rate", lambda row: number(row.error_rate)),
        mean_of(ENTROPY).shown_as("Word entropy" if with_words else "", _entropy_if_any_word),
    ]
    caption = "The mean number of labels that a person gave, without those that they undid."
    footnote = "Word entropy is higher when word labels are spread evenly over the classes." if with_words else ""
    return Table("effort", caption, summary_table(tasks), columns, footnote)


def _entropy_if_any_word(row: Any) -> str:
    return number(row.entropy) if row.words + row.volunteered else MISSING


def _subgroups(tasks: Sequence[Teachers], subgroups: pd.DataFrame) -> Table:
    notes = []
    for task in tasks:
        if task.many_words:
            is_planned = TeachingPlan.of(task.cohort.info.plan).many_words
            source = "the plan's many_words" if is_planned else "the natural break"
            where = f"In {task.name}, " if len(tasks) > 1 else ""
            notes.append(f"{where}DV++ starts at {task.many_words} words, {source}.")
    notes.append("People chose their subgroup, so a difference need not be an effect of volunteering.")
    caption = "Subgroups by the number of volunteered words, as in Settles and Zhu's Table 1."
    inhabited = subgroups[subgroups["n"] > 0]
    return Table("subgroups", caption, subgroups, _SUBGROUP_COLUMNS, " ".join(notes), page_rows=inhabited)


def _correlations(spearman: pd.DataFrame) -> Table:
    """Return the table of correlations, whose page has a row for each of the two samples."""
    entries = []
    for row in rows(spearman):
        entries.append((row.task, "All who could volunteer", row.n, row.rho, row.p))
        entries.append((row.task, "Those who volunteered", row.n_volunteers, row.rho_volunteers, row.p_volunteers))
    samples = pd.DataFrame(entries, columns=["task", "sample", "n", "rho", "p"])
    return Table(
        "spearman",
        "Spearman's correlation of volunteered words with word-label entropy.",
        spearman,
        _SPEARMAN_COLUMNS,
        "Settles and Zhu's p-value implies that they counted only those who volunteered. "
        f"A sample of under {MIN_PEOPLE} is left out.",
        page_rows=samples[samples["n"] >= MIN_PEOPLE].dropna(subset="rho"),
    )


def _entropy_curves(task: Teachers) -> Iterator[dict[str, object]]:
    """Yield each subgroup's mean entropy of standing word labels, at each time of the grid."""
    spells = word_spells(task.cohort.analysed["actions"]).dropna(subset="seconds")
    for name in SUBGROUPS:
        people = task.analysed.index[task.analysed["subgroup"] == name]
        own = spells[spells["participant"].isin(people)]
        if own.empty:
            continue
        label, classes = pd.factorize(own["label"])
        person = people.get_indexer(pd.Index(own["participant"]))
        changes = np.zeros((len(people), len(task.grid) + 1, len(classes)))
        for column, change in (("seconds", 1), ("until", -1)):
            times = own[column].where(np.isinf(own[column]), own[column].clip(upper=task.duration))
            np.add.at(changes, (person, np.searchsorted(task.grid, times), label), change)
        standing = changes.cumsum(axis=1)[:, :-1]
        curves = pd.DataFrame(entropy(standing))
        yield {
            "task": task.name,
            "subgroup": name,
            "seconds": task.grid,
            "entropy": curves.mean().to_numpy(),
            "se": curves.sem().to_numpy(),
        }


def _remarks(task: Teachers, spearman: pd.DataFrame) -> Iterator[str]:
    """Yield why a subgroup or a correlation is missing, and which conditions are pooled."""
    people = _could_volunteer(task)
    if people.empty:
        yield "nobody analysed could volunteer words, so there are no subgroups."
    elif not people["volunteered"].any():
        yield "nobody volunteered a word, so everyone is in DV- and there is no correlation to give."
    else:
        if not task.many_words:
            yield "all volunteers gave the same number of words, so there is no break, and no DV++."
        if spearman["rho"][spearman["task"] == task.name].isna().all():
            yield "a correlation needs three people who differ in volunteering and in entropy."
    if len(task.volunteering) > 1:
        yield f"the subgroups pool the conditions {listed(task.volunteering)}."


def _results(task: Teachers, subgroups: pd.DataFrame, spearman: pd.DataFrame) -> Iterator[str]:
    """Yield the sentences for a paper."""
    own = subgroups[(subgroups["task"] == task.name) & subgroups["mean"].notna()]
    if (own["n"] >= MIN_PEOPLE).sum() > 1:
        means = []
        for row in rows(own):
            words = f"{word_range(row.least, row.most)} words" if row.most else "none"
            means.append(f"{number(row.mean)} among {count(row.n, 'person', 'people')} who volunteered {words}")
        yield f"In the self-selected subgroups of {task.title}, final accuracy averaged {listed(means)}."
    tested = spearman[(spearman["task"] == task.name) & spearman["p"].notna() & (spearman["n"] >= MIN_PEOPLE)]
    for row in rows(tested):
        text = (
            f"Among all {row.n} people in {task.title} who could volunteer words, Spearman's ρ of volunteered words "
            f"with word-label entropy was {number(row.rho, 2)} ({p_is(row.p)})"
        )
        if MIN_PEOPLE <= row.n_volunteers < row.n and pd.notna(row.p_volunteers):
            rho = number(row.rho_volunteers, 2)
            text += f", and among the {row.n_volunteers} who did, {rho} ({p_is(row.p_volunteers)})"
        yield f"{text}."
