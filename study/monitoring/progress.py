"""The researcher's view of a running study, for `status` and the dashboard. It holds no worker's ID."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.accounting.budget import Budget
from crowdtrial.study.accounting.plan import PaymentResult, make_plan, statements
from crowdtrial.study.accounting.snapshot import read_snapshot
from crowdtrial.study.participants.quotas import Standing, standing
from crowdtrial.study.store.log import EntryKind, read
from crowdtrial.study.store.models import LogRow, Participant, ParticipantStatus, Role
from crowdtrial.study.store.money import BatchKind, BatchStage
from crowdtrial.study.workspace import Workspace

_CURVE_STEPS = 60
_DETAIL_CHARACTERS = 160


@dataclass(frozen=True)
class Attendee:
    participant: str
    role: str
    condition: str
    status: str
    excluded: str
    """The reason, or nothing."""
    payment: PaymentResult
    paid_cents: int


@dataclass(frozen=True)
class Progress:
    study: str
    mode: Mode
    simulated: bool
    marketplace: str
    recruitment: str
    conditions: dict[str, Standing]
    pilots: int
    """How many have finished."""
    left: dict[str, int]
    """Where those who came and did not finish left."""
    open_places: int
    collected_at: float | None
    """When the marketplace was last asked, which is the date of `open_places` and of the money."""
    currency: str
    money: Budget
    payments: dict[PaymentResult, int]
    frozen_hash: str | None
    people: list[Attendee]


def progress_of(workspace: Workspace, now: float) -> Progress:
    """From the study's own records; the marketplace is not asked."""
    study, snapshot = workspace.study, read_snapshot(workspace, now)
    with workspace.store.read() as session:
        conditions = standing(session, workspace.store, study, now)
    plan, run = make_plan(snapshot), snapshot.run
    paid = {outcome.participant: outcome for outcome in statements(plan)}
    trials = [person.trial for person in snapshot.people]
    recruiting = [batch for batch in snapshot.batches if batch.kind is not BatchKind.COMPENSATION]
    if not run.launched:
        state = "not launched"
    elif run.admitting:
        state = "piloting" if run.piloting else "recruiting"
    else:
        stages = {batch.stage for batch in recruiting}
        state = "stopping" if BatchStage.OPEN in stages else "paused" if BatchStage.PAUSED in stages else "stopped"
    return Progress(
        study=study.name,
        mode=workspace.mode,
        simulated=run.simulated,
        marketplace=study.recruitment.marketplace,
        recruitment=state,
        conditions=conditions,
        pilots=sum(trial.role is Role.PILOT and trial.code is not None for trial in trials),
        left=dict(Counter(where for trial in trials if (where := _left_at(trial, now))).most_common()),
        open_places=sum(batch.open_places for batch in recruiting),
        collected_at=max((batch.seen_at for batch in snapshot.batches), default=None),
        currency=study.recruitment.currency,
        money=plan.budget,
        payments={result: sum(outcome.result is result for outcome in paid.values()) for result in PaymentResult},
        frozen_hash=run.frozen["hash"] if run.frozen else None,
        people=[
            _attendee(trial, now, paid[trial.pseudonym].result, paid[trial.pseudonym].paid_cents) for trial in trials
        ],
    )


def _attendee(trial: Participant, now: float, payment: PaymentResult, paid_cents: int) -> Attendee:
    excluded = (trial.exclusion_reason or "yes") if trial.excluded else ""
    status = _left_at(trial, now) or trial.status.value
    return Attendee(trial.pseudonym, trial.role, trial.condition or "", status, excluded, payment, paid_cents)


def _left_at(trial: Participant, now: float) -> str:
    if trial.status is ParticipantStatus.COMPLETE or trial.is_active(now):
        return ""
    if trial.status in (ParticipantStatus.TUTORIAL, ParticipantStatus.RUNNING, ParticipantStatus.INCOMPLETE):
        return "left in the tutorial" if trial.started_at is None else "left in the trial"
    return "has not consented" if trial.status is ParticipantStatus.ARRIVED else trial.status.replace("_", " ")


@dataclass(frozen=True)
class Moment:
    seconds: float
    """On the trial's clock, so negative before the start."""
    what: str
    detail: str = ""


def shows_outcomes(workspace: Workspace, asked: bool) -> bool:
    """Watching the results come in tempts one to stop early, so a live study shows them only when asked."""
    return asked or workspace.mode is not Mode.LIVE


def timeline(workspace: Workspace, pseudonym: str, *, scores: bool) -> list[Moment]:
    query = select(Participant).filter_by(mode=workspace.mode, pseudonym=pseudonym.strip().lower())
    with workspace.store.read() as session:
        trial = session.scalar(query) if pseudonym.isprintable() else None
        if trial is None:
            raise UserError(f"The {workspace.mode} study has no such participant. Use a pseudonym, such as p0007.")
        entries = read(session, trial.id)
    if trial.status is ParticipantStatus.FORGOTTEN:
        return [Moment(0, "forgotten on request")]
    start = trial.arrived_at if trial.started_at is None else trial.started_at
    steps = {"arrived": trial.arrived_at, "consented": trial.consented_at, "started": trial.started_at}
    moments = [Moment(at - start, what) for what, at in steps.items() if at is not None]
    moments += [Moment(e.seconds, e.name, _detail(e.data)) for e in entries if scores or e.kind != EntryKind.SCORE]
    if trial.ended_at is not None:
        moments.append(Moment(trial.ended_at - start, "ended", trial.status.value))
    return sorted(moments, key=lambda moment: moment.seconds)


def _detail(data: dict[str, object]) -> str:
    def brief(value: object) -> str:
        if isinstance(value, list | dict):
            return f"({len(value)})"
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    text = ", ".join(f"{key} {brief(value)}" for key, value in data.items() if value not in (None, ""))
    return "".join(c if c.isprintable() else " " for c in text[:_DETAIL_CHARACTERS])


def outcome_curves(workspace: Workspace) -> dict[str, list[tuple[float, float]]]:
    """By condition, the mean over usable trials of the latest score at each time: a glance, not the report's LOESS."""
    usable = (Participant.role == Role.MAIN, Participant.status == ParticipantStatus.COMPLETE, ~Participant.excluded)
    query = (
        select(Participant.condition, Participant.id, LogRow.seconds, LogRow.data)
        .join(LogRow)
        .where(Participant.mode == workspace.mode, *usable, LogRow.kind == EntryKind.SCORE)
        .order_by(LogRow.seconds, LogRow.id)
    )
    scores: dict[str, dict[int, list[tuple[float, float]]]] = {name: {} for name in workspace.study.quotas}
    with workspace.store.read() as session:
        for condition, trial, seconds, data in session.execute(query):
            scores.get(condition or "", {}).setdefault(trial, []).append((seconds, data["value"]))
    times = [workspace.study.task.seconds * step / _CURVE_STEPS for step in range(_CURVE_STEPS + 1)]
    return {name: _mean_curve(list(trials.values()), times) for name, trials in scores.items() if trials}


def _mean_curve(trials: list[list[tuple[float, float]]], times: list[float]) -> list[tuple[float, float]]:
    curve = []
    for time in times:
        until = float("inf") if time == times[-1] else time
        counts = [bisect_right(trial, until, key=lambda score: score[0]) for trial in trials]
        if latest := [trial[count - 1][1] for trial, count in zip(trials, counts, strict=True) if count]:
            curve.append((time, fmean(latest)))
    return curve
