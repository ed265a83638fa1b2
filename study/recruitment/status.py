"""Report how far a study has come: its quotas, its people and its money."""

from collections import Counter
from dataclasses import dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study
from crowdtrial.config.modes import Mode
from crowdtrial.config.study import Study
from crowdtrial.study.participants.quotas import SequenceCounts, sequence_counts
from crowdtrial.study.payment.rules.admission_limit import affordable_newcomers
from crowdtrial.study.payment.rules.budget import Budget
from crowdtrial.study.payment.rules.plan import make_plan
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.statements import PaymentResult, PayStatement, pay_statements
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role
from crowdtrial.study.store.money import BatchKind, BatchStage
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


@dataclass(frozen=True)
class StudyStatus:
    """This holds everything that `status` and the dashboard show, except scores."""

    study: str
    mode: Mode
    simulated: bool
    marketplace: str
    recruitment: str
    group: str
    """The quotas are for each `condition` or for each `sequence`."""
    conditions: dict[str, SequenceCounts]
    pilots: int
    """This many pilot participants have finished."""
    left: dict[str, int]
    """This counts those who came and did not finish, by where they left."""
    open_places: int
    collected_at: float | None
    """The marketplace was last asked at this time, which is the date of `open_places` and of the money."""
    currency: str
    money: Budget
    charged_cents: int | None
    """This is what the marketplace last said that it had charged, where it says."""
    payments: dict[PaymentResult, int]
    frozen_hash: str | None
    people: list[ParticipantSummary]
    unscored: dict[str, str]
    """This says, by pseudonym, why a closed trial does not have its score yet."""


def study_status(workspace: Workspace, now: float) -> StudyStatus:
    """Return the study's status from its own records. The marketplace is not asked."""
    study = _todays_study(workspace)
    snapshot = PaymentSnapshot(workspace.store.records(), study, workspace.study_of, now)
    with workspace.store.read() as session:
        conditions = sequence_counts(session, study.quotas, now)
    plan = make_plan(snapshot)
    run = snapshot.run
    paid = {each.participant: each for each in pay_statements(plan)}
    everyone = [person.participant for person in snapshot.people]
    recruiting = [batch for batch in snapshot.batches if batch.kind is not BatchKind.COMPENSATION]
    affordable = affordable_newcomers(snapshot, run.cap_cents, plan.dues)
    on_offer = sum(batch.open_places for batch in recruiting)
    charges = [batch.charged_cents for batch in snapshot.batches if batch.charged_cents is not None]
    if not run.launched:
        state = "not launched"
    elif run.admitting and snapshot.shortfall and affordable == 0 and not any(each.is_active(now) for each in everyone):
        state = "out of money"
    elif run.admitting:
        state = "piloting" if run.piloting else "recruiting"
    else:
        stages = {batch.stage for batch in recruiting}
        if BatchStage.OPEN in stages:
            state = "stopping"
        elif BatchStage.PAUSED in stages:
            state = "paused"
        else:
            state = "stopped"
    exits = [_left_at(each, now) for each in everyone]
    return StudyStatus(
        study=study.name,
        mode=workspace.mode,
        simulated=run.simulated,
        marketplace=study.recruitment.marketplace,
        recruitment=state,
        group=study.group_word,
        conditions=conditions,
        pilots=sum(each.role is Role.PILOT and each.code is not None for each in everyone),
        left=dict(Counter(where for where in exits if where).most_common()),
        open_places=on_offer if affordable is None or snapshot.policy.tracks_places else min(on_offer, affordable),
        collected_at=max((batch.seen_at for batch in snapshot.batches), default=None),
        currency=snapshot.currency,
        money=plan.budget,
        charged_cents=sum(charges) if charges else None,
        payments={result: sum(each.result is result for each in paid.values()) for result in PaymentResult},
        frozen_hash=run.frozen["hash"] if run.frozen else None,
        people=[_summarise(each, now, paid[each.pseudonym]) for each in everyone],
        unscored={person.name: person.unscored for person in snapshot.people if person.unscored},
    )


def _todays_study(workspace: Workspace) -> Study:
    """Read the study file again, since a server may be older than the cap. A half-made edit changes nothing."""
    try:
        return load_study(workspace.folder, workspace.kept_defaults)
    except UserError:
        return workspace.study


def _summarise(participant: Participant, now: float, statement: PayStatement) -> ParticipantSummary:
    excluded = (participant.exclusion_reason or "yes") if participant.excluded else ""
    working = participant.trial if participant.is_active(now) else None
    status = _left_at(participant, now) or (working or participant).status.value
    if working and len(participant.trials) > 1:
        status += f" in block {working.block} of {len(participant.trials)}"
    about = participant.pseudonym, participant.role, participant.sequence or ""
    return ParticipantSummary(*about, status, excluded, statement.result, statement.paid_cents)


def _left_at(participant: Participant, now: float) -> str:
    """Return where someone left the study, or an empty string if they finished or are still working."""
    status = participant.status
    trial = participant.trial
    if status is ParticipantStatus.COMPLETE or participant.is_active(now):
        return ""
    if participant.screened_out and status is not ParticipantStatus.WITHDRAWN:
        return "screened out"
    if participant.gave_back and status is not ParticipantStatus.WITHDRAWN:
        return "gave the place back"
    if trial and status is not ParticipantStatus.WITHDRAWN:
        if len(participant.trials) > 1:
            return f"left {'before' if trial.started_at is None else 'in'} block {trial.block}"
        return "left in the tutorial" if trial.started_at is None else "left in the trial"
    return "has not consented" if status is ParticipantStatus.ARRIVED else status.replace("_", " ")
