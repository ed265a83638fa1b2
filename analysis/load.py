"""From a folder, or from DataFrames, to checked tables."""

import difflib
import hashlib
import json
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.tables.blocks import has_blocks, with_blocks
from crowdtrial.analysis.tables.info import StudyInfo, parse_info
from crowdtrial.analysis.tables.model import (
    ANSWERS,
    AUTOMATION,
    LATE_ACTIONS,
    OVERRIDES,
    PARTICIPANT,
    PARTICIPANTS,
    TRIALS,
    Tables,
)
from crowdtrial.analysis.tables.schema import TableSchema, refuse_first, typed
from crowdtrial.config.errors import UserError
from crowdtrial.files.tables import MissingColumnError, column_key, read_table_file

INFO_FILE = "study.json"
MAX_INFO_BYTES = 10_000_000
_SUFFIXES = (".csv", ".tsv", ".xlsx")
_ACTIONS = TableSchema("actions", (PARTICIPANT,), required=False)
_ACCURACY = TableSchema("accuracy", (), required=False)


def read_tables(folder: Path | str, *, plan: Mapping[str, Any] | None = None) -> Tables:
    """Read and check a tables folder. `plan` replaces settings of the analysis plan in its `study.json`."""
    folder = Path(folder)
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds participants.csv.")
    paths = sorted(path for path in folder.iterdir() if path.is_file())
    info_path = next((path for path in paths if path.name.casefold() == INFO_FILE), None)
    stated = _read_json(info_path) if info_path else {}
    info = parse_info(stated, str(info_path), plan)
    if "kind" not in info.model_fields_set and not _find(_ACCURACY, paths, folder):
        actions = _find(_ACTIONS, paths, folder)
        info = _with_kind(info, read_table_file(actions, _ACTIONS.header).columns if actions else ())
    files = {schema.name: path for schema in _schemas(info) if (path := _find(schema, paths, folder))}
    sources = {stem: str(path) for stem, path in files.items()}
    tables = _assemble(lambda schema: read_table_file(files[schema.name], schema.header), info, sources)
    hashes = {path.name: _sha256(path) for path in [*(files[stem] for stem in tables.sources), info_path] if path}
    return replace(tables, folder=folder, hashes=hashes, plan_changes=dict(plan or {}))


def tables_from(frames: Mapping[str, pd.DataFrame], info: Mapping[str, Any] | None = None) -> Tables:
    """Check DataFrames, keyed by file stem such as `actions`. `info` is what `study.json` would hold."""
    parsed = parse_info(info or {}, INFO_FILE)
    if "kind" not in parsed.model_fields_set and "actions" in frames and "accuracy" not in frames:
        parsed = _with_kind(parsed, [column_key(str(name)) for name in frames["actions"].columns])
    for schema in _schemas(parsed):
        if schema.required and schema.name not in frames:
            raise UserError(f"There is no {schema.name} table. It needs the columns {', '.join(schema.header)}.")

    def read(schema: TableSchema) -> pd.DataFrame:
        frame = frames[schema.name]
        return frame if frame.index.is_unique else frame.reset_index(drop=True)

    return _assemble(read, parsed, {schema.name: schema.name for schema in _schemas(parsed) if schema.name in frames})


def _with_kind(info: StudyInfo, action_columns: Iterable[str]) -> StudyInfo:
    """Actions with suggestions and no accuracies are those of a labelling study."""
    return info.model_copy(update={"kind": "labelling"}) if "suggested" in action_columns else info


def one_spelling(cells: "pd.Series[str]", preferred: Iterable[str] = ()) -> "pd.Series[str]":
    """Names that differ only in case, spacing, Unicode form or a final full stop become one.

    It has the preferred spelling, or else the commonest. Two preferred names stay apart, however alike.
    """

    def key(name: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".") or name

    found, stated = cells.value_counts().index, list(preferred)
    spelling = {key(name): name for name in [*found[::-1], *stated]}
    return cells.map({name: name if name in stated else spelling[key(name)] for name in found}).astype(str)


def _schemas(info: StudyInfo) -> tuple[TableSchema, ...]:
    return (PARTICIPANTS, *kind_named(info.kind).schemas, TRIALS, ANSWERS, OVERRIDES, LATE_ACTIONS, AUTOMATION)


def _find(schema: TableSchema, paths: list[Path], folder: Path) -> Path | None:
    found = [path for path in paths if path.stem.casefold() == schema.name and path.suffix.casefold() in _SUFFIXES]
    if len(found) > 1:
        raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Keep the one that you mean.")
    if schema.required and not found:
        inner = folder / "tables"
        remedy = f"Did you mean {inner}?" if inner.is_dir() else "`crowdtrial export` writes a study's tables."
        raise UserError(f"{folder} has no {schema.name}.csv. {remedy}")
    return found[0] if found else None


