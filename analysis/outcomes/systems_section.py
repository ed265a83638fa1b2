"""The section that opens a report on systems: which is better on what, by how much, and how sure that is."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes import columns, system_figures
from crowdtrial.analysis.outcomes.columns import estimate_columns, number_column
from crowdtrial.analysis.outcomes.ranking import Ranking, rankings
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.system_findings import leaning_findings, leanings_in_full, ranking_finding
from crowdtrial.analysis.report.methods import said_of_tasks
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    count,
    coverage,
    cut_note,
    listed,
    number,
    with_interval,
)

_MOST_QUESTIONS = 6
"""The findings tell this many questions. The tables have them all."""
_UNFOLDED = 10
_QUESTION = ReportColumn("question", "The question or, after a colon, the option whose share is compared.")


def systems_section(all_results: Sequence[Results]) -> Chapter:
    """Return the section and the findings, if any question was asked about several systems."""
    by_task = [rankings(results) for results in all_results]
    every = [ranking for own in by_task for ranking in own]
    if not every:
        return Chapter([], [])
    level = coverage(*(ranking.results.alpha for ranking in every))
    leanings = columns.frame(
        (row for each in every if each.outcome.is_preference for row in each.leanings()), _LEANINGS
    )
    findings = []
    for_paper = []
    notes = []
    for own in by_task:
        for ranking in own[:_MOST_QUESTIONS]:
            is_own = (leanings["task"] == ranking.results.name) & (leanings["question"] == ranking.outcome.name)
            answer = ranking_finding(ranking)
            findings += [answer, *leaning_findings(ranking, leanings[is_own])]
            for_paper += [answer, *leanings_in_full(ranking, leanings[is_own])]
        if len(own) > _MOST_QUESTIONS:
            more = count(len(own) - _MOST_QUESTIONS, "more question")
            notes.append(Note(f"the tables have {more} than the findings.", lead=own[0].results.title))
    contents: list[SectionContent] = [
        system_figures.scores(every, level),
        _scores_table(every, level),
        *notes,
        *system_figures.head_to_head(every),
        *system_figures.distributions(every),
        _differences_table(every, level),
    ]
    if len(leanings):
        caption = f"How often the first output, and the longer one, won, with {level} intervals."
        footnote = "A tie is half a win. The last columns allow for the strengths of the two systems, and test 0.5."
        leaning_columns = [_question_column(every) if each is _QUESTION else each for each in _LEANINGS]
        contents.append(Table("pair_leanings", caption, leanings, leaning_columns, footnote))
    methods = said_of_tasks({own[0].results.name: list(_methods(own)) for own in by_task if own})
    section = ReportSection("Systems", contents, leading=True)
    return Chapter(findings, [section], " ".join(methods), for_paper)


def _question_column(every: Sequence[Ranking]) -> ReportColumn:
    """Return the column `question`, which the page shows if there are several."""
    titles = {ranking.outcome.name: ranking.outcome.title.strip("“”") for ranking in every}
    plain_titles = {name: name if "“" in title or "”" in title else title for name, title in titles.items()}
    return _QUESTION.shown_as("Question" if len(titles) > 1 else "", lambda row: plain_titles[row.question])


def _scope(every: Sequence[Ranking]) -> str:
    panels = listed(dict.fromkeys(each.grouping.panel for each in every if each.grouping.fixed_people))
    if not panels:
        return "Intervals and tests treat both raters and items as samples."
    where = "" if all(each.grouping.fixed_people for each in every) else "With under five raters: "
    return f"{where}Intervals and tests treat the items as a sample, and speak of judgements {panels}."


def _scores_table(every: Sequence[Ranking], level: str) -> Table:
    digits = {(each.results.name, each.outcome.name): each.digits for each in every}

    def places(row: Any) -> str:
        return str(row.rank_best) if row.rank_best == row.rank_worst else f"{row.rank_best}–{row.rank_worst}"

    def mean(row: Any) -> str:
        return with_interval(row.mean, row.low, row.high, digits[row.task, row.question])

    table_columns = [
        TASK,
        _question_column(every),
        ReportColumn("system", "The system.", "System"),
        ReportColumn.page_only("Place", places),
        ReportColumn("answers", "The number of answers about the system.", "Answers"),
        ReportColumn("mean", "For ratings, the mean of the items' means.", f"Mean [{level}]", mean),
        columns.LOW,
        columns.HIGH,
        *estimate_columns("win_rate", "For pairs, the share won, with a tie as half.", f"Win rate [{level}]"),
        *estimate_columns("best_worst", "The percentage of pairs won, less the percentage lost."),
        ReportColumn.page_only("Best-worst", lambda row: number(row.best_worst, 1)),
        *estimate_columns(
            "strength", "The Bradley-Terry strength in natural logs, centred on 0.", f"Strength [{level}]", digits=2
        ),
        number_column("standardised_mean", "The mean of the ratings, as z-scores within each rater.", "Mean z", 2),
        ReportColumn("items", "The number of items on which the system was judged."),
        ReportColumn("rank", "The place by mean or strength, from 1."),
        ReportColumn("rank_best", "1 more than the number of systems that are significantly higher."),
        ReportColumn("rank_worst", "The number of systems, less those that are significantly lower."),
    ]
    scores = columns.frame((row for ranking in every for row in ranking.scores()), table_columns)
    notes = [_scope(every), "Place is a range where the Holm-adjusted tests cannot tell systems apart."]
    if scores["standardised_mean"].notna().any():
        notes.append("Mean z is of each rater's standardised ratings.")
    if scores["win_rate"].notna().any():
        notes.append("A tie is half a win. Strength is Bradley and Terry's, in natural logs.")
    footnote = " ".join([*notes, cut_note(scores)]).strip()
    folded = len(scores) > 4 * _UNFOLDED
    shown = scores.head(MAX_SHOWN)
    return Table("systems", "Each system's score.", scores, table_columns, footnote, folded, page_rows=shown)


def _differences_table(every: Sequence[Ranking], level: str) -> Table:
    digits = {(each.results.name, each.outcome.name): each.digits for each in every}

    def difference(row: Any) -> str:
        if math.isinf(row.difference):
            return "won every time" if row.difference > 0 else "lost every time"
        return with_interval(row.difference, row.low, row.high, digits[row.task, row.question], sign=True)

    meaning = "a minus b, in means or, for pairs, in Bradley-Terry strengths. It is infinite if one won every time."
    table_columns = [
        TASK,
        _question_column(every),
        columns.A.shown_as("Comparison", columns.pair_name),
        columns.B,
        ReportColumn("difference", meaning, f"Difference [{level}]", difference),
        columns.LOW,
        columns.HIGH,
        columns.P,
        columns.p_column("p_holm", "The p-value after Holm's adjustment over the question's pairs.", "Holm p"),
    ]
    differences = pd.concat([ranking.differences for ranking in every], ignore_index=True)
    shown = pd.concat([ranking.higher_first for ranking in every]).dropna(subset="difference")
    scale = (
        " For pairs, they are in Bradley-Terry strength." if any(each.outcome.is_preference for each in every) else ""
    )
    return Table(
        "system_differences",
        f"Differences between systems.{scale}",
        differences,
        table_columns,
        f"Holm adjusts over the pairs of one question. Intervals are not adjusted. {cut_note(shown)}".strip(),
        folded=len(shown) > _UNFOLDED,
        page_rows=shown.head(MAX_SHOWN),
    )


_LEANINGS = [
    TASK,
    _QUESTION,
    ReportColumn("output", "first for the output that was shown first, or longer for the longer one.", "Output"),
    ReportColumn("answers", "The number of pairs that have such an output.", "Answers"),
    *estimate_columns("win_rate", "The share that this output won, with a tie as half.", "Win rate"),
    *estimate_columns(
        "adjusted", "Its chance of winning between equally strong systems, by Bradley and Terry.", "If equally strong"
    ),
    columns.p_column("p", "The two-sided p-value of that chance being 0.5.", "p"),
]


def _methods(own: Sequence[Ranking]) -> Iterator[str]:
    if not all(ranking.outcome.is_preference for ranking in own):
        yield "A system's score on a question is the mean of its items' means."
    if any(ranking.outcome.is_preference for ranking in own):
        yield "Preferences were fitted by a Bradley-Terry model, with a tie as half a win."
    if any(ranking.grouping.fixed_people for ranking in own):
        yield "With fewer than five raters, they were taken as a fixed panel, and only the items as a sample."
    if not all(ranking.grouping.fixed_people for ranking in own):
        yield (
            "Differences between systems were tested with raters and items as crossed samples (two-way clustered "
            "standard errors, with Satterthwaite's degrees of freedom)."
        )
    if any(len(ranking.order) > 2 for ranking in own):
        yield "Holm's adjustment is over the pairs of systems on each question."
