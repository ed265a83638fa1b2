"""Original tables beside their replay: what the interface gave, and what the learner gave."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from crowdtrial.analysis.outcomes.columns import (
    CONDITION,
    HIGH,
    LOW,
    A,
    B,
    N,
    P,
    estimate_columns,
    frame,
    number_column,
    pair_name,
)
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
from crowdtrial.analysis.report.wording import coverage, interval, listed, rows, signed
from crowdtrial.analysis.stats.contrasts import contrast
from crowdtrial.analysis.tables.cohort import original_of
from crowdtrial.analysis.teaching.outcomes import NAMES_IN_TABLES, OUTCOMES, Teachers

CAUTION = (
    "A replay keeps the actions that people took. Under another learner, or without some of their actions, they would "
    "have been shown other queries and might have acted differently, so it does not predict a study run that way."
)
_SHORT_CAUTION = "a replay reuses people's actions. In a real trial they would have seen other queries."
_OUTCOME = ReportColumn("outcome", "final for final accuracy, or area for the mean over the trial.")
_SPLIT_COLUMNS = (
    TASK,
    A.shown_as("Comparison", pair_name),
    B,
    _OUTCOME,
    ReportColumn("total", "a minus b, as the study was run.", "As run", lambda row: signed(row.total)),
    *estimate_columns("interface", "a minus b, when both use the replay's learner.", "From the interface", sign=True),
    *estimate_columns("learner", "total minus interface.", "From the learner", sign=True),
)


def replayed(tasks: Sequence[Teachers]) -> Chapter:
    """Return the section that compares each replay with its original, or an empty chapter if there is no replay."""
    replays = [task for task in tasks if task.cohort.info.replay]
    if not replays:
        return Chapter([], [])
    cohorts = [task.cohort for task in tasks]
    pairs = [
        (task, replay) for replay in replays for task in tasks if task.cohort is original_of(replay.cohort, cohorts)
    ]
    level = coverage(*(task.alpha for task in tasks))
    changes = _changes_table(pairs, level)
    splits = _splits_table(pairs, level)
    contents: list[SectionContent] = [f"This section covers {listed(each.title for each in replays)}.", Note(CAUTION)]
    if len(pairs) < len(replays):
        contents.append(Note("To compare a replay with its original, give both folders to crowdtrial analyze."))
    findings = [finding for pair in pairs for finding in _findings(*pair, changes.rows, splits.rows)]
    return Chapter(
        [*findings, Finding(replays[-1].title, _SHORT_CAUTION)],
        [ReportSection("Interface or learner?", [*contents, changes, splits])],
        results=[*findings, Finding("", CAUTION)],
    )


def _changes_table(pairs: Sequence[tuple[Teachers, Teachers]], level: str) -> Table:
    columns = (
        TASK,
        CONDITION,
        _OUTCOME,
        N,
        number_column("original", "The mean outcome as the study was run.", "Original"),
        number_column("replayed", "The mean outcome of the same people in the replay.", "Replayed"),
        ReportColumn("difference", "replayed minus original.", "Change", lambda row: signed(row.difference)),
        LOW.shown_as(f"{level} interval", lambda row: interval(row.low, row.high)),
        HIGH,
        P,
    )
    outcome = listed(dict.fromkeys(OUTCOMES[original.primary] for original, _ in pairs)) or "accuracy"
    return Table(
        "replay",
        f"The {outcome} of the same people, as run and replayed.",
        frame((row for pair in pairs for row in _changes(*pair)), columns),
        columns,
        "The intervals and tests are paired, and not adjusted.",
    )


def _splits_table(pairs: Sequence[tuple[Teachers, Teachers]], level: str) -> Table:
    return Table(
        "interface_and_learner",
        "Each difference between conditions, split into what the interface gave and what the learner gave.",
        frame((row for pair in pairs for row in _splits(*pair)), _SPLIT_COLUMNS),
        _SPLIT_COLUMNS,
        "The interface's part is the difference that is left when both conditions use the replay's learner. The "
        f"learner's part is the rest. Another learner would give another split. The intervals cover {level}.",
    )


def _paired(original: Teachers, replay: Teachers) -> dict[str, pd.DataFrame]:
    """Return each condition's people, with their outcome `before` and `after` the replay, and its `change`."""
    outcome = original.primary
    people = original.analysed.assign(before=original.analysed[outcome], after=replay.analysed[outcome])
    people = people.dropna(subset=["before", "after"])
    people["change"] = people["after"] - people["before"]
    by_condition = {name: people[people["condition"] == name] for name in original.cohort.conditions}
    return {name: own for name, own in by_condition.items() if len(own)}


def _changes(original: Teachers, replay: Teachers) -> Iterator[dict[str, object]]:
    for condition, people in _paired(original, replay).items():
        yield {
            "task": replay.name,
            "condition": condition,
            "outcome": NAMES_IN_TABLES[original.primary],
            "n": len(people),
            "original": people["before"].mean(),
            "replayed": people["after"].mean(),
            **asdict(contrast([people["change"]], [1], original.alpha)),
        }


def _splits(original: Teachers, replay: Teachers) -> Iterator[dict[str, object]]:
    """Split each difference into the interface's part and the learner's, if every action is replayed by one learner."""
    settings = replay.cohort.info.replay
    if not settings or not settings.learner or settings.without:
        return
    people = _paired(original, replay)
    for a, b in original.pairs:
        if a not in people or b not in people:
            continue
        interface = contrast([people[a]["after"], people[b]["after"]], [1, -1], original.alpha)
        learner = contrast([people[a]["change"], people[b]["change"]], [-1, 1], original.alpha)
        yield {
            "task": replay.name,
            "a": a,
            "b": b,
            "outcome": NAMES_IN_TABLES[original.primary],
            "total": interface.difference + learner.difference,
            "interface": interface.difference,
            "interface_low": interface.low,
            "interface_high": interface.high,
            "learner": learner.difference,
            "learner_low": learner.low,
            "learner_high": learner.high,
        }


def _findings(original: Teachers, replay: Teachers, changes: pd.DataFrame, splits: pd.DataFrame) -> Iterator[Finding]:
    moves = [f"{signed(row.difference)} in {row.condition}" for row in rows(changes[changes["task"] == replay.name])]
    if moves:
        yield Finding(replay.title, f"{OUTCOMES[original.primary]} changed by {listed(moves)}.")
    own = rows(splits[splits["task"] == replay.name])
    if own:
        widest = max(own, key=lambda row: abs(row.total))
        yield Finding(
            replay.title,
            f"{widest.a} differed from {widest.b} by {signed(widest.total)}. Of that, {signed(widest.interface)} came "
            f"from the interface, since it remains with one learner for both, and {signed(widest.learner)} from the "
            "learner.",
        )
