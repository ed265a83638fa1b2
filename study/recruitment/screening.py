"""Keep each finisher's screening verdict in the store, where the quotas need it, and record overrides."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from hashlib import sha256
from importlib.metadata import version
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import GuessingPlan
from crowdtrial.study.designs.design import Design
from crowdtrial.study.participants.questionnaires import is_awaited
from crowdtrial.study.store.models import Json, Participant, ParticipantStatus, Role, Trial
from crowdtrial.study.trials.lookup import by_pseudonym
from crowdtrial.study.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_FINISHED = (Participant.role != Role.PREVIEW, Participant.status == ParticipantStatus.COMPLETE)
_AT_A_TIME = 250
"""The logs of this many people are in memory together."""

# Whatever can still change once someone has finished: late actions, a late score, and answers.
_CHANGEABLE = (
    select(
        *(Participant.id, Participant.pseudonym, Participant.role, Participant.design, Participant.screened_on),
        *(func.max(Trial.last_seen_at), func.count(Trial.score)),
        cast(Participant.answers, Text),
    )
    .join(Trial)
    .where(*_FINISHED)
    .group_by(Participant.id)
    .order_by(Participant.id)
)
_DEPARTED = select(func.count()).where(
    (Participant.status == ParticipantStatus.FORGOTTEN)
    | ((Participant.status == ParticipantStatus.WITHDRAWN) & Participant.screened_on.is_not(None))
)
_ERROR_COUNTS = select(
    Participant.id, Participant.pseudonym, Participant.role, Participant.design, Participant.error_counts
).where(*_FINISHED, Participant.error_counts.is_not(None))


class _Finisher(NamedTuple):
    role: Role
    design: str
    id: int
    pseudonym: str
    basis: str
    """These are the digests of the rules and of the person's records, as `Participant.screened_on` keeps them."""


def refresh_exclusions(
    workspace: Workspace,
    *,
    rules_are_current: bool = True,
    most: int | None = None,
    clock: Callable[[], float] = time.time,
) -> None:
    """Screen those who finished, unless neither their records nor the rules have changed since their verdict.

    A server's plan may be older than the study file's, so a server leaves alone a verdict that other rules gave.
    Whoever may still answer an attention check keeps their place, and is screened once they have or their time is up.
    """
    plan = workspace.study.plan
    is_fitted = isinstance(plan, GuessingPlan) and plan.fit_error_prior
    rules = _digest(version("crowdtrial"), plan.model_dump_json())
    due = []
    settled = []
    with workspace.store.read() as session:
        departed = session.scalar(_DEPARTED) if is_fitted else 0  # The fit changes when someone's answers are erased.
        for number, pseudonym, role, design, screened_on, *records in session.execute(_CHANGEABLE).all():
            own = _digest(*records, departed)
            finisher = _Finisher(role, design, number, pseudonym, f"{rules} {own}")
            if screened_on == finisher.basis:
                settled.append(finisher)
            elif rules_are_current or not (screened_on or "").endswith(own):
                due.append(finisher)
        if plan.checks.unanswered_fails and plan.checks.attention != "keep":
            due = [each for each in due if not _is_awaited(session, workspace, each, clock())]
    due = due[:most]
    _screen_all(workspace, due)
    if due and isinstance(plan, GuessingPlan) and is_fitted:
        outdated = _outdated(workspace, plan)
        _screen_all(workspace, [each for each in (*settled, *due) if each.pseudonym in outdated])


def _digest(*values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:16]


def _is_awaited(session: Session, workspace: Workspace, finisher: _Finisher, now: float) -> bool:
    study = workspace.study_of(finisher.design)
    if not any(each.attention_checks for each in study.questionnaires):
        return False
    return is_awaited(session.get_one(Participant, finisher.id), study, now)


def _screen_all(workspace: Workspace, finishers: Sequence[_Finisher]) -> None:
    for (role, name), group in groupby(sorted(finishers), key=lambda each: (each.role, each.design)):
        design = workspace.design_named(name)
        bases = [(each.id, each.basis) for each in group]
        for start in range(0, len(bases), _AT_A_TIME):
            _screen(workspace, role, design, dict(bases[start : start + _AT_A_TIME]))


