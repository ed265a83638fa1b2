"""Giving the people's labels, the gold labels and the suggestions one set of classes."""

import pandas as pd

from crowdtrial.analysis.importing.columns import Source
from crowdtrial.analysis.importing.request import Remarks, some
from crowdtrial.analysis.labelling.schemas import MAX_CLASSES, NOTHING, one_class_each
from crowdtrial.analysis.report.wording import count

_NOTHING_UNLESS_GIVEN = ("none", "n/a", "na", "-", ".", "?")
_TWO_WAYS = ({"true": True, "false": False}, {"1": True, "0": False}, {"yes": True, "no": False})


def classes(source: Source, remarks: Remarks) -> pd.DataFrame:
    """`label`, and whichever of `first_label`, `gold` and `suggested` the file has. No value is an empty string."""
    cells = source.cells[[name for name in ("label", "first_label", "gold", "suggested") if name in source]]
    cells = one_class_each(_as_asked(source, cells))
    given = set(cells["label"].unique()) - {"", *NOTHING}
    _refuse_free_text(source, cells["label"], len(given))
    for name in map(str, cells):
        values = cells[name].unique()
        empty = [v for v in values if v in NOTHING or (v.casefold() in _NOTHING_UNLESS_GIVEN and v not in given)]
        if empty:
            remarks.notes.append(f"In {source.theirs[name]}, {some(empty)} is read as an empty cell.")
            cells[name] = cells[name].mask(cells[name].isin(empty), "")
        if name != "label" and given:
            cells[name] = _in_the_same_words(source, cells[name], given, remarks)
    return cells


def _as_asked(source: Source, cells: pd.DataFrame) -> pd.DataFrame:
    if not (same := source.request.same):
        return cells
    spelled = one_class_each(cells, same)
    if absent := [value for value in same if not spelled.eq(value).any(axis=None)]:
        raise source.request.refusal(f"--same names {some(absent)}, which is no label, gold label or suggestion.")
    return spelled.replace(dict(same))


def _refuse_free_text(source: Source, labels: "pd.Series[str]", distinct: int) -> None:
    answers = int((labels != "").sum())
    if distinct > MAX_CLASSES or (answers >= 20 and distinct > 0.8 * answers):
        raise source.request.refusal(
            f"{source.theirs['label']} has {distinct:,} different values in {count(answers, 'answer')}, so it holds "
            f"codes, measures or free text. Labels are classes, at most {MAX_CLASSES:,}.",
            ("Name the column that has them", source.request.command(label="NAME")),
        )


def _in_the_same_words(source: Source, cells: "pd.Series[str]", given: set[str], remarks: Remarks) -> "pd.Series[str]":
    """A truth that is written another way than the labels would make every answer wrong."""
    ours, found = str(cells.name), sorted(set(cells.unique()) - {""})
    name, strange = source.theirs[ours], [value for value in found if value not in given]
    if not strange:
        return cells
    if len(strange) < len(found):
        remarks.warnings.append(
            f"{name} has {some(strange)}, which nobody gave as a label, in {count(cells.isin(strange).sum(), 'row')}. "
            f"If that stands for no value, add --same '{strange[0][:60]}='."
        )
        return cells
    for theirs in (way for way in _TWO_WAYS if {value.casefold() for value in found} <= way.keys()):
        for people in (way for way in _TWO_WAYS if {label.casefold() for label in given} == way.keys()):
            labels = {people[label.casefold()]: label for label in given}
            same = {value: labels[theirs[value.casefold()]] for value in found}
            remarks.notes.append(f"In {name}, {' and '.join(f'{a} is read as {b}' for a, b in same.items())}.")
            return cells.replace(same)
    raise source.request.refusal(
        f"{name} ({some(found)}) shares no value with the labels ({some(sorted(given))}).",
        (
            "Say which is which",
            source.request.command(*(w for value in found[:12] for w in ("--same", f"{value}=LABEL"))),
        ),
        ("Or leave the column out", source.request.command(**{ours: ""})),
    )


def doubts(source: Source, answers: pd.DataFrame, remarks: Remarks) -> None:
    """Signs that a column is not what it was taken for."""
    items = answers.groupby([name for name in ("task", "corpus", "item") if name in answers])
    shared = items["participant"].nunique() > 1
    if shared.sum() >= 10 and (items["label"].nunique() <= 1).all():
        remarks.warnings.append(
            f"Nobody ever differs from anyone else in {source.theirs['label']}. If it holds the true class, add "
            f"--column gold={source.theirs['label']} --column label=NAME."
        )
    if "gold" in answers:
        known = answers[answers["gold"] != ""]
        mixed = known.groupby([name for name in ("task", "corpus", "item") if name in known])["gold"].nunique() > 1
        if mixed.any():
            remarks.warnings.append(
                f"{count(mixed.sum(), 'item')} of {len(mixed):,} {'has' if mixed.sum() == 1 else 'have'} more than one "
                f"gold label, and each is analysed as several items. Check that {source.theirs['item']} names the "
                f"item, not its place in the order, and that {source.theirs['gold']} is the true class, not a score."
            )
