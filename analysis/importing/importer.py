"""`import`: one flat table in, a tables folder out."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.importing.answers import answers_table, read_rows
from crowdtrial.analysis.importing.columns import SYNONYMS, FlatTable, known_names, map_columns
from crowdtrial.analysis.importing.items import items_table
from crowdtrial.analysis.importing.mturk import batch_answers, is_batch
from crowdtrial.analysis.importing.options import EVERY_QUESTION, USUAL_ENCODING, ImportOptions, Remarks
from crowdtrial.analysis.importing.people import id_masker, participants_and_trials
from crowdtrial.analysis.importing.reading import read_cells
from crowdtrial.analysis.importing.reshaping import one_row_each
from crowdtrial.analysis.importing.suggestions import split_into_actions
from crowdtrial.analysis.labelling.actions import ANSWER_KEY, LABEL, LABEL_QUESTION
from crowdtrial.analysis.labelling.schemas import JUDGE_PREFIX, SYSTEM_COLUMNS, judge_columns
from crowdtrial.analysis.load import INFO_FILE
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.info import TABLES_FORMAT
from crowdtrial.config.errors import UserError
from crowdtrial.config.question_types import TYPES
from crowdtrial.config.question_types.options import Choices
from crowdtrial.config.question_types.spans import Spans
from crowdtrial.files.cells import MISSING_VALUE_CODES
from crowdtrial.files.outputs import Origin, Output, OutputFile
from crowdtrial.files.tables import column_key, write_csv

_ANALYSED_TABLES = ("participants", "actions", "trials", "answers", "items")


@dataclass(frozen=True)
class ImportedQuestion:
    name: str
    type: str
    answers: int
    options: Mapping[str, int]
    """How often each class, option or side was given. It is empty for numbers and text."""
    lowest: float | None = None
    highest: float | None = None


@dataclass(frozen=True)
class Imported:
    """What an import found in the file."""

    columns: Mapping[str, str]
    """The file's name for each of ours."""
    unused: Sequence[str]
    participants: int
    answers: int
    items: int
    classes: Mapping[str, int]
    """How many answers each has, over all the `choice` questions."""
    questions: Sequence[ImportedQuestion]
    systems: Mapping[str, int]
    """How many answers are about each."""
    judges: Mapping[str, int]
    """How many of the people's answers have each judge's beside them."""
    item_columns: Sequence[str]
    """What `items.csv` says of each item or output."""
    conditions: Mapping[str, int]
    """How many people had each."""
    blocks: int
    notes: Sequence[str]
    warnings: Sequence[str]


