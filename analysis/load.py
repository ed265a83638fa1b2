"""Opening a folder of tables, or DataFrames, as checked tables."""

import difflib
import hashlib
import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.tables.blocks import link_to_trials
from crowdtrial.analysis.tables.info import StudyInfo, parse_info
from crowdtrial.analysis.tables.model import ANSWERS, AUTOMATION, LATE_ACTIONS, OVERRIDES, PARTICIPANTS, TRIALS, Tables
from crowdtrial.analysis.tables.schema import TableSchema, refuse_first, typed, with_checked_header
from crowdtrial.analysis.tables.spelling import matched_ids, one_spelling
from crowdtrial.analysis.tables.upgrade import RawTables, upgrade_tables
from crowdtrial.config.errors import UserError
from crowdtrial.files.junk_rows import skipped_rows_text
from crowdtrial.files.tables import read_table_file

INFO_FILE = "study.json"
MAX_INFO_BYTES = 10_000_000
_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_tables(folder: Path | str, *, plan: Mapping[str, Any] | None = None) -> Tables:
    """Read and check a tables folder. `plan` replaces settings of the analysis plan in its `study.json`."""
    reader = _FolderReader(Path(folder))
    raw = reader.read_all()
    tables = _checked(raw, parse_info(raw.info, str(reader.info_path or INFO_FILE), plan))
    paths = [Path(source) for source in tables.sources.values()]
    if reader.info_path:
        paths.append(reader.info_path)
    hashes = {path.name: _sha256(path) for path in paths}
    return replace(tables, folder=reader.folder, hashes=hashes, plan_changes=dict(plan or {}))


def read_raw_tables(folder: Path) -> RawTables:
    """Read a tables folder as text, so that its rows keep their own columns and spelling."""
    return _FolderReader(folder).read_all()


def tables_from(frames: Mapping[str, pd.DataFrame], info: Mapping[str, Any] | None = None) -> Tables:
    """Check DataFrames, keyed by file stem such as `actions`. `info` is what `study.json` would hold."""
    raw = upgrade_tables(_json_object(info or {}, INFO_FILE), INFO_FILE, _FrameReader(frames), _schemas_of)
    return _checked(raw, parse_info(raw.info, INFO_FILE))


