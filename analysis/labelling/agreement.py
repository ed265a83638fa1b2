"""How far raters agree on each question, by the distance that fits its type, and each item's combined answer."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.actions import LABEL_QUESTION
from crowdtrial.analysis.labelling.headings import UNFOLDED, by_group, group_columns, level
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.labelling.questions import Answered
from crowdtrial.analysis.outcomes.columns import estimate_columns, frame, number_column, stacked
from crowdtrial.analysis.report.model import Finding, ReportColumn, Table
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    count,
    cut_note,
    listed,
    number,
    plain,
    rows,
    span,
    with_interval,
)
from crowdtrial.analysis.stats.agreement import Agreement, krippendorff_alpha
from crowdtrial.config.question_types.options import Choices

_QUESTION = ReportColumn("question", "The question.", "Question")
_NAMED = 6
Keys = dict[str, object]


def agreement_table(tasks: Sequence[Labellers]) -> Table:
    """Return Krippendorff's alpha for each question in each condition."""
    entries = [keys | _agreement(answered, task.alpha) for task, keys, answered in _groups(tasks)]
    has_questions = any(entry["question"] != LABEL_QUESTION for entry in entries)
    has_metrics = any(entry["distance"] != "nominal" for entry in entries)

    def main_alpha(row: Any) -> str:
        return with_interval(row.main_alpha, row.main_alpha_low, row.main_alpha_high)

    columns = [
        *group_columns(entries),
        _QUESTION.shown_as("Question" if has_questions else ""),
        ReportColumn("items", "The number of items, outputs or pairs that have two answers or more.", "Items"),
        ReportColumn("ratings", "The number of their answers."),
        ReportColumn(
            "raters_per_item",
            "The median number of raters of an item.",
            "Raters per item",
            lambda row: plain(row.raters_per_item),
        ),
        ReportColumn(
            "distance",
            "The distance that fits the question: nominal, ordinal, interval, MASI for sets, or words for spans.",
            "Distance" if has_metrics else "",
        ),
        ReportColumn.page_only(f"Alpha [{level(tasks)}]", main_alpha),
        *estimate_columns(
            "alpha", "Krippendorff's alpha for answers in no order. For sets it is by MASI, and for spans over words."
        ),
        number_column("ordinal_alpha", "Alpha if the answers, which are numbers, are an ordered scale."),
        number_column("interval_alpha", "Alpha if their differences count too."),
        ReportColumn.page_only("Ordinal alpha", lambda row: number(math.nan if _is_rating(row) else row.ordinal_alpha)),
        ReportColumn.page_only(
            "Interval alpha", lambda row: number(row.interval_alpha if row.distance == "ordinal" else math.nan)
        ),
        *estimate_columns("main_alpha", "Alpha by the distance that fits the question."),
    ]
    notes = [
        "0 is chance and 1 is perfect. Only items with two raters or more count. The interval is for these raters."
    ]
    judged = (answered.answers[["system", "system_a"]] for task in tasks for answered in task.questions)
    if any((systems != "").to_numpy().any() for systems in judged):
        notes.append("Here each output, or each pair of outputs, counts as an item.")
    if any(any(task.exposure.aided.values()) for task in tasks):
        notes.append(
            "People who saw the same suggestions are not independent, so their agreement is no sign of quality."
        )
    if any((task.answers["label"] == "").any() for task in tasks):
        notes.append("“Not sure” counts as no rating, here and in the vote.")
    agreement = frame(entries, columns)
    known = agreement.dropna(subset="main_alpha")
    caption = "Agreement among raters: Krippendorff's alpha."
    folded = len(known) > UNFOLDED
    return Table("rater_agreement", caption, agreement, columns, " ".join(notes), folded, page_rows=known)


