"""Summarise the scores of a running study, for `status` and the console."""

import time
from bisect import bisect_right
from collections.abc import Callable
from math import inf
from statistics import fmean

from sqlalchemy import func, select

from crowdtrial.config.modes import Mode
from crowdtrial.study.participants.looks import record_look
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.store.models import LogRow, Participant, ParticipantStatus, Role, Trial
from crowdtrial.study.workspace import Workspace

MOST_TRIALS_IN_A_CURVE = 200
_CURVE_STEPS = 60
_USABLE = (
    Participant.role == Role.MAIN,
    Participant.status == ParticipantStatus.COMPLETE,
    ~Participant.excluded,
    ~Trial.practice,
)


def shows_outcomes(workspace: Workspace, asked: bool) -> bool:
    """Return whether to show scores. They tempt one to stop early, so a live study shows them only when asked."""
    return asked or workspace.mode is not Mode.LIVE


def mean_scores(workspace: Workspace, clock: Callable[[], float] = time.time) -> dict[str, float]:
    """Return each sequence's mean score, over the scored blocks of usable participants, and record the look."""
    record_look(workspace, clock(), "status")
    query = select(Participant.sequence, func.avg(Trial.score)).join(Trial).where(*_USABLE, Trial.score.is_not(None))
    with workspace.store.read() as session:
        means = dict(session.execute(query.group_by(Participant.sequence)).all())
    return {name: means[name] for name in workspace.study.quotas if name in means}


def outcome_curves(
    workspace: Workspace, clock: Callable[[], float] = time.time
) -> dict[str, list[tuple[float, float]]]:
    """Return each condition's (seconds, score) curve: the mean over usable trials of the latest score at each time.

    It ends with the longest trial, and is one point if trials are scored only once. It is for a glance at the console,
    and is not the report's LOESS curve. The look is recorded.
    """
    record_look(workspace, clock(), "console")
    curves: dict[str, dict[int, list[tuple[float, float]]]] = {}
    longest = 0.0
    with workspace.store.read() as session:
        for condition in workspace.study.conditions:
            latest = select(Trial).join(Participant).where(*_USABLE, Trial.condition == condition.name)
            trials = session.scalars(latest.order_by(Trial.id.desc()).limit(MOST_TRIALS_IN_A_CURVE)).all()
            scores = select(LogRow.trial_id, LogRow.seconds, LogRow.data).filter_by(kind=EntryKind.SCORE)
            scores = scores.where(LogRow.trial_id.in_([trial.id for trial in trials]))
            limits = {trial.id: trial.limit for trial in trials}
            for number, seconds, data in session.execute(scores.order_by(LogRow.seconds, LogRow.id)):
                curves.setdefault(condition.name, {}).setdefault(number, []).append((seconds, data["value"]))
                longest = max(longest, min(seconds, limits[number]))
    is_scored_once = all(len(scores) == 1 for trials in curves.values() for scores in trials.values())
    times = [longest] if is_scored_once else [longest * step / _CURVE_STEPS for step in range(_CURVE_STEPS + 1)]
    return {name: _mean_curve(list(trials.values()), times) for name, trials in curves.items()}


def _mean_curve(trials: list[list[tuple[float, float]]], times: list[float]) -> list[tuple[float, float]]:
    curve = []
    for seconds in times:
        until = (inf if seconds == times[-1] else seconds, inf)
        counts = [bisect_right(trial, until) for trial in trials]
        latest = [trial[count - 1][1] for trial, count in zip(trials, counts, strict=True) if count]
        if latest:
            curve.append((seconds, fmean(latest)))
    return curve
