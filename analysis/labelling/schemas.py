"""The tables of a labelling study."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.labelling.actions import (
    ACTIONS,
    ANSWER_KEY,
    LABEL,
    LABEL_QUESTION,
    UNSURE,
    final_answers,
    in_order_of_time,
)
from crowdtrial.analysis.outcomes.reliance import SUGGESTION_SHOWN
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.blocks import required_blocks
from crowdtrial.analysis.tables.info import QuestionInfo
from crowdtrial.analysis.tables.model import ANSWERS, PARTICIPANT, Tables
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column, TableSchema, as_text, refuse_first, typed
from crowdtrial.analysis.tables.spelling import (
    matched_to_answers,
    one_class_each,
    one_spelling,
    refuse_unlisted_classes,
    without_missing_codes,
)
from crowdtrial.analysis.tables.upgrade import with_logged_answers
from crowdtrial.config.errors import UserError
from crowdtrial.config.question_types import TYPES
from crowdtrial.config.question_types.options import FIRST, SECOND, TIE
from crowdtrial.config.question_types.spans import Spans
from crowdtrial.files.cells import numbers

MAX_CLASSES = 1000
JUDGE_PREFIX = "judge_"
SYSTEM_COLUMNS = ["system", "system_a", "system_b"]
_PREFERENCES = (FIRST, SECOND, TIE)

_MEASURES = (
    SUGGESTION_SHOWN,
    Column("suggestion_confidence", "The model's confidence, from 0 to 1.", "number", required=False, high=1),
    Column("confidence", "The person's confidence, from 0 to 1.", "number", required=False, high=1),
    Column("attention", "Whether the item is an attention check, and counts for no outcome.", "flag", required=False),
)
_RATING = Column("confidence_rating", "The person's confidence, on a scale that is no probability.", required=False)
_ACTION_MEASURES = (
    *_MEASURES,
    Column("item_seconds", "The time from the item's appearing to this action.", "number", required=False),
)
"""A column of the user's own may have one of these names, so one that does not fit is set aside with a warning."""

ACTIONS_TABLE = TableSchema(
    "actions",
    (
        PARTICIPANT,
        Column("seconds", "Time since the trial began.", "number", required=False),
        Column("action", f"One of {', '.join(ACTIONS)}. By default {LABEL}.", required=False, choices=ACTIONS),
        Column("item", "What was labelled."),
        Column("label", "The class that the participant gave.", blank=True),
        Column("gold", "The item's true class.", required=False),
        Column("suggested", "The model's label, also where it was not shown.", required=False),
        *(replace(column, type="text") for column in _ACTION_MEASURES),
        _RATING,
    ),
    required=False,
)
TASK_ANSWERS = TableSchema(
    "answers",
    (
        *ANSWERS.columns,
        Column("system", "The system whose output was judged.", required=False),
        Column("system_a", "Of a pair, the system whose output was shown first.", required=False),
        Column("system_b", "Of a pair, the system whose output was shown second.", required=False),
        Column("position", "The item's place in the trial, from 1.", "number", required=False),
        Column("seconds", "The time spent on the item, for all its questions together.", "number", required=False),
        Column("gold", "The right answer.", required=False),
        Column("correct", "Whether the answer was near enough to the right one.", "flag", required=False, blank=True),
        Column("suggested", "The model's answer, also where it was not shown.", required=False),
        Column("first_answer", "The answer before the person saw the suggestion.", required=False),
        Column("revised", "Whether the person answered a second time.", "flag", required=False),
        Column("requested", "Whether the person asked for the suggestion.", "flag", required=False),
        *_MEASURES,
        _RATING,
    ),
    required=False,
)
"""The rows of `answers.csv` that answer the task's own questions have these columns, and one for each judge."""
ITEMS = TableSchema(
    "items",
    (
        Column("item", "The item's ID.", blank=True),
        Column("system", "The system, if the row is about one output.", required=False),
        Column("corpus", "The item's corpus, if there are several.", required=False),
        Column("length", "The length of the text, in characters.", "number", required=False),
        Column("word_offsets", "Where each word of a text with spans starts and ends, as JSON.", required=False),
    ),
    required=False,
)
SCHEMAS = (ACTIONS_TABLE, ITEMS)


