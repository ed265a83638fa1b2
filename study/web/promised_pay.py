"""Find the pay that a page promises. It comes from the same batch that `pay` will use."""

from sqlalchemy import select

from crowdtrial.study.payment.rules.dues import pay_for_leaving
from crowdtrial.study.payment.rules.snapshot import batch_of
from crowdtrial.study.payment.rules.terms import PayTerms, pay_terms_of
from crowdtrial.study.store.models import Participant, Role
from crowdtrial.study.store.money import BatchKind, BatchRow
from crowdtrial.study.trials.lookup import visits_of
from crowdtrial.study.workspace import Workspace

_BATCHES = select(BatchRow).order_by(BatchRow.number)


def terms_for(workspace: Workspace, participant: Participant) -> PayTerms:
    """Return the pay that this participant is promised."""
    with workspace.store.read() as session:
        batches = session.scalars(_BATCHES).all()
        visits = visits_of(session, participant)
    batch = batch_of(workspace.policy, batches, participant.role, visits) if visits else None
    study = workspace.study_of(participant.design)
    return pay_terms_of(study, batch, pilot=participant.role is Role.PILOT, sequence=participant.sequence)


def terms_on_offer(workspace: Workspace) -> PayTerms:
    """Return the pay that a newcomer would be promised."""
    with workspace.store.read() as session:
        pilot = workspace.store.run(session).piloting
        batches = _BATCHES.filter_by(kind=BatchKind.PILOT if pilot else BatchKind.MAIN)
        on_offer = [batch for batch in session.scalars(batches) if not batch.is_over]
    return pay_terms_of(workspace.study, on_offer[-1] if on_offer else None, pilot=pilot)


def owed_on_leaving(workspace: Workspace, participant: Participant) -> str:
    """Return what someone who left without a code is owed, as text. It is empty if they are owed nothing."""
    if not participant.trial or participant.code or participant.role is Role.PREVIEW:
        return ""
    terms = terms_for(workspace, participant)
    cents = pay_for_leaving(participant, terms)
    return terms.show(cents) if cents else ""