def _read_json(path: Path) -> object:
    if path.stat().st_size > MAX_INFO_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_INFO_BYTES // 10**6} MB.")
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid UTF-8 JSON ({error}). Mend it, or export it again.") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _assemble(read: Callable[[TableSchema], pd.DataFrame], info: StudyInfo, sources: dict[str, str]) -> Tables:
    frames, unfit = {}, {}
    for schema in _schemas(info):
        if schema.name in sources:
            try:
                frames[schema.name] = typed(read(schema), schema, sources[schema.name])
            except MissingColumnError as error:
                if schema not in (TRIALS, ANSWERS):  # these two may be the user's own files, with another meaning
                    raise
                unfit[schema.name] = error
    nothing_else = frames.keys() <= {"participants", "trials"} and "answers" in unfit
    if unfit and (info.format > 1 or nothing_else or ("trials" in unfit and any(map(has_blocks, frames.values())))):
        raise next(iter(unfit.values()))
    if "trials" in frames and frames["trials"].empty and len(frames["participants"]) and info.format == 1:
        del frames["trials"]
    sources = {stem: sources[stem] for stem in frames}
    people = _participants(frames["participants"], info, sources["participants"])
    linked = {"participants": people}
    for schema in _schemas(info)[1:]:
        frame = frames[schema.name] if schema.name in frames else typed(pd.DataFrame(), schema, schema.name)
        if "participant" in frame and len(frame):
            frame = frame.assign(participant=_link(frame["participant"], people["participant"], sources[schema.name]))
        linked[schema.name] = frame
    if "trials" in sources:
        linked["trials"] = _trials(linked["trials"], people, info, sources["trials"])
    linked["answers"] = linked["answers"].assign(question=one_spelling(linked["answers"]["question"]))
    absent = [schema for schema in (TRIALS, ANSWERS, LATE_ACTIONS, AUTOMATION) if schema.name not in frames]
    described = tuple(schema for schema in _schemas(info) if schema not in absent)
    warnings = tuple(f"{error} The file was not used." for error in unfit.values())
    tables = with_blocks(Tables(linked, info, sources, schemas=described, warnings=warnings))
    return kind_named(info.kind).tidy(tables)


def _participants(people: pd.DataFrame, info: StudyInfo, source: str) -> pd.DataFrame:
    ids = people["participant"]
    refuse_first(ids.duplicated(), ids, source, "An earlier row has the same participant. Give each one row.")
    assigned = [each.name for each in info.sequences] or [each.name for each in info.conditions]
    return people.assign(
        task=one_spelling(people["task"]),
        condition=one_spelling(people["condition"], assigned),
        status=_status(people["status"], source),
    )


def _trials(trials: pd.DataFrame, people: pd.DataFrame, info: StudyInfo, source: str) -> pd.DataFrame:
    practice = {(each.name, at) for each in info.sequences for at, b in enumerate(each.blocks, 1) if b.practice}
    sequence = trials["participant"].map(people.set_index("participant")["condition"])
    return trials.assign(
        condition=one_spelling(trials["condition"], (condition.name for condition in info.conditions)),
        corpus=one_spelling(trials["corpus"], (corpus.name for corpus in info.corpora)),
        status=_status(trials["status"], source),
        practice=trials["practice"] | pd.MultiIndex.from_arrays([sequence, trials["block"]]).isin(practice),
    )


def _status(cells: "pd.Series[str]", source: str) -> "pd.Series[str]":
    status = cells.str.normalize("NFKC").str.casefold().replace({"completed": "complete"})
    misspelt = [
        word
        for word in difflib.get_close_matches("complete", list(status.unique()), n=99, cutoff=0.8)
        if word != "complete" and not word.startswith(("in", "un", "no"))
    ]
    refuse_first(status.isin(misspelt), cells, source, "Did you mean complete?")
    return status


def _link(cells: "pd.Series[str]", known: "pd.Series[str]", source: str) -> "pd.Series[str]":
    """Match IDs exactly, or else despite case and the leading zeros that a spreadsheet drops, if only one fits."""
    if cells.isin(known).all():
        return cells
    loose = known.str.casefold().str.lstrip("0")
    alone = ~loose.duplicated(keep=False)
    guessed = cells.str.casefold().str.lstrip("0").map(dict(zip(loose[alone], known[alone], strict=True)))
    linked = cells.where(cells.isin(known), guessed)
    refuse_first(linked.isna(), cells, source, "The participants table has nobody of that name. Add or correct it.")
    return linked
