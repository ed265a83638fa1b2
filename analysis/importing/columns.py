"""Finding out which of the file's columns is which of ours."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

import pandas as pd

from crowdtrial.analysis.importing.options import ImportOptions
from crowdtrial.analysis.importing.reading import FileCells
from crowdtrial.analysis.labelling.actions import JUDGED
from crowdtrial.analysis.labelling.schemas import JUDGE_PREFIX
from crowdtrial.analysis.tables.schema import Column, TableSchema, typed
from crowdtrial.analysis.tables.spelling import without_point
from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import BLANKS
from crowdtrial.files.grids import column_key

MAX_QUESTIONS = 100
JOIN = "+"
"""This stands between the names of columns that make one of ours together."""
REQUIRED = {"participant": "who answered", "item": "what the answer is about", "label": "the person's answer"}
SYNONYMS = {"answer": "label", "first_answer": "first_label", "rater": "participant"}
"""Other names that `--column` takes for ours."""
PLAIN_NAMES = {
    "participant": "worker workerid participantid annotator annotatorid rater raterid coder coderid subject subjectid "
    "user userid prolificpid prolificid",
    "item": "itemid document documentid docid questionid stimulus stimulusid instanceid exampleid",
    "label": "answer response annotation rating choice decision judgment judgement",
    "gold": "goldlabel truth groundtruth truelabel trueclass correctanswer correctlabel correctresponse",
    "suggested": "suggestion suggestedlabel modelprediction modellabel aiprediction ailabel aisuggestion aiadvice",
    "condition": "treatment",
    "question": "criterion criteria questionname",
    "system": "systemid systemname",
    "system_a": "modela",
    "system_b": "modelb",
    "first_label": "firstanswer",
}
"""Names that leave no doubt, written without their spaces, dots and underscores."""
_LAST_RESORTS = {"label": "score winner preference"}
"""Names that are plain only in a file with none of the others."""
OUR_COLUMNS = (
    *PLAIN_NAMES,
    *("task", "corpus", "block", "action", "position", "seconds", "item_seconds", "requested", "suggestion_shown"),
    *("suggestion_confidence", "confidence", "attention", "simulated", "text"),
)
_MODEL_NAMES = ("model", "modelid", "modelname")
_FEW_VALUES = 101
_SHORT = 30
_BOOKKEEPING = re.compile(r"^_|id$")


@dataclass(frozen=True)
class FlatTable:
    """The file's cells, with a row for each answer. The index counts from 0."""

    options: ImportOptions
    cells: pd.DataFrame
    """Our columns, under our names."""
    unused: pd.DataFrame
    """The other columns."""
    rows: "pd.Index[int]"
    """The number of each answer's row in the file."""
    file_names: Mapping[str, str]
    """The file's name for each of our columns that it has."""

    def __contains__(self, ours: str) -> bool:
        return ours in self.file_names

    def typed_column(self, column: Column) -> pd.Series:
        """Return one of our columns with its type. An error names the file's own row and column."""
        name = self.file_names[column.name]
        frame = self.cells[column.name].set_axis(self.rows).to_frame(name)
        schema = TableSchema("", (replace(column, name=name),))
        return typed(frame, schema, str(self.options.file))[name].set_axis(self.cells.index)

    def optional_column(self, column: Column) -> pd.Series:
        """Return the column with its type. An error also says how to import the file without it."""
        try:
            return self.typed_column(column)
        except UserError as error:
            without = self.options.command(**{column.name: ""})
            raise UserError(f"{error}\nIf the column means something else:\n  {without}") from error

    def ids(self, ours: str) -> "pd.Series[str]":
        """Return a column of IDs. Refuse one that a spreadsheet has rounded. Among whole numbers, `1.0` is `1`."""
        cells = self.typed_column(Column(ours, ""))
        rounded = cells.str.fullmatch(r"\d[.,]\d+E\+\d\d")
        if rounded.any():
            raise self.options.refusal(
                f"row {self.first_row(rounded)} has the ID {cells[rounded].iloc[0]} in {self.file_names[ours]}. A "
                "spreadsheet has rounded it, so different IDs may now be one. Import the file as it was downloaded."
            )
        is_code = cells.str.casefold().isin(BLANKS - {"none"})
        if is_code.any() and cells[~is_code].str.contains(r"\d").all():  # Among words, `null` is one too.
            raise self.options.refusal(
                f"row {self.first_row(is_code)} has {cells[is_code].iloc[0]} in {self.file_names[ours]}, which is no "
                "ID. Fill it in, or delete the row."
            )
        whole = {cell: without_point(unicodedata.normalize("NFKC", cell)) for cell in cells.unique()}
        return cells.map(whole) if all(map(str.isdecimal, whole.values())) else cells

    def first_row(self, where: "pd.Series[bool]") -> int:
        """Return the file's number for the first row where this holds. `where` may cover only some rows."""
        return int(self.rows.to_numpy()[where.index[where].to_numpy()[0]])

    def only(self, kept: "pd.Series[bool]") -> "FlatTable":
        cells = self.cells[kept].reset_index(drop=True)
        return replace(self, cells=cells, unused=self.unused[kept].reset_index(drop=True), rows=self.rows[kept])


