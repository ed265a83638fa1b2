"""Who answered, under which name, and in which trials."""

import re

import pandas as pd

from crowdtrial.analysis.cohorts import MAX_CONDITIONS, MAX_TASKS
from crowdtrial.analysis.importing.columns import Source, squeezed
from crowdtrial.analysis.importing.request import Remarks, some
from crowdtrial.analysis.load import one_spelling
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.schema import Column

ONE_CONDITION = "all"
MAX_BLOCKS = 100
_IDENTIFYING = re.compile(r"\b(A[0-9A-Z]{9,20}|a(?=[a-z]*\d)[0-9a-z]{11,20}|[0-9a-fA-F]{24})\b|[^@\s]@[^@\s]+\.\w")
"""An MTurk ID, a Prolific ID or an email address."""
_MARKETPLACE_COLUMN = re.compile(r"workerid|turk|prolific")
_ORDERS_NAMED = 24


def groups(source: Source) -> pd.DataFrame:
    """Each answer's `task` and `condition`, and its `corpus` if the file has one."""
    request = source.request
    found = pd.DataFrame(
        {"task": request.file.name.split(".")[0] or "study", "condition": ONE_CONDITION}, source.cells.index
    )
    for ours, most in (("task", MAX_TASKS), ("condition", MAX_CONDITIONS), ("corpus", MAX_TASKS)):
        if ours in source:
            found[ours] = one_spelling(source.checked(Column(ours, "")))
            if (distinct := found[ours].nunique()) > most:
                raise request.refusal(
                    f"{source.theirs[ours]} has {distinct:,} values, and the limit for a {ours} column is {most}.",
                    ("If it means something else, leave it out", request.command(**{ours: ""})),
                )
    return found


def pseudonyms(source: Source, task: "pd.Series[str]", remarks: Remarks) -> tuple["pd.Series[str]", pd.DataFrame]:
    """Each answer's participant, and the key to those whose names were replaced. Nobody is in two tasks."""
    ids = source.names("participant")
    distinct = sorted(ids.unique())
    key = pd.DataFrame(columns=["participant", "worker"])
    if _MARKETPLACE_COLUMN.search(squeezed(source.theirs["participant"])) or any(map(_IDENTIFYING.search, distinct)):
        width = max(4, len(str(len(distinct))))
        key = pd.DataFrame({"participant": [f"p{n:0{width}}" for n in range(1, len(distinct) + 1)], "worker": distinct})
        ids = ids.map(key.set_index("worker")["participant"])
        kept = f"The key is in {source.request.key}." if source.request.key else "--key FILE would write the key."
        remarks.notes.append(f"Worker IDs are replaced by pseudonyms. {kept}")
    if (twice := task.groupby(ids).transform("nunique") > 1).any():
        remarks.notes.append(
            f"{count(ids[twice].nunique(), 'person', 'people')} did several tasks, and each task is analysed by itself."
        )
        ids = ids.mask(twice, ids + "-" + task)
    return ids, key


def masked(cells: "pd.Series[str]", workers: "pd.Series[str]") -> "pd.Series[str]":
    """`workers` has each ID's pseudonym, which takes its place wherever someone typed it or an item is named by it."""
    known = {str(worker).casefold(): name for worker, name in workers.items() if _IDENTIFYING.search(str(worker))}
    words = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|[^\W_]+")
    return cells.map({cell: words.sub(lambda m: known.get(m[0].casefold(), m[0]), cell) for cell in cells.unique()})


def blocks(source: Source, answers: pd.DataFrame, remarks: Remarks) -> "pd.Series[int]":
    """Each answer's block, from 1. A person's block has one condition and one corpus."""
    block = _numbered(source, answers, remarks) if "block" in source else pd.Series(1, answers.index)
    for ours in (name for name in ("condition", "corpus") if name in source):
        values = answers[ours].groupby([answers["participant"], block])
        if (mixed := values.transform("nunique") > 1).any():
            request, name = source.request, source.theirs[ours]
            people = count(answers["participant"][mixed].nunique(), "person has", "people have")
            where = "within one block" if "block" in source else "and there is no block column"
            raise request.refusal(
                f"{people} more than one {ours} ({name}) {where}. The first is at row {source.row(mixed)}.",
                *[("If a column says which came first", request.command(block="NAME"))]
                if "block" not in source
                else [],
                (f"If each person was meant to have several, make each {ours} a block", request.command(block=name)),
                (f"To analyse the answers without their {ours}", request.command(**{ours: ""})),
            )
    if block.max() > 1 and (answers.groupby("participant")["condition"].nunique() == 1).all():
        remarks.notes.append("Nobody changes condition. Blocks are analysed apart; --column block= would pool them.")
    return block


def _numbered(source: Source, answers: pd.DataFrame, remarks: Remarks) -> "pd.Series[int]":
    name, person = source.theirs["block"], answers["participant"]
    cells = one_spelling(source.checked(Column("block", "")))
    if cells.groupby(person).nunique().max() > MAX_BLOCKS:
        raise source.request.refusal(
            f"{name} gives one person over the limit of {MAX_BLOCKS} blocks.",
            ("If it means something else, leave it out", source.request.command(block="")),
        )
    numbers = pd.to_numeric(cells.str.replace(r"(?i)^(block|session|round|part|phase)[ _-]?", "", regex=True), "coerce")
    if numbers.notna().all() and name not in (source.theirs.get("condition"), source.theirs.get("corpus")):
        ranks = (
            numbers.rank(method="dense") if numbers.nunique() <= MAX_BLOCKS else numbers.groupby(person).rank("dense")
        )
        if (ranks != numbers).any() and numbers.nunique() > 1:
            remarks.notes.append(f"Blocks are numbered from 1, in the order of {name}.")
        return ranks.astype(int)
    starts = (cells != cells.groupby(person).shift()).groupby(person).cumsum()
    if (starts.groupby(person).max() == cells.groupby(person).nunique()).all():
        remarks.warnings.append(
            f"Each person's blocks ({some(cells.unique())}) are numbered in the order of their rows. If that is not "
            "the order in which they were met, disregard what the report says of order."
        )
        return starts.astype(int)
    remarks.notes.append(f"The rows of {name} are mixed, so everyone's blocks are numbered alike, in no true order.")
    return cells.rank(method="dense").astype(int)


def participants(answers: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """participants.csv and trials.csv. With several blocks, a person's `condition` names their sequence."""
    trials = answers.drop_duplicates(["participant", "block"]).sort_values(["participant", "block"])
    met = trials.groupby("participant")["condition"].agg(tuple)
    names = met.map(lambda each: each[0] if len(set(each)) == 1 else " then ".join(each))
    if names.nunique() > max(_ORDERS_NAMED, trials["condition"].nunique()):
        names = met.map(lambda each: f"{each[0]} first")
    people = trials.drop_duplicates("participant")
    people = people.assign(condition=people["participant"].map(names), status="complete")
    trials = trials.assign(corpus=trials.get("corpus", trials["task"]), status="complete")
    order = ["participant", "task", "condition", "status", *(["simulated"] if "simulated" in people else [])]
    return people[order], trials[["participant", "block", "condition", "corpus", "status"]]
