"""Finding each question's type, and writing its answers as the tables do."""

import ast
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd

from crowdtrial.analysis.importing.classes import read_classes, with_same_applied
from crowdtrial.analysis.importing.columns import MAX_QUESTIONS, FlatTable
from crowdtrial.analysis.importing.options import EVERY_QUESTION, Remarks, each_as
from crowdtrial.analysis.labelling.actions import LABEL_QUESTION
from crowdtrial.analysis.labelling.schemas import SYSTEM_COLUMNS, judge_columns
from crowdtrial.analysis.tables.schema import as_text
from crowdtrial.analysis.tables.spelling import (
    one_class_each,
    one_spelling,
    without_missing_codes,
)
from crowdtrial.config.errors import UserError, first_few
from crowdtrial.config.question_types import TYPES
from crowdtrial.config.question_types.options import FIRST, NONE_CHOSEN, SECOND, SEPARATOR, TIE
from crowdtrial.config.question_types.spans import Spans
from crowdtrial.files.cells import BLANKS, MISSING_VALUE_CODES, numbers
from crowdtrial.files.grids import column_key

_NUMBER = r"[+\-−]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?%?"
_SIDES = {
    **dict.fromkeys(("a", "model_a", "system_a"), FIRST),
    **dict.fromkeys(("b", "model_b", "system_b"), SECOND),
    **dict.fromkeys(("tie", "tie_(bothbad)"), TIE),
}
_MOST_POINTS = 11
_LONGEST_CLASS = 40
_PLACEHOLDERS = BLANKS - {""} | {"-", "?", "-1", "-9", "-99", "-999", "999", "timeout", "missing", "skip", "skipped"}


def read_answers(table: FlatTable, remarks: Remarks) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return each row's question, systems and answers, and the type of each question. No answer is ""."""
    systems = _read_systems(table)
    names = _question_names(table)
    own_columns = [name for name in ("label", "first_label", "gold", "suggested") if name in table]
    cells = with_same_applied(table, table.cells[[*own_columns, *judge_columns(table.cells)]])
    asked = _types_asked_for(table, list(names.unique()))
    types, parts = {}, []
    for question, own in cells.groupby(names, sort=False):
        name = str(question)
        own_systems = systems.loc[own.index]
        kind = asked.get(name) or _type_of(table, name, own, own_systems)
        types[name] = kind
        parts.append(_read_as(kind, table, name, own, own_systems, remarks))
    answers = pd.concat(parts).sort_index()
    if set(types.values()) == {"text"} and not asked:
        raise _free_text_error(table, answers["label"])
    _note_placeholders(table, answers, names.map(types) != "text", remarks)
    return answers.join(systems).assign(question=names), types


def _question_names(table: FlatTable) -> "pd.Series[str]":
    if "question" not in table:
        has_systems = any(name in table for name in SYSTEM_COLUMNS)
        return pd.Series("answer" if has_systems else LABEL_QUESTION, table.cells.index, dtype=str)
    names = one_spelling(table.cells["question"])
    is_unnamed = (names == "") & (table.cells["label"] != "")
    if is_unnamed.any():
        raise table.options.refusal(
            f"row {table.first_row(is_unnamed)} has an answer, and nothing in {table.file_names['question']}.",
            ("If that column does not name the question", table.options.command(question="")),
        )
    if names.nunique() > MAX_QUESTIONS:
        raise table.options.refusal(f"there are {names.nunique():,} questions, and the limit is {MAX_QUESTIONS}.")
    items_of_a_question = table.cells["item"].groupby(names).nunique()
    if len(items_of_a_question) > 1 and items_of_a_question.max() == 1 and table.cells["item"].nunique() > 1:
        raise table.options.refusal(
            f"each {table.file_names['question']} is asked about only one item, so it may be the item's own text.",
            ("If so, leave it out", table.options.command(question="")),
        )
    return names


