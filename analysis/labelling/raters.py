"""The report's section on the labels themselves: their shares, the raters' agreement, and the majority vote."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from crowdtrial.analysis.labelling import figures
from crowdtrial.analysis.labelling.agreement import (
    agreement_finding,
    agreement_table,
    item_answers_table,
    option_agreement_table,
    unknown_words,
)
from crowdtrial.analysis.labelling.headings import UNFOLDED_DETAIL, by_group, group_columns, level, tasks_left_out
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.outcomes.columns import estimate_columns, estimate_values, frame, stacked
from crowdtrial.analysis.report.model import (
    Chapter,
    Figure,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    count,
    cut_note,
    listed,
    percent,
    span,
)
from crowdtrial.analysis.stats.contrasts import contrast
from crowdtrial.analysis.stats.votes import plurality_accuracy

MAX_RATERS = 25
_SHOWN_RATERS = (1, 3, 5, 10, 15)
_NOTABLE_GAP = 0.02
"""The finding explains a gap of this size between the mean answer's accuracy and the mean person's."""
_ITEMS = ReportColumn("items", "The number of items.")


def raters(tasks: Sequence[Labellers]) -> Chapter:
    """Return the section. A task with a model has no findings here, since its findings are about the advice."""
    if all(task.all_answers.empty for task in tasks):
        return Chapter([], [])
    agreement = agreement_table(tasks)
    votes = _votes_table(tasks)
    findings = [
        finding
        for task in tasks
        if (task.answers["suggested"] == "").all()
        for finding in _findings(task, agreement.rows, votes.rows)
    ]
    contents: list[SectionContent] = []
    methods = []
    if agreement.rows["main_alpha"].isna().all():
        contents.append(Note("Agreement needs items with two raters in one condition, and labels that vary."))
    else:
        methods.append("Agreement among raters is Krippendorff's alpha, with a jackknife interval over items.")
        if len(votes.rows):
            methods.append("The majority vote's accuracy is exact over all subsets of raters, with ties split evenly.")
    contents += [Note(text, lead=task.title) for task in tasks for text in unknown_words(task)]
    contents += [agreement, *option_agreement_table(tasks), *item_answers_table(tasks)]
    if len(votes.rows):
        contents.append(_votes_figure(tasks, votes))
    has_labels = any(len(task.answers) for task in tasks)
    if has_labels:
        contents += [votes, _shares_table(tasks), _items_table(tasks)]
    section = ReportSection("Labels and raters" if has_labels else "Agreement among raters", contents)
    return Chapter(findings, [section], methods=" ".join(methods))


def _rated_groups(tasks: Sequence[Labellers]) -> Iterator[tuple[Labellers, dict[str, object], pd.DataFrame]]:
    """Yield each task's groups, as `Labellers.groups` has them, without the answers that are “not sure”."""
    for task in tasks:
        for keys, answers in task.groups(task.answers):
            rated = answers[answers["label"] != ""]
            if len(rated):
                yield task, keys, rated


def _item_numbers(answers: pd.DataFrame) -> "pd.Series[int]":
    """Return the number of each answer's item or output."""
    return answers.groupby("unit").ngroup()


