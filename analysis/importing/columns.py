"""Reading the file, and finding which of its columns is which of ours."""

import gzip
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

import pandas as pd

from crowdtrial.analysis.importing.options import ImportOptions, first_few
from crowdtrial.analysis.tables.schema import Column, TableSchema, typed
from crowdtrial.config.errors import UserError
from crowdtrial.files.dialects import find_dialect
from crowdtrial.files.grids import MAX_BYTES, Dialect, EncodingError, TableFile, Unpacked, column_key
from crowdtrial.files.tables import read_table_file

REQUIRED = {"participant": "who answered", "item": "what was labelled", "label": "the person's answer"}
PLAIN_NAMES = {
    "participant": "worker workerid participantid annotator annotatorid rater raterid coder coderid subject subjectid "
    "user userid prolificpid prolificid",
    "item": "itemid doc docid document documentid question questionid stimulus stimulusid instanceid unitid",
    "label": "answer response annotation rating judgment judgement choice",
    "gold": "goldlabel groundtruth truth truelabel correctanswer correctlabel",
    "suggested": "suggestion ailabel aiprediction modellabel modelprediction",
    "condition": "treatment",
}
"""Names that leave no doubt, written without their spaces, dots and underscores."""
OUR_COLUMNS = (
    *PLAIN_NAMES,
    *("task", "corpus", "block", "action", "seconds", "item_seconds", "first_label", "requested", "suggestion_shown"),
    *("suggestion_confidence", "confidence", "attention", "simulated"),
)
_NOT_FLAT = (".json", ".jsonl", ".parquet", ".sav", ".dta", ".rds", ".rdata", ".zip")


@dataclass(frozen=True)
class FlatTable:
    """The file's cells under our names. The index counts from 0."""

    options: ImportOptions
    cells: pd.DataFrame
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

    def ids(self, ours: str) -> "pd.Series[str]":
        """Return a column of IDs. Refuse one that a spreadsheet has turned into rounded numbers."""
        cells = self.typed_column(Column(ours, ""))
        rounded = cells.str.fullmatch(r"\d[.,]\d+E\+\d\d")
        if rounded.any():
            raise self.options.refusal(
                f"row {self.first_row(rounded)} has the ID {cells[rounded].iloc[0]} in {self.file_names[ours]}. A "
                "spreadsheet has rounded it, so different IDs may now be one. Import the file as it was downloaded."
            )
        return cells

    def first_row(self, where: "pd.Series[bool]") -> int:
        """Return the file's number for the first row where this holds."""
        return int(self.rows[int(where.to_numpy().argmax())])

    def only(self, kept: "pd.Series[bool]") -> "FlatTable":
        return replace(self, cells=self.cells[kept].reset_index(drop=True), rows=self.rows[kept.to_numpy()])


def read_cells(options: ImportOptions) -> pd.DataFrame:
    """Return every cell as text, indexed by the file's row numbers."""
    for ours in options.columns:
        if ours not in OUR_COLUMNS:
            swapped = column_key(options.columns[ours]) in OUR_COLUMNS
            hint = "Our name goes before the =." if swapped else f"Ours are {', '.join(OUR_COLUMNS)}."
            raise UserError(f"--column: {ours[:60]!r} is not one of our columns. {hint}")
    file = _unpacked(options)
    if file.suffix.lower() in _NOT_FLAT:
        raise options.refusal("import reads CSV, TSV and xlsx. Save the table as one of those, with a row an answer.")
    plain_names = " ".join(PLAIN_NAMES.values()).split()
    asked_names = map(column_key, options.columns.values())
    names = {*OUR_COLUMNS, *plain_names, "hitid", *asked_names} - {""}
    try:
        dialect, header_row = find_dialect(file, options.encoding, Dialect(header=options.header), names)
        header = [key for key in map(column_key, header_row.cells) if key] if options.header else []
        frame = read_table_file(
            file, [key for key in header if key in names] or header, encoding=options.encoding, dialect=dialect
        )
    except EncodingError as error:
        again = options.command("--encoding", "cp1252")
        raise UserError(f"{error} Or name its encoding, such as Windows':\n  {again}") from error
    if frame.empty:
        raise options.refusal("there are no rows under its header.")
    return frame


def _unpacked(options: ImportOptions) -> TableFile:
    path = options.file
    if path.suffix.lower() != ".gz" or not path.is_file():
        return path
    try:
        with gzip.open(path) as packed:
            return Unpacked(path.stem, str(path), packed.read(MAX_BYTES + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise options.refusal(f"it cannot be unpacked ({error}). Get the file again.") from error


def letters_and_digits(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def matching_names(ours: str, names: Collection[str]) -> list[str]:
    """Return our own name if it is among these, or else those that plainly mean the same."""
    own = [name for name in names if letters_and_digits(name) == letters_and_digits(ours)]
    return own or [name for name in names if letters_and_digits(name) in PLAIN_NAMES.get(ours, "").split()]


def map_columns(options: ImportOptions, frame: pd.DataFrame, known: Mapping[str, str]) -> FlatTable:
    """Find our columns in the file: as the options say, or else as is `known` of its kind, or else by plain names."""
    file_names = {ours: name for ours, name in known.items() if ours not in options.columns}
    file_names |= {ours: _column_asked_for(options, frame, ours) for ours, name in options.columns.items() if name}
    ambiguous = {}
    for ours in OUR_COLUMNS:
        if ours in file_names or ours in options.columns:
            continue
        # A column may give both a condition and its block, but no other is used twice.
        free = [name for name in frame if ours == "condition" == name or name not in file_names.values()]
        candidates = [str(name) for name in free if ours in REQUIRED or (frame[name] != "").any()]
        matches = matching_names(ours, candidates)
        if len(matches) == 1:
            file_names[ours] = matches[0]
        elif matches:
            ambiguous[ours] = matches
    missing = [ours for ours in OUR_COLUMNS if ours not in file_names and (ours in REQUIRED or ours in ambiguous)]
    if missing:
        raise _missing_columns_error(options, frame, missing, ambiguous)
    cells = pd.DataFrame({ours: frame[name].to_numpy() for ours, name in file_names.items()}, dtype=str)
    in_our_order = {ours: file_names[ours] for ours in OUR_COLUMNS if ours in file_names}
    return FlatTable(options, cells, frame.index, in_our_order)


def _column_asked_for(options: ImportOptions, frame: pd.DataFrame, ours: str) -> str:
    asked = options.columns[ours]
    key = column_key(asked)
    if key in frame:
        return key
    names = list(map(str, frame))
    problem = f"there is no column {asked[:60]!r}. Its columns are {first_few(names, 60)}."
    remedies = [(f"If you meant {name}", options.command(**{ours: name})) for name in get_close_matches(key, names, 1)]
    raise options.refusal(problem, *remedies)


def _missing_columns_error(
    options: ImportOptions, frame: pd.DataFrame, missing: list[str], ambiguous: Mapping[str, list[str]]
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
        guesses["item"] = next((name for name in ("task", "task_id", "id", "text") if name in frame), "NAME")
    columns = first_few(map(str, frame), 60)
    problem = f"{'; '.join(problems)}. It needs a row for each answer. Its columns are {columns}."
    remedies = [("Name the right ones", options.command(**guesses))]
    if options.header and set(REQUIRED) <= set(missing):
        remedies.append(("If it has no header", options.command("--no-header", participant="1", item="2", label="3")))
    return options.refusal(problem, *remedies)
