"""What the model suggested, who saw it, and what they answered before and after."""

import pandas as pd

from crowdtrial.analysis.importing.columns import FlatTable, judged_columns
from crowdtrial.analysis.importing.options import ImportOptions, Remarks
from crowdtrial.analysis.labelling.actions import LABEL, REQUEST
from crowdtrial.analysis.report.wording import count
from crowdtrial.analysis.tables.spelling import (
    one_spelling,
)
from crowdtrial.config.errors import first_few


def with_unaided(table: FlatTable, answers: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Add `suggestion_shown`, and the hidden suggestions of the conditions that are named as unaided."""
    options = table.options
    if "suggested" not in answers:
        if options.unaided:
            remedy = ("Name them", options.command(suggested="NAME"))
            raise options.refusal("--unaided needs the model's labels.", remedy)
        return answers
    conditions = list(answers["condition"].unique())
    named = list(one_spelling(pd.Series(options.unaided, dtype=str), conditions))
    unknown = [name for name in named if name not in conditions]
    if unknown:
        raise options.refusal(f"--unaided names {first_few(unknown)}, and the conditions are {first_few(conditions)}.")
    if not named:
        if len(conditions) > 1:
            _warn_that_none_is_unaided(options, answers, remarks)
        return answers

    has_suggestion = answers["suggested"] != ""
    is_unaided = answers["condition"].isin(named)
    if "suggestion_shown" not in answers:
        answers = answers.assign(suggestion_shown=has_suggestion & ~is_unaided)
    contradicts = answers["suggestion_shown"] & is_unaided
    if contradicts.any():
        row = table.first_row(contradicts)
        raise options.refusal(f"row {row} is in a condition named as unaided, and shows a suggestion.")
    condition_has_suggestions = has_suggestion.groupby(answers["condition"]).transform("any")
    return answers.assign(suggested=_borrowed_suggestions(answers, is_unaided & ~condition_has_suggestions, remarks))


def _warn_that_none_is_unaided(options: ImportOptions, answers: pd.DataFrame, remarks: Remarks) -> None:
    has_suggestions = (answers["suggested"] != "").groupby(answers["condition"]).any()
    without = [str(name) for name in has_suggestions.index[~has_suggestions]]
    if without:
        remarks.warnings.append(
            f"{first_few(without)} has no suggestions, so it has no agreement with the model to compare.\n"
            f"To give it the others' suggestions:\n  {options.command('--unaided', without[0])}"
        )
    elif "suggestion_shown" not in answers and "first_label" not in answers:
        remarks.warnings.append(
            "The file does not say who saw the suggestions, so the report can call nothing their effect. "
            "If a condition saw none, add --unaided CONDITION."
        )


def _borrowed_suggestions(answers: pd.DataFrame, lacking: "pd.Series[bool]", remarks: Remarks) -> "pd.Series[str]":
    """Give the rows that are `lacking` their item's suggestion, if everyone else was given the same one."""
    if not lacking.any():
        return answers["suggested"]
    items = [answers[name] for name in judged_columns(answers)]
    others = answers["suggested"].mask(answers["suggested"] == "").groupby(items)
    found = others.transform("first").where(others.transform("nunique") == 1).fillna("")
    remarks.notes.append(
        f"{(lacking & (found != '')).sum():,} of {count(lacking.sum(), 'unaided answer')} got the suggestion that "
        "other conditions had for the item."
    )
    return answers["suggested"].mask(lacking, found)


def split_into_actions(answers: pd.DataFrame) -> pd.DataFrame:
    """Split a row that holds a first answer or a request, beside the last answer, into a row for each."""
    earlier = []
    untimed = answers.drop(columns=["item_seconds", "confidence", "confidence_rating"], errors="ignore")
    if "suggestion_shown" in untimed:
        untimed = untimed.assign(suggestion_shown=False)
    if "first_label" in answers:
        earlier.append(untimed[untimed["first_label"] != ""].assign(label=untimed["first_label"], action=LABEL))
    if "requested" in answers:
        earlier.append(untimed[untimed["requested"]].assign(label="", action=REQUEST))
    rows = pd.concat([*(part for part in earlier if len(part)), answers]).sort_index(kind="stable")
    return rows[list(answers)].drop(columns=["first_label", "requested"], errors="ignore").reset_index(drop=True)