def _screen(workspace: Workspace, role: Role, design: Design, bases: Mapping[int, str]) -> None:
    from crowdtrial.analysis import tables_from
    from crowdtrial.analysis.screening import run_screening
    from crowdtrial.study.export.study_info import study_info
    from crowdtrial.study.export.tables import build_tables

    people = select(Participant).where(*_FINISHED, Participant.id.in_(bases)).order_by(Participant.id)
    reasons: dict[str, str | None] = {}
    error_counts = defaultdict(list)
    # A reconstructed design may not fit the logs. The verdicts that were reached at the time then stand.
    with suppress(UserError) if design.reconstructed else nullcontext():
        with workspace.store.read() as session:
            theirs = build_tables(session, workspace, design, session.scalars(people).all(), now=0)
            info = study_info(session, workspace, design)
            pools = _stored_error_counts(session, workspace, without=bases)
        screening = run_screening(tables_from(theirs, info), others=pools.get(_pool_of(role, design)))
        verdicts = screening.verdicts[["participant", "excluded", "reason"]].to_numpy()
        reasons = {name: str(reason) if excluded else None for name, excluded, reason in verdicts}
        for trial in screening.error_counts.drop(columns="task").to_dict("records"):
            error_counts[trial.pop("participant")].append(trial)
    with workspace.store.write() as session:
        for participant in session.scalars(people.with_for_update()):
            if participant.override is None and participant.pseudonym in reasons:
                reason = reasons[participant.pseudonym]
                participant.excluded = reason is not None
                participant.exclusion_reason = reason or ""
            trials = error_counts.get(participant.pseudonym)
            participant.error_counts = {"trials": trials} if trials else None
            participant.screened_on = bases[participant.id]


def _pool_of(role: Role, design: Design) -> tuple[Role, str]:
    """Return a key that is equal for the people whom an export puts in one folder, and so screens together."""
    return role, design.content if role is Role.PILOT else design.pooling_key


def _stored_error_counts(
    session: Session, workspace: Workspace, without: Collection[int] = ()
) -> dict[tuple[Role, str], "pd.DataFrame"]:
    """Return the error counts of everyone who has been screened, by pool. No log is read."""
    import pandas as pd

    by_design: dict[tuple[Role, str], list[Json]] = defaultdict(list)
    for number, pseudonym, role, design, counts in session.execute(_ERROR_COUNTS):
        if counts and number not in without:
            keys = {"participant": pseudonym, "task": workspace.study.name}
            by_design[role, design] += [trial | keys for trial in counts["trials"]]
    by_pool: dict[tuple[Role, str], list[Json]] = defaultdict(list)
    for (role, design), trials in by_design.items():
        by_pool[_pool_of(role, workspace.design_named(design))] += trials
    return {pool: pd.DataFrame(trials) for pool, trials in by_pool.items()}


def _outdated(workspace: Workspace, plan: GuessingPlan) -> set[str]:
    """Return the people whose errors look different, now that more is known of how hard the task is."""
    from crowdtrial.analysis.guessers import outdated_verdicts

    with workspace.store.read() as session:
        pools = _stored_error_counts(session, workspace)
    return {pseudonym for counts in pools.values() for pseudonym in outdated_verdicts(counts, plan)}


def override(workspace: Workspace, pseudonym: str, excluded: bool | None, reason: str) -> None:
    """Overrule the screening for one participant or, with None, go back to its verdict."""
    with workspace.store.write() as session:
        participant = by_pseudonym(session, pseudonym, lock=True)
        if participant.status is not ParticipantStatus.COMPLETE:
            raise UserError(
                f"{pseudonym} did not finish, so they are not analysed and there is no verdict to overrule."
            )
        participant.override = excluded
        participant.override_reason = reason
        participant.screened_on = None
        participant.excluded = bool(excluded)
        participant.exclusion_reason = reason if excluded else ""
    if excluded is None:
        refresh_exclusions(workspace)
