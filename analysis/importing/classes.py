"""Reading the answers to a question that has classes, so that one class is written one way."""

from collections.abc import Mapping

import pandas as pd

from crowdtrial.analysis.importing.columns import FlatTable, judged_columns
from crowdtrial.analysis.importing.options import Remarks, each_as
from crowdtrial.analysis.labelling.actions import LABEL_QUESTION
from crowdtrial.analysis.labelling.schemas import MAX_CLASSES
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.spelling import one_class_each, without_missing_codes, without_point
from crowdtrial.config.errors import first_few
from crowdtrial.config.question_types.base import label_key
from crowdtrial.files.cells import BLANKS, MISSING_VALUE_CODES

_BLANK_UNLESS_GIVEN = BLANKS - {""} | {"-", ".", "?"}
_YES_NO_SPELLINGS = ({"true": True, "false": False}, {"1": True, "0": False}, {"yes": True, "no": False})


def with_same_applied(table: FlatTable, cells: pd.DataFrame) -> pd.DataFrame:
    """Replace the values that `--same` names, in any letter case."""
    if not table.options.same:
        return cells

    def key(value: str) -> str:
        return without_point(label_key(value))

    same = {key(value): meaning for value, meaning in table.options.same.items()}
    key_of = {value: key(value) for value in pd.unique(cells.to_numpy().ravel())}
    absent = [value for value in table.options.same if key(value) not in key_of.values()]
    if absent:
        raise table.options.refusal(f"--same names {first_few(absent)}, which is no label, gold label or suggestion.")
    meanings = {value: same.get(own, value) for value, own in key_of.items()}
    return pd.DataFrame({name: column.map(meanings) for name, column in cells.items()})


def read_classes(table: FlatTable, written: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Return one question's `label`, and its other columns of answers. A missing value is ""."""
    declared = set(table.options.same.values())
    _refuse_doubtful_na(table, written["label"], MISSING_VALUE_CODES - declared)
    cells = one_class_each(without_missing_codes(written, declared), declared)
    respelt = pd.DataFrame({"from": written["label"], "to": cells["label"]}).drop_duplicates()
    merged = [f"{a} as {b}" for a, b in respelt.to_numpy() if b and a != b and (written["label"] == b).any()]
    if merged:
        remarks.notes.append(f"Some answers differ only in spelling, and are read as one class: {first_few(merged)}.")
    given = set(cells["label"].unique()) - {""}
    _refuse_codes(table, cells["label"], len(given))
    for name in map(str, cells):
        is_empty = cells[name].str.casefold().isin(_BLANK_UNLESS_GIVEN) & ~cells[name].isin(given | declared)
        if is_empty.any():
            remarks.warnings.append(
                f"In {table.file_names[name]}, {first_few(cells[name][is_empty].unique())} is read as an empty cell, "
                f"in {count(is_empty.sum(), 'row')}, since nobody gave it as an answer."
            )
            cells[name] = cells[name].mask(is_empty, "")
        if name != "label" and given:
            cells[name] = _spelt_as_labels(table, cells[name], given, remarks)
    return cells


def _refuse_doubtful_na(table: FlatTable, labels: "pd.Series[str]", codes: frozenset[str]) -> None:
    """Refuse `NA` among words: R writes it for no answer, but it is also North America, and "not applicable"."""
    is_na = labels == "NA"
    others = {label.casefold() for label in labels.unique() if label not in codes} - {""}
    are_numbers = pd.to_numeric(pd.Series(list(others)), errors="coerce").notna().all()
    if "NA" in codes and is_na.any() and not are_numbers and not others <= {"true", "false"}:
        raise table.options.refusal(
            f"{table.file_names['label']} is NA in {count(is_na.sum(), 'row')}, which could be a class or no answer.",
            ("If it is a class", table.options.command("--same", "NA=NA")),
            ("If it is no answer", table.options.command("--same", "NA=")),
        )


def _refuse_codes(table: FlatTable, labels: "pd.Series[str]", distinct: int) -> None:
    answers = int((labels != "").sum())
    if distinct > MAX_CLASSES or (answers >= 20 and distinct > 0.8 * answers and not table.options.types):
        raise table.options.refusal(
            f"{table.file_names['label']} has {distinct:,} different values in {count(answers, 'answer')}, so it holds "
            f"codes, measures or free text. Labels are classes, at most {MAX_CLASSES:,}.",
            ("Name the column that has them", table.options.command(label="NAME")),
            ("If they are measures", table.options.command("--type", "number")),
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
    flags = each_as("--same", (f"{value}=LABEL" for value in found[:12]))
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


def warn_of_misread_columns(
    table: FlatTable, answers: pd.DataFrame, types: Mapping[str, str], remarks: Remarks
) -> None:
    """Warn of signs that a column is not what it was taken for."""
    keys = judged_columns(answers)
    items = answers.groupby(keys)
    shared = items["participant"].nunique() > 1
    could_be_gold = types == {LABEL_QUESTION: "choice"} and "gold" not in table
    if could_be_gold and shared.sum() >= 10 and (items["label"].nunique() <= 1).all():
        remarks.warnings.append(
            f"Nobody ever differs from anyone else in {table.file_names['label']}. If it holds the true class, add "
            f"--column gold={table.file_names['label']} --column label=NAME."
        )
    if "gold" in answers:
        known = answers[answers["gold"] != ""]
        mixed = known.groupby(keys)["gold"].nunique() > 1
        if mixed.any():
            remarks.warnings.append(
                f"{count(mixed.sum(), 'item')} of {len(mixed):,} {'has' if mixed.sum() == 1 else 'have'} more than one "
                f"gold label, and each is analysed as several items. Check that {table.file_names['item']} names "
                f"the item, not its place in the order, and that {table.file_names['gold']} is the true class, not a "
                "score."
            )
