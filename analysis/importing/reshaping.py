"""Turning a table with a column for each question, rater, item or system into one with a row for each answer."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

import pandas as pd

from crowdtrial.analysis.importing.columns import JOIN, matching_names
from crowdtrial.analysis.importing.options import ImportOptions, Remarks
from crowdtrial.analysis.importing.reading import FileCells
from crowdtrial.analysis.report.wording import count
from crowdtrial.config.errors import first_few
from crowdtrial.files.grids import cell_text, column_key

_IN_NAMES = ("participant", "question", "item", "system")
_NUMBERED_RATER = re.compile(r"(rater|annotator|coder|worker)_?\d+")
_FOR_ONE_QUESTION = re.compile(r"gold|suggested|first_answer|judge_.+")
_ANSWER = "{answer}"

_Meanings = dict[str, dict[str, str]]
"""For each column of answers, what its name says, such as `{"question": "fluency"}`."""


def one_row_each(options: ImportOptions, cells: FileCells, remarks: Remarks) -> tuple[FileCells, dict[str, str]]:
    """Return the table with a row for each answer, and the names of the columns that this made, by ours.

    A table that has that shape already comes back as it is.
    """
    if sum(map(bool, (options.questions, options.raters, options.wide))) > 1:
        raise options.refusal(
            "give only one of --questions, --raters and --wide. For a column for each rater on each question, give "
            "the pattern of their names, such as --wide '{question}_{participant}'."
        )
    cells = _with_lists_spread(options, cells)
    meanings = _meanings(options, cells)
    if not meanings:
        return cells, {}
    roles = list(next(iter(meanings.values())))
    for ours in (*roles, "label"):
        if options.columns.get(ours):
            raise options.refusal(f"the columns of answers give the {ours}, so leave out --column {ours}=.")
    frame = cells.frame.drop(columns=list(meanings))
    companions = _companions(frame, meanings)
    shared = frame.drop(columns=[name for own in companions.values() for name in own.values()])
    parts = []
    for name, meaning in meanings.items():
        own = {ours: frame[theirs] for ours, theirs in companions.get(meaning.get("question", ""), {}).items()}
        made = {f"{{{ours}}}": value for ours, value in meaning.items()}
        parts.append(shared.assign(**own, **made, **{_ANSWER: cells.frame[name]}))
    answers = pd.concat(parts).fillna("").sort_index(kind="stable")
    if roles != ["question"]:  # A rater's column is empty for the items that others rated.
        answers = answers[answers[_ANSWER] != ""]
    remarks.notes.append(
        f"The answers are in {count(len(meanings), 'column')}, one for each {' and '.join(roles)}: "
        f"{first_few(map(cells.spelling, meanings))}."
    )
    return cells.with_frame(answers), {"label": _ANSWER} | {ours: f"{{{ours}}}" for ours in roles}


def _meanings(options: ImportOptions, cells: FileCells) -> _Meanings:
    taken = {column_key(part) for name in options.columns.values() for part in (name, *name.split(JOIN))}
    free = [str(name) for name in cells.frame if name not in taken]
    if options.wide:
        return _by_pattern(options, cells, free)
    if options.questions:
        return _listed(options, cells, free, "question", options.questions)
    if options.raters:
        return _listed(options, cells, free, "participant", options.raters)
    raters = [name for name in free if _NUMBERED_RATER.fullmatch(name)]
    has_own_columns = any(ours in options.columns or matching_names(ours, free) for ours in ("participant", "label"))
    if len(raters) > 1 and not has_own_columns:
        return {name: {"participant": cells.spelling(name)} for name in raters}
    return {}


def _wanted(given: tuple[str, ...], frame: pd.DataFrame) -> list[str]:
    """Return the names and patterns that an option lists. Commas part them, except within a column's own name."""
    lists = [[each] if column_key(each) in frame else each.split(",") for each in given]
    return [column_key(name) for names in lists for name in names if name.strip()]


def _listed(options: ImportOptions, cells: FileCells, free: list[str], ours: str, given: tuple[str, ...]) -> _Meanings:
    names = []
    for wanted in _wanted(given, cells.frame):
        pattern = wanted.replace("[", "[[]").replace("?", "[?]")
        found = [name for name in free if fnmatchcase(name, pattern) or name.rpartition("#")[0] == wanted]
        if not found:
            raise options.refusal(f"there is no column {wanted[:60]!r}. {cells.listing}")
        names += found
    spelt = {name: cells.spelling(name) for name in names}
    parents = {text.rpartition(".")[0] for text in spelt.values()}
    if len(parents) == 1:  # They are the fields of one object.
        spelt = {name: text.rpartition(".")[2] or text for name, text in spelt.items()}
    return {name: {ours: text} for name, text in spelt.items()}


def _by_pattern(options: ImportOptions, cells: FileCells, free: list[str]) -> _Meanings:
    """Match names to the pattern. Where a name fits in two ways, as `gpt_4_fluency` may, the first part is longest."""
    pieces = re.split(r"\{(\w*)\}", options.wide)
    roles = ["participant" if role == "rater" else role for role in pieces[1::2]]
    if not roles or not set(roles) <= set(_IN_NAMES) or len(set(roles)) < len(roles):
        places = ", ".join(f"{{{ours}}}" for ours in _IN_NAMES)
        raise options.refusal(f"--wide takes a pattern with one or more of {places}, such as 'q_{{item}}'.")
    pattern = re.compile("(.+)".join(map(re.escape, pieces[::2])), re.IGNORECASE)
    plainly_ours = {name for ours in (*_IN_NAMES, "condition", "gold") for name in matching_names(ours, free)}
    meanings = {}
    for name in free:
        found = pattern.fullmatch(cells.spelling(name))
        if found and name not in plainly_ours and not _FOR_ONE_QUESTION.fullmatch(name):
            meanings[name] = dict(zip(roles, found.groups(), strict=True))
    if not meanings:
        raise options.refusal(f"no column fits the pattern {options.wide[:60]}. {cells.listing}")
    return meanings


def _with_lists_spread(options: ImportOptions, cells: FileCells) -> FileCells:
    """Give each rater a column `NAME#1`, `NAME#2` and so on, where `--raters` names a column of lists."""
    frame = cells.frame
    spellings = dict(cells.spellings)
    for name in _wanted(options.raters, frame):
        if name in frame and frame[name].str.startswith("[").any() and len(_wanted(options.raters, frame)) == 1:
            with suppress(ValueError, TypeError, RecursionError):
                lists = [[cell_text(each) for each in json.loads(cell or "[]")] for cell in frame[name]]
                spread = pd.DataFrame(lists, frame.index, dtype=str).fillna("")
                columns = {f"{name}#{place + 1}": spread[place].to_numpy() for place in range(spread.shape[1])}
                spellings |= {key: f"rater{key.rpartition('#')[2]}" for key in columns}
                frame = frame.drop(columns=name).assign(**columns)
    return FileCells(frame, spellings, cells.nested)


def _companions(frame: pd.DataFrame, meanings: _Meanings) -> Mapping[str, dict[str, str]]:
    """Return, for each question, its own columns such as `gold_fluency` and `judge_x_fluency`, by their stems."""
    questions = {meaning["question"] for meaning in meanings.values() if "question" in meaning}
    companions: dict[str, dict[str, str]] = {}
    for name in map(str, frame):
        for question in sorted(questions, key=len, reverse=True):
            stem = name.removesuffix(column_key(question)).rstrip("_.")
            if stem != name and _FOR_ONE_QUESTION.fullmatch(stem):
                companions.setdefault(question, {})[stem] = name
                break
    return companions