def _read_systems(table: FlatTable) -> pd.DataFrame:
    """Return the three columns of systems, with one spelling for each. A row has one system, a pair, or none."""
    for present, absent in (("system_a", "system_b"), ("system_b", "system_a")):
        if present in table and absent not in table:
            raise table.options.refusal(
                f"{table.file_names[present]} names one system of each pair, and no column names the other system.",
                ("Name its column", table.options.command(**{absent: "NAME"})),
            )
    cells = without_missing_codes(table.cells.reindex(columns=SYSTEM_COLUMNS, fill_value=""))
    spelt = one_spelling(pd.Series(cells.to_numpy().ravel(), dtype=str)).to_numpy().reshape(cells.shape)
    systems = pd.DataFrame(spelt, cells.index, cells.columns, dtype=str)
    is_half_a_pair = (systems["system_a"] == "") != (systems["system_b"] == "")
    if is_half_a_pair.any():
        row = table.first_row(is_half_a_pair)
        raise table.options.refusal(f"row {row} names only one system of a pair. It needs system_a and system_b.")
    return systems


def _types_asked_for(table: FlatTable, questions: list[str]) -> dict[str, str]:
    options = table.options
    question_of = {column_key(name): name for name in questions}
    if "question" not in table:
        question_of |= dict.fromkeys(("label", "answer", table.file_names["label"]), questions[0])
    asked: dict[str, str] = {}
    for name, kind in options.types.items():
        if kind not in TYPES:
            raise UserError(f"--type: {kind[:60]!r} is no type of question. They are {', '.join(TYPES)}.")
        if name == EVERY_QUESTION:
            asked = dict.fromkeys(questions, kind) | asked
        elif column_key(name) in question_of:
            asked[question_of[column_key(name)]] = kind
        else:
            raise options.refusal(f"--type names {name[:60]!r}, and the questions are {first_few(questions)}.")
    return asked


def _type_of(table: FlatTable, question: str, cells: pd.DataFrame, systems: pd.DataFrame) -> str:
    """Return the type that a question's answers show. Refuse where they could as well be of another."""
    answers = cells["label"][~cells["label"].isin(["", *MISSING_VALUE_CODES])]
    distinct = pd.Series(answers.unique(), dtype=str)
    lists = [parsed for parsed in map(_parsed_list, distinct) if parsed is not None]
    if lists and 2 * answers.str.startswith("[").sum() > len(answers):
        return "spans" if any(isinstance(each, list | tuple | dict) for own in lists for each in own) else "choices"
    is_number = answers.isin(distinct[distinct.str.fullmatch(_NUMBER)])
    if is_number.mean() > 0.5 and not (systems["system_a"] != "").any():
        return _type_of_numbers(table, answers[is_number], cells, has_system=any(systems["system"]))
    if _separator_of_sets(table, question, distinct):
        return "choices"
    is_mostly_distinct = len(distinct) > 0.8 * len(answers)
    if is_mostly_distinct and (len(answers) >= 20 or distinct.str.len().mean() > _LONGEST_CLASS):
        return "text"
    return "preference" if (systems["system_a"] != "").any() else "choice"


def _type_of_numbers(table: FlatTable, answers: "pd.Series[str]", cells: pd.DataFrame, *, has_system: bool) -> str:
    """Take numbers for ratings beside systems or several questions. Elsewhere most are codes of classes."""
    distinct = answers.drop_duplicates().str.normalize("NFKC")
    values = pd.to_numeric(distinct.str.replace(",", ".").str.replace("−", "-"), errors="coerce").drop_duplicates()
    is_whole = bool((values % 1 == 0).all())
    has_gold = "gold" in cells and (cells["gold"] != "").any()
    is_rated = has_system or ("question" in table and len(values) > 2 and not has_gold)
    is_named_a_score = any(word in table.file_names["label"] for word in ("rating", "score"))
    is_a_measure = len(values) > _MOST_POINTS and (is_named_a_score or not is_whole)
    if not is_rated and not is_a_measure:
        return "choice"
    return "likert" if is_whole and values.max() - values.min() < _MOST_POINTS else "number"


