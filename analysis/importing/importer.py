"""`import`: one flat table in, a tables folder out."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.importing.classes import read_classes, warn_of_misread_columns
from crowdtrial.analysis.importing.columns import FlatTable, map_columns, read_cells
from crowdtrial.analysis.importing.measures import read_confidences, read_times
from crowdtrial.analysis.importing.mturk import batch_answers, is_batch
from crowdtrial.analysis.importing.options import USUAL_ENCODING, ImportOptions, Remarks
from crowdtrial.analysis.importing.people import (
    assign_pseudonyms,
    mask_worker_ids,
    participants_and_trials,
    read_blocks,
    read_groups,
)
from crowdtrial.analysis.importing.suggestions import split_into_actions, with_unaided
from crowdtrial.analysis.labelling.actions import ACTIONS, LABEL
from crowdtrial.analysis.load import INFO_FILE
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.info import TABLES_FORMAT
from crowdtrial.analysis.tables.schema import Column
from crowdtrial.config.errors import UserError
from crowdtrial.files.outputs import Origin, Output, OutputFile
from crowdtrial.files.tables import column_key, write_csv

_ANALYSED_TABLES = ("participants", "actions", "trials", "answers")
_FLAGS = ("suggestion_shown", "requested", "attention", "simulated")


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
    """How many answers each has."""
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
    unaided: Sequence[str] = (),
    keep_rejected: bool = False,
    header: bool = True,
    encoding: str = USUAL_ENCODING,
    key: Path | str | None = None,
) -> Imported:
    """Write a tables folder from a flat table with a row for each answer, or from an MTurk batch file.

    `columns` gives the file's name for any of ours. `same` reads a value as another class. `unaided` names the
    conditions that were shown no suggestions. `key` is where to write which worker got which pseudonym.
    """
    named = {column_key(ours): str(theirs) for ours, theirs in (columns or {}).items()}
    values = {str(value): str(name) for value, name in (same or {}).items()}
    conditions = (unaided,) if isinstance(unaided, str) else tuple(unaided)
    key = Path(key) if key else None
    return _import(
        ImportOptions(Path(file), Path(out), named, values, conditions, keep_rejected, header, encoding, key)
    )


def _import(options: ImportOptions) -> Imported:
    output = _output(options)
    key_file = _key_file(options)
    remarks = Remarks()
    frame = read_cells(options)
    known: dict[str, str] = {}
    from_mturk = is_batch(frame)
    if from_mturk:
        remarks.notes.append("This is an MTurk batch file.")
        options, frame, known = batch_answers(options, frame, remarks)
    table = map_columns(options, frame, known)
    answers, key = _answers(table, remarks)
    participants, trials = participants_and_trials(answers)
    labels = answers[answers["action"] == LABEL]
    final_answers = labels.drop_duplicates(["participant", "block", "item"], keep="last")
    superseded = 0 if "first_label" in table else len(labels) - len(final_answers)
    remarks.notes.extend(_notes_on_answers(final_answers, superseded))

    info = {
        "format": TABLES_FORMAT,
        "kind": "labelling",
        "marketplace": "mturk" if from_mturk else None,
        "imported": {"columns": table.file_names, "warnings": [text for text in remarks.warnings if "\n" not in text]},
    }
    with output.replacing() as draft:
        write_csv(participants, draft / "participants.csv")
        write_csv(trials, draft / "trials.csv")
        write_csv(_actions(answers), draft / "actions.csv")
        (draft / INFO_FILE).write_text(json.dumps(info, indent=1) + "\n", encoding="utf-8")
    if key_file and len(key):
        key_file.write(partial(write_csv, key, private=True))
    elif key_file:
        remarks.notes.append("No names were replaced, so there is no key to write.")

    unused = [name for name in map(str, frame) if name not in table.file_names.values()]
    if from_mturk:
        unused = [name for name in unused if name.startswith(("input.", "answer."))]
    item_columns = [name for name in ("task", "corpus", "item") if name in final_answers]
    return Imported(
        columns=table.file_names,
        unused=unused,
        participants=len(participants),
        answers=len(final_answers),
        items=len(final_answers.drop_duplicates(item_columns)),
        classes=_tally(final_answers["label"]),
        conditions=_tally(trials.drop_duplicates(["participant", "condition"])["condition"]),
        blocks=int(answers["block"].max()),
        notes=remarks.notes,
        warnings=remarks.warnings,
    )


def _output(options: ImportOptions) -> Output:
    """Return the output, or refuse a folder that is not this file's. A stray table would be analysed with ours."""
    origin: Origin = {"command": "import", "file": options.file.name}

    def objection(earlier: Origin) -> str | None:
        if earlier.get("command") != "import":
            return "not from `crowdtrial import`"
        return None if earlier == origin else f"from the import of another file, {earlier.get('file')}"

    output = Output(options.out, "participants.csv", origin, objection)
    going = output.check([INFO_FILE, *(f"{stem}.csv" for stem in _ANALYSED_TABLES)])
    if options.file.resolve() in [(options.out / name).resolve() for name in going]:
        raise UserError(f"{options.file} would be replaced. Choose another folder with --out.")
    return output