def tidy(tables: Tables) -> Tables:
    """Check the answers, and gather those to the task's questions, the label included, as the table `task_answers`."""
    if "actions" not in tables.sources and not tables.info.questions:
        raise UserError(
            f"There is no actions table beside {tables.source_of('participants')}, and no study.json that lists "
            "questions. `crowdtrial import` makes a tables folder from a table with a row for each answer."
        )
    actions, warnings = _checked_actions(tables)
    answers = _checked_answers(tables)
    info = tables.info
    if len(actions):
        logged = final_answers(actions).assign(question=LABEL_QUESTION)
        warnings += _disagreements(answers, logged, tables)
        answers, info = with_logged_answers(answers, logged, info)
    items = _checked_items(tables, answers)
    if len(items) and len(answers) and not items["item"].isin(answers["item"]).any():
        example = answers["item"].iloc[0][:60]
        warnings.append(f"{tables.source_of('items')} has none of the items that people answered, such as {example!r}.")
    return replace(
        tables,
        frames={**tables.frames, "actions": actions, "items": items, "task_answers": answers},
        info=info,
        schemas=_described(tables),
        warnings=(*tables.warnings, *warnings),
    )


def judge_columns(answers: pd.DataFrame) -> list[str]:
    """Return the columns that each hold one judge's answers."""
    return [name for name in map(str, answers.columns) if name.startswith(JUDGE_PREFIX)]


def _answer_columns(answers: pd.DataFrame) -> list[str]:
    """Return the columns that hold an answer to the row's question, whoever gave it."""
    own = [name for name in ("answer", "first_answer", "gold", "suggested") if name in answers]
    return [*own, *judge_columns(answers)]


def _described(tables: Tables) -> tuple[TableSchema, ...]:
    """Return the schemas for the codebook, without those of the kind's tables that the folder lacks."""
    present = [schema for schema in tables.schemas if schema not in SCHEMAS or schema.name in tables.sources]
    return tuple(TASK_ANSWERS if schema is ANSWERS and tables.info.questions else schema for schema in present)


def _checked_actions(tables: Tables) -> tuple[pd.DataFrame, list[str]]:
    """Give each class one spelling and each measure its type, and put each trial's rows in order of time."""
    actions = tables["actions"]
    source = tables.source_of("actions")
    classes = _classes(actions[["label", "gold", "suggested"]], tables.info.all_classes, source)
    action = actions["action"].replace("", LABEL)
    warnings = []
    blanked = (action == LABEL) & (actions["label"] != "") & (classes["label"] == "")
    if blanked.any():
        warnings.append(
            f"{source}: the label {actions['label'][blanked].iloc[0]} is read as “not sure”, in "
            f"{count(blanked.sum(), 'row')}. If that is a class, list the classes in study.json."
        )
    actions = actions.assign(action=action.mask((action == LABEL) & (classes["label"] == ""), UNSURE))
    actions[classes.columns] = classes
    actions.loc[actions["action"] == UNSURE, "label"] = ""
    for column in _ACTION_MEASURES:
        schema = TableSchema("", (column,))
        try:
            actions[column.name] = typed(actions[[column.name]], schema, source)[column.name]
        except UserError as error:
            warnings.append(f"{error} The column was not used.")
            actions[column.name] = typed(actions[[]], schema, source)[column.name]
    return in_order_of_time(actions), warnings


def _checked_answers(tables: Tables) -> pd.DataFrame:
    """Return the rows of `answers.csv` that answer the task's questions, each checked by its question's type."""
    source = tables.source_of("answers")
    rows = tables["answers"][tables["answers"]["of_task"]]
    known = [column.name for column in TASK_ANSWERS.columns]
    answers = typed(rows[[name for name in (*known, *judge_columns(rows)) if name in rows]], TASK_ANSWERS, source)
    answers.insert(1, "block", required_blocks(rows, tables["trials"], source))
    never_answers = [*SYSTEM_COLUMNS, _RATING.name]
    answers[never_answers] = _without_na(answers[never_answers])
    is_repeated = answers.duplicated([*ANSWER_KEY, "position"])
    remedy = "An earlier row has this person's answer about it. Keep one, or give each its system or position."
    refuse_first(is_repeated, answers["item"], source, remedy)
    columns = _answer_columns(answers)
    for question in tables.info.questions:
        if question.type not in TYPES:
            raise UserError(
                f"study.json: a question's type cannot be {question.type[:60]!r}. Write {', '.join(TYPES)}."
            )
        is_own = answers["question"] == question.name
        answers.loc[is_own, columns] = _checked_cells(answers.loc[is_own, columns], question, source)
        if question.type == "preference":
            for name in ("system_a", "system_b"):
                refuse_first(is_own & (answers[name] == ""), answers[name], source, "Name both systems of a pair.")
    if "revised" not in rows:
        answers["revised"] = answers["first_answer"] != ""
    answers["first_answer"] = answers["first_answer"].where(answers["revised"], answers["answer"])
    return answers


