"""From the store to the tables that `analyze` reads. Nothing here reads the table of workers, or the corpus."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus, Role
from crowdtrial.study.task import TrialLog, runner_of
from crowdtrial.study.trials.lookup import trial_of
from crowdtrial.study.workspace import Workspace
from crowdtrial.tabular.files import write_csv

FORMAT = 1
_ERASED = (ParticipantStatus.WITHDRAWN, ParticipantStatus.FORGOTTEN)
_PARTICIPANT_COLUMNS = (
    *("participant", "task", "condition", "status", "simulated"),
    *("outage_seconds", "away_seconds", "consent_version", "consented_at"),
)


def export(workspace: Workspace, out: Path, now: float, role: Role = Role.MAIN) -> int:
    """Writes the tables of everyone who was given a condition, and returns how many they are."""
    with workspace.store.read() as session:
        randomised = (Participant.mode == workspace.mode, Participant.role == role, Participant.condition.is_not(None))
        people = session.scalars(select(Participant).where(*randomised).order_by(Participant.id)).all()
        tables, info = frames(session, workspace, people, now), study_info(session, workspace, role)
    refuse_to_replace(out, workspace, role)
    out.mkdir(parents=True, exist_ok=True)
    for name, frame in tables.items():
        write_csv(frame, out / f"{name}.csv")
    info["overrides_sha256"] = _digest(out / "overrides.csv")
    (out / "study.json").write_text(json.dumps(info, indent=2) + "\n", encoding="utf-8")
    return len(people)


def refuse_to_replace(out: Path, workspace: Workspace, role: Role = Role.MAIN) -> None:
    """An export replaces only a rehearsal's tables or an earlier export of the same trials, never edited overrides."""
    if not (out / "participants.csv").exists():
        return
    try:
        there = json.loads((out / "study.json").read_text(encoding="utf-8-sig"))
        owner = there["name"], there["mode"], there["pilot"]
    except (OSError, ValueError, LookupError, TypeError):
        raise UserError(
            f"{out} holds tables that crowdtrial did not export. Choose another folder with --out."
        ) from None
    if owner[1] != Mode.REHEARSAL and owner != (workspace.study.name, workspace.mode, role is Role.PILOT):
        raise UserError(
            f"{out} holds other {owner[1]} tables, of the study {owner[0]}. Choose another folder with --out."
        )
    overrides, exported = out / "overrides.csv", there.get("overrides_sha256")
    if exported and overrides.exists() and _digest(overrides) != exported:
        raise UserError(
            f"{overrides} was edited by hand, and an export would replace it. Record its decisions with "
            "`crowdtrial override` and delete the file, or choose another folder with --out."
        )


def _digest(path: Path) -> str:
    """The same whichever line endings the file was copied with."""
    return hashlib.sha256(b"\n".join(path.read_bytes().splitlines())).hexdigest()


def frames(
    session: Session, workspace: Workspace, people: Sequence[Participant], now: float
) -> dict[str, pd.DataFrame]:
    """The tables of these people by file stem. Of someone who withdrew, only the condition and the status are left."""
    study, run = workspace.study, workspace.store.run(session)
    simulated, fixed = run.simulated, (run.task_facts or {}).get("tables", {})
    kept = [person for person in people if person.status not in _ERASED]
    trials = {person.id: trial_of(session, person) for person in kept}
    rows = [
        {"participant": person.pseudonym, "task": study.name, "condition": person.condition, "simulated": simulated}
        | (_details(person, trials[person.id], now) if person.id in trials else {"status": "withdrawn"})
        for person in people
    ]
    questions = [f"survey_{question.name}" for question in study.pages.survey]
    columns = dict.fromkeys([*_PARTICIPANT_COLUMNS, *questions, *(column for row in rows for column in row)])
    events = [
        (trial.pseudonym, entry.seconds, entry.name, *(entry.data.get(name) for name in ("item", "label", "value")))
        for trial in trials.values()
        for entry in trial.of(EntryKind.EVENT)
    ]
    overrides = [(p.pseudonym, p.override, p.override_reason) for p in kept if p.override is not None]
    return {
        "participants": pd.DataFrame(rows, columns=list(columns)),
        **{name: pd.DataFrame(table) for name, table in fixed.items()},
        **runner_of(study).tables(study, list(trials.values())),
        "events": pd.DataFrame(events, columns=["participant", "seconds", "event", "item", "label", "value"]),
        "overrides": pd.DataFrame(overrides, columns=["participant", "excluded", "reason"]),
    }


def _details(person: Participant, trial: TrialLog, now: float) -> Json:
    status = (
        "complete"
        if person.status is ParticipantStatus.COMPLETE
        else "active"
        if person.is_active(now)
        else "incomplete"
    )
    return {
        "status": status,
        "outage_seconds": person.outage_seconds,
        "away_seconds": round(sum((e.data["value"] for e in trial.of(EntryKind.EVENT) if e.name == "away"), 0.0), 3),
        "consent_version": person.consent_version,
        "consented_at": person.consented_at
        and datetime.fromtimestamp(person.consented_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        **{f"survey_{name}": answer for name, answer in (person.survey or {}).items()},
        **{f"demographic_{name}": value for name, value in (person.demographics or {}).items()},
    }


def study_info(session: Session, workspace: Workspace, role: Role = Role.MAIN) -> Json:
    """The contents of `study.json`."""
    from crowdtrial.study.accounting.terms import cost_per_participant_cents

    study, run = workspace.study, workspace.store.run(session)
    outside = (Participant.mode == workspace.mode, Participant.role == role, Participant.condition.is_(None))
    counts = session.execute(select(Participant.status, func.count()).where(*outside).group_by(Participant.status))
    return {
        "format": FORMAT,
        "name": study.name,
        "kind": study.task.kind,
        "preset": study.preset,
        "mode": workspace.mode.value,
        "pilot": role is Role.PILOT,
        "simulated": run.simulated,
        "duration": study.task.seconds,
        "seed": study.seed,
        **{name: fact for name, fact in (run.task_facts or {}).items() if name != "tables"},
        "task": study.task.model_dump(mode="json"),
        "conditions": [condition.model_dump(mode="json") for condition in study.conditions],
        "plan": study.plan.model_dump(mode="json"),
        "frozen": run.frozen,
        "marketplace": study.recruitment.marketplace,
        "currency": study.recruitment.currency,
        "cost_per_participant_cents": cost_per_participant_cents(study),
        "not_randomised": dict(sorted((status.value, count) for status, count in counts)),
    }