class _FolderReader:
    """The files of a tables folder, whatever the letter case of their names."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder. Give the folder that holds participants.csv.")
        self.folder = folder
        self._skipped: dict[str, None] = {}
        self._paths = sorted(path for path in folder.iterdir() if path.is_file())
        self.info_path = next((path for path in self._paths if path.name.casefold() == INFO_FILE), None)

    def read_all(self) -> RawTables:
        stated = _read_info(self.info_path) if self.info_path else {}
        raw = upgrade_tables(stated, str(self.info_path), self, _schemas_of)
        return replace(raw, warnings=(*self._skipped, *raw.warnings))

    def source(self, schema: TableSchema) -> str | None:
        named = [path for path in self._paths if path.stem.casefold() == schema.name]
        found = [path for path in named if path.suffix.casefold() in _SUFFIXES]
        if len(found) > 1:
            raise UserError(f"{self.folder} has both {found[0].name} and {found[1].name}. Keep the one that you mean.")
        if schema.required and not found:
            inner = self.folder / "tables"
            remedy = f"Did you mean {inner}?" if inner.is_dir() else "`crowdtrial export` writes a study's tables."
            raise UserError(f"{self.folder} has no {schema.name}.csv. {remedy}")
        return str(found[0]) if found else None

    def read(self, schema: TableSchema) -> pd.DataFrame:
        path = Path(str(self.source(schema)))

        def count_skipped(rows: Sequence[int], reason: str) -> None:
            self._skipped[f"{path}: {skipped_rows_text(rows, reason)}"] = None

        return read_table_file(path, schema.header, on_skip=count_skipped)


class _FrameReader:
    """DataFrames that were passed in from Python."""

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self._frames = frames

    def source(self, schema: TableSchema) -> str | None:
        if schema.name in self._frames:
            return schema.name
        if schema.required:
            raise UserError(f"There is no {schema.name} table. It needs the columns {', '.join(schema.header)}.")
        return None

    def read(self, schema: TableSchema) -> pd.DataFrame:
        frame = with_checked_header(self._frames[schema.name], schema, schema.name)
        return frame if frame.index.is_unique else frame.reset_index(drop=True)


def _schemas_of(kind: str) -> tuple[TableSchema, ...]:
    return (PARTICIPANTS, *kind_named(kind).schemas, TRIALS, ANSWERS, OVERRIDES, LATE_ACTIONS, AUTOMATION)


def _read_info(path: Path) -> Mapping[str, Any]:
    if path.stat().st_size > MAX_INFO_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_INFO_BYTES // 10**6} MB.")
    try:
        stated = json.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid UTF-8 JSON ({error}). Mend it, or export it again.") from error
    return _json_object(stated, str(path))


def _json_object(stated: object, source: str) -> Mapping[str, Any]:
    if not isinstance(stated, Mapping):
        raise UserError(f"{source} must hold one JSON object, as `crowdtrial export` writes it.")
    return stated


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checked(raw: RawTables, info: StudyInfo) -> Tables:
    """Give every cell its type, and tie every row to its participant and its trial."""
    schemas = _schemas_of(info.kind)
    frames: dict[str, pd.DataFrame] = {}
    for schema in schemas:
        source = raw.sources.get(schema.name, schema.name)
        frame = typed(raw.frames.get(schema.name, pd.DataFrame()), schema, source)
        if schema is PARTICIPANTS:
            frame = _checked_participants(frame, info, source)
        elif "participant" in frame and len(frame):
            known = frames["participants"]["participant"]
            frame = frame.assign(participant=_matched_ids(frame["participant"], known, source))
        if schema is TRIALS:
            frame = _respelt_trials(frame, frames["participants"], info, source)
        if schema is ANSWERS:
            frame = _with_task_rows_marked(frame, info, source)
        frames[schema.name] = frame
    absent = [schema for schema in (ANSWERS, LATE_ACTIONS, AUTOMATION) if schema.name not in raw.frames]
    described = tuple(schema for schema in schemas if schema not in absent)
    tables = Tables(frames, info, raw.sources, schemas=described, warnings=raw.warnings)
    return kind_named(info.kind).tidy(link_to_trials(tables))


def _checked_participants(people: pd.DataFrame, info: StudyInfo, source: str) -> pd.DataFrame:
    ids = people["participant"]
    refuse_first(ids.duplicated(), ids, source, "An earlier row has the same participant. Give each one row.")
    return people.assign(
        task=one_spelling(people["task"]),
        condition=one_spelling(people["condition"], info.group_names),
        status=_checked_status(people["status"], source),
    )


def _respelt_trials(trials: pd.DataFrame, people: pd.DataFrame, info: StudyInfo, source: str) -> pd.DataFrame:
    """Spell names as `study.json` and `participants.csv` do, and mark the blocks that the design has as practice."""
    practice_blocks = {
        (sequence.name, number)
        for sequence in info.sequences
        for number, block in enumerate(sequence.blocks, 1)
        if block.practice
    }
    sequences = trials["participant"].map(people.set_index("participant")["condition"])
    is_practice = pd.MultiIndex.from_arrays([sequences, trials["block"]]).isin(practice_blocks)
    conditions = [condition.name for condition in info.conditions]
    if not info.sequences:
        conditions += list(people["condition"].unique())
    return trials.assign(
        condition=one_spelling(trials["condition"], conditions),
        corpus=one_spelling(trials["corpus"], (corpus.name for corpus in info.corpora)),
        status=_checked_status(trials["status"], source),
        practice=trials["practice"] | is_practice,
    )


def _with_task_rows_marked(answers: pd.DataFrame, info: StudyInfo, source: str) -> pd.DataFrame:
    """Add `of_task`, which tells the answers to the task's own questions from those to questionnaires."""
    names = [question.name for question in info.questions]
    if not names and {"system", "system_a"} & set(answers.columns):
        raise UserError(
            f"{source} compares systems, and no study.json says what its questions are. To make a tables folder:\n"
            f"  crowdtrial import {shlex.quote(source)} --out NEW_FOLDER"
        )
    questions = one_spelling(answers["question"], names)
    of_task = questions.isin(names) & (answers["item"] != "")
    if "position" in answers:  # A questionnaire may have a question called `label` too. Its rows have no position.
        asked_apart = [part.name for page in info.questionnaires for part in page.parts]
        of_task &= ~questions.isin(asked_apart) | (answers["position"] != "")
    return answers.assign(question=questions, of_task=of_task)


def _checked_status(cells: "pd.Series[str]", source: str) -> "pd.Series[str]":
    """Return the statuses in lower case. Refuse a misspelt `complete`, which would leave the person out unnoticed."""
    status = cells.str.normalize("NFKC").str.casefold().replace({"completed": "complete"})
    alike = difflib.get_close_matches("complete", list(status.unique()), n=99, cutoff=0.8)
    misspelt = [word for word in alike if word != "complete" and not word.startswith(("in", "un", "no"))]
    refuse_first(status.isin(misspelt), cells, source, "Did you mean complete?")
    return status


def _matched_ids(cells: "pd.Series[str]", known: "pd.Series[str]", source: str) -> "pd.Series[str]":
    """Return the IDs as the participants table spells them. Refuse one that it lacks."""
    matched = matched_ids(cells, known)
    remedy = "The participants table has nobody of that name. Add or correct it."
    refuse_first(~matched.isin(known), cells, source, remedy)
    return matched
