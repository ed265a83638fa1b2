"""The report's section on accuracy, time and confidence."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from crowdtrial.analysis.labelling import figures
from crowdtrial.analysis.labelling.headings import (
    UNFOLDED,
    UNFOLDED_DETAIL,
    group_columns,
    level,
    tasks_left_out,
)
from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.outcomes.columns import CONDITION, estimate_columns, estimate_values, frame, number_column
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Figure,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import MAX_SHOWN, cut_note, listed, percent

_BINS = 10
_ANSWERS = ReportColumn("answers", "The number of final answers.", "Answers")
_CONFIDENCE = number_column("confidence", "The mean confidence, from 0 to 1.", "Confidence")
_CALIBRATION_COLUMNS = (
    TASK,
    CONDITION.shown_as("Whose", lambda row: row.condition or "the model"),
    ReportColumn("whose", "people or model."),
    ReportColumn("level", "A level of confidence, a range that includes its lower end, or a rating.", "Confidence"),
    _CONFIDENCE.shown_as(""),
    _ANSWERS,
    ReportColumn("accuracy", "The share that is right.", "Right", lambda row: percent(row.accuracy, 1)),
)


def performance(tasks: Sequence[Labellers]) -> Chapter:
    """Return the section, whose title names the measures that the tables have."""
    means = _performance_table(tasks)
    if means.rows.empty:
        return Chapter([], [])
    contents: list[SectionContent] = [means]
    contents += [Note(text, lead=task.title) for task in tasks for text in _missing_data(task)]
    calibration = frame((row for task in tasks for row in _calibration(task)), _CALIBRATION_COLUMNS)
    if len(calibration):
        contents += [*_calibration_figure(tasks, calibration), _calibration_table(calibration)]
    is_measured = {
        "accuracy": means.rows["label_accuracy"].notna().any(),
        "time": means.rows["seconds_per_item"].notna().any(),
        "confidence": means.rows["confidence"].notna().any() or len(calibration) > 0,
    }
    title = listed(name for name, measured in is_measured.items() if measured) or "answers"
    return Chapter([], [ReportSection(title.capitalize(), contents)])


def _missing_data(task: Labellers) -> Iterator[str]:
    """Yield a sentence on the gold labels and times that the tables lack, if they lack any."""
    if task.answers.empty:
        return
    missing = []
    if (task.answers["gold"] == "").all():
        missing.append("gold labels, which accuracy and the majority vote need")
    if task.answers["seconds"].isna().all():
        missing.append("times, so speed is neither reported nor screened")
    if missing:
        yield f"the tables have no {', and no '.join(missing)}."


def _performance(task: Labellers) -> Iterator[dict[str, object]]:
    rated = task.answers[(task.answers["gold"] != "") & task.answers["confidence"].notna()]
    excess = rated["confidence"] - (rated["label"] == rated["gold"])
    overconfidence = task.by_condition(rated, excess, (-1, 1))
    brier = task.by_condition(rated, excess**2)
    accuracy, seconds, confidence = (
        task.results.by_condition(task.outcomes[name]) for name in ("label_accuracy", "seconds_per_item", "confidence")
    )
    has_labels = len(task.answers) > 0
    if not has_labels and task.all_answers[["seconds", "confidence"]].isna().all(axis=None):
        return
    counted = task.answers if has_labels else task.all_answers
    for condition in task.cohort.conditions:
        answers = counted[counted["condition"] == condition]
        if answers.empty:
            continue
        yield {
            "task": task.name,
            "condition": condition,
            "people": answers["participant"].nunique(),
            "answers": len(answers),
            "not_sure": (answers["label"] == "").mean() if has_labels else 0.0,
            **estimate_values("label_accuracy", accuracy.mean(condition)),
            "seconds_per_item": seconds.mean(condition).difference,
            "confidence": confidence.mean(condition).difference,
            **estimate_values("overconfidence", overconfidence.mean(condition)),
            "brier": brier.mean(condition).difference,
        }


def _performance_table(tasks: Sequence[Labellers]) -> Table:
    entries = [row for task in tasks for row in _performance(task)]
    any_not_sure = any(entry["not_sure"] for entry in entries)
    columns = [
        *(column for column in group_columns(entries) if column.name != "corpus"),
        ReportColumn("people", "The number of people.", "People"),
        _ANSWERS,
        ReportColumn(
            "not_sure",
            "The share of answers that were “not sure”.",
            "Not sure" if any_not_sure else "",
            lambda row: percent(row.not_sure, 1),
        ),
        *estimate_columns(
            "label_accuracy",
            "Of the items with a gold label, the share where the person's label equals it.",
            "Accuracy",
        ),
        number_column("seconds_per_item", "The mean of each person's median time for an item.", "Seconds per item", 1),
        _CONFIDENCE,
        *estimate_columns("overconfidence", "Confidence minus accuracy.", "Overconfidence", sign=True),
        number_column("brier", "The mean squared gap between confidence and being right (1) or wrong (0).", "Brier"),
    ]
    means = frame(entries, columns)
    notes = []
    if any_not_sure:
        notes.append("“Not sure” counts as not right.")
    if means["seconds_per_item"].notna().any():
        notes.append("A person's time is their median.")
    if means["brier"].notna().any():
        notes.append(
            "Overconfidence is confidence minus accuracy. The Brier score is their mean squared gap: 0 is best."
        )
    intervals = f", with {level(tasks)} intervals" if means["label_accuracy_low"].notna().any() else ""
    caption = f"Means over people{intervals}."
    return Table("performance", caption, means, columns, " ".join(notes), folded=len(means) > UNFOLDED)


def _calibration(task: Labellers) -> Iterator[dict[str, object]]:
    """Yield the accuracy at each level of confidence, for each condition's people and then for the model."""
    for condition, answers in task.conditions.items():
        graded = answers[answers["gold"] != ""]
        is_right = graded["label"] == graded["gold"]
        levels = [*_by_confidence(graded["confidence"], is_right), *_by_rating(graded["confidence_rating"], is_right)]
        for row in levels:
            yield {"task": task.name, "condition": condition, "whose": "people", **row}
    model = task.answers.query("gold != '' and suggested != ''")
    model = model.drop_duplicates(["item", "gold", "suggested", "suggestion_confidence"])
    for row in _by_confidence(model["suggestion_confidence"], model["suggested"] == model["gold"], _BINS // 2):
        yield {"task": task.name, "condition": "", "whose": "model", **row}


def _by_confidence(
    confidence: "pd.Series[float]", is_right: "pd.Series[bool]", bins: int = _BINS
) -> Iterator[dict[str, object]]:
    """Yield a row for each value if there are few, or else for equal steps, of which each includes its lower end."""
    has_few_values = confidence.nunique() <= bins + 1
    starts = confidence if has_few_values else ((confidence * bins).round(9) // 1).clip(upper=bins - 1) / bins
    for start in sorted(starts.dropna().unique()):
        in_bin = starts == start
        yield {
            "level": percent(start) if has_few_values else f"{percent(start)} to {percent(start + 1 / bins)}",
            "confidence": confidence[in_bin].mean(),
            "answers": int(in_bin.sum()),
            "accuracy": is_right[in_bin].mean(),
        }


def _by_rating(ratings: "pd.Series[str]", is_right: "pd.Series[bool]") -> Iterator[dict[str, object]]:
    """Yield a row for each rating of confidence that is no probability, in order if the ratings are numbers."""
    levels = is_right[ratings != ""].groupby(ratings).agg(["size", "mean"])
    order = np.argsort(pd.to_numeric(levels.index.to_series(), errors="coerce").to_numpy(float), kind="stable")
    for name, size, mean in levels.iloc[order].itertuples():
        yield {"level": name.removesuffix(".0"), "confidence": math.nan, "answers": size, "accuracy": mean}


def _calibration_figure(tasks: Sequence[Labellers], calibration: pd.DataFrame) -> Iterator[Figure]:
    """Yield the figure, if the people of some condition have two levels with enough answers."""
    drawn = calibration[calibration["confidence"].notna() & (calibration["answers"] >= figures.ENOUGH_ANSWERS)]
    panels = [
        own
        for _, own in drawn.groupby("task", sort=False)
        if own["condition"][own["whose"] == "people"].duplicated().any()
    ][: figures.MAX_PANELS]
    if not panels:
        return
    caption = (
        "Calibration: on the diagonal, answers are right as often as their confidence says. Levels with fewer than "
        f"{figures.ENOUGH_ANSWERS} answers are left out."
    )
    caption += tasks_left_out(tasks, panels) + figures.lines_left_out(panels, ["condition"])
    yield Figure("calibration", caption, partial(figures.calibration, panels), figures.size_of(len(panels)))


def _calibration_table(calibration: pd.DataFrame) -> Table:
    has_model = (calibration["whose"] == "model").any()
    counted_once = "The model's suggestion on an item counts once." if has_model else ""
    return Table(
        "calibration",
        "Accuracy at each level of confidence.",
        calibration,
        _CALIBRATION_COLUMNS,
        f"{counted_once} {cut_note(calibration)}".strip(),
        folded=len(calibration) > UNFOLDED_DETAIL,
        page_rows=calibration.head(MAX_SHOWN),
    )
