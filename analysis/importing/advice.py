"""What the model suggested, who saw it, and what they answered before and after."""

import pandas as pd

from crowdtrial.analysis.importing.columns import Source
from crowdtrial.analysis.importing.request import Remarks, some
from crowdtrial.analysis.labelling.schemas import LABEL, REQUEST
from crowdtrial.analysis.load import one_spelling
from crowdtrial.analysis.report.wording import count


def with_unaided(source: Source, answers: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """The answers, with `suggestion_shown` and the hidden suggestions of the conditions that are named as unaided."""
    request, conditions = source.request, list(answers["condition"].unique())
    if "suggested" not in answers:
        if request.unaided:
            raise request.refusal(
                "--unaided needs the model's labels.", ("Name them", request.command(suggested="NAME"))
            )
        return answers
    named = list(one_spelling(pd.Series(request.unaided, dtype=str), conditions))
    if unknown := [name for name in named if name not in conditions]:
        raise request.refusal(f"--unaided names {some(unknown)}, and the conditions are {some(conditions)}.")
    has = answers["suggested"] != ""
    if not named:
        if len(conditions) > 1 and (
            without := [name for name, any_ in has.groupby(answers["condition"]).any().items() if not any_]
        ):
            remarks.warnings.append(
                f"{some(map(str, without))} has no suggestions. To measure how far people agree with ones that they "
                f"never saw, give it the others':\n  {request.command('--unaided', str(without[0]))}"
            )
        elif len(conditions) > 1 and "suggestion_shown" not in answers:
            remarks.warnings.append(
                "The file does not say who saw the suggestions, so the report can call nothing their effect. "
                "If a condition saw none, add --unaided CONDITION."
            )
        return answers
    unaided = answers["condition"].isin(named)
    if "suggestion_shown" not in answers:
        answers = answers.assign(suggestion_shown=has & ~unaided)
    elif (seen := answers["suggestion_shown"] & unaided).any():
        raise request.refusal(f"row {source.row(seen)} is in a condition named as unaided, and shows a suggestion.")
    return answers.assign(
        suggested=_borrowed(answers, unaided & ~has.groupby(answers["condition"]).transform("any"), remarks)
    )


def _borrowed(answers: pd.DataFrame, lacking: "pd.Series[bool]", remarks: Remarks) -> "pd.Series[str]":
    """Rows that are `lacking` get their item's suggestion, if everyone else was given the same one."""
    if not lacking.any():
        return answers["suggested"]
    items = [answers[name] for name in ("task", "corpus", "item") if name in answers]
    others = answers["suggested"].mask(answers["suggested"] == "").groupby(items)
    found = others.transform("first").where(others.transform("nunique") == 1).fillna("")
    remarks.notes.append(
        f"{(lacking & (found != '')).sum():,} of {count(lacking.sum(), 'unaided answer')} got the suggestion that "
        "other conditions had for the item."
    )
    return answers["suggested"].mask(lacking, found)


def one_row_an_action(answers: pd.DataFrame) -> pd.DataFrame:
    """A row that holds a first answer or a request, beside the last answer, becomes a row for each."""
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
