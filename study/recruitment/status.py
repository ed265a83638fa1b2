"""Report how far a study has come: its quotas, its people and its money."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Study
from crowdtrial.study.participants.quotas import (
    Headcount,
    ItemCount,
    SequenceCounts,
    add_up,
    item_counts,
    quotas_in_force,
)
from crowdtrial.study.participants.standing import Standing, Tally
from crowdtrial.study.payment.rules.admission_limit import affordable_newcomers
from crowdtrial.study.payment.rules.budget import Budget
from crowdtrial.study.payment.rules.plan import make_plan
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.state import ParticipantState
from crowdtrial.study.payment.rules.statements import PaymentResult, PayStatement, pay_statements
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import BatchStage, PaymentState, Route
from crowdtrial.study.workspace import Workspace


@dataclass(frozen=True)
class ParticipantSummary:
    """A summary is one person's row in `status`."""

    participant: str
    role: str
    condition: str
    status: str
    excluded: str
    """This is the reason for the exclusion, or is empty."""
    payment: PaymentResult
    paid_cents: int
    owed_cents: int
    """This is due to them, and has yet to be sent or put on the payout sheet."""
    share_done: float
    """This is how much of the study they did, from 0 to 1."""


@dataclass(frozen=True)
class StudyStatus:
    """This holds everything that `status` and the console show, except scores."""

    study: str
    mode: Mode
    simulated: bool
    marketplace: str
    recruitment: str
    group: str
    """The quotas are for each `condition` or for each `sequence`."""
    conditions: dict[str, SequenceCounts]
    items: dict[str, ItemCount]
    """This has each condition or sequence whose items need a number of raters."""
    pilots: int
    """This many pilot participants have finished."""
    left: dict[str, int]
    """This counts those who came and did not finish, by where they left."""
    turned_away: dict[str, int]
    """This counts those of them who found no place, by the reason."""
    open_places: int
    collected_at: float | None
    """The marketplace was last asked at this time, which is the date of `open_places` and of the money."""
    currency: str
    money: Budget
    charged_cents: int | None
    """This is what the marketplace last said that it had charged, where it says."""
    to_pay_cents: int
    """This much is on a link study's payout sheet, and not recorded as paid."""
    payments: dict[PaymentResult, int]
    frozen_hash: str | None
    people: list[ParticipantSummary]
    unscored: dict[str, str]
    """This says, by pseudonym, why a closed trial does not have its score yet."""


def study_status(workspace: Workspace, now: float) -> StudyStatus:
    """Return the study's status from its own records. The marketplace is not asked."""
    study = _todays_study(workspace)
    snapshot = PaymentSnapshot(workspace.store.records(), study, workspace.study_of, now)
    plan = make_plan(snapshot)
    run = snapshot.run
    paid = {each.participant: each for each in pay_statements(plan)}
    everyone = [person.participant for person in snapshot.people]
    affordable = affordable_newcomers(snapshot, run.cap_cents, plan.dues)
    on_offer = sum(batch.open_places for batch in snapshot.study_batches)
    charges = [batch.charged_cents for batch in snapshot.batches if batch.charged_cents is not None]
    gone = [each for each in plan.states if each.standing not in (Standing.COMPLETE, Standing.WORKING)]
    reasons = [each.person.participant.turned_away for each in gone if each.standing is Standing.TURNED_AWAY]
    owed = Counter[str]()
    for due in plan.dues:
        owed[due.name] += due.cents
    return StudyStatus(
        study=study.name,
        mode=workspace.mode,
        simulated=run.simulated,
        marketplace=study.recruitment.marketplace,
        recruitment=_recruitment_state(snapshot, affordable),
        group=study.group_word,
        conditions=add_up(_headcounts(plan.states), quotas_in_force(study, run)),
        items=item_counts(run),
        pilots=sum(each.role is Role.PILOT and each.code is not None for each in everyone),
        left=dict(Counter(each.whereabouts for each in gone).most_common()),
        turned_away=dict(Counter(reason.value for reason in reasons if reason).most_common()),
        open_places=on_offer if affordable is None or snapshot.policy.tracks_places else min(on_offer, affordable),
        collected_at=max((batch.seen_at for batch in snapshot.batches), default=None),
        currency=snapshot.currency,
        money=plan.budget,
        charged_cents=sum(charges) if charges else None,
        to_pay_cents=_left_to_pay(snapshot),
        payments={result: sum(each.result is result for each in paid.values()) for result in PaymentResult},
        frozen_hash=run.frozen["hash"] if run.frozen else None,
        people=[_summarise(each, paid[each.person.name], owed[each.person.name]) for each in plan.states],
        unscored={person.name: person.unscored for person in snapshot.people if person.unscored},
    )


def _recruitment_state(snapshot: PaymentSnapshot, affordable: int | None) -> str:
    """Return the word for how recruitment stands, given how many newcomers the cap can pay."""
    run = snapshot.run
    if not run.launched:
        return "not launched"
    if run.admitting:
        is_anyone_working = any(person.participant.is_active(snapshot.now) for person in snapshot.people)
        if affordable == 0 and snapshot.shortfall and not is_anyone_working:
            return "out of money"
        return "piloting" if run.piloting else "recruiting"
    stages = {batch.stage for batch in snapshot.study_batches}
    if BatchStage.OPEN in stages:
        return "stopping"
    return "paused" if BatchStage.PAUSED in stages else "stopped"


def _todays_study(workspace: Workspace) -> Study:
    """Read the study file again, since a server may be older than the cap. A half-made edit changes nothing."""
    try:
        return load_study(workspace.folder, workspace.kept_defaults)
    except UserError:
        return workspace.study


def _left_to_pay(snapshot: PaymentSnapshot) -> int:
    if snapshot.policy.moves_money:
        return 0
    forgotten = {person.participant.id for person in snapshot.people if person.is_forgotten}
    listed = (row for row in snapshot.ledger.values() if row.state is PaymentState.PAID and row.route is not Route.HAND)
    return sum(row.cents for row in listed if not row.handed_over and row.participant_id not in forgotten)


def _headcounts(states: list[ParticipantState]) -> Iterator[Headcount]:
    for state in states:
        participant = state.person.participant
        if state.tally and participant.sequence and participant.role is Role.MAIN:
            seats = [] if participant.seat is None else [participant.seat]
            yield Headcount(participant.sequence, seats, state.tally)


def _summarise(state: ParticipantState, statement: PayStatement, owed_cents: int) -> ParticipantSummary:
    participant = state.person.participant
    reason = participant.turned_away if state.standing is Standing.TURNED_AWAY else None
    return ParticipantSummary(
        participant=participant.pseudonym,
        role=participant.role,
        condition=participant.sequence or "",
        status=f"{state.whereabouts} ({reason})" if reason else state.whereabouts,
        excluded=(participant.exclusion_reason or "yes") if state.tally is Tally.EXCLUDED else "",
        payment=statement.result,
        paid_cents=state.paid_cents,
        owed_cents=owed_cents,
        share_done=round(state.share_done, 3),
    )