def _key_file(options: ImportOptions) -> OutputFile | None:
    if options.key is None:
        return None
    if options.key.resolve().is_relative_to(options.out.resolve()):
        raise UserError(f"The key holds worker IDs, so it cannot be in {options.out}. Give --key another place.")
    return OutputFile.checked(options.key, "import")


def _answers(table: FlatTable, remarks: Remarks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each action, with its person's task and condition, and the key to the pseudonyms."""
    labels = read_classes(table, remarks)
    labels["action"] = _optional_column(table, Column("action", "", choices=ACTIONS)) if "action" in table else LABEL
    empty = (labels["label"] == "") & (labels["action"] == LABEL)
    if empty.all():
        raise table.options.refusal(f"{table.file_names['label']} is empty in every row.")
    if empty.any():
        remarks.warnings.append(
            f"Left out {count(empty.sum(), 'row')} with no label; the first is row {table.first_row(empty)}."
        )
        table = table.only(~empty)
        labels = labels[~empty].reset_index(drop=True)
    answers = read_groups(table)
    answers["participant"], key = assign_pseudonyms(table, answers["task"], remarks)
    answers["item"] = table.ids("item")
    answers = answers.join(labels)
    if len(key):
        pseudonyms = key.set_index("worker")["participant"]
        answers = answers.apply(lambda cells: mask_worker_ids(cells, pseudonyms))
    answers["block"] = read_blocks(table, answers, remarks)
    for name in _FLAGS:
        if name in table:
            answers[name] = _optional_column(table, Column(name, "", "flag", required=False))
    if "attention" in answers and answers["attention"].mean() > 0.5:
        raise table.options.refusal(
            f"{table.file_names['attention']} marks most rows as attention items, which count for no outcome.",
            ("If it says who passed a check, leave it out", table.options.command(attention="")),
        )
    trial = answers.groupby(["participant", "block"]).ngroup()
    answers = answers.join([read_times(table, trial, remarks), read_confidences(table, remarks)])
    warn_of_misread_columns(table, answers, remarks)
    answers = with_unaided(table, answers, remarks)
    return split_into_actions(answers), key


def _optional_column(table: FlatTable, column: Column) -> pd.Series:
    """Return the column with its type. An error also says how to import the file without it."""
    try:
        return table.typed_column(column)
    except UserError as error:
        without = table.options.command(**{column.name: ""})
        raise UserError(f"{error}\nIf the column means something else:\n  {without}") from error


def _actions(answers: pd.DataFrame) -> pd.DataFrame:
    first = ["participant", "block", "seconds", "action", "item", "label", "gold"]
    rest = [name for name in map(str, answers) if name not in (*first, "task", "condition", "corpus", "simulated")]
    return answers.reindex(columns=[*first, *rest])


def _notes_on_answers(final_answers: pd.DataFrame, superseded: int) -> Iterator[str]:
    if superseded:
        yield f"{count(superseded, 'answer')} had a later one by the same person to the same item, which stands."
    for name, what, without in (("gold", "a gold label", "accuracy"), ("suggested", "a suggestion", "reliance")):
        have = int((final_answers[name] != "").sum()) if name in final_answers else 0
        if not have:
            yield f"No answer has {what}, so there is no {without} to report. If one does, add --column {name}=NAME."
        elif have < len(final_answers):
            yield f"{have:,} of the answers have {what}."


def _tally(cells: "pd.Series[str]") -> dict[str, int]:
    return {str(name): int(times) for name, times in cells.value_counts().sort_index().items()}
