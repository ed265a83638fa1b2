"""The section that opens a report on systems: which is better on what, by how much, and how sure that is."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes import columns, system_figures
from crowdtrial.analysis.outcomes.columns import estimate_columns, number_column
from crowdtrial.analysis.outcomes.ranking import Ranking, rankings
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.report.methods import said_of_tasks
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
    results_paragraph,
)
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    count,
    coverage,
    cut_note,
    interval,
    listed,
    number,
    p_is,
    percent,
    rows,
    signed,
    with_interval,
)

_MOST_QUESTIONS = 6
"""The findings tell this many questions. The tables have them all."""
_MOST_NAMED = 5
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
    notes = []
    for own in by_task:
        for ranking in own[:_MOST_QUESTIONS]:
            is_own = (leanings["task"] == ranking.results.name) & (leanings["question"] == ranking.outcome.name)
            sentences = [_answer(ranking), *_leaning_findings(ranking, leanings[is_own])]
            findings += [Finding(ranking.results.title, text) for text in sentences]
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
    return Chapter(findings, [section], " ".join(methods), results_paragraph(findings))


def _answer(ranking: Ranking) -> str:
    """Return the scores on one question, and the differences between neighbours in the ranking."""
    status = "" if ranking.is_confirmatory or not ranking.results.has_a_plan else " (exploratory)"
    panel = f", as judged {ranking.grouping.panel}" if ranking.grouping.fixed_people else ""
    sentences = [f"for {ranking.outcome.title}{status}{panel}, {_scores(ranking)}."]
    if ranking.outcome.is_preference:
        sentences += _infinite_strengths(ranking)
    tested = ranking.higher_first[ranking.higher_first["p"].notna()]
    if tested.empty:
        return " ".join([*sentences, "No difference could be tested."])
    return " ".join([*sentences, *_verdicts(ranking, tested)])


def _verdicts(ranking: Ranking, tested: pd.DataFrame) -> Iterator[str]:
    """Yield the differences between neighbours or, of many systems, only the top two's, and how many are clear."""
    alpha, is_adjusted = ranking.results.alpha, len(tested) > 1
    clear = tested[tested["p_holm"] < alpha]
    opening = "In Bradley-Terry strength, " if ranking.outcome.is_preference else "In these means, "
    if clear.empty and is_adjusted:
        widest = rows(tested.sort_values("difference", ascending=False))[0]
        evidence = _evidence(ranking, widest, is_adjusted=True)
        yield f"{opening}no two can be told apart, not even {widest.a} and {widest.b} ({evidence})."
        return
    is_short = len(ranking.order) <= _MOST_NAMED
    neighbours = set(pairwise(ranking.order))
    steps = [row for row in rows(tested) if (row.a, row.b) in neighbours] or rows(tested)
    named = steps[:_MOST_NAMED] if is_short else steps[:1]
    if len(clear) and not any(row.p_holm < alpha for row in named):
        named.append(rows(clear)[0])
    yield f"{opening}{'; '.join(_difference(ranking, row, is_adjusted=is_adjusted) for row in named)}."
    contenders = [name for name in ranking.order if ranking.places(name)[0] == 1]
    if not is_short and len(contenders) > 1:
        which = listed(contenders) if len(contenders) <= _MOST_NAMED else f"{len(contenders)} systems"
        yield f"Any of {which} could be first."
    if not is_short or len(clear) < len(tested) > 1:
        yield f"In all, {len(clear)} of the {len(tested)} pairs can be told apart."


def _scores(ranking: Ranking) -> str:
    def score(name: str) -> str:
        mean = ranking.means[name].difference
        return f"{percent(mean, 1) if ranking.outcome.is_preference else number(mean, ranking.digits)} for {name}"

    what = "win rate" if ranking.outcome.is_preference else "mean"
    if len(ranking.order) <= _MOST_NAMED:
        return f"the {what} was {listed(map(score, ranking.order))}"
    first, last = ranking.order[0], ranking.order[-1]
    return f"the {what} of the {len(ranking.order)} systems ran from {score(first)} down to {score(last)}"


def _evidence(ranking: Ranking, row: Any, *, is_adjusted: bool) -> str:
    p = f"Holm {p_is(row.p_holm)}" if is_adjusted else p_is(row.p)
    if math.isinf(row.difference):
        return f"{row.a if row.difference > 0 else row.b} won every time, sign test {p}"
    ends = f"{coverage(ranking.results.alpha)} CI {interval(row.low, row.high, ranking.digits)}"
    return f"{signed(row.difference, ranking.digits)}, {ends}, {p}"


def _difference(ranking: Ranking, row: Any, *, is_adjusted: bool) -> str:
    evidence = _evidence(ranking, row, is_adjusted=is_adjusted)
    if row.p_holm >= ranking.results.alpha:
        return f"{row.a} and {row.b} cannot be told apart ({evidence})"
    verb = "is preferred to" if ranking.outcome.is_preference else "is higher than"
    higher, lower = (row.a, row.b) if row.difference > 0 else (row.b, row.a)
    return f"{higher} {verb} {lower} ({evidence})"


def _infinite_strengths(ranking: Ranking) -> Iterator[str]:
    """Yield the reason why the systems have no strengths, if they have none."""
    model, names = ranking.grouping.bradley_terry, np.array(ranking.grouping.names)
    if model.met.any():
        sets = "; ".join(listed(names[model.met == number]) for number in np.unique(model.met))
        yield (
            f"The pairs do not connect the systems: nobody compared across these sets ({sets}). So there is no one "
            "ranking, and win rates from different sets cannot be compared."
        )
    elif model.league.any():
        leagues = [model.league == number for number in np.unique(model.league)]
        unbeaten = next(own for own in leagues if not model.wins[~own][:, own].any())
        winless = next(own for own in leagues if not model.wins[own][:, ~own].any())
        if unbeaten.sum() <= winless.sum():
            fact = f"{listed(names[unbeaten])} never lost to the others"
        else:
            fact = f"{listed(names[winless])} never beat the others"
        yield f"Since {fact}, there are no finite strengths, and the systems are ranked by win rate."


def _leaning_findings(ranking: Ranking, leanings: pd.DataFrame) -> Iterator[str]:
    clauses = []
    for row in rows(leanings):
        clause = f"the {row.output} output won {percent(row.win_rate, 1)} of the time"
        if pd.notna(row.adjusted_low):
            ends = f"[{percent(row.adjusted_low, 1)}, {percent(row.adjusted_high, 1)}]"
            clause += f", or {percent(row.adjusted, 1)} {ends} between equally strong systems"
        elif pd.isna(row.adjusted):
            clause += ", which these pairs cannot tell apart from the systems' strengths"
        clauses.append(clause)
    if clauses:
        yield f"for {ranking.outcome.title}, {'; '.join(clauses)}."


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
        ReportColumn("rank_best", "1 more than the number of systems that are clearly higher."),
        ReportColumn("rank_worst", "The number of systems, less those that are clearly lower."),
    ]
    scores = columns.frame((row for ranking in every for row in ranking.scores()), table_columns)
    notes = [_scope(every), "Place leaves open whatever the Holm-adjusted tests cannot tell apart."]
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
