"""Scores as they come in."""

from bisect import bisect_right
from statistics import fmean

from sqlalchemy import select

from crowdtrial.config.modes import Mode
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import LogRow, Participant, ParticipantStatus, Role, Trial
from crowdtrial.study.workspace import Workspace

_CURVE_STEPS = 60


def shows_outcomes(workspace: Workspace, asked: bool) -> bool:
    """Watching the results come in tempts one to stop early, so a live study shows them only when asked."""
    return asked or workspace.mode is not Mode.LIVE


def outcome_curves(workspace: Workspace) -> dict[str, list[tuple[float, float]]]:
    """By condition, the mean over usable trials of the latest score at each time: a glance, not the report's LOESS."""
    usable = (Participant.role == Role.MAIN, Participant.status == ParticipantStatus.COMPLETE, ~Participant.excluded)
    query = (
        select(Participant.design, Trial.condition, Trial.id, LogRow.seconds, LogRow.data)
        .join_from(Participant, Trial)
        .join(LogRow)
        .where(*usable, LogRow.kind == EntryKind.SCORE)
        .order_by(LogRow.seconds, LogRow.id)
    )
    scores: dict[str, dict[int, list[tuple[float, float]]]] = {name: {} for name in workspace.study.quotas}
    with workspace.store.read() as session:
        rows = session.execute(query).all()
    for _, condition, trial, seconds, data in rows:
        scores.get(condition, {}).setdefault(trial, []).append((seconds, data["value"]))
    limit = max((workspace.study_of(design).task.seconds for design in {row.design for row in rows}), default=0)
    times = [limit * step / _CURVE_STEPS for step in range(_CURVE_STEPS + 1)]
    return {name: _mean_curve(list(trials.values()), times) for name, trials in scores.items() if trials}


def _mean_curve(trials: list[list[tuple[float, float]]], times: list[float]) -> list[tuple[float, float]]:
    curve = []
    for time in times:
        until = float("inf") if time == times[-1] else time
        counts = [bisect_right(trial, until, key=lambda score: score[0]) for trial in trials]
        if latest := [trial[count - 1][1] for trial, count in zip(trials, counts, strict=True) if count]:
            curve.append((time, fmean(latest)))
    return curve
