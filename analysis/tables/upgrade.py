"""Turning older and hand-made tables into today's shape. No other module knows that another shape exists.

Today's shape is what an export writes: a `study.json` that names its `format` and `kind`, a `trials` table, a
`block` column in every other table about trials, and labels in `answers.csv`. Format 1 had one trial for each person,
and no `block`. Format 2 had several blocks. Both had labels only in `actions.csv`. Hand-made tables name no format,
and may leave out any of these.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from crowdtrial.analysis.tables.info import TABLES_FORMAT, QuestionInfo, StudyInfo
from crowdtrial.analysis.tables.model import PARTICIPANT, PER_PERSON
from crowdtrial.analysis.tables.schema import TableSchema, as_text, refuse_first
from crowdtrial.config.errors import UserError
from crowdtrial.config.upgrade import upgrade_plan
from crowdtrial.files.tables import MissingColumnError

_OLDER_FORMATS = (1, 2)
_ADDED_LATER = ("trials", "answers", "items")
"""An older or hand-made folder may have the user's own file under one of these names."""
_ACTIONS = TableSchema("actions", (PARTICIPANT,), required=False)
_ACCURACY = TableSchema("accuracy", (), required=False)


class TableReader(Protocol):
    """The tables that a user gave, as a folder or as DataFrames."""

    def source(self, schema: TableSchema) -> str | None:
        """Return the table's name for messages, or None if it is absent. Refuse if a required table is absent."""

    def read(self, schema: TableSchema) -> pd.DataFrame:
        """Return the table's cells, or raise `MissingColumnError` if it lacks a required column."""


@dataclass(frozen=True)
class RawTables:
    """A study's tables in today's shape, before their cells are checked."""

    info: dict[str, Any]
    """The contents of `study.json`."""
    frames: dict[str, pd.DataFrame]
    sources: dict[str, str]
    """Where each table that was given came from."""
    warnings: tuple[str, ...]


def upgrade_tables(
    stated: Mapping[str, Any],
    info_source: str,
    reader: TableReader,
    schemas_of: Callable[[str], Sequence[TableSchema]],
) -> RawTables:
    """Read the tables, and write out whatever their author took for granted.

    `stated` is what `study.json` holds, and `schemas_of` gives the tables of a kind of task.
    """
    stated_format = _format_of(stated, info_source)
    info = {**stated, "format": TABLES_FORMAT, "kind": _kind_of(stated, reader)}

    frames, sources, misfits = _read_all(reader, schemas_of(info["kind"]))
    if stated_format in _OLDER_FORMATS:
        info = _with_todays_plans(info)
    promises_trials = stated_format not in (None, 1)
    if "trials" in misfits and (promises_trials or any(map(_names_later_blocks, frames.values()))):
        raise misfits["trials"]
    promises_answers = info.get("questionnaires") or info.get("questions")
    if "answers" in misfits and (promises_answers or frames.keys() <= {"participants", "trials"}):
        raise misfits["answers"]
    warnings = [f"{error} The file was not used." for error in misfits.values()]

    if "trials" in frames and (promises_trials or len(frames["trials"])):
        frames = {stem: _with_block_column(stem, frame) for stem, frame in frames.items()}
    else:
        if info["kind"] == "labelling" and "actions" in frames:
            _refuse_merged_blocks(frames["actions"], sources["actions"])
        warnings += _unused_block_warnings(frames, sources)
        frames = _as_one_trial_each(frames)
        sources.pop("trials", None)
        info.pop("sequences", None)
    return RawTables(info, frames, sources, tuple(warnings))


def with_logged_answers(answers: pd.DataFrame, logged: pd.DataFrame, info: StudyInfo) -> tuple[pd.DataFrame, StudyInfo]:
    """Add a labelling study's labels to its answers, as a choice question, if only `actions.csv` has them.

    That is so in formats 1 and 2, and in most hand-made tables. It comes after the cells are checked, so that an error
    names the row of the user's own file. `logged` are the final answers that the log comes to.
    """
    name = logged["question"].iloc[0] if len(logged) else None
    if name is None or (answers["question"] == name).any():
        return answers, info
    texts = answers.columns.difference(logged.columns).intersection(answers.select_dtypes("str").columns)
    labels = logged.assign(**dict.fromkeys(texts, "")).reindex(columns=answers.columns).astype(answers.dtypes)
    others = [question for question in info.questions if question.name != name]
    questions = (QuestionInfo(name=name, type="choice", options=info.all_classes), *others)
    return pd.concat([labels, answers], ignore_index=True), info.model_copy(update={"questions": questions})


