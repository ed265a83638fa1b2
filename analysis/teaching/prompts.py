"""What people did after a coaching prompt."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes.columns import CONDITION, frame, number_column
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import MISSING, count, percent
from crowdtrial.analysis.teaching.outcomes import Teachers
from crowdtrial.analysis.teaching.schemas import WORD_LABELS

WINDOW = 30
"""A word counts as following a prompt within this many seconds, and before the next prompt."""
_TITLE = "After coaching prompts"
_FOOTNOTE = (
    "To follow a prompt is to label a word for the class that it names or, if it asks for a first word, to "
    f"volunteer any, within {WINDOW} s and before the next prompt. The last column is of all words in that time."
)


def _words_for_class(row: Any) -> str:
    return MISSING if pd.isna(row.to_class) else f"{row.to_class:.0f} / {row.words_after}"


_COLUMNS = (
    TASK,
    CONDITION,
    ReportColumn("prompt", "neglected_class or first_word.", "Prompt", lambda row: row.prompt.replace("_", " ")),
    ReportColumn("prompts", "How many such prompts were shown.", "Shown"),
    ReportColumn("people", "How many people saw one."),
    ReportColumn(
        "followed",
        "Prompts after which the word that they asked for came in time.",
        "Followed",
        lambda row: f"{row.followed} ({percent(row.followed / row.prompts)})",
    ),
    ReportColumn(
        "people_followed",
        "People who followed at least one.",
        "People who ever followed",
        lambda row: f"{row.people_followed} / {row.people}",
    ),
    number_column("median_seconds", "The median time to follow one.", "Median seconds", 1),
    ReportColumn("words_after", "All word labels in the time after those prompts."),
    ReportColumn(
        "to_class",
        "How many of them went to the class that the prompt named.",
        "Words for that class",
        _words_for_class,
    ),
)


def after_prompts(tasks: Sequence[Teachers]) -> Chapter:
    """Return the section on coaching prompts, or an empty chapter if no condition has coaching."""
    summaries = frame((row for task in tasks for row in _summaries(task)), _COLUMNS)
    if summaries.empty:
        conditions = [condition for task in tasks for condition in task.cohort.info.conditions]
        if not any(condition.switches.get("coaching") for condition in conditions):
            return Chapter([], [])
        return Chapter([], [ReportSection(_TITLE, [Note("Nobody analysed got a prompt.")])])

    contents: list[SectionContent] = [
        Table("prompts", "What people did after a coaching prompt.", summaries, _COLUMNS, _FOOTNOTE),
        Note("Some of these words would have come anyway. The comparison of conditions tests what coaching changed."),
    ]
    if any(task.cohort.tables.simulated for task in tasks):
        assumed = "Simulated participants follow prompts because they are made to, so any effect is assumed."
        contents.append(Note(assumed))
    findings = []
    for task in tasks:
        own = summaries[summaries["task"] == task.name]
        if len(own):
            prompts = count(own["prompts"].sum(), "coaching prompt")
            text = f"{own['followed'].sum()} of {prompts} were followed within {WINDOW} s."
            findings.append(Finding(task.title, text))
    return Chapter(findings, [ReportSection(_TITLE, contents)], results=findings)


def _summaries(task: Teachers) -> Iterator[dict[str, object]]:
    """Yield a row for each kind of prompt in each condition."""
    events = task.cohort.analysed["events"]
    logged = events[events["event"] == "prompt"].reset_index(drop=True)
    if logged.empty:
        return
    prompts = logged[["participant"]].assign(
        shown_at=logged["seconds"], prompt=logged["item"], named=logged["label"], number=logged.index
    )
    words = _words_after(prompts, task.cohort.analysed["actions"])
    delays = (words["seconds"] - words["shown_at"])[words["asked_for"]]
    prompts["delay"] = delays.groupby(words["number"].astype(int)).min()
    conditions = prompts["participant"].map(task.analysed["condition"])
    for condition in task.cohort.conditions:
        for prompt, own in prompts[conditions == condition].groupby("prompt"):
            followed = own.dropna(subset="delay")
            later = words[words["number"].isin(own["number"])]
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
                "to_class": None if prompt == "first_word" else int(later["asked_for"].sum()),
            }


def _words_after(prompts: pd.DataFrame, actions: pd.DataFrame) -> pd.DataFrame:
    """Return the word labels that came in time after a prompt, each with its prompt and whether it was `asked_for`."""
    words = actions.loc[actions["action"].isin(WORD_LABELS), ["participant", "seconds", "action", "label"]].dropna()
    words = pd.merge_asof(
        words,
        prompts,
        left_on="seconds",
        right_on="shown_at",
        by="participant",
        tolerance=WINDOW,
        allow_exact_matches=False,
    ).dropna(subset="number")
    for_named_class = words["label"] == words["named"]
    volunteered = words["action"] == "volunteer_word"
    return words.assign(asked_for=volunteered.where(words["prompt"] == "first_word", for_named_class))
