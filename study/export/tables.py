"""Build the tables of some participants, by the design that they ran. This needs no corpus."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import pandas as pd
from sqlalchemy.orm import Session

from crowdtrial.config.study import Study
from crowdtrial.study.designs.design import Design
from crowdtrial.study.designs.variants import facts_of, variants
from crowdtrial.study.export.answers import answer_cells, answer_columns, answers_table, check_results
from crowdtrial.study.export.late_actions import late_tables
from crowdtrial.study.export.scales import scales_table
from crowdtrial.study.participants.standing import Standing, standing_of
from crowdtrial.study.store.log import POSSIBLE_REPEAT, EntryKind
from crowdtrial.study.store.models import Json, Participant, Trial, TrialStatus
from crowdtrial.study.task import TrialLog, runner_of
from crowdtrial.study.trials.automation import automation_tables
from crowdtrial.study.trials.lookup import log_of
from crowdtrial.study.workspace import Workspace

_STATUSES = {Standing.COMPLETE: "complete", Standing.WORKING: "active"}
_TRIAL_COLUMNS = (
    *("participant", "block", "condition", "corpus", "status"),
    *("practice", "duration", "untimed", "outage_seconds", "away_seconds"),
)
_PARTICIPANT_COLUMNS = (
    *("participant", "task", "condition", "status", "simulated"),
    *("outage_seconds", "away_seconds", "consent_version", "consented_at"),
)


def build_tables(
    session: Session, workspace: Workspace, design: Design, people: Sequence[Participant], now: float
) -> dict[str, pd.DataFrame]:
    """Return the tables by file stem. Of someone who withdrew, only the condition and the status are left."""
    study = design.with_todays(workspace.study)
    simulated = workspace.store.run(session).simulated
    rows, trials, overrides = [], [], []
    logs: dict[tuple[int, str], list[TrialLog]] = defaultdict(list)
    for person in people:
        row = {
            "participant": person.pseudonym,
            "task": study.name,
            "condition": person.sequence,
            "simulated": simulated,
        }
        standing = standing_of(person, now)
        if standing is Standing.WITHDRAWN or not person.trial:
            rows.append(row | {"status": "withdrawn"})
            continue
        their_study = workspace.study_of(person.design)
        their_trials = []
        for trial in person.trials:
            if trial.status is TrialStatus.WAITING:
                continue
            log = log_of(session, person, trial)
            block = design.block(person.sequence, trial.block)
            logs[trial.block, block.variant].append(log)
            task_cells = facts_of(design.facts, block.variant).get("trial", {})
            their_trials.append(_trial_row(trial, log, block.study.task.seconds, study.name, standing) | task_cells)
            if trial.block == 1:
                row |= check_results(person, their_study, log)
        row |= answer_cells(person, their_study)
        rows.append(row | _participant_cells(person, their_trials, standing))
        trials += their_trials
        if person.override is not None:
            overrides.append((person.pseudonym, person.override, person.override_reason))

    repeats = {log.pseudonym for group in logs.values() for log in group if POSSIBLE_REPEAT in log.entries}
    if repeats:
        rows = [row | {"possible_repeat": row["participant"] in repeats} for row in rows]
    columns = dict.fromkeys([*_PARTICIPANT_COLUMNS, *answer_columns(study), *(name for row in rows for name in row)])
    from_logs = _tables_of_all_blocks(study, logs, people)
    answers = answers_table(study, people, from_logs.get("answers"))
    return {
        "participants": pd.DataFrame(rows, columns=list(columns)),
        "trials": pd.DataFrame(trials, columns=list(trials[0] if trials else _TRIAL_COLUMNS)),
        **_corpus_tables(design),
        **from_logs,
        **answers,
        **scales_table(study, answers.get("answers")),
        "overrides": pd.DataFrame(overrides, columns=["participant", "excluded", "reason"]),
    }


def _corpus_tables(design: Design) -> dict[str, pd.DataFrame]:
    """Return the tables that are the same for everyone. With several corpora, each row names its own."""
    by_stem = defaultdict(list)
    for variant, block in variants(design.study).items():
        corpus_column = {"corpus": block.corpus} if len(design.study.corpora) > 1 else {}
        for stem, table in facts_of(design.facts, variant).get("tables", {}).items():
            by_stem[stem].append(pd.DataFrame(table).assign(**corpus_column))
    return {stem: _joined(tables, {}) for stem, tables in by_stem.items()}


def _tables_of_all_blocks(
    study: Study, logs: Mapping[tuple[int, str], Sequence[TrialLog]], people: Sequence[Participant]
) -> dict[str, pd.DataFrame]:
    """Return the tables of logs that are keyed by block and variant, in the order of `people` and then of blocks."""
    blocks = variants(study)
    if not logs:  # The tables still need their headers.
        logs = {(1, next(iter(blocks))): []}
    by_stem = defaultdict(list)
    for number, variant in sorted(logs, key=lambda key: key[0]):
        for stem, table in _log_tables(study.for_block(blocks[variant]), logs[number, variant]).items():
            if "participant" in table:
                table.insert(list(table.columns).index("participant") + 1, "block", number)
            by_stem[stem].append(table)
    place_of = {person.pseudonym: place for place, person in enumerate(people)}
    return {stem: _joined(tables, place_of) for stem, tables in by_stem.items()}


def _joined(tables: list[pd.DataFrame], place_of: Mapping[str, int]) -> pd.DataFrame:
    """Join tables of one stem. Rows about people go in order of `place_of`, and any others are listed once."""
    if len(tables) == 1:
        return tables[0]
    columns = list(dict.fromkeys(column for table in tables for column in table.columns))
    filled = [table for table in tables if len(table)]
    whole = pd.concat(filled or tables[:1]).reindex(columns=columns)
    if "participant" not in whole:
        return whole.drop_duplicates(ignore_index=True)
    return whole.sort_values("participant", key=lambda names: names.map(place_of), kind="stable", ignore_index=True)


def _log_tables(study: Study, logs: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    """Return the tables that come from the logs of some trials of one block."""
    events = [
        (log.pseudonym, entry.seconds, entry.name, *(entry.data.get(name) for name in ("item", "label", "value")))
        for log in logs
        for entry in log.of(EntryKind.EVENT)
    ]
    return {
        **runner_of(study).tables(study, logs),
        **late_tables(study, logs),
        **automation_tables(logs),
        "events": pd.DataFrame(events, columns=["participant", "seconds", "event", "item", "label", "value"]),
    }


def _trial_row(trial: Trial, log: TrialLog, limit: float, only_corpus: str, standing: Standing) -> Json:
    unfinished = "active" if standing is Standing.WORKING else "incomplete"
    return {
        "participant": log.pseudonym,
        "block": trial.block,
        "condition": trial.condition,
        "corpus": trial.corpus or only_corpus,
        "status": "complete" if trial.status is TrialStatus.COMPLETE else unfinished,
        "practice": trial.practice,
        "duration": limit,
        "untimed": not trial.timed,
        "outage_seconds": trial.outage_seconds,
        "away_seconds": _away_seconds(log),
    }


def _participant_cells(person: Participant, trials: Sequence[Json], standing: Standing) -> Json:
    """Return a person's status, consent, demographics, and the time that they lost in scored trials."""
    scored = [trial for trial in trials if not trial["practice"]]
    return {
        "status": _STATUSES.get(standing, "incomplete"),
        **{name: round(sum((row[name] for row in scored), 0.0), 3) for name in ("outage_seconds", "away_seconds")},
        "consent_version": person.consent_version,
        "consented_at": _utc_text(person.consented_at),
        **{f"demographic_{name}": value for name, value in (person.demographics or {}).items()},
    }


def _utc_text(time: float | None) -> str | None:
    return None if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _away_seconds(log: TrialLog) -> float:
    """Return the time spent away from the tab. Time that two hidden tabs both report counts once."""
    absences = [(entry.seconds, entry.data["value"]) for entry in log.of(EntryKind.EVENT) if entry.name == "away"]
    total = reached = 0.0
    for start, lasted in sorted(absences):
        total += max(start + lasted - max(start, reached), 0)
        reached = max(reached, start + lasted)
    return round(total, 3)