def agreement_finding(task: Labellers, agreement: pd.DataFrame) -> Iterator[Finding]:
    """Yield the finding on one task's rows of the table of agreement, if any has an alpha."""
    known = agreement.dropna(subset="main_alpha")
    if known.empty:
        return
    scale = f"{by_group(known)}, where 0 is chance and 1 is perfect agreement."
    remarks = "".join(f" {sentence}" for sentence in _remarks_on_alpha(known))
    yield Finding(
        task.title,
        f"Krippendorff's alpha was {_alphas(known, in_full=False)}{scale}{remarks}",
        f"Krippendorff's alpha was {_alphas(known, in_full=True)}{scale}{remarks}",
    )


def _alphas(known: pd.DataFrame, *, in_full: bool) -> str:
    """List each question's alpha, `in_full` with its interval and distance, or give the range of many."""
    questions = list(known["question"].unique())
    form = partial(number, digits=3 if in_full else 2)
    if len(questions) > _NAMED:
        return f"{span(known['main_alpha'], form)} over the {len(questions)} questions"
    clauses = []
    for question, own in known.groupby("question", sort=False):
        first = rows(own)[0]
        clause = span(own["main_alpha"], form)
        if in_full and len(own) == 1:
            clause = with_interval(first.main_alpha, first.main_alpha_low, first.main_alpha_high)
        if questions != [LABEL_QUESTION]:
            clause += f" for “{question!s}”"
            if in_full and first.distance != "nominal":
                clause += f" ({first.distance})"
        clauses.append(clause)
    return listed(clauses)


def _remarks_on_alpha(known: pd.DataFrame) -> Iterator[str]:
    """Yield the alpha of labels that could be a scale, and the questions on which raters may only agree by chance."""
    ordinal = known["ordinal_alpha"][known["distance"] == "nominal"].dropna()
    if len(ordinal):
        yield f"If the labels are ordered, it is {span(ordinal, partial(number, digits=2))}."
    at_chance = (known["main_alpha_low"] <= 0).groupby(known["question"], sort=False).all()
    names = [f"“{question}”" for question in at_chance.index[at_chance]]
    if at_chance.all():
        yield "The data do not show that raters agree more than by chance."
    elif names:
        which = listed(names) if len(names) <= _NAMED else f"{len(names)} of the questions"
        yield f"For {which}, the data do not show that raters agree more than by chance."


def option_agreement_table(tasks: Sequence[Labellers]) -> Iterator[Table]:
    """Yield alpha for each option of the questions that take several."""
    entries = []
    for task, keys, answered in _groups(tasks):
        if answered.question.type != "choices":
            continue
        answers = answered.answers
        chosen = answers["answer"].map(Choices.chosen)
        for option in answered.question.options or sorted(frozenset().union(*chosen)):
            is_chosen = pd.Series([option in each for each in chosen], answers.index)
            found = krippendorff_alpha(answers["unit"], is_chosen, level=task.alpha, clusters=answers["item"])
            entries.append(keys | {"option": option, "share": is_chosen.mean(), **_alpha_values("alpha", found)})
    if entries:
        columns = [
            *group_columns(entries),
            _QUESTION,
            ReportColumn("option", "An option.", "Option"),
            number_column("share", "The share of the answers that have it.", "Share"),
            *estimate_columns("alpha", "Krippendorff's alpha for whether it is chosen.", f"Alpha [{level(tasks)}]"),
        ]
        table = frame(entries, columns)
        caption = "Agreement on each option."
        shown = table.head(MAX_SHOWN)
        yield Table(
            "option_agreement", caption, table, columns, cut_note(table), len(table) > UNFOLDED, page_rows=shown
        )


