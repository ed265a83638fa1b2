"""Rows in which one person answers the same question about the same thing again."""

import pandas as pd

from crowdtrial.analysis.importing.columns import JOIN, MAX_QUESTIONS, FlatTable
from crowdtrial.analysis.importing.options import Remarks
from crowdtrial.analysis.labelling.actions import ANSWER_KEY
from crowdtrial.analysis.report.wording import count
from crowdtrial.config.errors import UserError, first_few

_FIXED_IN_A_REVISION = ("gold", "text", "position")
"""These columns of ours tell two answers apart, as any unused column does."""


def copies(table: FlatTable, answers: pd.DataFrame, remarks: Remarks) -> "pd.Series[bool]":
    """Return a mask of the rows that only copy an earlier one. Refuse other repeats, unless they are revisions.

    They are revisions if the file is a log of actions, if the options say so, or if no other column tells them apart.
    """
    is_copy = pd.Series(False, answers.index)
    is_repeated = answers.duplicated(ANSWER_KEY, keep=False)
    if not is_repeated.any():
        return is_copy
    group = answers[is_repeated].groupby(ANSWER_KEY).ngroup()
    ours = table.cells[is_repeated]
    unused = table.unused[is_repeated]
    varies = pd.concat([ours, unused], axis=1).groupby(group).transform("nunique") > 1
    is_copy[is_repeated] = ~varies.any(axis=1) & group.duplicated()
    if is_copy.any():
        remarks.warnings.append(f"Left out {count(is_copy.sum(), 'row')} in which every cell repeats an earlier row's.")
    if not table.options.revisions and "action" not in table:
        fixed = {table.file_names[name]: ours[name] for name in _FIXED_IN_A_REVISION if name in table}
        others = unused.assign(**{name: cells.mask(cells == "") for name, cells in fixed.items()})
        telling = [str(name) for name in others if (others[name].groupby(group).nunique() > 1).any()]
        if telling:
            is_distinct = ~is_copy[is_repeated]
            raise _told_apart_error(table, others.loc[is_distinct, telling].fillna(""), group[is_distinct])
    return is_copy


def _told_apart_error(table: FlatTable, telling: pd.DataFrame, group: "pd.Series[int]") -> UserError:
    options = table.options
    names = _fewest_that_tell_apart(telling, group)
    joined = JOIN.join(names)
    remedies = []
    if telling[names].drop_duplicates().shape[0] <= MAX_QUESTIONS and not {*names} & {*table.file_names.values()}:
        if "question" not in table:
            remedies.append((f"If {joined} says what was asked", options.command(question=joined)))
        if "system" not in table and "system_a" not in table:
            remedies.append((f"If {joined} says whose output was judged", options.command(system=joined)))
        if "block" not in table:
            remedies.append((f"If {joined} is a session or a round", options.command(block=joined)))
    remedies.append(("If these are different items", options.command(item=f"{table.file_names['item']}{JOIN}{joined}")))
    remedies.append(("If a later row replaces the earlier one", options.command("--revisions")))
    is_later = group.duplicated()
    problem = (
        f"{count(is_later.sum(), 'row has', 'rows have')} the person and item of an earlier row, and differ from it in "
        f"{first_few(map(str, telling))}. The first is row {table.first_row(is_later)}."
    )
    return options.refusal(problem, *remedies)


def _fewest_that_tell_apart(telling: pd.DataFrame, group: "pd.Series[int]") -> list[str]:
    """Return columns that tell the rows apart as far as all do. Those with few values go before IDs and times."""
    chosen: list[str] = []
    distinct = group.nunique()
    for name in sorted(map(str, telling), key=lambda name: telling[name].nunique()):
        with_it = telling.groupby([group, *chosen, name]).ngroups
        if with_it > distinct:
            chosen.append(name)
            distinct = with_it
    for name in list(chosen):
        others = [each for each in chosen if each != name]
        if telling.groupby([group, *others]).ngroups == distinct:
            chosen = others
    return chosen