def _separator_of_sets(table: FlatTable, question: str, distinct: "pd.Series[str]") -> str:
    """Return what parts the options of one answer, or "". Refuse if an answer could be either one class or several."""
    options = table.options
    if options.separator:
        return options.separator if distinct.str.contains(options.separator, regex=False).any() else ""
    alone = set(distinct)
    for mark in ";#|+,/":
        joined = {cell: [part.strip() for part in cell.split(mark)] for cell in distinct if mark in cell.strip(mark)}
        orders = {tuple(parts) for parts in joined.values()}
        comes_in_two_orders = len({frozenset(parts) for parts in orders}) < len(orders)
        made_of_others = [cell for cell, parts in joined.items() if alone.issuperset(parts)]
        shares_a_part = [cell for cell, parts in joined.items() if not alone.isdisjoint(parts)]
        if comes_in_two_orders or (mark == ";" and shares_a_part):
            return mark
        doubtful = made_of_others if mark in ",/" else shares_a_part
        if doubtful and not options.types:
            raise options.refusal(
                f"the answer {doubtful[0][:60]!r} could be one class, or several that are parted by {mark!r}.",
                ("If it is several", options.command("--separator", mark)),
                ("If it is one", options.command("--type", f"{question}=choice")),
            )
    return ""


def _read_as(
    kind: str, table: FlatTable, question: str, cells: pd.DataFrame, systems: pd.DataFrame, remarks: Remarks
) -> pd.DataFrame:
    if kind == "choice":
        return read_classes(table, cells, remarks)
    if kind == "text":
        return cells
    cells = without_missing_codes(cells)
    if TYPES[kind].is_numeric:
        return cells.apply(lambda column: _read_numbers(table, question, column))
    if kind == "preference":
        _warn_if_named_like_sides(systems, remarks)
        return cells.apply(lambda column: _read_preferences(table, question, column, systems))
    if kind == "spans":
        return cells.apply(lambda column: _each_cell(table, column, _spans_text))
    return _read_sets(table, question, cells)


def _read_numbers(table: FlatTable, question: str, cells: "pd.Series[str]") -> "pd.Series[str]":
    cells = cells.mask(cells.str.casefold().isin(BLANKS), "")
    is_odd = ~cells.str.fullmatch(_NUMBER) & (cells != "")
    if is_odd.any():
        remedy = ("If the answers are classes", table.options.command("--type", f"{question}=choice"))
        raise _odd_values_error(table, cells, is_odd, "no number", "", remedy)
    name = table.file_names[str(cells.name)]
    in_file = cells.set_axis(table.rows[cells.index]).to_frame(name)
    return as_text(numbers(in_file, name, table.options.file, blank=True)).set_axis(cells.index)


def _read_preferences(
    table: FlatTable, question: str, cells: "pd.Series[str]", systems: pd.DataFrame
) -> "pd.Series[str]":
    """Read a side, or the name of the system that was preferred."""
    lacks_a_pair = (systems["system_a"] == "") & (cells != "")
    if lacks_a_pair.any():
        raise table.options.refusal(
            f"row {table.first_row(lacks_a_pair)} has a preference, and names no pair of systems.",
            ("Name their columns", table.options.command(system_a="NAME", system_b="NAME")),
        )
    keys = cells.map({cell: column_key(cell) for cell in cells.unique()})
    sides = keys.map(_SIDES)
    names = pd.Series(None, cells.index, dtype=str)
    for column, side in (("system_b", SECOND), ("system_a", FIRST)):
        names = names.mask(keys == systems[column].map({name: column_key(name) for name in systems[column]}), side)
    # With systems that are called A, B and C, an answer C shows that A and B are names too.
    are_names = (names.notna() & sides.isna() & (cells != "")).any()
    read = (names.fillna(sides) if are_names else sides).mask(keys.isin(BLANKS), "")
    if read.isna().any():
        remedy = ("If the answers are no preferences", table.options.command("--type", f"{question}=choice"))
        raise _odd_values_error(table, cells, read.isna(), "not A, B, tie or one of the two systems", "A|B|tie", remedy)
    return read.astype(str)


def _warn_if_named_like_sides(systems: pd.DataFrame, remarks: Remarks) -> None:
    """Warn if every system has a side's name and some are on the other side, since an answer could then mean either."""
    pairs = systems.loc[systems["system_a"] != "", ["system_a", "system_b"]].drop_duplicates()
    sides = pairs.map(lambda name: _SIDES.get(column_key(name), ""))
    if (sides != "").all(axis=None) and (sides["system_a"] == SECOND).any():
        remarks.warnings.append(
            "The systems are named like the sides of a pair. An answer A is read as the output that was shown first, "
            "whichever system made it. If it means the system, rename the systems in the file, answers included."
        )


