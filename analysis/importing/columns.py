"""Reading the file, and finding which of its columns is which of ours."""

import gzip
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from crowdtrial.analysis.importing.request import ImportOptions, some
from crowdtrial.analysis.tables.schema import Column, TableSchema, typed
from crowdtrial.config.errors import UserError
from crowdtrial.files.dialects import find_layout
from crowdtrial.files.grids import MAX_BYTES, Dialect, EncodingError, TableFile, Unpacked, column_key
from crowdtrial.files.tables import read_table_file

NEEDED = {"participant": "who answered", "item": "what was labelled", "label": "the person's answer"}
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
OURS = (
    *PLAIN_NAMES,
    *("task", "corpus", "block", "action", "seconds", "item_seconds", "first_label", "requested", "suggestion_shown"),
    *("suggestion_confidence", "confidence", "attention", "simulated"),
)
_NOT_FLAT = (".json", ".jsonl", ".parquet", ".sav", ".dta", ".rds", ".rdata", ".zip")


@dataclass(frozen=True)
class Source:
    """The file's cells under our names. The index counts from 0."""

    request: ImportOptions
    cells: pd.DataFrame
    rows: "pd.Index[int]"
    """Where each answer is in the file."""
    theirs: Mapping[str, str]

    def __contains__(self, ours: str) -> bool:
        return ours in self.theirs

    def checked(self, column: Column) -> pd.Series:
        """One of our columns with its type. An error names the file's own row and column."""
        name = self.theirs[column.name]
        frame = self.cells[column.name].set_axis(self.rows).to_frame(name)
        schema = TableSchema("", (Column(**{**vars(column), "name": name}),))
        return typed(frame, schema, str(self.request.file))[name].set_axis(self.cells.index)

    def names(self, ours: str) -> "pd.Series[str]":
        """A column of IDs."""
        cells = self.checked(Column(ours, ""))
        if (rounded := cells.str.fullmatch(r"\d[.,]\d+E\+\d\d")).any():
            raise self.request.refusal(
                f"row {self.row(rounded)} has the ID {cells[rounded].iloc[0]} in {self.theirs[ours]}. A spreadsheet "
                "has rounded it, so different IDs may now be one. Import the file as it was downloaded."
            )
        return cells

    def row(self, where: "pd.Series[bool]") -> int:
        """The file's number for the first such row."""
        return int(self.rows[int(where.to_numpy().argmax())])

    def only(self, kept: "pd.Series[bool]") -> "Source":
        return Source(self.request, self.cells[kept].reset_index(drop=True), self.rows[kept.to_numpy()], self.theirs)


def read(request: ImportOptions) -> pd.DataFrame:
    """Every cell as text, indexed by the file's row numbers."""
    for ours in request.columns:
        if ours not in OURS:
            swapped = column_key(request.columns[ours]) in OURS
            hint = "Our name goes before the =." if swapped else f"Ours are {', '.join(OURS)}."
            raise UserError(f"--column: {ours[:60]!r} is not one of our columns. {hint}")
    file = _unpacked(request)
    if file.suffix.lower() in _NOT_FLAT:
        raise request.refusal("import reads CSV, TSV and xlsx. Save the table as one of those, with a row an answer.")
    names = {*OURS, *" ".join(PLAIN_NAMES.values()).split(), "hitid", *map(column_key, request.columns.values())} - {""}
    try:
        layout, top = find_layout(file, request.encoding, Dialect(header=request.header), names)
        header = [key for key in map(column_key, top.first) if key] if request.header else []
        frame = read_table_file(
            file, [key for key in header if key in names] or header, encoding=request.encoding, layout=layout
        )
    except EncodingError as error:
        again = request.command("--encoding", "cp1252")
        raise UserError(f"{error} Or name its encoding, such as Windows':\n  {again}") from error
    if frame.empty:
        raise request.refusal("there are no rows under its header.")
    return frame


def _unpacked(request: ImportOptions) -> TableFile:
    path = request.file
    if path.suffix.lower() != ".gz" or not path.is_file():
        return path
    try:
        with gzip.open(path) as packed:
            return Unpacked(path.stem, str(path), packed.read(MAX_BYTES + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise request.refusal(f"it cannot be unpacked ({error}). Get the file again.") from error


def squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def fitting(ours: str, names: Collection[str]) -> list[str]:
    """Our own name if it is among these, or else those that plainly mean the same."""
    own = [name for name in names if squeezed(name) == squeezed(ours)]
    return own or [name for name in names if squeezed(name) in PLAIN_NAMES.get(ours, "").split()]


def choose(request: ImportOptions, frame: pd.DataFrame, known: Mapping[str, str]) -> Source:
    """What was asked for comes first, then what is `known` of this kind of file, then columns whose names are plain."""
    theirs = {ours: _named(request, frame, ours) for ours, name in request.columns.items() if name}
    theirs = {ours: name for ours, name in known.items() if ours not in request.columns} | theirs
    doubts = {}
    for ours in (name for name in OURS if name not in theirs and name not in request.columns):
        # A column may give both a condition and its block, but no other is used twice.
        free = [name for name in frame if ours == "condition" == name or name not in theirs.values()]
        fits = fitting(ours, [str(name) for name in free if ours in NEEDED or (frame[name] != "").any()])
        if len(fits) == 1:
            theirs[ours] = fits[0]
        elif fits:
            doubts[ours] = fits
    if lacking := [ours for ours in OURS if ours not in theirs and (ours in NEEDED or ours in doubts)]:
        raise _lacking(request, frame, lacking, doubts)
    cells = pd.DataFrame({ours: frame[name].to_numpy() for ours, name in theirs.items()}, dtype=str)
    return Source(request, cells, frame.index, {ours: theirs[ours] for ours in OURS if ours in theirs})


def _named(request: ImportOptions, frame: pd.DataFrame, ours: str) -> str:
    if (key := column_key(request.columns[ours])) in frame:
        return key
    problem = f"there is no column {request.columns[ours][:60]!r}. Its columns are {some(map(str, frame), 60)}."
    near = get_close_matches(key, list(map(str, frame)), n=1)
    raise request.refusal(problem, *((f"If you meant {name}", request.command(**{ours: name})) for name in near))


def _lacking(
    request: ImportOptions, frame: pd.DataFrame, lacking: list[str], doubts: Mapping[str, list[str]]
) -> UserError:
    guesses = {ours: doubts[ours][0] if ours in doubts else "NAME" for ours in lacking}
    if guesses.get("item") == "NAME":  # Several tools call an item a task.
        guesses["item"] = next((name for name in ("task", "task_id", "id", "text") if name in frame), "NAME")
    problems = [
        f"{ours} could be {' or '.join(doubts[ours])}"
        if ours in doubts
        else f"no column is plainly {ours} ({NEEDED[ours]})"
        for ours in lacking
    ]
    problem = f"{'; '.join(problems)}. It needs a row for each answer. Its columns are {some(map(str, frame), 60)}."
    ways = [("Name the right ones", request.command(**guesses))]
    if request.header and set(NEEDED) <= set(lacking):
        ways.append(("If it has no header", request.command("--no-header", participant="1", item="2", label="3")))
    return request.refusal(problem, *ways)
