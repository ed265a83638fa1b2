"""Giving the people's labels, the gold labels and the suggestions one set of classes."""

import pandas as pd

from crowdtrial.analysis.importing.columns import FlatTable
from crowdtrial.analysis.importing.options import Remarks, first_few
from crowdtrial.analysis.labelling.schemas import MAX_CLASSES, one_class_each
from crowdtrial.analysis.report.wording import count
from crowdtrial.files.cells import BLANKS, MISSING_VALUE_CODES

_BLANK_UNLESS_GIVEN = BLANKS - {""} | {"-", ".", "?"}
_YES_NO_SPELLINGS = ({"true": True, "false": False}, {"1": True, "0": False}, {"yes": True, "no": False})


def read_classes(table: FlatTable, remarks: Remarks) -> pd.DataFrame:
    """Return `label`, and whichever of `first_label`, `gold` and `suggested` the file has. A missing value is ""."""
    cells = table.cells[[name for name in ("label", "first_label", "gold", "suggested") if name in table]]
    cells = one_class_each(_with_same_applied(table, cells))
    given = set(cells["label"].unique()) - {"", *MISSING_VALUE_CODES}
    _refuse_free_text(table, cells["label"], len(given))
    for name in map(str, cells):
        values = cells[name].unique()
        empty = [value for value in values if value.casefold() in _BLANK_UNLESS_GIVEN and value not in given]
        if empty:
            remarks.notes.append(f"In {table.file_names[name]}, {first_few(empty)} is read as an empty cell.")
            cells[name] = cells[name].mask(cells[name].isin(empty), "")
        if name != "label" and given:
            cells[name] = _spelt_as_labels(table, cells[name], given, remarks)
    return cells


def _with_same_applied(table: FlatTable, cells: pd.DataFrame) -> pd.DataFrame:
    """Replace the values that `--same` names."""
    same = table.options.same
    if not same:
        return cells
    spelled = one_class_each(cells, same)
    absent = [value for value in same if not spelled.eq(value).any(axis=None)]
    if absent:
        raise table.options.refusal(f"--same names {first_few(absent)}, which is no label, gold label or suggestion.")
    return spelled.replace(dict(same))


def _refuse_free_text(table: FlatTable, labels: "pd.Series[str]", distinct: int) -> None:
    answers = int((labels != "").sum())
    if distinct > MAX_CLASSES or (answers >= 20 and distinct > 0.8 * answers):
        raise table.options.refusal(
            f"{table.file_names['label']} has {distinct:,} different values in {count(answers, 'answer')}, so it holds "
            f"codes, measures or free text. Labels are classes, at most {MAX_CLASSES:,}.",
            ("Name the column that has them", table.options.command(label="NAME")),
        )


def _spelt_as_labels(table: FlatTable, cells: "pd.Series[str]", given: set[str], remarks: Remarks) -> "pd.Series[str]":
    """Spell a column's classes as the people's labels do, since otherwise every answer would count as wrong."""
    ours = str(cells.name)
    name = table.file_names[ours]
    found = sorted(set(cells.unique()) - {""})
    strange = [value for value in found if value not in given]
    if not strange:
        return cells
    if len(strange) < len(found):
        remarks.warnings.append(
            f"{name} has {first_few(strange)}, which nobody gave as a label, in "
            f"{count(cells.isin(strange).sum(), 'row')}. If that stands for no value, add --same '{strange[0][:60]}='."
        )
        return cells
    same = _yes_no_translation(found, given)
    if same:
        remarks.notes.append(f"In {name}, {' and '.join(f'{a} is read as {b}' for a, b in same.items())}.")
        return cells.replace(same)
    flags = [word for value in found[:12] for word in ("--same", f"{value}=LABEL")]
    raise table.options.refusal(
        f"{name} ({first_few(found)}) shares no value with the labels ({first_few(sorted(given))}).",
        ("Say which is which", table.options.command(*flags)),
        ("Or leave the column out", table.options.command(**{ours: ""})),
    )


def _yes_no_translation(values: list[str], labels: set[str]) -> dict[str, str]:
    """Return the label that each value stands for, if both are ways of writing yes and no."""
    value_keys = {value.casefold() for value in values}
    label_keys = {label.casefold() for label in labels}
    value_truth = next((spelling for spelling in _YES_NO_SPELLINGS if value_keys <= spelling.keys()), None)
    label_truth = next((spelling for spelling in _YES_NO_SPELLINGS if label_keys == spelling.keys()), None)
    if not value_truth or not label_truth:
        return {}
    label_for = {label_truth[label.casefold()]: label for label in labels}
    return {value: label_for[value_truth[value.casefold()]] for value in values}


def warn_of_misread_columns(table: FlatTable, answers: pd.DataFrame, remarks: Remarks) -> None:
    """Warn of signs that a column is not what it was taken for."""
    items = answers.groupby([name for name in ("task", "corpus", "item") if name in answers])
    shared = items["participant"].nunique() > 1
    if shared.sum() >= 10 and (items["label"].nunique() <= 1).all():
        remarks.warnings.append(
            f"Nobody ever differs from anyone else in {table.file_names['label']}. If it holds the true class, add "
            f"--column gold={table.file_names['label']} --column label=NAME."
        )
    if "gold" in answers:
        known = answers[answers["gold"] != ""]
        mixed = known.groupby([name for name in ("task", "corpus", "item") if name in known])["gold"].nunique() > 1
        if mixed.any():
            remarks.warnings.append(
                f"{count(mixed.sum(), 'item')} of {len(mixed):,} {'has' if mixed.sum() == 1 else 'have'} more than one "
                f"gold label, and each is analysed as several items. Check that {table.file_names['item']} names "
                f"the item, not its place in the order, and that {table.file_names['gold']} is the true class, not a "
                "score."
            )