def _odd_values_error(
    table: FlatTable, cells: "pd.Series[str]", is_odd: "pd.Series[bool]", problem: str, to: str, remedy: tuple[str, str]
) -> UserError:
    options = table.options
    ours = str(cells.name)
    odd = list(cells[is_odd].unique())
    same = options.command(*each_as("--same", (f"{value[:60]}={to}" for value in odd[:6])))
    remedies = [("Say what each value stands for. One with nothing after its = is no answer", same)]
    remedies.append(remedy if ours == "label" else ("Or leave the column out", options.command(**{ours: ""})))
    where = f"{table.file_names[ours]} has {first_few(odd, 6)}, first in row {table.first_row(is_odd)}"
    return options.refusal(f"{where}, which is {problem}.", *remedies)


def _parsed_list(cell: str) -> list[Any] | None:
    """Return the list that a cell holds, as JSON or Python writes it, or None."""
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(parse(cell))
    return None


def _each_cell(table: FlatTable, cells: "pd.Series[str]", read: Callable[[str], str]) -> "pd.Series[str]":
    """Read each distinct cell. The `ValueError` of one that cannot be read goes on from its text."""
    found = {"": ""}
    for cell in cells[cells != ""].unique():
        try:
            found[cell] = read(cell)
        except ValueError as error:
            place = f"row {table.first_row(cells == cell)}, column {table.file_names[str(cells.name)]}"
            raise table.options.refusal(f"{place}: {cell[:60]!r} {error}") from error
    return cells.map(found).astype(str)


def _read_sets(table: FlatTable, question: str, cells: pd.DataFrame) -> pd.DataFrame:
    """Write each set with its options in alphabetical order, and in one spelling."""
    distinct = pd.Series(pd.unique(cells.to_numpy().ravel()), dtype=str)
    mark = _separator_of_sets(table, question, distinct[~distinct.str.startswith("[")]) or ";"

    def options_in(cell: str) -> list[str]:
        listed = _parsed_list(cell)
        names = (str(each).strip() for each in (cell.split(mark) if listed is None else listed))
        return [name for name in names if name]

    def set_text(cell: str) -> str:
        if any(";" in name for name in options_in(cell)):
            raise ValueError("has an option with a semicolon, which parts options in the tables. Reword it.")
        return SEPARATOR.join(sorted({spelling[name] for name in options_in(cell)})) or NONE_CHOSEN

    every = pd.DataFrame({"name": [name for cell in distinct for name in options_in(cell)]}, dtype=str)
    spelling = dict(zip(every["name"], one_class_each(every)["name"], strict=True))
    return cells.apply(lambda column: _each_cell(table, column, set_text))


def _spans_text(cell: str) -> str:
    """Read passages as lists, or as objects with `start`, `end` and a label."""
    problem = 'is no list of passages, such as [[0, 5, "class"]].'
    entries = _parsed_list(cell)
    if entries is None:
        raise ValueError(problem)
    passages = []
    for entry in entries:
        if isinstance(entry, dict):
            label = entry.get("label") or entry.get("labels") or ""
            labels = label if isinstance(label, list) else [label]
            entry = [entry.get("start"), entry.get("end"), *labels]
        match entry:
            case [int(start), int(end), *label] if 0 <= start < end and len(label) <= 1:
                passages.append((start, end, "".join(map(str, label))))
            case _:
                raise ValueError(problem)
    return Spans.written(passages)


def _free_text_error(table: FlatTable, answers: "pd.Series[str]") -> UserError:
    return table.options.refusal(
        f"{table.file_names['label']} has {answers.nunique():,} different values in {len(answers):,} answers, so it "
        "holds codes, measures or free text.",
        ("Name the column that has the answers", table.options.command(label="NAME")),
    )


def _note_placeholders(table: FlatTable, answers: pd.DataFrame, is_closed: "pd.Series[bool]", remarks: Remarks) -> None:
    """Say how to declare a value that often stands for no answer. One that is also a right answer is a class."""
    given = answers["label"][is_closed].value_counts()
    settled = {*answers.get("gold", ()), *table.options.same.values()}
    for value, times in given.items():
        if str(value).casefold() in _PLACEHOLDERS and value not in settled:
            remarks.notes.append(
                f"{value!s} ({times:,} times) is read as an answer. If it stands for none, add --same '{value!s}='."
            )
