"""Find the pay that a page promises, by the same rules and records that `pay` will use."""

from sqlalchemy import select

from crowdtrial.study.payment.ledger import as_still_on_offer
from crowdtrial.study.payment.rules.matching import match_submissions
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, batch_of
from crowdtrial.study.payment.rules.state import ParticipantState, participant_states
from crowdtrial.study.payment.rules.terms import PayTerms, pay_terms_of
from crowdtrial.study.store.models import VISITOR, Participant, Role
from crowdtrial.study.store.money import BatchKind, BatchRow
from crowdtrial.study.store.records import records_of
from crowdtrial.study.trials.lookup import arrival_of, visits_of
from crowdtrial.study.workspace import Workspace

_BATCHES = select(BatchRow).order_by(BatchRow.number)


def terms_for(workspace: Workspace, participant: Participant) -> PayTerms:
    """Return the pay that this participant is promised."""
    policy = workspace.policy
    with workspace.store.read() as session:
        batches = session.scalars(_BATCHES).all()
        visits = visits_of(session, participant) if batches else ()
        arrival = arrival_of(session, participant) if policy.is_open_link else None
    terms = pay_terms_of(
        workspace.study_of(participant.design),
        batch_of(policy, batches, participant.role, visits) if visits else None,
        pilot=participant.role is Role.PILOT,
        sequence=participant.sequence,
        has_id=not (arrival and arrival.worker.startswith(VISITOR)),
    )
    return as_still_on_offer(workspace, terms)


def bonuses_before(workspace: Workspace, participant: Participant, block: int) -> list[str]:
    """Return the sentences about a block's own bonuses. Most studies have none, and then no record is read."""
    study = workspace.study_of(participant.design)
    if not pay_terms_of(study, pilot=participant.role is Role.PILOT, sequence=participant.sequence).bonuses_vary:
        return []
    return terms_for(workspace, participant).sentences_before(block)


def terms_on_offer(workspace: Workspace) -> PayTerms:
    """Return the pay that a newcomer would be promised."""
    with workspace.store.read() as session:
        pilot = workspace.store.run(session).piloting
        batches = _BATCHES.filter_by(kind=BatchKind.PILOT if pilot else BatchKind.MAIN)
        on_offer = [batch for batch in session.scalars(batches) if not batch.is_over]
    terms = pay_terms_of(workspace.study, on_offer[-1] if on_offer else None, pilot=pilot)
    return as_still_on_offer(workspace, terms)


def state_for(workspace: Workspace, participant: Participant, now: float) -> ParticipantState:
    """Return one participant's state. It reads nobody else's records."""
    with workspace.store.read() as session:
        records = records_of(session, workspace.store.run(session), participant)
    snapshot = PaymentSnapshot(records, workspace.study, workspace.study_of, now)
    [state] = participant_states(snapshot, match_submissions(snapshot))
    return state
