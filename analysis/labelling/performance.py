"""The report's section on accuracy, time and confidence."""

import math
from collections.abc import Iterator, Sequence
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
from crowdtrial.analysis.report.model import Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import MAX_SHOWN, Headings, cut_note, listed, number, percent, shown, table_of

_BINS = 10
_PERFORMANCE = (
    "task condition people answers not_sure label_accuracy label_accuracy_low label_accuracy_high seconds_per_item "
    "confidence overconfidence overconfidence_low overconfidence_high brier"
)
_CALIBRATION = "task condition whose level confidence answers accuracy"


def performance(tasks: Sequence[Labellers]) -> Chapter:
    data = table_of((row for task in tasks for row in _performance(task)), _PERFORMANCE)
    if data.empty:
        return Chapter([], [])
    bins = table_of((row for task in tasks for row in _calibration(task)), _CALIBRATION)
    blocks: list[SectionContent] = [_performance_table(tasks, data)]
    blocks += [Note(f"{task.title}: {text}") for task in tasks if len(task.answers) and (text := _lacking(task))]
    if len(bins):
        blocks += _calibration_blocks(tasks, bins)
    measures = {"accuracy": "label_accuracy", "time": "seconds_per_item", "confidence": "confidence"}
    names = [name for name, column in measures.items() if data[column].notna().any() or (name == column and len(bins))]
    return Chapter([], [ReportSection(listed(names or ["answers"]).capitalize(), blocks)])


def _lacking(task: Labellers) -> str:
    lacks = []
    if (task.answers["gold"] == "").all():
        lacks.append("gold labels, which accuracy and the majority vote need")
    if task.answers["seconds"].isna().all():
        lacks.append("times, so speed is neither reported nor screened")
    return f"the tables have no {', and no '.join(lacks)}." if lacks else ""


def _performance(task: Labellers) -> Iterator[dict[str, object]]:
    for condition, answers in task.conditions.items():
        rated = answers[(answers["gold"] != "") & answers["confidence"].notna()]
        excess = rated["confidence"] - (rated["label"] == rated["gold"])
        yield {
            "task": task.name,
            "condition": condition,
            "people": answers["participant"].nunique(),
            "answers": len(answers),
            "not_sure": (answers["label"] == "").mean(),
            **share_columns("label_accuracy", task.outcome_mean("label_accuracy", condition)),
            **{name: task.outcome_mean(name, condition).difference for name in ("seconds_per_item", "confidence")},
            **share_columns("overconfidence", task.mean(rated, excess), -1),
            "brier": task.mean(rated, excess**2).difference,
        }


def _performance_table(tasks: Sequence[Labellers], data: pd.DataFrame) -> Table:
    headings: Headings = {**group_heading(data), "People": "people", "Answers": "answers"}
    notes = []
    if data["not_sure"].any():
        headings["Not sure"] = lambda row: percent(row.not_sure, 1)
        notes.append("“Not sure” counts as not right.")
    headings |= {
        "Accuracy": estimate("label_accuracy"),
        "Seconds an item": lambda row: number(row.seconds_per_item, 1),
        "Confidence": lambda row: number(row.confidence),
        "Overconfidence": estimate("overconfidence", sign=True),
        "Brier": lambda row: number(row.brier),
    }
    if data["seconds_per_item"].notna().any():
        notes.append("A person's time is their median.")
    if data["brier"].notna().any():
        notes.append(
            "Overconfidence is confidence minus accuracy. The Brier score is their mean squared gap: 0 is best."
        )
    intervals = f", with {level(tasks)} intervals" if data["label_accuracy_low"].notna().any() else ""
    caption = f"Means of people{intervals}."
    return Table("performance", caption, data, shown(data, headings), " ".join(notes), len(data) > UNFOLDED)


def _calibration(task: Labellers) -> Iterator[dict[str, object]]:
    for condition, answers in task.conditions.items():
        graded = answers[answers["gold"] != ""]
        right, named = graded["label"] == graded["gold"], {"task": task.name, "condition": condition}
        yield from (named | {"whose": "people"} | row for row in _binned(graded["confidence"], right))
        yield from (named | {"whose": "people"} | row for row in _by_rating(graded["confidence_rating"], right))
    model = task.answers.query("gold != '' and suggested != ''")
    model = model.drop_duplicates(["item", "gold", "suggested", "suggestion_confidence"])
    for row in _binned(model["suggestion_confidence"], model["suggested"] == model["gold"], _BINS // 2):
        yield {"task": task.name, "condition": "", "whose": "model"} | row


def _binned(confidence: "pd.Series[float]", right: "pd.Series[bool]", bins: int = _BINS) -> Iterator[dict[str, object]]:
    """By each value if there are few, or else in equal steps, of which each includes its lower end."""
    few = confidence.nunique() <= bins + 1
    lower = confidence if few else ((confidence * bins).round(9) // 1).clip(upper=bins - 1) / bins
    for start, own in pd.DataFrame({"confidence": confidence, "right": right, "start": lower}).groupby("start"):
        name = percent(float(str(start)))
        yield {
            "level": name if few else f"{name} to {percent(float(str(start)) + 1 / bins)}",
            "confidence": own["confidence"].mean(),
            "answers": len(own),
            "accuracy": own["right"].mean(),
        }


def _by_rating(ratings: "pd.Series[str]", right: "pd.Series[bool]") -> Iterator[dict[str, object]]:
    levels = right[ratings != ""].groupby(ratings).agg(["size", "mean"])
    order = np.argsort(pd.to_numeric(levels.index.to_series(), errors="coerce").to_numpy(float), kind="stable")
    for name, size, mean in levels.iloc[order].itertuples():
        yield {"level": name.removesuffix(".0"), "confidence": math.nan, "answers": size, "accuracy": mean}


def _calibration_blocks(tasks: Sequence[Labellers], data: pd.DataFrame) -> Iterator[SectionContent]:
    drawn = data[data["confidence"].notna() & (data["answers"] >= figures.ENOUGH_ANSWERS)]
    panels = [
        own
        for _, own in drawn.groupby("task", sort=False)
        if own["condition"][own["whose"] == "people"].duplicated().any()
    ]
    if panels := panels[: figures.MAX_PANELS]:
        caption = (
            "Calibration: on the diagonal, answers are right as often as their confidence says. Levels with fewer than "
            f"{figures.ENOUGH_ANSWERS} answers are left out."
        )
        yield Figure(
            "calibration",
            caption + only(tasks, panels),
            partial(figures.calibration, panels),
            figures.size_of(len(panels)),
        )
    headings: Headings = {
        "Whose": lambda row: row.condition or "the model",
        "Confidence": "level",
        "Answers": "answers",
        "Right": lambda row: percent(row.accuracy, 1),
    }
    table = shown(data.head(MAX_SHOWN), headings)
    footnote = "The model's suggestion on an item counts once." if (data["whose"] == "model").any() else ""
    footnote = f"{footnote} {cut_note(data)}".strip()
    yield Table("calibration", "Accuracy at each level of confidence.", data, table, footnote, len(data) > 8)
