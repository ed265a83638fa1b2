"""One spelling for a name, a class or an ID that people and their programs write in several ways."""

import re
from collections.abc import Collection, Iterable
from textwrap import shorten

import pandas as pd

from crowdtrial.analysis.tables.schema import refuse_first
from crowdtrial.config.question_types.base import name_key
from crowdtrial.files.cells import MISSING_VALUE_CODES


def without_point(text: str) -> str:
    """Write `1.0` as `1`. Programs save whole numbers with a point when their column has a gap."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def one_spelling(cells: "pd.Series[str]", preferred: Iterable[str] = ()) -> "pd.Series[str]":
    """Give one spelling to names that differ only in case, spacing, Unicode form or a final full stop.

    It is the preferred spelling, or else the commonest. Two preferred names stay apart, however alike.
    """
    preferred = list(preferred)
    rarest_first = cells.value_counts().index[::-1]
    spelling_of = {_spelling_key(name): name for name in [*rarest_first, *preferred]}
    respelt = {name: name if name in preferred else spelling_of[_spelling_key(name)] for name in rarest_first}
    return cells.map(respelt).astype(str)


def one_class_each(cells: pd.DataFrame, preferred: Iterable[str] = ()) -> pd.DataFrame:
    """Give a class one spelling in all the columns. `1.0` is the class `1`."""
    if cells.empty:
        return cells
    stated = list(preferred)
    every = pd.Series(cells.to_numpy().ravel(), dtype=str)
    whole = {cell: cell if cell in stated else without_point(cell) for cell in every.unique()}
    spelled = one_spelling(every.map(whole), stated).to_numpy().reshape(cells.shape)
    return pd.DataFrame(spelled, cells.index, cells.columns, dtype=str)


def without_missing_codes(cells: pd.DataFrame, real_values: Iterable[str] = ()) -> pd.DataFrame:
    """Empty each cell that has a code for no value, such as R's `NA`, unless that is one of the `real_values`."""
    return cells.mask(cells.isin(MISSING_VALUE_CODES.difference(real_values)), "")


def refuse_unlisted_classes(
    classes: "pd.Series[str]", as_written: "pd.Series[str]", listed: Collection[str], source: str
) -> None:
    """Refuse a class that is not among those that `study.json` lists."""
    remedy = f"study.json lists the classes {shorten(', '.join(listed), 300, placeholder=' and more')}."
    refuse_first(~classes.isin([*listed, ""]), as_written, source, remedy)


def matched_ids(cells: "pd.Series[str]", known: Iterable[str]) -> "pd.Series[str]":
    """Spell each ID as the known one that it stands for. A cell that fits none of them, or several, stays as it is.

    An ID may differ as a name may, or have lost its leading zeros or gained a `.0` in a spreadsheet.
    """
    known = set(known)
    unknown = set(cells.unique()) - known - {""}
    if not unknown:
        return cells
    with_key: dict[str, list[str]] = {}
    for name in known - {""}:
        with_key.setdefault(_id_key(name), []).append(name)
    candidates = {cell: with_key.get(_id_key(cell), []) for cell in unknown}
    respelt = {cell: names[0] for cell, names in candidates.items() if len(names) == 1}
    return cells.map(lambda cell: respelt.get(cell, cell))


def matched_to_answers(items: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Return a table of items with its `item` and any `system` spelled as the answers spell them."""
    answered = {"item": answers["item"], "system": answers.filter(["system", "system_a", "system_b"]).melt()["value"]}
    matched = {}
    for column in items.columns.intersection(list(answered)):
        without_a_row = set(answered[column].unique()) - set(items[column].unique())
        matched[column] = matched_ids(items[column], without_a_row)
    return items.assign(**matched)


def _spelling_key(name: str) -> str:
    return name_key(name) or name


def _id_key(name: str) -> str:
    return without_point(_spelling_key(name)).lstrip("0")
