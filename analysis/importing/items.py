"""`items.csv`: what is known of each item or output, without its text."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.importing.columns import FlatTable, known_names, matching_names
from crowdtrial.analysis.importing.options import Remarks
from crowdtrial.analysis.importing.reading import read_cells
from crowdtrial.analysis.labelling.schemas import judge_columns
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.spelling import (
    matched_to_answers,
    one_spelling,
)
from crowdtrial.config.errors import UserError
from crowdtrial.config.question_types.spans import Spans
from crowdtrial.config.question_types.words import word_offsets
from crowdtrial.files.grids import column_key

_LONGEST_VALUE = 60
"""A column with a longer value holds texts."""
_RESERVED = ["item", "system", "corpus", "length", "text", "participant", "hitid"]
_TEXTS = ("text", "input", "output", "prompt", "source")


def items_table(table: FlatTable, answers: pd.DataFrame, types: Mapping[str, str], remarks: Remarks) -> pd.DataFrame:
    """Return a row for each item or output, with the columns that describe it. `answers` has the rows of `table`."""
    if table.options.items:
        items = _from_items_file(table, table.options.items, answers, remarks)
    else:
        items = _from_own_columns(table, answers, has_spans="spans" in types.values())
    keys = [name for name in ("item", "system", "corpus") if name in items]
    descriptions = [name for name in map(str, items) if name not in keys and _describes_items(items[name])]
    described = items[keys].assign(**{name: one_spelling(items[name]) for name in descriptions})
    if "text" in items:
        described = described.assign(length=items["text"].str.len())
    spans = [name for name, kind in types.items() if kind == "spans"]
    if spans:
        _check_spans(table, answers[answers["question"].isin(spans)], items, keys, remarks)
        words = items["text"].map(lambda text: json.dumps(word_offsets(text)))
        described = described.assign(word_offsets=words)
    return described if described.shape[1] > len(keys) else pd.DataFrame()


def _describes_items(cells: "pd.Series[str]") -> bool:
    """Return whether a column holds numbers or categories that vary, and not texts or further IDs."""
    distinct = cells.nunique()
    if distinct < 2 or str(cells.name).rpartition(".")[2] in _TEXTS or cells.str.len().max() > _LONGEST_VALUE:
        return False
    return distinct < len(cells) or bool(pd.to_numeric(cells, errors="coerce").notna().all())


def _from_own_columns(table: FlatTable, answers: pd.DataFrame, *, has_spans: bool) -> pd.DataFrame:
    """Return the columns that are the same for everyone who judged a thing. With one rater each, that shows nothing."""
    keys = answers[[name for name in ("item", "system", "corpus") if name in table]]
    groups = [keys[name] for name in keys]
    has_several_raters = answers["participant"].groupby(groups).nunique().median() > 1
    columns = table.unused if has_several_raters else table.unused[[]]
    columns = columns.drop(columns=_RESERVED, errors="ignore")
    if "text" in table:
        text = table.cells["text"]
        first_given = text.mask(text == "").groupby(groups).transform("first").fillna("")
        text = text.mask(text == "", first_given)
        if has_spans and (text != first_given).any():
            raise table.options.refusal(
                f"row {table.first_row(text != first_given)} has another text than an earlier row about the same item. "
                "Spans are compared word by word, so give each item one text."
            )
        columns = columns.assign(text=text)
    constant = [name for name in columns if (columns[name].groupby(groups).nunique() == 1).all()]
    return keys.join(columns[constant]).drop_duplicates(list(keys))


def _from_items_file(table: FlatTable, path: Path, answers: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Read the file of items. Its columns have the names that they have among the answers, or plain ones."""
    options = table.options
    cells = read_cells(path, replace(options, header=True), known_names(options), remarks)
    items = cells.frame.reset_index(drop=True)
    for ours in ("item", "system", "corpus", "text"):
        theirs = column_key(options.columns.get(ours, ""))
        matches = [theirs] if theirs in items else matching_names(ours, list(map(str, items)))
        if matches and matches != [ours]:
            items = items.drop(columns=ours, errors="ignore").rename(columns={matches[0]: ours})
    if "item" not in items:
        raise UserError(f"{path} has no column item. {cells.listing}")
    items = matched_to_answers(items, answers)
    twice = items.duplicated([name for name in ("item", "system", "corpus") if name in items])
    if twice.any():
        row = cells.frame.index[twice.to_numpy()][0]
        raise UserError(f"{path}, row {row}: an earlier row has the same item. Give each item or output one row.")
    is_judged = items["item"].isin(answers["item"])
    if not is_judged.any():
        raise UserError(f"{path} has none of the items in {options.file}, such as {answers['item'].iloc[0][:60]!r}.")
    judged = answers["item"][~answers["attention"]] if "attention" in answers else answers["item"]
    lacking = judged[~judged.isin(items["item"])].nunique()
    if lacking:
        remarks.warnings.append(f"The file of items lacks {count(lacking, 'item')} that people judged.")
    return items[is_judged].drop(columns=["participant", "length"], errors="ignore")


def _check_spans(
    table: FlatTable, answers: pd.DataFrame, items: pd.DataFrame, keys: list[str], remarks: Remarks
) -> None:
    """Refuse passages that have no text, or run past its end. Warn of offsets that seem to be for another text."""
    options = table.options
    texts = items.reindex(columns=[*keys, "text"])
    shared_keys = [name for name in keys if name in answers]
    text = answers[shared_keys].merge(texts.drop_duplicates(shared_keys), "left", shared_keys)["text"]
    text.index = answers.index
    if text.isna().any():
        without_items = replace(options, items=None)
        raise options.refusal(
            f"spans are compared word by word, and the item in row {table.first_row(text.isna())} has no text.",
            ("If a column has the texts", options.command(text="NAME")),
            ("If another file has them, in the columns item and text", without_items.command("--items", "FILE")),
        )
    for name in answers.columns.intersection(["label", "gold", "suggested", *judge_columns(answers)]):
        last_end = answers[name].map(lambda cell: max((end for _, end, _ in Spans.passages(cell)), default=0))
        runs_over = last_end > text.str.len()
        if runs_over.any():
            raise options.refusal(
                f"a passage in row {table.first_row(runs_over)} ends after its text. Offsets count characters from 0, "
                "and the end is not included."
            )
    words_of = {each: word_offsets(each) for each in text.unique()}
    cells = zip(answers["label"], text, strict=True)
    splits = [bool(Spans.cutting_words(answer, words_of[each])) for answer, each in cells]
    if any(splits):
        remarks.warnings.append(
            f"In {count(sum(splits), 'answer')}, a passage starts or ends inside a word, and counts as all of it; the "
            f"first is row {table.first_row(pd.Series(splits, answers.index))}. Check that offsets count characters "
            "from 0, without the spaces that a CSV or xlsx cell starts with, and that the end is not included."
        )
