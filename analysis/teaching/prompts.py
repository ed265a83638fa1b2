"""What people did after a coaching prompt."""

from collections.abc import Iterator, Sequence

import pandas as pd

from crowdtrial.analysis.report.model import Chapter, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    MISSING,
    Headings,
    count,
    findings,
    number,
    percent,
    results,
    shown,
    table_of,
)
from crowdtrial.analysis.teaching.outcomes import Teachers
from crowdtrial.analysis.teaching.schemas import WORD_LABELS

WINDOW = 30
"""A word counts as following a prompt within this many seconds, and before the next prompt."""
_PROMPTS = {"neglected_class": "neglected class", "first_word": "first word"}
_COLUMNS = "task condition prompt prompts people followed people_followed median_seconds words_after to_class"


def after_prompts(tasks: Sequence[Teachers]) -> Chapter:
    data = table_of((row for task in tasks for row in _summaries(task)), _COLUMNS)
    if data.empty:
        coached = any(c.switches.get("coaching") for task in tasks for c in task.cohort.info.conditions)
        section = ReportSection("After coaching prompts", [Note("Nobody analysed got a prompt.")])
        return Chapter([], [section] if coached else [])
    headings: Headings = {
        "Condition": "condition",
        "Prompt": lambda row: _PROMPTS.get(row.prompt, row.prompt),
        "Shown": "prompts",
        "Followed": lambda row: f"{row.followed} ({percent(row.followed / row.prompts)})",
        "People who ever followed": lambda row: f"{row.people_followed} / {row.people}",
        "Median seconds": lambda row: number(row.median_seconds, 1),
        "Words for that class": lambda row: (
            MISSING if pd.isna(row.to_class) else f"{row.to_class:.0f} / {row.words_after}"
        ),
    }
    footnote = (
        "To follow a prompt is to label a word for the class that it names or, if it asks for a first word, to "
        f"volunteer any, within {WINDOW} s and before the next prompt. The last column is of all words in that time."
    )
    blocks: list[SectionContent] = [
        Table("prompts", "What people did after a coaching prompt.", data, shown(data, headings), footnote),
        Note("Some of these words would have come anyway. The comparison of conditions tests what coaching changed."),
    ]
    if any(task.cohort.tables.simulated for task in tasks):
        blocks.append(Note("Simulated participants follow prompts because they are made to, so any effect is assumed."))
    said = [
        (
            task.title,
            f"{own['followed'].sum()} of {count(own['prompts'].sum(), 'coaching prompt')} "
            f"were followed within {WINDOW} s.",
        )
        for task in tasks
        if len(own := data[data["task"] == task.name])
    ]
    return Chapter(findings(said), [ReportSection("After coaching prompts", blocks)], results=results(said))


def _summaries(task: Teachers) -> Iterator[dict[str, object]]:
    events, actions = task.cohort.analysed["events"], task.cohort.analysed["actions"]
    shown_at = events[events["event"] == "prompt"].reset_index(drop=True)
    if shown_at.empty:
        return
    prompts = shown_at[["participant"]].assign(
        shown=shown_at["seconds"], prompt=shown_at["item"], named=shown_at["label"], number=shown_at.index
    )
    words = actions.loc[actions["action"].isin(WORD_LABELS), ["participant", "seconds", "action", "label"]].dropna()
    after = pd.merge_asof(
        words,
        prompts,
        left_on="seconds",
        right_on="shown",
        by="participant",
        tolerance=WINDOW,
        allow_exact_matches=False,
    ).dropna(subset="number")
    asked = (after["label"] == after["named"]).where(
        after["prompt"] != "first_word", after["action"] == "volunteer_word"
    )
    prompts["delay"] = (after["seconds"] - after["shown"])[asked].groupby(after["number"].astype(int)).min()
    for condition in task.cohort.conditions:
        for prompt, own in prompts[prompts["participant"].map(task.analysed["condition"]) == condition].groupby(
            "prompt"
        ):
            followed, later = own.dropna(subset="delay"), asked[after["number"].isin(own["number"])]
            yield {
                "task": task.name,
                "condition": condition,
                "prompt": prompt,
                "prompts": len(own),
                "people": own["participant"].nunique(),
                "followed": len(followed),
                "people_followed": followed["participant"].nunique(),
                "median_seconds": followed["delay"].median(),
                "words_after": len(later),
                "to_class": None if prompt == "first_word" else int(later.sum()),
            }
