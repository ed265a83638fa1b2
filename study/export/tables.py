"""The tables of some participants, and their `study.json`, by the design that they ran. This needs no corpus."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import pandas as pd
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.analysis.tables.info import TABLES_FORMAT
from crowdtrial.config.study import Study
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.design import Design
from crowdtrial.study.designs.variants import facts_of, variants
from crowdtrial.study.export.answers import (
    answer_cells,
    answer_columns,
    answers_table,
    check_results,
    questionnaire_facts,
)
from crowdtrial.study.export.blocks import corpus_facts, corpus_tables, joined_tables, sequence_facts
from crowdtrial.study.export.late import late_tables
from crowdtrial.study.payment.rules.costs import cost_per_participant_cents
from crowdtrial.study.store.log import POSSIBLE_REPEAT, EntryKind
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus, Role, Trial, TrialStatus
from crowdtrial.study.task import TrialLog, runner_of
from crowdtrial.study.trials.automation import automation_tables
from crowdtrial.study.trials.lookup import log_of
from crowdtrial.study.workspace import Workspace

_TRIAL_COLUMNS = (
    *("participant", "block", "condition", "corpus", "status"),
    *("practice", "duration", "outage_seconds", "away_seconds"),
)
_PARTICIPANT_COLUMNS = (
    *("participant", "task", "condition", "status", "simulated"),
    *("outage_seconds", "away_seconds", "consent_version", "consented_at"),
)


def frames(
    session: Session, workspace: Workspace, design: Design, people: Sequence[Participant], now: float
) -> dict[str, pd.DataFrame]:
    """By file stem. Of someone who withdrew, only the condition and the status are left."""
    study, simulated = design.with_todays(workspace.study), workspace.store.run(session).simulated
    rows, trials, overrides = [], [], []
    logs: dict[tuple[int, str], list[TrialLog]] = defaultdict(list)
    blocks = variants(study)
    for person in people:
        row = {
            "participant": person.pseudonym,
            "task": study.name,
            "condition": person.sequence,
            "simulated": simulated,
        }
        if person.status is ParticipantStatus.WITHDRAWN or not person.trial:
            rows.append(row | {"status": "withdrawn"})
            continue
        own = []
        for trial in (trial for trial in person.trials if trial.status is not TrialStatus.WAITING):
            log, block = log_of(session, person, trial), design.block(person.sequence, trial.block)
            logs[trial.block, block.variant].append(log)
            of_task = facts_of(design.facts, block.variant).get("trial", {})
            own.append(_trial_row(trial, log, block.study.task.seconds, study.name, now) | of_task)
            if trial.block == 1:
                row |= check_results(person, workspace.study_of(person.design), log)
        row |= answer_cells(person, workspace.study_of(person.design))
        rows.append(row | _details(person, [each for each in own if not each["practice"]], now))
        trials += own
        if person.override is not None:
            overrides.append((person.pseudonym, person.override, person.override_reason))
    if flagged := {log.pseudonym for group in logs.values() for log in group if POSSIBLE_REPEAT in log.entries}:
        rows = [row | {"possible_repeat": row["participant"] in flagged} for row in rows]
    questions = answer_columns(study)
    columns = dict.fromkeys([*_PARTICIPANT_COLUMNS, *questions, *(column for row in rows for column in row)])
    parts = [
        (number, _of_trials(study.for_block(blocks[variant]), group))
        for (number, variant), group in (logs or {(1, next(iter(blocks))): []}).items()
    ]
    trial_columns = list(trials[0] if trials else _TRIAL_COLUMNS)
    joined = joined_tables(parts, [person.pseudonym for person in people])
    return {
        "participants": pd.DataFrame(rows, columns=list(columns)),
        "trials": pd.DataFrame(trials, columns=trial_columns),
        **corpus_tables(design),
        **joined,
        **answers_table(study, people, joined.get("answers")),
        "overrides": pd.DataFrame(overrides, columns=["participant", "excluded", "reason"]),
    }


def _of_trials(study: Study, logs: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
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


def _trial_row(trial: Trial, log: TrialLog, limit: float, only_corpus: str, now: float) -> Json:
    unfinished = "active" if trial.is_active(now) else "incomplete"
    return {
        "participant": log.pseudonym,
        "block": trial.block,
        "condition": trial.condition,
        "corpus": trial.corpus or only_corpus,
        "status": "complete" if trial.status is TrialStatus.COMPLETE else unfinished,
        "practice": trial.practice,
        "duration": limit,
        "outage_seconds": trial.outage_seconds,
        "away_seconds": _away_seconds(log),
    }


def _details(person: Participant, scored: Sequence[Json], now: float) -> Json:
    unfinished = "active" if person.is_active(now) else "incomplete"
    return {
        "status": "complete" if person.status is ParticipantStatus.COMPLETE else unfinished,
        **{name: round(sum((row[name] for row in scored), 0.0), 3) for name in ("outage_seconds", "away_seconds")},
        "consent_version": person.consent_version,
        "consented_at": person.consented_at
        and datetime.fromtimestamp(person.consented_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        **{f"demographic_{name}": value for name, value in (person.demographics or {}).items()},
    }


def _away_seconds(log: TrialLog) -> float:
    """Time that two hidden tabs both report counts once."""
    total = reached = 0.0
    for start, lasted in sorted((e.seconds, e.data["value"]) for e in log.of(EntryKind.EVENT) if e.name == "away"):
        total += max(start + lasted - max(start, reached), 0)
        reached = max(reached, start + lasted)
    return round(total, 3)


def study_info(session: Session, workspace: Workspace, design: Design, role: Role = Role.MAIN) -> Json:
    """The contents of `study.json`."""
    study, run = design.with_todays(workspace.study), workspace.store.run(session)
    outside = select(Participant.status, func.count()).filter_by(role=role, sequence=None).group_by(Participant.status)
    return {
        "format": TABLES_FORMAT,
        "name": study.name,
        "kind": study.task.kind,
        "preset": study.preset,
        "mode": workspace.mode.value,
        "pilot": role is Role.PILOT,
        "simulated": run.simulated,
        "design": {"hash": design.hash, "reconstructed": design.reconstructed},
        "duration": max(study.task_of(block).seconds for block in variants(study).values() if not block.practice),
        "seed": study.seed,
        **corpus_facts(design, study),
        "task": study.task.model_dump(mode="json"),
        "conditions": [condition.model_dump(mode="json") for condition in study.conditions],
        **sequence_facts(study),
        **questionnaire_facts(study),
        "plan": study.plan.model_dump(mode="json"),
        "frozen": run.frozen,
        "marketplace": study.recruitment.marketplace,
        "currency": policy_for(study.recruitment).currency,
        "cost_per_participant_cents": cost_per_participant_cents(study),
        "not_randomised": dict(sorted((status.value, count) for status, count in session.execute(outside))),
    }