def _checked_items(tables: Tables, answers: pd.DataFrame) -> pd.DataFrame:
    """Return `items.csv`, with its items and systems spelled as in the answers."""
    items = tables["items"].copy()
    source = tables.source_of("items")
    optional = ["system", "corpus", "word_offsets"]
    items[optional] = _without_na(items[optional], set(tables["trials"]["corpus"].unique()))
    _refuse_unless_passages(items["word_offsets"], source)
    refuse_first(items["length"] % 1 > 0, items["length"], source, "Write a whole number, with no thousands marks.")
    return matched_to_answers(items, answers) if len(items) else items


def _checked_cells(cells: pd.DataFrame, question: QuestionInfo, source: str) -> pd.DataFrame:
    """Return columns of answers to one question as the tables write them. Refuse a cell that its type cannot hold."""
    may_be_any_word = question.type in ("choice", "choices", "text") and not question.options
    cells = _without_na(cells, set(cells["answer"].unique()) if may_be_any_word else question.options)
    if question.type == "choice":
        return one_class_each(cells, question.options)
    for name in map(str, cells):
        if question.is_numeric:
            cells[name] = as_text(numbers(cells, name, source, blank=True))
        elif question.type == "preference":
            spelt = one_spelling(cells[name], _PREFERENCES)
            refuse_first(~spelt.isin([*_PREFERENCES, ""]), cells[name], source, "Write A, B or tie.")
            cells[name] = spelt
        elif question.type == "spans":
            _refuse_unless_passages(cells[name], source)
    return cells


def _without_na(cells: pd.DataFrame, real_values: Collection[str] = ()) -> pd.DataFrame:
    """Empty the cells that R saves as `NA`. Other codes stay, since `null` may be a system or an item's own option."""
    return cells.copy() if "NA" in real_values else cells.mask(cells == "NA", "")


def _refuse_unless_passages(cells: "pd.Series[str]", source: str) -> None:
    for cell in cells.unique():
        try:
            Spans.passages(cell)
        except ValueError:
            refuse_first(cells == cell, cells, source, "Write a JSON list of lists that each have a start and an end.")


def _disagreements(stated: pd.DataFrame, logged: pd.DataFrame, tables: Tables) -> list[str]:
    """Return a warning if someone has edited the log, which changes no result, and not the answers."""
    both = stated.merge(logged, on=[*TRIAL, "question", "item"], suffixes=("", "_logged"))
    changed = [name for name in ("answer", "gold", "suggested") if (both[name] != both[f"{name}_logged"]).any()]
    if not changed:
        return []
    log, answers = tables.source_of("actions"), tables.source_of("answers")
    return [f"{log} and {answers} differ in an item's {changed[0]}. The results come from {answers}."]


def _classes(cells: pd.DataFrame, known: tuple[str, ...], source: str) -> pd.DataFrame:
    """Give each class one spelling. A code such as `NA` is no value, unless it is a class of the study."""
    spelled = one_class_each(without_missing_codes(cells, known), known)
    distinct = spelled["label"].nunique()
    if known:
        for name in cells:
            refuse_unlisted_classes(spelled[name], cells[name], known, source)
    elif distinct > MAX_CLASSES + 1:
        raise UserError(f"{source} has {distinct:,} different labels. The limit is {MAX_CLASSES:,} classes.")
    else:
        _refuse_other_codes(spelled, source)
    return spelled


def _refuse_other_codes(classes: pd.DataFrame, source: str) -> None:
    """Refuse gold labels or suggestions in codes of their own, by which every answer would be wrong."""
    labels = set(classes["label"].unique()) - {""}
    for name in ("gold", "suggested"):
        others = set(classes[name].unique()) - {""}
        if len(labels) > 1 and len(others) > 1 and labels.isdisjoint(others):
            raise UserError(
                f"{source}: no label is written like any value of {name}, such as {min(others)[:60]!r}. Give each "
                "class one name, or list the classes in study.json if they really differ."
            )