def _votes_table(tasks: Sequence[Labellers]) -> Table:
    entries = [keys | row for task, keys, answers in _rated_groups(tasks) for row in _votes(answers, task.alpha)]
    columns = [
        *group_columns(entries),
        ReportColumn("raters", "The number of raters who vote.", "Raters"),
        *estimate_columns(
            "accuracy",
            "The chance that a vote of that many raters is right, with ties split evenly.",
            f"Accuracy [{level(tasks)}]",
        ),
        _ITEMS,
        ReportColumn("items_with_fewer", "Items that have fewer raters, and so use all that they have."),
    ]
    votes = frame(entries, columns)
    is_last = votes["raters"] == votes.groupby(["task", "condition", "corpus"])["raters"].transform("max")
    chosen = votes[is_last | votes["raters"].isin(_SHOWN_RATERS)]
    notes = [
        "The mean over items, of every way to draw that many of an item's raters. The commonest label wins, and a tie "
        "is split evenly. One rater's accuracy weighs items equally, whereas label accuracy weighs people equally."
    ]
    short = max(votes["items_with_fewer"], default=0)
    if short:
        notes.append(f"An item with fewer raters uses all that it has ({count(short, 'item')} at most).")
    return Table(
        "majority_vote",
        "The accuracy of a majority vote as raters are added.",
        votes,
        columns,
        " ".join([*notes, cut_note(chosen)]).strip(),
        folded=len(chosen) > UNFOLDED_DETAIL,
        page_rows=chosen.head(MAX_SHOWN),
    )


def _votes(answers: pd.DataFrame, alpha: float) -> Iterator[dict[str, object]]:
    """Yield a row for each number of voters, up to the typical item's raters. Every row is of the same items."""
    graded = answers[answers["gold"] != ""]
    if graded.empty:
        return
    item = _item_numbers(graded)
    sizes = item.value_counts()
    most = min(math.ceil(sizes.median()), MAX_RATERS)
    if most < 2:
        return
    is_right = graded["label"] == graded["gold"]
    right = np.asarray(is_right.groupby(item).sum(), np.int64)
    wrong = graded[~is_right].groupby([item[~is_right], "label"]).size().droplevel("label")
    rivals = np.zeros((len(right), max(wrong.index.value_counts(), default=1)), np.int64)
    rivals[wrong.index.to_numpy(int), wrong.groupby(level=0).cumcount().to_numpy(int)] = wrong.to_numpy()
    for voters, chances in enumerate(plurality_accuracy(right, rivals, most).T, 1):
        yield {
            "raters": voters,
            "items": len(right),
            "items_with_fewer": int((sizes < voters).sum()),
            **estimate_values("accuracy", contrast([chances], [1], alpha).within(0, 1)),
        }


def _votes_figure(tasks: Sequence[Labellers], votes: Table) -> Figure:
    panels = [own for _, own in votes.rows.groupby("task", sort=False)][: figures.MAX_PANELS]
    band = f" The band is a {level(tasks)} interval over items." if any(map(figures.is_one_line, panels)) else ""
    caption = votes.caption + band + tasks_left_out(tasks, panels)
    caption += figures.lines_left_out(panels, ["condition", "corpus"])
    return Figure("majority_vote", caption, partial(figures.votes, panels), figures.size_of(len(panels)))


def _shares_table(tasks: Sequence[Labellers]) -> Table:
    entries = [
        keys | row for task in tasks for keys, answers in task.groups(task.answers) for row in _shares(task, answers)
    ]
    columns = [
        *group_columns(entries),
        ReportColumn("label", "A class. Empty for “not sure”."),
        ReportColumn("class_name", "The class, as participants saw it.", "Label"),
        ReportColumn("answers", "The number of final answers.", "Answers"),
        _percent_column("share", "The label's share of the answers.", "Share"),
        _percent_column("gold_share", "Its share of the gold labels of those answers' items.", "Gold"),
        _percent_column("suggested_share", "Its share of the suggestions for them.", "Model"),
    ]
    shares = frame(entries, columns)
    references = {"gold labels": "gold_share", "suggestions": "suggested_share"}
    others = listed(name for name, column in references.items() if shares[column].any())
    caption = f"The share of each label, beside its share of the {others}." if others else "The share of each label."
    return Table(
        "label_shares",
        caption,
        shares,
        columns,
        cut_note(shares),
        folded=len(shares) > UNFOLDED_DETAIL,
        page_rows=shares.head(MAX_SHOWN),
    )


def _percent_column(name: str, meaning: str, heading: str) -> ReportColumn:
    return ReportColumn(name, meaning, heading, lambda row: percent(getattr(row, name), 1))