def known_names(options: ImportOptions) -> set[str]:
    """Return the names by which a row is known to be the header. Refuse a `--column` that is none of ours."""
    for ours, theirs in options.columns.items():
        if ours not in OUR_COLUMNS and not _is_judge(ours):
            is_swapped = column_key(theirs) in OUR_COLUMNS
            hint = "Our name goes before the =." if is_swapped else f"Ours are {', '.join(OUR_COLUMNS)}, judge_NAME."
            raise UserError(f"--column: {ours[:60]!r} is not one of our columns. {hint}")
    plain_names = " ".join(PLAIN_NAMES.values()).split()
    return {*OUR_COLUMNS, *plain_names, "hitid", *map(column_key, options.columns.values())} - {""}


def judged_columns(answers: pd.DataFrame) -> list[str]:
    """Return those of the columns that say what an answer is about, in a file that may have several tasks."""
    return [name for name in ("task", "corpus", *JUDGED) if name in answers]


def letters_and_digits(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def matching_names(ours: str, names: Collection[str]) -> list[str]:
    """Return our own name if it is among these, or else those that plainly mean the same."""
    for meanings in (letters_and_digits(ours), PLAIN_NAMES.get(ours, ""), _LAST_RESORTS.get(ours, "")):
        found = [name for name in names if letters_and_digits(name) in meanings.split()]
        if found:
            return found
    return []


def map_columns(options: ImportOptions, cells: FileCells, known: Mapping[str, str]) -> FlatTable:
    """Find our columns in the file: as the options say, or else as is `known` of its shape, or else by plain names."""
    frame = cells.frame
    parts = {ours: [name] for ours, name in known.items() if ours not in options.columns}
    parts |= {ours: _columns_asked_for(options, cells, ours) for ours, name in options.columns.items() if name}
    ambiguous = {}
    for ours in (*OUR_COLUMNS, *filter(_is_judge, map(str, frame))):
        if ours in parts or ours in options.columns:
            continue
        # A condition may also give its block, or be part of a person's ID. No other column is used twice.
        free = [str(name) for name in frame if ours == "condition" == name or [name] not in parts.values()]
        matches = [name for name in matching_names(ours, free) if _could_be(ours, frame[name])]
        if len(matches) == 1:
            parts[ours] = matches
        elif matches:
            ambiguous[ours] = matches
    parts |= _model_as_system(options, frame, parts)
    missing = [ours for ours in OUR_COLUMNS if ours not in parts and (ours in REQUIRED or ours in ambiguous)]
    unused = frame.drop(columns=[name for names in parts.values() for name in names])
    if missing:
        raise _missing_columns_error(options, cells, unused, missing, ambiguous)
    frame = frame.reset_index(drop=True)
    in_our_order = sorted(parts, key=lambda ours: OUR_COLUMNS.index(ours) if ours in OUR_COLUMNS else len(OUR_COLUMNS))
    ours_by_name = pd.DataFrame({ours: _joined(frame, parts[ours]) for ours in in_our_order}, dtype=str)
    file_names = {ours: JOIN.join(parts[ours]) for ours in in_our_order}
    return FlatTable(options, ours_by_name, unused.reset_index(drop=True), cells.frame.index, file_names)


def _model_as_system(
    options: ImportOptions, frame: pd.DataFrame, parts: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """Take a column such as `model` for the system. In a study of labels or advice, it holds the model's label."""
    taken = {name for names in parts.values() for name in names}
    names = [name for name in map(str, frame) if letters_and_digits(name) in _MODEL_NAMES and name not in taken]
    rules_it_out = {"system", "system_a", "gold", "suggested"} & {*parts, *options.columns}
    if len(names) != 1 or rules_it_out or "label" not in parts:
        return {}
    models = set(frame[names[0]].unique())
    holds_answers = not models.isdisjoint(frame[parts["label"][0]].unique())
    return {} if holds_answers or len(models) < 2 else {"system": names}


def _is_judge(name: str) -> bool:
    return name.startswith(JUDGE_PREFIX) and name != JUDGE_PREFIX


def _could_be(ours: str, cells: "pd.Series[str]") -> bool:
    """Return whether a column with a plain name holds what ours does. `question` is often an item's own text."""
    if ours in REQUIRED:
        return True
    filled = cells[cells != ""]
    if ours == "position":  # It may also be a side, such as `left`.
        return bool((pd.to_numeric(filled, errors="coerce") % 1 == 0).mean() > 0.5)
    if ours == "question" and filled.nunique() > MAX_QUESTIONS:
        return False
    return not filled.empty


def _joined(frame: pd.DataFrame, names: list[str]) -> "pd.Series[str]":
    first, *others = names
    joined = frame[first]
    for name in others:
        joined = joined + "/" + frame[name]
    return joined.where(frame[first] != "", "")


def _columns_asked_for(options: ImportOptions, cells: FileCells, ours: str) -> list[str]:
    asked = options.columns[ours]
    for keys in ([column_key(asked)], [column_key(name) for name in asked.split(JOIN)]):
        if all(key in cells.frame for key in keys):
            return keys
    near = get_close_matches(column_key(asked), list(map(str, cells.frame)), 1)
    remedies = [(f"If you meant {name}", options.command(**{ours: name})) for name in near]
    raise options.refusal(f"there is no column {asked[:60]!r}. {cells.listing}", *remedies)


def _missing_columns_error(
    options: ImportOptions,
    cells: FileCells,
    unused: pd.DataFrame,
    missing: list[str],
    ambiguous: Mapping[str, list[str]],
) -> UserError:
    guesses, problems = {}, []
    for ours in missing:
        if ours in ambiguous:
            guesses[ours] = ambiguous[ours][0]
            problems.append(f"{ours} could be {' or '.join(ambiguous[ours])}")
        else:
            guesses[ours] = "NAME"
            problems.append(f"no column is plainly {ours} ({REQUIRED[ours]})")
    if guesses.get("item") == "NAME":  # Several tools call an item a task.
        usual = ("task", "task_id", "id", "idx", "question", "text")
        guesses["item"] = next((name for name in usual if name in cells.frame), "NAME")
    remedies = [("Name the right ones", options.command(**guesses))]
    if guesses.get("label") == "NAME":
        remedies += _wide_remedies(options, unused.drop(columns=guesses.values(), errors="ignore"), guesses)
    has_named_fields = re.search(r"json|parquet", "".join(options.file.suffixes))
    if options.header and set(REQUIRED) <= set(missing) and not has_named_fields:
        remedies.append(("If it has no header", options.command("--no-header", participant="1", item="2", label="3")))
    return options.refusal(f"{'; '.join(problems)}. {cells.listing}", *remedies)


def _wide_remedies(options: ImportOptions, unused: pd.DataFrame, guesses: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the commands for a table that has its answers in several columns."""
    varying = [str(name) for name in unused if 1 < unused[name].nunique() <= _FEW_VALUES]
    short = [name for name in varying if unused[name].str.len().max() <= _SHORT and not _BOOKKEEPING.search(name)]
    numeric = [name for name in short if pd.to_numeric(unused[name], errors="coerce").notna().mean() > 0.5]
    names = ",".join((numeric if len(numeric) > 1 else short)[:40]) or "NAME,NAME"
    others = {ours: name for ours, name in guesses.items() if ours != "label"}
    remedies = [("If each question has a column", options.command("--questions", names, **others))]
    if others.pop("participant", None):
        remedies.append(("If each rater has a column", options.command("--raters", names, **others)))
    return remedies
