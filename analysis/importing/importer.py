"""`import`: one flat table in, a tables folder out."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.importing import advice, classes, measures, mturk, people
from crowdtrial.analysis.importing.columns import Source, choose, read
from crowdtrial.analysis.importing.request import USUAL_ENCODING, ImportOptions, Remarks
from crowdtrial.analysis.labelling.schemas import ACTIONS, LABEL
from crowdtrial.analysis.load import INFO_FILE
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.info import TABLES_FORMAT
from crowdtrial.analysis.tables.schema import Column
from crowdtrial.config.errors import UserError
from crowdtrial.files.outputs import Origin, Output, OutputFile
from crowdtrial.files.tables import column_key, write_csv

_READ_FROM_A_FOLDER = ("participants", "actions", "trials", "answers")
_FLAGS = ("suggestion_shown", "requested", "attention", "simulated")


@dataclass(frozen=True)
class Imported:
    columns: Mapping[str, str]
    """The file's name for each of ours."""
    unused: Sequence[str]
    participants: int
    answers: int
    items: int
    classes: Mapping[str, int]
    """How many answers each has."""
    conditions: Mapping[str, int]
    """How many people met each."""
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


def _import(request: ImportOptions) -> Imported:
    output, remarks = _output(request), Remarks()
    key_file = _key_file(request)
    frame, known = read(request), dict[str, str]()
    if is_batch := mturk.is_batch(frame):
        remarks.notes.append("This is an MTurk batch file.")
        request, frame, known = mturk.answers(request, frame, remarks)
    source = choose(request, frame, known)
    answers, key = _answers(source, remarks)
    everyone, trials = people.participants(answers)
    labels = answers[answers["action"] == LABEL]
    standing = labels.drop_duplicates(["participant", "block", "item"], keep="last")
    remarks.notes.extend(_found(standing, 0 if "first_label" in source else len(labels) - len(standing)))
    tables = {"participants": everyone, "trials": trials, "actions": _actions(answers)}
    info = {
        "format": TABLES_FORMAT,
        "kind": "labelling",
        "marketplace": "mturk" if is_batch else None,
        "imported": {"columns": source.theirs, "warnings": [text for text in remarks.warnings if "\n" not in text]},
    }
    with output.replacing() as draft:
        for stem, table in tables.items():
            write_csv(table, draft / f"{stem}.csv")
        (draft / INFO_FILE).write_text(json.dumps(info, indent=1) + "\n", encoding="utf-8")
    if key_file and len(key):
        key_file.write(partial(write_csv, key, private=True))
    elif key_file:
        remarks.notes.append("No names were replaced, so there is no key to write.")
    return Imported(
        columns=source.theirs,
        unused=[
            name
            for name in map(str, frame)
            if name not in source.theirs.values() and (not is_batch or name.startswith(("input.", "answer.")))
        ],
        participants=len(everyone),
        answers=len(standing),
        items=len(standing.drop_duplicates([name for name in ("task", "corpus", "item") if name in standing])),
        classes=_tally(standing["label"]),
        conditions=_tally(trials.drop_duplicates(["participant", "condition"])["condition"]),
        blocks=int(answers["block"].max()),
        notes=remarks.notes,
        warnings=remarks.warnings,
    )


def _output(request: ImportOptions) -> Output:
    """Refuses at once if the folder is not this file's to write. A stray table there would be analysed with ours."""
    origin: Origin = {"command": "import", "file": request.file.name}

    def objection(there: Origin) -> str | None:
        if there.get("command") != "import":
            return "not from `crowdtrial import`"
        return None if there == origin else f"from the import of another file, {there.get('file')}"

    output = Output(request.out, "participants.csv", origin, objection)
    going = output.check([INFO_FILE, *(f"{stem}.csv" for stem in _READ_FROM_A_FOLDER)])
    if request.file.resolve() in [(request.out / name).resolve() for name in going]:
        raise UserError(f"{request.file} would be replaced. Choose another folder with --out.")
    return output


def _key_file(request: ImportOptions) -> OutputFile | None:
    if request.key is None:
        return None
    if request.key.resolve().is_relative_to(request.out.resolve()):
        raise UserError(f"The key holds worker IDs, so it cannot be in {request.out}. Give --key another place.")
    return OutputFile.checked(request.key, "import")


def _answers(source: Source, remarks: Remarks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each action, with its person's task and condition; and the key to the pseudonyms."""
    labels = classes.classes(source, remarks)
    labels["action"] = _optional(source, Column("action", "", choices=ACTIONS)) if "action" in source else LABEL
    if (empty := (labels["label"] == "") & (labels["action"] == LABEL)).all():
        raise source.request.refusal(f"{source.theirs['label']} is empty in every row.")
    if empty.any():
        remarks.warnings.append(
            f"Left out {count(empty.sum(), 'row')} with no label; the first is row {source.row(empty)}."
        )
        source, labels = source.only(~empty), labels[~empty].reset_index(drop=True)
    answers = people.groups(source)
    answers["participant"], key = people.pseudonyms(source, answers["task"], remarks)
    answers["item"] = source.names("item")
    answers = answers.join(labels)
    if len(key):
        names = key.set_index("worker")["participant"]
        answers = answers.apply(lambda cells: people.masked(cells, names))
    answers["block"] = people.blocks(source, answers, remarks)
    for name in (name for name in _FLAGS if name in source):
        answers[name] = _optional(source, Column(name, "", "flag", required=False))
    if "attention" in answers and answers["attention"].mean() > 0.5:
        raise source.request.refusal(
            f"{source.theirs['attention']} marks most rows as attention items, which count for no outcome.",
            ("If it says who passed a check, leave it out", source.request.command(attention="")),
        )
    trial = answers.groupby(["participant", "block"]).ngroup()
    answers = answers.join([measures.times(source, trial, remarks), measures.confidences(source, remarks)])
    classes.doubts(source, answers, remarks)
    return advice.one_row_an_action(advice.with_unaided(source, answers, remarks)), key


def _optional(source: Source, column: Column) -> pd.Series:
    try:
        return source.checked(column)
    except UserError as error:
        without = source.request.command(**{column.name: ""})
        raise UserError(f"{error}\nIf the column means something else:\n  {without}") from error


def _actions(answers: pd.DataFrame) -> pd.DataFrame:
    first = ["participant", "block", "seconds", "action", "item", "label", "gold"]
    rest = [name for name in map(str, answers) if name not in (*first, "task", "condition", "corpus", "simulated")]
    return answers.reindex(columns=[*first, *rest])


def _found(standing: pd.DataFrame, earlier: int) -> Iterator[str]:
    if earlier:
        yield f"{count(earlier, 'answer')} had a later one by the same person to the same item, which stands."
    for name, what, without in (("gold", "a gold label", "accuracy"), ("suggested", "a suggestion", "reliance")):
        have = int((standing[name] != "").sum()) if name in standing else 0
        if not have:
            yield f"No answer has {what}, so there is no {without} to report. If one does, add --column {name}=NAME."
        elif have < len(standing):
            yield f"{have:,} of the answers have {what}."


def _tally(cells: "pd.Series[str]") -> dict[str, int]:
    return {str(name): int(times) for name, times in cells.value_counts().sort_index().items()}