def item_answers_table(tasks: Sequence[Labellers]) -> Iterator[Table]:
    """Yield each item's combined answer. A plain label's is in `item_labels`."""
    parts = [
        keys | _combined(answered)
        for _, keys, answered in _groups(tasks)
        if not answered.is_label or (answered.answers["system"] != "").any()
    ]
    if parts:
        meaning = (
            "The mean of the ratings, the commonest answer (empty for a tie), or the options or words that more than "
            "half of the raters chose."
        )
        columns = [
            *group_columns([]),
            _QUESTION.shown_as(""),
            ReportColumn("item", "The item's ID."),
            ReportColumn("system", "The system whose output was judged."),
            ReportColumn("system_a", "Of a pair, the system that comes first in the alphabet, and that A stands for."),
            ReportColumn("system_b", "The other system of a pair."),
            ReportColumn("raters", "The number of answers."),
            ReportColumn("answer", meaning),
            ReportColumn("gold", "The right answer."),
            ReportColumn("score", "The combined answer's accuracy, F1 or absolute error against gold."),
        ]
        yield Table("item_answers", "Each item's combined answer.", stacked(parts, columns), columns)


def unknown_words(task: Labellers) -> Iterator[str]:
    """Yield a sentence on each question of spans that has items whose words the tables do not give."""
    for answered in task.questions:
        given = answered.given
        lacking = given["unit"][given["word_offsets"] == ""].nunique()
        if answered.question.type == "spans" and lacking:
            yield (
                f"agreement on {answered.title} leaves out {count(lacking, 'item')}, since items.csv does not say "
                "where their words are. Import the texts too."
            )


def _groups(tasks: Sequence[Labellers]) -> Iterator[tuple[Labellers, Keys, Answered]]:
    """Yield the answers to each question in each condition, with pairs in one order. Free text has no agreement."""
    for task in tasks:
        for answered in task.questions:
            if answered.question.type == "text":
                continue
            for keys, answers in task.groups(answered.given):
                own = replace(answered, answers=answered.in_one_order(answers, ["answer", "gold"]))
                yield task, keys | {"question": answered.question.name}, own


def _is_rating(row: Any) -> bool:
    return row.distance in ("ordinal", "interval")


def _alpha_values(name: str, agreement: Agreement) -> Keys:
    return {name: agreement.alpha, f"{name}_low": agreement.low, f"{name}_high": agreement.high}


def _agreement(answered: Answered, alpha: float) -> Keys:
    answers = answered.answers
    metrics = [answered.metric]
    if answered.question.is_numeric:
        metrics = ["nominal", "ordinal", "interval"]
    elif answered.question.type == "choice":
        numbers = pd.to_numeric(pd.Series(answers["answer"].unique()), errors="coerce")
        if numbers.notna().all() and len(numbers) > 2:
            metrics += ["ordinal", "interval"]
    found = {metric: answered.alpha(answers, alpha, metric) for metric in metrics}
    sizes = answers["unit"].value_counts()
    return {
        "items": int((sizes > 1).sum()),
        "ratings": int(sizes[sizes > 1].sum()),
        "raters_per_item": sizes.median(),
        "distance": answered.metric,
        **_alpha_values("alpha", found[metrics[0]]),
        **{f"{metric}_alpha": found[metric].alpha for metric in metrics[1:]},
        **_alpha_values("main_alpha", found[answered.metric]),
    }


def _combined(answered: Answered) -> dict[str, object]:
    """Return the columns of a row for each item, output or pair."""
    answers = answered.answers
    by_unit: dict[str, list[str]] = {}
    for unit, answer in zip(answers["unit"].tolist(), answers["answer"].tolist(), strict=True):
        by_unit.setdefault(unit, []).append(answer)
    units = answers.drop_duplicates("unit")
    combined = [answered.combined(*each) for each in zip(by_unit.values(), units["word_offsets"].tolist(), strict=True)]
    units = units.assign(item=units["id"], answer=combined, raters=[len(own) for own in by_unit.values()])
    graded = units[(units["gold"] != "") & (units["answer"] != "")]
    units["score"] = answered.against_gold(graded)
    return {
        name: units[name] for name in ("item", "system", "system_a", "system_b", "raters", "answer", "gold", "score")
    }
