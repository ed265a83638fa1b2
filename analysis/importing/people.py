"""Who answered, under which name, and in which trials."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

import pandas as pd

from crowdtrial.analysis.cohorts import MAX_CONDITIONS, MAX_TASKS
from crowdtrial.analysis.importing.columns import JOIN, FlatTable, letters_and_digits
from crowdtrial.analysis.importing.options import Remarks
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.schema import Column
from crowdtrial.analysis.tables.spelling import (
    one_spelling,
)
from crowdtrial.config.errors import UserError, first_few

ONE_CONDITION = "all"
MAX_IMPORTED_BLOCKS = 100
_GENERIC_FILE_NAMES = ("", "answers", "data", "responses", "results")
"""A report cannot call its data by one of these names, as in "the answers data"."""
_SERIAL_NAME = re.compile(r"([^\W\d]{0,12}[ ._#-]?)\d{1,4}(?:\.0)?|[^\W\d_]")
"""A letter, or a small number after a prefix, as in `p12`."""
_MOST_PREFIXES = 3
_TOKENS = (r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", r"[^\W_]+(?:-[^\W_]+){4}", r"[^\W_]+")
"""An email address, a UUID and a word."""
_SHORTEST_MASKED = 8
_MARKETPLACE_COLUMN = re.compile(r"workerid|turk|prolific")
_MOST_NAMED_ORDERS = 24


def read_groups(table: FlatTable) -> pd.DataFrame:
    """Return each answer's `task` and `condition`, and its `corpus` if the file has one."""
    options = table.options
    stem = options.file.name.split(".")[0]
    default_task = "imported" if stem.casefold() in _GENERIC_FILE_NAMES else stem
    found = pd.DataFrame({"task": default_task, "condition": ONE_CONDITION}, table.cells.index)
    for ours, most in (("task", MAX_TASKS), ("condition", MAX_CONDITIONS), ("corpus", MAX_TASKS)):
        if ours in table:
            found[ours] = one_spelling(table.typed_column(Column(ours, "")))
            distinct = found[ours].nunique()
            if distinct > most:
                raise options.refusal(
                    f"{table.file_names[ours]} has {distinct:,} values, and the limit for a {ours} column is {most}.",
                    ("If it means something else, leave it out", options.command(**{ours: ""})),
                )
    return found


def assign_pseudonyms(
    table: FlatTable, task: "pd.Series[str]", remarks: Remarks
) -> tuple["pd.Series[str]", pd.DataFrame]:
    """Return each answer's participant, and the key to those whose names were replaced. Nobody is in two tasks."""
    ids = table.ids("participant")
    distinct = sorted(ids.unique())
    key = pd.DataFrame(columns=["participant", "worker"])
    is_marketplace_column = _MARKETPLACE_COLUMN.search(letters_and_digits(table.file_names["participant"]))
    if is_marketplace_column or not _are_serial_names(distinct):
        width = max(4, len(str(len(distinct))))
        key = pd.DataFrame({"participant": [f"p{n:0{width}}" for n in range(1, len(distinct) + 1)], "worker": distinct})
        ids = ids.map(key.set_index("worker")["participant"])
        kept = f"The key is in {table.options.key}." if table.options.key else "--key FILE would write the key."
        remarks.notes.append(f"The participants' names are replaced by pseudonyms. {kept}")
    twice = task.groupby(ids).transform("nunique") > 1
    if twice.any():
        remarks.notes.append(
            f"{count(ids[twice].nunique(), 'person', 'people')} did several tasks, and each task is analysed by itself."
        )
        ids = ids.mask(twice, ids + "-" + task)
    return ids, key


def _are_serial_names(names: list[str]) -> bool:
    """Return whether the names only number people, as `p1` and `expert_2` do. Any other name may say who someone is."""
    found = [_SERIAL_NAME.fullmatch(name.partition("/")[0]) for name in names]
    prefixes = Counter((match[1] or "").casefold() for match in found if match)
    is_shared = all(times > 1 or len(prefix) <= 1 for prefix, times in prefixes.items())
    return all(found) and is_shared and len(prefixes) <= _MOST_PREFIXES


def id_masker(key: pd.DataFrame) -> Callable[[str], str]:
    """Return a function that puts pseudonyms for IDs in a text. A short ID, or a plain word, could be an answer."""
    known: dict[str, str] = {}
    for pseudonym, whole in key[["participant", "worker"]].to_numpy():
        worker = whole.partition("/")[0].casefold()
        if len(worker) >= _SHORTEST_MASKED and not worker.isalpha():
            known[worker] = pseudonym

    @cache
    def masked(text: str) -> str:
        for token in _TOKENS:
            text = re.sub(token, lambda word: known.get(word[0].casefold(), word[0]), text)
        return known.get(text.casefold(), text)

    return masked


