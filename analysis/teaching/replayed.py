"""Original tables beside their replay: what the interface gave, and what the learner gave."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from crowdtrial.analysis.report.model import Chapter, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    Headings,
    coverage,
    findings,
    interval,
    listed,
    number,
    p_value,
    results,
    rows,
    shown,
    signed,
    table_of,
    with_interval,
)
from crowdtrial.analysis.stats.contrasts import contrast
from crowdtrial.analysis.tables.cohort import original_of
from crowdtrial.analysis.teaching.outcomes import OUTCOMES, Teachers

CAUTION = (
    "A replay keeps the actions that people took. Under another learner, or without some of their actions, they would "
    "have been shown other queries and might have acted differently, so it does not predict a study run that way."
)


def replayed(tasks: Sequence[Teachers]) -> Chapter:
    replays = [task for task in tasks if task.cohort.info.replay]
    if not replays:
        return Chapter([], [])
    cohorts = [task.cohort for task in tasks]
    pairs = [
        (task, replay) for replay in replays for task in tasks if task.cohort is original_of(replay.cohort, cohorts)
    ]
    blocks: list[SectionContent] = [f"This section covers {listed(replay.title for replay in replays)}.", Note(CAUTION)]
    if len(pairs) < len(replays):
        blocks.append(Note("To compare a replay with its original, give both folders to crowdtrial analyze."))
    changes = table_of(
        (row for pair in pairs for row in _changes(*pair)),
        "task condition outcome n original replayed difference low high p",
    )
    parts = table_of(
        (row for pair in pairs for row in _parts(*pair)),
        "task a b outcome total interface interface_low interface_high learner learner_low learner_high",
    )
    level = coverage(*(task.alpha for task in tasks))
    outcome = listed(dict.fromkeys(OUTCOMES[original.primary] for original, _ in pairs)) or "accuracy"
    by_condition: Headings = {
        "Condition": "condition",
        "People": "n",
        "Original": lambda row: number(row.original),
        "Replayed": lambda row: number(row.replayed),
        "Change": lambda row: signed(row.difference),
        f"{level} interval": lambda row: interval(row.low, row.high),
        "p": lambda row: p_value(row.p),
    }
    by_pair: Headings = {
        "Comparison": lambda row: f"{row.a} − {row.b}",
        "As run": lambda row: signed(row.total),
        "From the interface": lambda row: with_interval(
            row.interface, row.interface_low, row.interface_high, sign=True
        ),
        "From the learner": lambda row: with_interval(row.learner, row.learner_low, row.learner_high, sign=True),
    }
    blocks += [
        Table(
            "replay",
            f"The {outcome} of the same people, as run and replayed.",
            changes,
            shown(changes, by_condition),
            "The intervals and tests are paired, and not adjusted.",
        ),
        Table(
            "interface_and_learner",
            "Each difference between conditions, split into what the interface gave and what the learner gave.",
            parts,
            shown(parts, by_pair),
            f"The interface's part is the difference that is left when both conditions use the replay's learner. The "
            f"learner's part is the rest. Another learner would give another split. The intervals cover {level}.",
        ),
    ]
    said = [(replay.title, text) for original, replay in pairs for text in _findings(original, replay, changes, parts)]
    caution = replays[-1].title, "a replay reuses people's actions. In a real trial they would have seen other queries."
    section = ReportSection("Interface or learner?", blocks)
    return Chapter(findings([*said, caution]), [section], results=f"{results(said)} {CAUTION}")


def _paired(original: Teachers, replay: Teachers) -> dict[str, pd.DataFrame]:
    outcome = original.primary
    both = original.analysed.assign(before=original.analysed[outcome], after=replay.analysed[outcome])
    both = both.dropna(subset=["before", "after"]).assign(change=lambda people: people["after"] - people["before"])
    return {name: people for name in original.cohort.conditions if len(people := both[both["condition"] == name])}


def _changes(original: Teachers, replay: Teachers) -> Iterator[dict[str, object]]:
    for condition, people in _paired(original, replay).items():
        yield {
            "task": replay.name,
            "condition": condition,
            "outcome": original.primary,
            "n": len(people),
            "original": people["before"].mean(),
            "replayed": people["after"].mean(),
            **asdict(contrast([people["change"]], [1], original.alpha)),
        }


def _parts(original: Teachers, replay: Teachers) -> Iterator[dict[str, object]]:
    """Only a replay of every action under one learner can make this split."""
    how, people = replay.cohort.info.replay, _paired(original, replay)
    for a, b in original.pairs if how and how.learner and not how.without else ():
        if a in people and b in people:
            interface = contrast([people[a]["after"], people[b]["after"]], [1, -1], original.alpha)
            learner = contrast([people[a]["change"], people[b]["change"]], [-1, 1], original.alpha)
            yield (
                {"task": replay.name, "a": a, "b": b, "outcome": original.primary}
                | {"total": interface.difference + learner.difference}
                | {"interface": interface.difference, "interface_low": interface.low, "interface_high": interface.high}
                | {"learner": learner.difference, "learner_low": learner.low, "learner_high": learner.high}
            )


def _findings(original: Teachers, replay: Teachers, changes: pd.DataFrame, parts: pd.DataFrame) -> Iterator[str]:
    moves = [f"{signed(row.difference)} in {row.condition}" for row in rows(changes[changes["task"] == replay.name])]
    if moves:
        yield f"{OUTCOMES[original.primary]} changed by {listed(moves)}."
    if splits := rows(parts[parts["task"] == replay.name]):
        widest = max(splits, key=lambda row: abs(row.total))
        yield (
            f"of the {signed(widest.total)} by which {widest.a} differed from {widest.b}, {signed(widest.interface)} "
            f"is left under one learner, and {signed(widest.learner)} went with the learner."
        )
