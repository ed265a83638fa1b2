"""Models that the file lists among its people. Their answers become judges' columns, and are never pooled."""

import re
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.importing.columns import FlatTable, judged_columns
from crowdtrial.analysis.importing.options import Remarks, each_as
from crowdtrial.analysis.labelling.schemas import JUDGE_PREFIX
from crowdtrial.analysis.report.wording import count
from crowdtrial.config.errors import first_few
from crowdtrial.config.question_types.options import Preference
from crowdtrial.files.grids import column_key

_MODEL_NAME = re.compile(
    r"(?<![a-z0-9])((chat)?gpt(?![a-z])|llm(?![a-z])|deepseek|mixtral|(claude|gemini|gemma|llama|mistral|qwen)[-_ ]?"
    r"(\d(?!\d)|opus|sonnet|haiku|pro|flash|large))|^(model|ai)$|^judge_[a-z]{2}",
    re.IGNORECASE,
)


def judges_rows(table: FlatTable) -> "pd.Series[bool]":
    """Return a mask of the rows by the judges that the options name. Refuse a model's name if they name none."""
    options = table.options
    ids = table.cells["participant"]
    if not options.judges:
        models = [name for name in ids.unique() if _MODEL_NAME.search(name)]
        if models and len(models) < ids.nunique():
            raise options.refusal(
                f"{first_few(models)} is among the participants, and is named like a model.",
                ("To test it as a judge", options.command(*each_as("--judge", models))),
                ("If everyone is a person", options.command("--judge", "")),
            )
    key_of = {name: column_key(name) for name in ids.unique()}
    wanted = [column_key(name) for name in options.judges if name]
    absent = [name for name in wanted if name not in key_of.values()]
    if absent:
        raise options.refusal(
            f"--judge names {first_few(absent)}, and the participants are {first_few(key_of)}.",
            ("If its answers have a column", replace(options, judges=()).command(**{JUDGE_PREFIX + absent[0]: "NAME"})),
        )
    is_judge = ids.map(key_of).isin(wanted)
    if is_judge.all():
        raise options.refusal("every participant is named as a judge. A judge is compared with people.")
    return is_judge


def with_judges(
    people: pd.DataFrame, judges: pd.DataFrame, table: FlatTable, preferences: list[str], remarks: Remarks
) -> pd.DataFrame:
    """Add a column for each judge, from its own rows. Both frames have `participant`, `label` and what was judged."""
    keys = judged_columns(people)
    for name, own in judges.groupby("participant", sort=False):
        own = own.drop_duplicates([*keys, "label"]).assign(row=lambda rows: rows.index)
        twice = own.duplicated(keys)
        if twice.any():
            raise table.options.refusal(
                f"the judge {name!s} gives a second, different answer in row {table.first_row(twice)}. Keep one, or "
                "give each run a name of its own.",
                ("If a column tells the items apart", table.options.command(item=f"{table.file_names['item']}+NAME")),
            )
        pairs = own[own["question"].isin(preferences)]
        turned = pairs.rename(columns={"system_a": "system_b", "system_b": "system_a"})
        turned["label"] = turned["label"].map(Preference.swapped)
        either_order = pd.concat([own, turned]).drop_duplicates(keys)
        matched = people[keys].merge(either_order[[*keys, "label", "row"]], "left", keys).set_axis(people.index)
        column = JUDGE_PREFIX + column_key(str(name)).removeprefix(JUDGE_PREFIX)
        people = people.assign(**{column: matched["label"].fillna("")})
        unmatched = len(own) - matched["row"].nunique()
        if unmatched:
            remarks.warnings.append(f"Left out {count(unmatched, 'answer')} of {name!s} on what no person judged.")
    return people