def _with_todays_plans(info: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the plan, the frozen plan and the registered plan. What is misshapen is left to be refused."""

    def with_todays_plan(holder: Any) -> Any:
        if not isinstance(holder, dict) or not isinstance(holder.get("plan") or {}, dict):
            return holder
        return holder | {"plan": upgrade_plan(holder.get("plan") or {}, info["kind"])}

    upgraded: dict[str, Any] = with_todays_plan(info)
    return upgraded | {key: with_todays_plan(info[key]) for key in ("frozen", "registration") if key in info}


def _format_of(stated: Mapping[str, Any], source: str) -> int | None:
    number: int | None = stated.get("format")
    if number not in (None, *_OLDER_FORMATS, TABLES_FORMAT):
        raise UserError(
            f"{source}: format is {str(number)[:60]!r}, and this version reads formats 1 to {TABLES_FORMAT}. "
            "If a later version wrote these tables, upgrade crowdtrial."
        )
    return number


def _kind_of(stated: Mapping[str, Any], reader: TableReader) -> str:
    """Return the stated kind. Without one, actions with suggestions and no accuracies are a labelling study's."""
    if stated.get("kind") is not None:
        return str(stated["kind"])
    if reader.source(_ACCURACY) or not reader.source(_ACTIONS):
        return "teaching"
    return "labelling" if "suggested" in reader.read(_ACTIONS) else "teaching"


def _read_all(
    reader: TableReader, schemas: Sequence[TableSchema]
) -> tuple[dict[str, pd.DataFrame], dict[str, str], dict[str, MissingColumnError]]:
    """Return the tables, their sources, and the errors of those that may be a user's own files of the same name."""
    given = {schema: reader.source(schema) for schema in schemas}
    frames, sources, misfits = {}, {}, {}
    for schema, source in given.items():
        if source is None:
            continue
        try:
            frames[schema.name] = reader.read(schema)
        except MissingColumnError as error:
            if schema.required or schema.name not in _ADDED_LATER:
                raise
            misfits[schema.name] = error
        else:
            sources[schema.name] = source
    return frames, sources, misfits


def _as_one_trial_each(frames: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Give each person one trial, as block 1. An answer that names no block was asked once, outside the trial."""
    people = frames["participants"].reindex(columns=["participant", "condition", "status"])
    upgraded = {**frames, "trials": people}
    for stem, frame in upgraded.items():
        if stem == "answers":
            answers = _with_block_column(stem, frame)
            blocks = as_text(answers["block"])
            upgraded[stem] = answers.assign(block=blocks.where(blocks == "", "1"))
        elif _is_about_trials(stem, frame):
            upgraded[stem] = _with_block_column(stem, frame).assign(block="1")
    return upgraded


def _with_block_column(stem: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Add an empty `block` after `participant`, if the table is about trials and has none."""
    if "block" in frame or not _is_about_trials(stem, frame):
        return frame
    frame = frame.copy(deep=False)
    frame.insert(list(frame.columns).index("participant") + 1, "block", "")
    return frame


def _is_about_trials(stem: str, frame: pd.DataFrame) -> bool:
    return "participant" in frame and stem not in PER_PERSON


def _names_later_blocks(frame: pd.DataFrame) -> bool:
    return "block" in frame and not as_text(frame["block"]).isin(["", "1", "1.0"]).all()


def _refuse_merged_blocks(actions: pd.DataFrame, source: str) -> None:
    """Refuse a log in which someone meets an item in two blocks. As one trial, the second would replace the first."""
    if _names_later_blocks(actions):
        visits = actions[["participant", "item", "block"]].apply(as_text).query("block != ''").drop_duplicates()
        remedy = "This person met the item in another block too. List the blocks in trials.csv, or rename the column."
        refuse_first(visits.duplicated(["participant", "item"]), visits["block"], source, remedy)


def _unused_block_warnings(frames: Mapping[str, pd.DataFrame], sources: Mapping[str, str]) -> Iterator[str]:
    for stem, frame in frames.items():
        if _is_about_trials(stem, frame) and _names_later_blocks(frame):
            yield (
                f"{sources[stem]} has a column named block, which was not used: each person is taken to have "
                "had one trial. If they had several, list them in trials.csv."
            )
