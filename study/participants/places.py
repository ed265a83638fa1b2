"""Work out whether a person holds a place on the marketplace, since anyone could make up its URL parameters."""

from sqlalchemy import bindparam, func, literal, select
from sqlalchemy.orm import Session

from crowdtrial.hits.arrival import Arrival
from crowdtrial.hits.policy import Policy
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role, TrialStatus, Visit, Worker
from crowdtrial.study.store.money import BatchKind, BatchRow, BatchStage, SubmissionRow
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.trials.closing import close_trial

_LEFT = (ParticipantStatus.DECLINED, ParticipantStatus.INCOMPLETE, ParticipantStatus.WITHDRAWN)
_BATCH_IDS = select(BatchRow.id, BatchRow.stage)
_ON_OFFER = RawSql(
    select(BatchRow.id)
    .filter_by(mode=bindparam("mode"), kind=bindparam("kind"), stage=literal(BatchStage.OPEN.value))
    .order_by(BatchRow.number.desc())
)
_ANY_HOLDER = RawSql(select(Visit.id).filter_by(mode=bindparam("mode"), assignment=bindparam("assignment")))


def holds_a_place(session: Session, policy: Policy, visit: Visit, study_has_place: bool) -> bool:
    """Return whether a visitor holds a place of their own, as far as the server can tell.

    An open link gives a place only with the consent page. A batch has no more assignments than places. Where the
    marketplace lists everyone who took a place, that list has the last word.
    """
    if not policy.hides_who_holds_places:
        return policy.lists_unsubmitted or policy.one_link_each or study_has_place
    batch = session.scalar(select(BatchRow).filter_by(id=visit.batch))
    if batch is None or not (batch.open_places or batch.working or batch.is_pending):
        return False
    others = (
        select(func.count(Visit.assignment.distinct()))
        .join(Participant)
        .where(Visit.batch == visit.batch, Visit.assignment != visit.assignment, Participant.held_place)
        .where(Participant.code.is_not(None) | Participant.status.not_in(_LEFT))
    )
    handed_in = select(func.count(SubmissionRow.key)).filter_by(batch=batch.id, listed=True)
    places = batch.working + session.execute(handed_in).scalar_one() if batch.is_over else batch.wanted_places
    return session.execute(others).scalar_one() < places


def names_another_study(store: Store, policy: Policy, arrival: Arrival) -> bool:
    """Return whether an arrival names a batch that is not the study's, on a marketplace that has the places.

    Nobody could pay or ask after such a person, and they would hold a place until their time ran out. While a batch
    is being published, or a restored copy has yet to catch up, the study does not know all of its batches.
    """
    if not policy.tracks_places:
        return False
    with store.read() as session:
        batches = session.execute(_BATCH_IDS).all()
        if not batches or any(name == arrival.batch or stage is BatchStage.INTENDED for name, stage in batches):
            return False
        run = store.run(session)
        return run.copied_at is None or run.reconciled


def batch_on_offer(session: Session, policy: Policy, role: Role) -> str | None:
    """Return the batch that an open link leads to, which is the latest even if the link was posted earlier."""
    if not policy.is_open_link:
        return None
    open_batches = _ON_OFFER.within(session, kind=BatchKind(role.value).value)
    return str(open_batches[0][0]) if open_batches else None


def take_over_assignment(store: Store, policy: Policy, arrival: Arrival, now: float) -> None:
    """Free the place of whoever held this assignment before.

    MTurk does not list returned assignments, but it gives one to the next worker. So its last holder gave it back.
    """
    if not policy.hides_who_holds_places:
        return
    with store.read() as session:
        if not _ANY_HOLDER.within(session, assignment=arrival.assignment):
            return
    holders = select(Visit.participant_id).filter_by(assignment=arrival.assignment, batch=arrival.batch)
    same_worker = (
        select(Worker.key).filter_by(key=store.keys.worker(arrival.worker)).where(Worker.participant_id.in_(holders))
    )
    earlier = select(Participant).filter_by(status=ParticipantStatus.TAKING_PART)
    earlier = earlier.where(Participant.id.in_(holders.filter_by(repeat=False))).order_by(Participant.id)
    with store.write() as session:
        if session.scalar(same_worker):
            return
        for participant in session.scalars(earlier.with_for_update()).all():
            give_back(participant, now)


def give_back(participant: Participant, now: float) -> None:
    """Free a locked participant's place at once.

    A running block is left for the server to end, so that they are still paid for an outage that made them leave.
    """
    participant.gave_back = True
    if participant.trial and participant.trial.status is TrialStatus.TUTORIAL:
        close_trial(participant, now)