def import_table(
    file: Path | str,
    out: Path | str,
    *,
    columns: Mapping[str, str] | None = None,
    same: Mapping[str, str] | None = None,
    types: Mapping[str, str] | str | None = None,
    separator: str = "",
    questions: Sequence[str] = (),
    raters: Sequence[str] = (),
    wide: str = "",
    judges: Sequence[str] = (),
    items: Path | str | None = None,
    revisions: bool = False,
    time_unit: str = "",
    unaided: Sequence[str] = (),
    keep_rejected: bool = False,
    header: bool = True,
    encoding: str = USUAL_ENCODING,
    key: Path | str | None = None,
) -> Imported:
    """Write a tables folder from a table of answers, or from an MTurk batch file.

    The arguments are the options of the command, which `docs/import.md` describes.
    """
    if time_unit not in ("", "s", "ms"):
        raise UserError(f"--time-unit is s or ms, not {time_unit[:60]!r}.")
    named = {column_key(ours): str(theirs) for ours, theirs in (columns or {}).items()}
    options = ImportOptions(
        Path(file),
        Path(out),
        columns={SYNONYMS.get(ours, ours): theirs for ours, theirs in named.items()},
        same={str(value): str(name) for value, name in (same or {}).items()},
        types={EVERY_QUESTION: types} if isinstance(types, str) else dict(types or {}),
        separator=separator,
        questions=_names(questions),
        raters=_names(raters),
        wide=wide,
        judges=_names(judges),
        items=Path(items) if items else None,
        revisions=revisions,
        time_unit=time_unit,
        unaided=_names(unaided),
        keep_rejected=keep_rejected,
        header=header,
        encoding=encoding,
        key=Path(key) if key else None,
    )
    return _import(options)


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _import(options: ImportOptions) -> Imported:
    output = _output(options)
    key_file = _key_file(options)
    remarks = Remarks()
    table, from_mturk = _flat_table(options, remarks)
    read = read_rows(table, remarks)
    rows = read.rows
    masked = id_masker(read.key)
    items = items_table(read.table, rows, read.types, remarks)
    items = items.map(lambda cell: masked(cell) if isinstance(cell, str) else cell)
    final = _final_rows(rows, remarks)
    questions = [_question(name, kind, final["label"][final["question"] == name]) for name, kind in read.types.items()]
    participants, trials = participants_and_trials(rows)

    actions = split_into_actions(rows)
    frames = {"participants": participants, "trials": trials, "answers": answers_table(actions)}
    info: dict[str, object] = {"format": TABLES_FORMAT, "kind": "labelling"}
    info["questions"] = [_described(question) for question in questions]
    if read.types == {LABEL_QUESTION: "choice"} and not any(name in table for name in SYSTEM_COLUMNS):
        frames["actions"] = _actions(actions)
        info |= _classes_if_needed(rows)
    if len(items):
        frames["items"] = items
    info["marketplace"] = "mturk" if from_mturk else None
    warnings = [masked(text) for text in dict.fromkeys(remarks.warnings)]
    info["imported"] = {"columns": table.file_names, "warnings": [text.partition("\n")[0] for text in warnings]}
    with output.replacing() as draft:
        for stem, frame in frames.items():
            write_csv(frame, draft / f"{stem}.csv")
        (draft / INFO_FILE).write_text(json.dumps(info, indent=1) + "\n", encoding="utf-8")
    if key_file and len(read.key):
        key_file.write(partial(write_csv, read.key, private=True))
    elif key_file:
        remarks.notes.append("No names were replaced, so there is no key to write.")

    item_columns = [name for name in map(str, items) if name not in ("item", "system", "corpus")]
    choices = [name for name, kind in read.types.items() if kind == "choice"]
    counted = final[~final["attention"]] if "attention" in final else final
    systems = pd.Series(counted[SYSTEM_COLUMNS].to_numpy().ravel())
    return Imported(
        columns=table.file_names,
        unused=[name for name in map(str, table.unused) if name not in item_columns],
        participants=len(participants),
        answers=len(final),
        items=len(final.drop_duplicates([name for name in ("task", "corpus", "item") if name in final])),
        classes=_tally(final["label"][final["question"].isin(choices)]),
        questions=questions,
        systems=_tally(systems[systems != ""]),
        judges={name.removeprefix(JUDGE_PREFIX): int((final[name] != "").sum()) for name in judge_columns(final)},
        item_columns=item_columns,
        conditions=_tally(trials.drop_duplicates(["participant", "condition"])["condition"]),
        blocks=int(rows["block"].max()),
        notes=[*dict.fromkeys(remarks.notes), *_notes_on_references(final, is_only_a_label="actions" in frames)],
        warnings=warnings,
    )


def _flat_table(options: ImportOptions, remarks: Remarks) -> tuple[FlatTable, bool]:
    """Return the file with a row for each answer, and whether it is an MTurk batch file."""
    cells = read_cells(options.file, options, known_names(options), remarks)
    known: dict[str, str] = {}
    from_mturk = is_batch(cells.frame)
    if from_mturk:
        remarks.notes.append("This is an MTurk batch file.")
        options, cells, known = batch_answers(options, cells, remarks)
    cells, reshaped = one_row_each(options, cells, remarks)
    table = map_columns(options, cells, known | reshaped)
    if from_mturk:  # The other columns are MTurk's own bookkeeping.
        table = replace(table, unused=table.unused.filter(regex=r"^(input\.|answer\.|hitid$)"))
    return table, from_mturk


