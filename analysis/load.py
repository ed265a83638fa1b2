"""From a folder, or from DataFrames, to checked tables."""

import difflib
import hashlib
import json
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.tables.info import StudyInfo, parse_info
from crowdtrial.analysis.tables.model import AUTOMATION, LATE_ACTIONS, OVERRIDES, PARTICIPANTS, Tables
from crowdtrial.analysis.tables.schema import TableSchema, refuse_first, typed
from crowdtrial.config.errors import UserError
from crowdtrial.tabular.files import read_table_file

INFO_FILE = "study.json"
MAX_INFO_BYTES = 10_000_000
_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_tables(folder: Path | str, *, plan: Mapping[str, Any] | None = None) -> Tables:
    """Read and check a tables folder. `plan` replaces settings of the analysis plan in its `study.json`."""
    folder = Path(folder)
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds participants.csv.")
    paths = sorted(path for path in folder.iterdir() if path.is_file())
    info_path = next((path for path in paths if path.name.casefold() == INFO_FILE), None)
    info = parse_info(_read_json(info_path) if info_path else {}, str(info_path), plan)
    files = {schema.name: path for schema in _schemas(info) if (path := _find(schema, paths, folder))}
    frames = {
        schema.name: typed(read_table_file(files[schema.name], schema.header), schema, str(files[schema.name]))
        for schema in _schemas(info)
        if schema.name in files
    }
    tables = _assemble(frames, info, {stem: str(path) for stem, path in files.items()})
    hashes = {path.name: _sha256(path) for path in [*files.values(), info_path] if path}
    return replace(tables, folder=folder, hashes=hashes, plan_changes=dict(plan or {}))


def tables_from(frames: Mapping[str, pd.DataFrame], info: Mapping[str, Any] | None = None) -> Tables:
    """Check DataFrames, keyed by file stem such as `actions`. `info` is what `study.json` would hold."""
    parsed = parse_info(info or {}, INFO_FILE)
    checked = {}
    for schema in _schemas(parsed):
        if schema.name in frames:
            frame = frames[schema.name]
            unique = frame if frame.index.is_unique else frame.reset_index(drop=True)
            checked[schema.name] = typed(unique, schema, schema.name)
        elif schema.required:
            raise UserError(f"There is no {schema.name} table. It needs the columns {', '.join(schema.header)}.")
    return _assemble(checked, parsed, {stem: stem for stem in checked})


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
    return (PARTICIPANTS, *kind_named(info.kind).schemas, OVERRIDES, LATE_ACTIONS, AUTOMATION)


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


def _assemble(frames: dict[str, pd.DataFrame], info: StudyInfo, sources: dict[str, str]) -> Tables:
    people = _participants(frames["participants"], info, sources["participants"])
    linked = {"participants": people}
    for schema in _schemas(info)[1:]:
        frame = frames[schema.name] if schema.name in frames else typed(pd.DataFrame(), schema, schema.name)
        if "participant" in frame and len(frame):
            frame = frame.assign(participant=_link(frame["participant"], people["participant"], sources[schema.name]))
        linked[schema.name] = frame
    absent = [schema for schema in (LATE_ACTIONS, AUTOMATION) if schema.name not in frames]
    described = tuple(schema for schema in _schemas(info) if schema not in absent)
    return replace(kind_named(info.kind).tidy(Tables(linked, info, sources)), schemas=described)


def _participants(people: pd.DataFrame, info: StudyInfo, source: str) -> pd.DataFrame:
    ids = people["participant"]
    refuse_first(ids.duplicated(), ids, source, "An earlier row has the same participant. Give each one row.")
    status = people["status"].str.casefold().replace({"completed": "complete"})
    misspelt = [
        word
        for word in difflib.get_close_matches("complete", list(status.unique()), n=99, cutoff=0.8)
        if word != "complete" and not word.startswith(("in", "un", "no"))
    ]
    refuse_first(status.isin(misspelt), people["status"], source, "Did you mean complete?")
    return people.assign(
        task=one_spelling(people["task"]),
        condition=one_spelling(people["condition"], (condition.name for condition in info.conditions)),
        status=status,
    )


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
