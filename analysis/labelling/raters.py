"""The report's section on the labels themselves: their shares, the raters' agreement, and the majority vote."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd

from crowdtrial.analysis.labelling import figures
from crowdtrial.analysis.labelling.headings import (
    UNFOLDED,
    estimate,
    group_heading,
    level,
    only,
    share_columns,
)
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.report import wording
from crowdtrial.analysis.report.model import Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    Headings,
    count,
    cut_note,
    number,
    percent,
    plain,
    rows,
    shown,
    span,
    table_of,
)
from crowdtrial.analysis.stats.agreement import krippendorff_alpha
from crowdtrial.analysis.stats.contrasts import contrast
from crowdtrial.analysis.stats.votes import plurality_accuracy

MAX_RATERS = 25
_FEW_ROWS = 8
_SHOWN_RATERS = (1, 3, 5, 10, 15)
_GROUP = "task condition corpus "
_SHARES = _GROUP + "label class_name answers share gold_share suggested_share"
_AGREEMENT = _GROUP + "items ratings raters_per_item alpha alpha_low alpha_high ordinal_alpha"
_VOTES = _GROUP + "raters accuracy accuracy_low accuracy_high items items_with_fewer"
_ITEMS = _GROUP + "item gold raters majority majority_share accuracy"


def raters(tasks: Sequence[Labellers]) -> Chapter:
    if not (groups := [(task, named, own) for task in tasks for named, own in task.groups()]):
        return Chapter([], [])
    shares = table_of((named | row for task, named, own in groups for row in _shares(task, own)), _SHARES)
    sure = [(task, named, own[own["label"] != ""]) for task, named, own in groups if (own["label"] != "").any()]
    agreement = table_of((named | _agreement(own, task.alpha) for task, named, own in sure), _AGREEMENT)
    votes = table_of((named | row for task, named, own in sure for row in _votes(own, task.alpha)), _VOTES)
    items = wording.stacked(({**named, **_items(own)} for _, named, own in sure), _ITEMS)
    said = [
        (task.title, text)
        for task in tasks
        if not (task.answers["suggested"] != "").any()  # with a model, the question is about its advice
        for text in _finding(task, agreement[agreement["task"] == task.name], votes[votes["task"] == task.name])
    ]
    blocks: list[SectionContent] = []
    if agreement["alpha"].isna().all():
        blocks.append(Note("Agreement needs items with two raters in one condition, and labels that vary."))
    blocks += [_agreement_table(tasks, agreement), *_vote_blocks(tasks, votes), _shares_table(shares)]
    blocks.append(Table("item_labels", "Each item's majority label.", items))
    methods = ["Agreement among raters is Krippendorff's alpha, with a jackknife interval over items."]
    if len(votes):
        methods.append("The majority vote's accuracy is exact over all subsets of raters, with ties split evenly.")
    return Chapter(
        wording.findings(said),
        [ReportSection("Labels and raters", blocks)],
        methods=" ".join(methods) if agreement["alpha"].notna().any() else "",
        results=wording.results(said),
    )


def _shares(task: Labellers, answers: pd.DataFrame) -> Iterator[dict[str, object]]:
    given = answers["label"].value_counts()
    gold, model = (answers[name][answers[name] != ""].value_counts(normalize=True) for name in ("gold", "suggested"))
    for label in sorted({*given.index, *gold.index, *model.index}, key=lambda name: (not name, name)):
        yield {
            "label": label,
            "class_name": task.class_name(label),
            "answers": int(given.get(label, 0)),
            "share": given.get(label, 0) / len(answers),
            "gold_share": gold.get(label, 0.0) if len(gold) else math.nan,
            "suggested_share": model.get(label, 0.0) if len(model) else math.nan,
        }


def _item_numbers(answers: pd.DataFrame) -> "pd.Series[int]":
    """An ID with two gold labels names two items."""
    return answers.groupby(["item", "gold"]).ngroup()


def _agreement(answers: pd.DataFrame, alpha: float) -> dict[str, object]:
    items = _item_numbers(answers)
    found = asdict(krippendorff_alpha(items, answers["label"], level=alpha))
    found |= {"alpha_low": found["low"], "alpha_high": found["high"], "raters_per_item": items.value_counts().median()}
    numbers = pd.to_numeric(answers["label"], errors="coerce")
    if numbers.notna().all() and numbers.nunique() > 2:
        found["ordinal_alpha"] = krippendorff_alpha(items, numbers, "ordinal").alpha
    return found


def _votes(answers: pd.DataFrame, alpha: float) -> Iterator[dict[str, object]]:
    """Up to the number of raters that the typical item has. Every row is of the same items."""
    graded = answers[answers["gold"] != ""]
    item, is_right = _item_numbers(graded), graded["label"] == graded["gold"]
    sizes = item.value_counts()
    if graded.empty or (most := min(math.ceil(sizes.median()), MAX_RATERS)) < 2:
        return
    right = np.asarray(is_right.groupby(item).sum(), np.int64)
    wrong = graded[~is_right].groupby([item[~is_right], "label"]).size().droplevel("label")
    rivals = np.zeros((len(right), max(wrong.index.value_counts(), default=1)), np.int64)
    rivals[wrong.index.to_numpy(int), wrong.groupby(level=0).cumcount().to_numpy(int)] = wrong.to_numpy()
    for drawn, chances in enumerate(plurality_accuracy(right, rivals, most).T, 1):
        counts = {"raters": drawn, "items": len(right), "items_with_fewer": int((sizes < drawn).sum())}
        yield {**counts, **share_columns("accuracy", contrast([chances], [1], alpha))}


def _items(answers: pd.DataFrame) -> dict[str, object]:
    """A tie has no majority."""
    votes = answers.groupby(["id", "gold", "label"]).size().rename("votes").reset_index()
    each = votes.groupby(["id", "gold"])["votes"]
    votes = votes.assign(raters=each.transform("sum"), right=votes["votes"].where(votes["label"] == votes["gold"], 0))
    votes["right"] = votes.groupby(["id", "gold"])["right"].transform("sum")
    top = votes[votes["votes"] == each.transform("max")]
    top = top.assign(label=top["label"].mask(top.duplicated(["id", "gold"], keep=False), ""))
    top = top.drop_duplicates(["id", "gold"])
    return {
        "item": top["id"],
        "gold": top["gold"],
        "raters": top["raters"],
        "majority": top["label"],
        "majority_share": top["votes"] / top["raters"],
        "accuracy": (top["right"] / top["raters"]).where(top["gold"] != ""),
    }


def _finding(task: Labellers, agreement: pd.DataFrame, votes: pd.DataFrame) -> Iterator[str]:
    by = ", by condition" if agreement["condition"].nunique() > 1 else ", by corpus" if len(agreement) > 1 else ""
    if len(votes):
        most = int(votes.groupby(["condition", "corpus"])["raters"].max().min())
        one, many = (span(votes["accuracy"][votes["raters"] == n], partial(percent, digits=1)) for n in (1, most))
        text = f"a majority vote of {most} raters, with ties split evenly, got {many} right, and one rater {one}{by}."
        graded = task.answers[task.answers["gold"] != ""]
        right = graded["label"] == graded["gold"]
        if abs(gap := right.mean() - right.groupby(graded["participant"]).mean().mean()) > 0.02:
            way = "above" if gap > 0 else "below"
            text += f" That is {way} the average person, since those who labelled most were {way} it."
        yield text
    if len(known := agreement.dropna(subset="alpha")):
        alpha = estimate("alpha")(rows(known)[0]) if len(known) == 1 else span(known["alpha"])
        ordinal = known["ordinal_alpha"].dropna()
        ordered = f" If the labels are ordered, it is {span(ordinal)}." if len(ordinal) else ""
        yield f"Krippendorff's alpha was {alpha}{by}, where 0 is chance and 1 is perfect agreement.{ordered}"


def _agreement_table(tasks: Sequence[Labellers], data: pd.DataFrame) -> Table:
    headings: Headings = {
        **group_heading(data),
        "Items": "items",
        "Raters an item": lambda row: plain(row.raters_per_item),
        f"Alpha [{level(tasks)}]": estimate("alpha"),
        "If ordered": lambda row: number(row.ordinal_alpha),
    }
    notes = [
        "0 is chance and 1 is perfect. Only items with two raters count, and the interval takes the raters as given."
    ]
    if any(any(task.exposure.aided.values()) for task in tasks):
        notes.append(
            "People who saw the same suggestions are not independent, so their agreement is no sign of quality."
        )
    if any((task.answers["label"] == "").any() for task in tasks):
        notes.append("“Not sure” counts as no rating, here and in the vote.")
    table = shown(data.dropna(subset="alpha"), headings)
    caption = "Agreement among raters: Krippendorff's alpha."
    return Table("rater_agreement", caption, data, table, " ".join(notes), len(table) > UNFOLDED)


def _vote_blocks(tasks: Sequence[Labellers], data: pd.DataFrame) -> Iterator[SectionContent]:
    caption = "The accuracy of a majority vote as raters are added."
    if data.empty:
        yield Table("majority_vote", caption, data)
        return
    panels = [own for _, own in data.groupby("task", sort=False)][: figures.MAX_PANELS]
    band = f" The band is a {level(tasks)} interval over items." if any(map(figures.is_one_line, panels)) else ""
    yield Figure(
        "majority_vote",
        caption + band + only(tasks, panels),
        partial(figures.votes, panels),
        figures.size_of(len(panels)),
    )
    is_last = data["raters"] == data.groupby(_GROUP.split())["raters"].transform("max")
    chosen = data[is_last | data["raters"].isin(_SHOWN_RATERS)]
    headings: Headings = {**group_heading(data), "Raters": "raters", f"Accuracy [{level(tasks)}]": estimate("accuracy")}
    notes = [
        "The mean over items, of every way to draw that many of an item's raters. The commonest label wins, and a tie "
        "is split evenly. One rater's accuracy weighs items equally, whereas label accuracy weighs people equally."
    ]
    if (short := data["items_with_fewer"].max()) > 0:
        notes.append(f"An item with fewer raters uses all that it has ({count(short, 'item')} at most).")
    table, footnote = shown(chosen.head(MAX_SHOWN), headings), " ".join([*notes, cut_note(chosen)]).strip()
    yield Table("majority_vote", caption, data, table, footnote, len(chosen) > _FEW_ROWS)


def _shares_table(data: pd.DataFrame) -> Table:
    headings: Headings = {
        **group_heading(data),
        "Label": "class_name",
        "Answers": "answers",
        "Share": lambda row: percent(row.share, 1),
        "Gold": lambda row: percent(row.gold_share, 1),
        "Model": lambda row: percent(row.suggested_share, 1),
    }
    others = [
        name
        for name, column in (("gold labels", "gold_share"), ("suggestions", "suggested_share"))
        if data[column].any()
    ]
    caption = f"The share of each label{f', beside its share of the {wording.listed(others)}' if others else ''}."
    table = shown(data.head(MAX_SHOWN), headings)
    return Table("label_shares", caption, data, table, cut_note(data), len(data) > _FEW_ROWS)