def _output(options: ImportOptions) -> Output:
    """Return the output, or refuse a folder that is not this file's. A stray table would be analysed with ours."""
    origin: Origin = {"command": "import", "file": options.file.name}

    def objection(earlier: Origin) -> str | None:
        if earlier.get("command") != "import":
            return "not from `crowdtrial import`"
        return None if earlier == origin else f"from the import of another file, {earlier.get('file')}"

    output = Output(options.out, "participants.csv", origin, objection)
    going = output.check([INFO_FILE, *(f"{stem}.csv" for stem in _ANALYSED_TABLES)])
    for given in filter(None, (options.file, options.items)):
        if given.resolve() in [(options.out / name).resolve() for name in going]:
            raise UserError(f"{given} would be replaced. Choose another folder with --out.")
    return output


def _key_file(options: ImportOptions) -> OutputFile | None:
    if options.key is None:
        return None
    if options.key.resolve().is_relative_to(options.out.resolve()):
        raise UserError(f"The key holds worker IDs, so it cannot be in {options.out}. Give --key another place.")
    return OutputFile.checked(options.key, "import")


def _final_rows(rows: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Return each person's last answers, and count those that they replace."""
    answers = rows[rows["action"] == LABEL]
    final = answers.drop_duplicates(ANSWER_KEY, keep="last")
    if len(final) < len(answers):
        revised = count(len(answers) - len(final), "answer was", "answers were")
        remarks.warnings.append(f"{revised} revised in a later row by the same person. The last one counts.")
    return final


def _question(name: str, kind: str, answers: "pd.Series[str]") -> ImportedQuestion:
    if TYPES[kind].is_numeric and len(answers):
        values = answers.astype(float)
        return ImportedQuestion(name, kind, len(answers), {}, float(values.min()), float(values.max()))
    options: list[str] = []
    if kind in ("choice", "preference"):
        options = list(answers)
    elif kind == "choices":
        options = [option for answer in answers for option in Choices.chosen(answer)]
    elif kind == "spans":
        options = [option for answer in answers for _, _, option in Spans.passages(answer) if option]
    return ImportedQuestion(name, kind, len(answers), _tally(pd.Series(options, dtype=str)))


def _described(question: ImportedQuestion) -> dict[str, object]:
    """Describe a question for `study.json`. The ends of a scale are not known, since nobody need have used them."""
    options = [] if question.type == "preference" else list(question.options)
    return {"name": question.name, "type": question.type, "options": options}


def _classes_if_needed(rows: pd.DataFrame) -> dict[str, object]:
    """List the classes if one is called `NA` or the like, which the tables would otherwise take for no value."""
    classes = set(rows.filter(["label", "first_label", "gold", "suggested"]).to_numpy().ravel()) - {""}
    return {"classes": sorted(classes)} if classes & MISSING_VALUE_CODES else {}


def _actions(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the log of a simple labelling study."""
    first = ["participant", "block", "seconds", "action", "item", "label", "gold"]
    elsewhere = ["task", "condition", "corpus", "simulated", "question", *SYSTEM_COLUMNS, *judge_columns(rows)]
    return rows.reindex(columns=[*first, *(name for name in map(str, rows) if name not in (*first, *elsewhere))])


def _notes_on_references(final: pd.DataFrame, *, is_only_a_label: bool) -> Iterator[str]:
    for name, what, without in (("gold", "a gold label", "accuracy"), ("suggested", "a suggestion", "reliance")):
        have = int((final[name] != "").sum()) if name in final else 0
        if not have and is_only_a_label:
            yield f"No answer has {what}, so there is no {without} to report. If one does, add --column {name}=NAME."
        elif 0 < have < len(final):
            yield f"{have:,} of the answers have {what}."


def _tally(cells: "pd.Series[str]") -> dict[str, int]:
    return {str(name): int(times) for name, times in cells.value_counts().sort_index().items()}
