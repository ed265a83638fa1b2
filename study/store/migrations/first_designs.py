"""The second half of migration 0003, which needs the study file.

Release 0.1.0 stored no designs, so the migration left everyone a placeholder. This replaces it.
"""

import hashlib
import json
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from crowdtrial.config.load import load_study, parse_stored_study
from crowdtrial.config.study import Study
from crowdtrial.config.upgrade import EARLY_DEFAULTS, protocol_settings
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.store.database import Database
from crowdtrial.study.store.models import OUT_OF_DATE, DesignRow, Json, Participant, Run
from crowdtrial.study.store.money import BatchRow

PLACEHOLDER = "0.1.0"


def reconstruct_designs(database: Database, folder: Path) -> None:
    """Give everyone a design, in every mode at once, before the study file can drift further.

    The best evidence wins: the time limit on a person's own clock, then the frozen protocol, then the file.
    """
    with database.read() as session:
        modes = session.scalars(select(DesignRow.mode).filter_by(hash=PLACEHOLDER)).all()
    for mode in modes:
        in_file = load_study(folder, EARLY_DEFAULTS)
        with database.write(mode) as session:
            run = session.get_one(Run, mode, with_for_update=True)
            placeholder = session.get(DesignRow, (mode, PLACEHOLDER))
            if placeholder:
                _replace(session, placeholder, run, in_file)


def _replace(session: Session, placeholder: DesignRow, run: Run, in_file: Study) -> None:
    study = _as_frozen(in_file, run.frozen) if run.frozen else in_file
    design_by_limit = {study.task.seconds: _store(session, study, placeholder.facts)}
    for participant in session.scalars(select(Participant).filter_by(design=PLACEHOLDER)).all():
        limit = (participant.trial and participant.trial.limit) or study.task.seconds
        if limit not in design_by_limit:
            task = study.task.model_copy(update={"minutes": limit / 60})
            design_by_limit[limit] = _store(session, study.model_copy(update={"task": task}), placeholder.facts)
        participant.design = design_by_limit[limit]
    session.execute(update(BatchRow).values(currency=policy_for(study.recruitment).currency))
    if run.launched:
        run.cap_cents = in_file.payment.budget_cents
        run.admission_limit = OUT_OF_DATE
    session.delete(placeholder)


def _store(session: Session, study: Study, facts: Json) -> str:
    """Store a reconstructed design, and return its hash."""
    settings = study.model_dump(mode="json") | {"defaults": EARLY_DEFAULTS.to_store(study.task.kind)}
    design_hash = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
    session.add(DesignRow(hash=design_hash, settings=settings, facts=facts, reconstructed=True, stored_at=0))
    session.flush()
    return design_hash


def _as_frozen(in_file: Study, frozen: Json) -> Study:
    """Return the study with every setting that the protocol froze in place of the file's."""
    by_key, tables = frozen["design"], protocol_settings(frozen)
    settings = in_file.model_dump(mode="json")
    settings |= {"seed": by_key["seed"], "task": tables["task"], "conditions": tables["conditions"]}
    settings["payment"] |= tables["payment"]
    settings["corpus"]["classes"] = by_key["corpus.classes"]
    marketplace = by_key["recruitment.marketplace"]
    settings["recruitment"]["marketplace"] = marketplace
    if "currency" in settings["recruitment"][marketplace]:
        settings["recruitment"][marketplace]["currency"] = by_key["the currency"]
    return parse_stored_study(settings)
