"""Have the researcher confirm the pay of reconstructed designs, since their study file may have been edited."""

from collections.abc import Callable

from sqlalchemy import select, update

from crowdtrial.config.errors import UserError
from crowdtrial.config.upgrade import protocol_settings
from crowdtrial.study.designs.design import settings_digest
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.recruitment.market_session import money_lock, read_snapshot
from crowdtrial.study.store.models import OUT_OF_DATE, DesignRow, Participant
from crowdtrial.study.workspace import Workspace

_PROMISED = {
    "score_bonus_cents": "a score bonus of up to {}",
    "best_bonus_cents": "a best-score bonus of {}",
    "compensation_cents": "compensation of at least {}",
    "min_hourly_cents": "your own floor of {} an hour",
}
"""The reward is not among these settings, since each batch has recorded its own."""


def confirm_terms(workspace: Workspace, now: float, confirm: Callable[[str], None]) -> str:
    """Give those with a reconstructed design the pay that the study file has now, and return it in words."""
    with money_lock(workspace):
        snapshot = read_snapshot(workspace, now)
        people = [person for person in snapshot.people if person.participant.design in snapshot.unconfirmed_designs]
        if not people:
            raise UserError("Nobody in this study has terms that need confirming. Leave out --confirm-terms.")
        amounts = _amounts(snapshot, people)
        listed = ", ".join(words.format(snapshot.show(amounts[key])) for key, words in _PROMISED.items())
        confirm(f"Were the {len(people)} people who came under 0.1.0 promised {listed}?")
        _store(workspace, snapshot, amounts)
    return listed


def _amounts(snapshot: PaymentSnapshot, people: list[Person]) -> dict[str, int]:
    """Return the file's amounts, except for those of a protocol that was frozen while these people were coming."""
    payment = snapshot.study.payment.model_dump()
    frozen = snapshot.run.frozen
    if frozen and frozen["at"] <= max(person.participant.arrived_at for person in people):
        advertised = protocol_settings(frozen)["payment"]
        payment |= {key: advertised[key] for key in ("score_bonus_cents", "best_bonus_cents") if key in advertised}
    return {key: payment[key] for key in _PROMISED}


def _store(workspace: Workspace, snapshot: PaymentSnapshot, amounts: dict[str, int]) -> None:
    """Move the people to designs with these amounts, since a stored design is never changed."""
    with workspace.store.write() as session:
        run = workspace.store.run(session, lock=True)
        for row in session.scalars(select(DesignRow).where(DesignRow.hash.in_(snapshot.unconfirmed_designs))).all():
            stored = workspace.study_of(row.hash).payment.model_dump()
            if amounts.items() <= stored.items():
                continue
            settings = row.settings | {"payment": row.settings.get("payment", {}) | amounts}
            name = settings_digest([row.hash, settings])[:16]
            session.add(DesignRow(hash=name, settings=settings, facts=row.facts, reconstructed=True, stored_at=0))
            session.flush()
            session.execute(update(Participant).filter_by(design=row.hash).values(design=name))
        run.terms_confirmed = True
        if run.admission_limit is not None:
            run.admission_limit = OUT_OF_DATE
