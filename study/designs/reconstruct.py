"""Designs for those who took part under 0.1.0, which kept none. The migration left each of them a placeholder."""

from sqlalchemy import select, update

from crowdtrial.config.load import parse_study
from crowdtrial.config.study import Study
from crowdtrial.hits.policy import policy_for
from crowdtrial.study.designs.design import new_design, store_design
from crowdtrial.study.store.database import Database
from crowdtrial.study.store.models import OUT_OF_DATE, DesignRow, Json, Participant, Run
from crowdtrial.study.store.money import BatchRow

PLACEHOLDER = "0.1.0"


def reconstruct_designs(database: Database, today: Study) -> None:
    """In every mode at once, before the file can drift further. The best evidence wins.

    That is the time limit on a person's own clock, then the frozen protocol and the stored facts, then the file.
    """
    with database.read() as session:
        modes = session.scalars(select(DesignRow.mode).filter_by(hash=PLACEHOLDER)).all()
    for mode in modes:
        with database.write(mode) as session:
            run = session.get_one(Run, mode, with_for_update=True)
            if not (placeholder := session.get(DesignRow, (mode, PLACEHOLDER))):
                continue
            study = _as_frozen(today, run.frozen["design"]) if run.frozen else today
            usual = new_design(study, placeholder.facts, reconstructed=True)
            by_limit = {study.task.seconds: usual}
            store_design(session, mode, usual, now=0)
            for participant in session.scalars(select(Participant).filter_by(design=PLACEHOLDER)).all():
                limit = (participant.trial and participant.trial.limit) or study.task.seconds
                if limit not in by_limit:
                    timed = study.model_copy(update={"task": study.task.model_copy(update={"minutes": limit / 60})})
                    by_limit[limit] = new_design(timed, placeholder.facts, reconstructed=True)
                    store_design(session, mode, by_limit[limit], now=0)
                participant.design = by_limit[limit].hash
            session.execute(update(BatchRow).values(currency=policy_for(study.recruitment).currency))
            if run.launched:
                run.cap_cents, run.admission_limit = today.payment.budget_cents, OUT_OF_DATE
            session.delete(placeholder)


def _as_frozen(today: Study, frozen: Json) -> Study:
    def table(prefix: str) -> Json:
        named = {key.removeprefix(prefix): value for key, value in frozen.items() if key.startswith(prefix)}
        return {key: value for key, value in named.items() if "." not in key}

    settings = today.model_dump(mode="json")
    settings |= {"seed": frozen["seed"], "task": table("task.")}
    settings["conditions"] = [table(f"conditions.{name}.") for name in frozen["conditions"]]
    settings["payment"] |= table("payment.")
    settings["corpus"]["classes"] = frozen["corpus.classes"]
    recruitment = settings["recruitment"]
    recruitment["marketplace"] = frozen["recruitment.marketplace"]
    if "currency" in (own := recruitment[recruitment["marketplace"]]):
        own["currency"] = frozen["the currency"]
    return parse_study(settings)
