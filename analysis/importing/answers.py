"""From the file's rows to checked answers, each with its person, trial, question and item."""

from dataclasses import dataclass

import pandas as pd

from crowdtrial.analysis.importing.classes import warn_of_misread_columns
from crowdtrial.analysis.importing.columns import FlatTable
from crowdtrial.analysis.importing.judges import judges_rows, with_judges
from crowdtrial.analysis.importing.measures import read_confidences, read_times
from crowdtrial.analysis.importing.options import Remarks
from crowdtrial.analysis.importing.people import assign_pseudonyms, id_masker, read_blocks, read_groups
from crowdtrial.analysis.importing.questions import read_answers
from crowdtrial.analysis.importing.repeats import copies
from crowdtrial.analysis.importing.suggestions import with_unaided
from crowdtrial.analysis.labelling.actions import ACTIONS, JUDGED, LABEL, final_answers, in_order_of_time
from crowdtrial.analysis.labelling.schemas import TASK_ANSWERS, judge_columns
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column
from crowdtrial.files.emails import mask_emails

_FLAGS = ("suggestion_shown", "requested", "attention", "simulated")


@dataclass(frozen=True)
class ImportedAnswers:
    rows: pd.DataFrame
    """A row for each of the file's that is kept. The person's answer is in `label`."""
    table: FlatTable
    """The same rows, as the file has them."""
    types: dict[str, str]
    """The type of each question."""
    key: pd.DataFrame
    """Which worker has which pseudonym. It is empty if no names were replaced."""


def read_rows(table: FlatTable, remarks: Remarks) -> ImportedAnswers:
    """Read and check every row. Whatever is left out is counted in a warning."""
    rows, types = read_answers(table, remarks)
    rows["action"] = table.optional_column(Column("action", "", choices=ACTIONS)) if "action" in table else LABEL
    table, rows = _only(table, rows, ~_unanswered(table, rows, remarks))
    rows = rows.assign(participant=table.ids("participant"), item=table.ids("item"))

    is_judge = judges_rows(table)
    if is_judge.any():
        rows = rows.join(table.cells.filter(["task", "corpus"]))
        preferences = [name for name, kind in types.items() if kind == "preference"]
        people = with_judges(rows[~is_judge], rows[is_judge], table, preferences, remarks)
        table = table.only(~is_judge)
        rows = people.drop(columns=["task", "corpus"], errors="ignore").reset_index(drop=True)

    rows = read_groups(table).join(rows)
    rows["participant"], key = assign_pseudonyms(table, rows["task"], remarks)
    if len(key):
        masked = id_masker(key)
        rows = rows.apply(lambda cells: cells.map({cell: masked(cell) for cell in cells.unique()}))
    is_typed = rows["question"].map(types) == "text"
    for name in rows.columns.intersection(["label", "first_label"]):
        rows[name] = rows[name].mask(is_typed, rows[name][is_typed].map(mask_emails))
    rows["block"] = read_blocks(table, rows, remarks)
    table, rows = _only(table, rows, ~copies(table, rows, remarks))

    rows = _with_flags(table, rows)
    _refuse_missing_systems(table, rows)
    rows = rows.join([read_times(table, rows, remarks), read_confidences(table, remarks)])
    if "position" in table:
        rows["position"] = table.optional_column(Column("position", "", "number", blank=True)).round().astype("Int64")
    warn_of_misread_columns(table, rows, types, remarks)
    rows = with_unaided(table, rows, remarks)
    asked = set(rows["question"])
    return ImportedAnswers(rows, table, {name: kind for name, kind in types.items() if name in asked}, key)


def answers_table(actions: pd.DataFrame) -> pd.DataFrame:
    """Return `answers.csv`: the final answers, without the columns that hold nothing."""
    blanks: dict[str, str | float] = {"gold": "", "suggested": "", "confidence_rating": "", "attention": False}
    for name in ("item_seconds", "confidence", "suggestion_confidence", "suggestion_shown", "position"):
        blanks[name] = float("nan")
    absent = {name: blank for name, blank in blanks.items() if name not in actions}
    actions = in_order_of_time(actions.assign(**absent).astype({"suggestion_shown": "boolean"}))
    answers = final_answers(actions, JUDGED, ["position", *judge_columns(actions)])
    if "item_seconds" in absent:  # A clock shares an item's time among its questions.
        screens = answers.groupby([*TRIAL, *JUDGED[1:]])["seconds"]
        answers = answers.assign(seconds=screens.transform("sum", min_count=1).round(3))
    if actions["seconds"].notna().any():
        answers = answers.sort_values(TRIAL, kind="stable")
    answers["first_answer"] = answers["first_answer"].where(answers["revised"], "")
    columns = ["participant", "block", *(column.name for column in TASK_ANSWERS.columns[1:]), *judge_columns(answers)]
    return answers[[name for name in columns if name in answers and _holds_something(answers[name])]]


def _holds_something(cells: pd.Series) -> bool:
    if cells.dtype == bool:
        return bool(cells.any())
    return bool((cells.dropna().astype(str) != "").any())


def _only(table: FlatTable, rows: pd.DataFrame, kept: "pd.Series[bool]") -> tuple[FlatTable, pd.DataFrame]:
    return table.only(kept), rows[kept].reset_index(drop=True)


def _unanswered(table: FlatTable, rows: pd.DataFrame, remarks: Remarks) -> "pd.Series[bool]":
    is_empty = (rows["label"] == "") & (rows["action"] == LABEL)
    if is_empty.all():
        raise table.options.refusal(f"{table.file_names['label']} is empty in every row.")
    if is_empty.any():
        remarks.warnings.append(
            f"Left out {count(is_empty.sum(), 'row')} with no answer; the first is row {table.first_row(is_empty)}."
        )
    return is_empty


def _with_flags(table: FlatTable, rows: pd.DataFrame) -> pd.DataFrame:
    flags = {name: table.optional_column(Column(name, "", "flag", required=False)) for name in _FLAGS if name in table}
    if "attention" in flags and flags["attention"].mean() > 0.5:
        raise table.options.refusal(
            f"{table.file_names['attention']} marks most rows as attention items, which count for no outcome.",
            ("If it says who passed a check, leave it out", table.options.command(attention="")),
        )
    return rows.assign(**flags)


def _refuse_missing_systems(table: FlatTable, rows: pd.DataFrame) -> None:
    """Refuse an answer without a system, if others to its question have one. An attention item needs none."""
    has_system = rows["system"] != ""
    lacks_one = ~has_system & has_system.groupby(rows["question"]).transform("any")
    if "attention" in rows:
        lacks_one &= ~rows["attention"]
    if lacks_one.any():
        raise table.options.refusal(f"row {table.first_row(lacks_one)} names no system. Fill it in.")