def read_blocks(table: FlatTable, answers: pd.DataFrame, remarks: Remarks) -> "pd.Series[int]":
    """Return each answer's block, from 1. A person's block must have one condition and one corpus."""
    block = _block_numbers(table, answers, remarks) if "block" in table else pd.Series(1, answers.index)
    for ours in ("condition", "corpus"):
        if ours in table:
            mixed = answers[ours].groupby([answers["participant"], block]).transform("nunique") > 1
            if mixed.any():
                raise _mixed_block_error(table, answers, ours, mixed)
    if block.max() > 1 and (answers.groupby("participant")["condition"].nunique() == 1).all():
        remarks.notes.append("Nobody changes condition. Blocks are analysed apart; --column block= would pool them.")
    return block


def _mixed_block_error(table: FlatTable, answers: pd.DataFrame, ours: str, mixed: "pd.Series[bool]") -> UserError:
    options = table.options
    name = table.file_names[ours]
    remedies = [
        (f"If each person was meant to have several, make each {ours} a block", options.command(block=name)),
        (
            f"If they are different people, who are numbered anew in each {ours}",
            options.command(participant=f"{table.file_names['participant']}{JOIN}{name}", **{ours: name}),
        ),
        (f"To analyse the answers without their {ours}", options.command(**{ours: ""})),
    ]
    where = "within one block"
    if "block" not in table:
        where = "and there is no block column"
        remedies.insert(0, ("If a column says which came first", options.command(block="NAME")))
    people = count(answers["participant"][mixed].nunique(), "person has", "people have")
    problem = f"{people} more than one {ours} ({name}) {where}. The first is at row {table.first_row(mixed)}."
    return options.refusal(problem, *remedies)


def _block_numbers(table: FlatTable, answers: pd.DataFrame, remarks: Remarks) -> "pd.Series[int]":
    """Number the blocks by the numbers in their names, or else in the order of each person's rows."""
    name = table.file_names["block"]
    person = answers["participant"]
    cells = one_spelling(table.typed_column(Column("block", "")))
    if cells.groupby(person).nunique().max() > MAX_IMPORTED_BLOCKS:
        raise table.options.refusal(
            f"{name} gives one person over the limit of {MAX_IMPORTED_BLOCKS} blocks.",
            ("If it means something else, leave it out", table.options.command(block="")),
        )
    numbers = pd.to_numeric(cells.str.replace(r"(?i)^(block|session|round|part|phase)[ _-]?", "", regex=True), "coerce")
    if numbers.notna().all() and name not in (table.file_names.get("condition"), table.file_names.get("corpus")):
        if numbers.nunique() <= MAX_IMPORTED_BLOCKS:
            ranks = numbers.rank(method="dense")
        else:
            ranks = numbers.groupby(person).rank("dense")
        if (ranks != numbers).any() and numbers.nunique() > 1:
            remarks.notes.append(f"Blocks are numbered from 1, in the order of {name}.")
        return ranks.astype(int)
    starts = (cells != cells.groupby(person).shift()).groupby(person).cumsum()
    if (starts.groupby(person).max() == cells.groupby(person).nunique()).all():
        remarks.warnings.append(
            f"Each person's blocks ({first_few(cells.unique())}) are numbered in the order of their rows. If that is "
            "not the order in which they were met, disregard what the report says of order."
        )
        return starts.astype(int)
    remarks.notes.append(f"The rows of {name} are mixed, so everyone's blocks are numbered alike, in no true order.")
    return cells.rank(method="dense").astype(int)


def participants_and_trials(answers: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return those two tables. With several blocks, a person's `condition` names their sequence."""
    trials = answers.drop_duplicates(["participant", "block"]).sort_values(["participant", "block"])
    orders = trials.groupby("participant")["condition"].agg(tuple)
    names = orders.map(lambda each: each[0] if len(set(each)) == 1 else " then ".join(each))
    if names.nunique() > max(_MOST_NAMED_ORDERS, trials["condition"].nunique()):
        names = orders.map(lambda each: f"{each[0]} first")
    people = trials.drop_duplicates("participant")
    people = people.assign(condition=people["participant"].map(names), status="complete")
    trials = trials.assign(corpus=trials.get("corpus", trials["task"]), status="complete")
    columns = ["participant", "task", "condition", "status", *(["simulated"] if "simulated" in people else [])]
    return people[columns], trials[["participant", "block", "condition", "corpus", "status"]]