def _shares(task: Labellers, answers: pd.DataFrame) -> Iterator[dict[str, object]]:
    given = answers["label"].value_counts()
    gold = answers["gold"][answers["gold"] != ""].value_counts(normalize=True)
    model = answers["suggested"][answers["suggested"] != ""].value_counts(normalize=True)
    for label in sorted({*given.index, *gold.index, *model.index}, key=lambda name: (not name, name)):
        yield {
            "label": label,
            "class_name": task.class_name(label),
            "answers": int(given.get(label, 0)),
            "share": given.get(label, 0) / len(answers),
            "gold_share": gold.get(label, 0.0) if len(gold) else math.nan,
            "suggested_share": model.get(label, 0.0) if len(model) else math.nan,
        }


def _items_table(tasks: Sequence[Labellers]) -> Table:
    columns = [
        *group_columns([]),
        ReportColumn("item", "The item's ID."),
        ReportColumn("gold", "The item's true class."),
        ReportColumn("raters", "The number of people who labelled the item."),
        ReportColumn("majority", "The commonest label. Empty for a tie."),
        ReportColumn("majority_share", "The share of the raters who gave the commonest label."),
        ReportColumn("accuracy", "The share of the raters who gave the gold label."),
    ]
    if any((task.answers["system"] != "").any() for task in tasks):
        columns.append(ReportColumn("system", "The system whose output was labelled."))
    parts = (keys | _majorities(answers) for _, keys, answers in _rated_groups(tasks))
    items = stacked(parts, columns)
    return Table("item_labels", "Each item's majority label.", items, columns)


def _majorities(answers: pd.DataFrame) -> dict[str, object]:
    """Return the columns of a row for each item. A tie has no majority."""
    item = ["id", "system", "gold"]
    votes = answers.groupby([*item, "label"]).size().rename("votes").reset_index()
    votes["right"] = votes["votes"].where(votes["label"] == votes["gold"], 0)
    votes["right"] = votes.groupby(item)["right"].transform("sum")
    votes["raters"] = votes.groupby(item)["votes"].transform("sum")
    top = votes[votes["votes"] == votes.groupby(item)["votes"].transform("max")]
    is_tied = top.duplicated(item, keep=False)
    top = top.assign(label=top["label"].mask(is_tied, "")).drop_duplicates(item)
    return {
        "item": top["id"],
        "system": top["system"],
        "gold": top["gold"],
        "raters": top["raters"],
        "majority": top["label"],
        "majority_share": top["votes"] / top["raters"],
        "accuracy": (top["right"] / top["raters"]).where(top["gold"] != ""),
    }


def _findings(task: Labellers, agreement: pd.DataFrame, votes: pd.DataFrame) -> Iterator[Finding]:
    votes = votes[votes["task"] == task.name]
    if len(votes):
        yield Finding(task.title, _vote_finding(task, votes))
    yield from agreement_finding(task, agreement[agreement["task"] == task.name])


def _vote_finding(task: Labellers, votes: pd.DataFrame) -> str:
    def accuracy_of(voters: int) -> str:
        return span(votes["accuracy"][votes["raters"] == voters], partial(percent, digits=1))

    most = int(votes.groupby(["condition", "corpus"])["raters"].max().min())
    text = (
        f"a majority vote of {most} raters got {accuracy_of(most)} right, "
        f"and one rater {accuracy_of(1)}{by_group(votes)}."
    )
    graded = task.answers[task.answers["gold"] != ""]
    is_right = graded["label"] == graded["gold"]
    gap = is_right.mean() - is_right.groupby(graded["participant"]).mean().mean()
    is_one_group = graded.groupby(["condition", "corpus"]).ngroups == 1  # Otherwise the gap may be between groups.
    if is_one_group and abs(gap) > _NOTABLE_GAP:
        side = "above" if gap > 0 else "below"
        text += f" That is {side} the average person, since those who labelled most were {side} it."
    return text
