"""Keep each finisher's screening verdict in the store, where the quotas need it, and record overrides."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from hashlib import sha256
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter

from sqlalchemy import Text, cast, func, select

from crowdtrial.config.errors import UserError
from crowdtrial.study.designs.design import Design
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role, Trial
from crowdtrial.study.trials.lookup import by_pseudonym
from crowdtrial.study.workspace import Workspace

_FINISHED = (Participant.role != Role.PREVIEW, Participant.status == ParticipantStatus.COMPLETE)
_AT_A_TIME = 250
"""The logs of this many people are in memory together."""

# Whatever can still change once someone has finished: late actions, a late score, and answers.
_CHANGEABLE = (
    select(
        *(Participant.id, Participant.design, Participant.screened_on),
        *(func.max(Trial.last_seen_at), func.count(Trial.score)),
        cast(Participant.answers, Text),
    )
    .join(Trial)
    .where(*_FINISHED)
    .group_by(Participant.id)
    .order_by(Participant.id)
)


def refresh_exclusions(workspace: Workspace, *, rules_are_current: bool = True, most: int | None = None) -> None:
    """Screen those who finished, unless neither their records nor the rules have changed since their verdict.

    A server's plan may be older than the study file's, so a server leaves alone a verdict that other rules gave.
    """
    rules = _digest(version("crowdtrial"), workspace.study.plan.model_dump_json())
    due = []
    with workspace.store.read() as session:
        for number, name, screened_on, *records in session.execute(_CHANGEABLE):
            own = _digest(*records)
            basis = f"{rules} {own}"
            if not (screened_on or "").endswith(basis if rules_are_current else own):
                due.append((name, number, basis))
    for name, people in groupby(sorted(due[:most]), key=itemgetter(0)):
        design = workspace.design_named(name)
        bases = [(number, basis) for _, number, basis in people]
        for start in range(0, len(bases), _AT_A_TIME):
            _screen(workspace, design, dict(bases[start : start + _AT_A_TIME]))


def _digest(*values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:16]


def _screen(workspace: Workspace, design: Design, bases: Mapping[int, str]) -> None:
    from crowdtrial.analysis import screen, tables_from
    from crowdtrial.study.export.study_info import study_info
    from crowdtrial.study.export.tables import build_tables

    people = select(Participant).where(*_FINISHED, Participant.id.in_(bases)).order_by(Participant.id)
    reasons: dict[str, str | None] = {}
    # A reconstructed design may not fit the logs. The verdicts that were reached at the time then stand.
    with suppress(UserError) if design.reconstructed else nullcontext():
        with workspace.store.read() as session:
            theirs = build_tables(session, workspace, design, session.scalars(people).all(), now=0)
            info = study_info(session, workspace, design)
        verdicts = screen(tables_from(theirs, info))[["participant", "excluded", "reason"]].to_numpy()
        reasons = {name: str(reason) if excluded else None for name, excluded, reason in verdicts}
    with workspace.store.write() as session:
        for participant in session.scalars(people.with_for_update()):
            if participant.override is None and participant.pseudonym in reasons:
                reason = reasons[participant.pseudonym]
                participant.excluded = reason is not None
                participant.exclusion_reason = reason or ""
            participant.screened_on = bases[participant.id]


def override(workspace: Workspace, pseudonym: str, excluded: bool | None, reason: str) -> None:
    """Overrule the screening for one participant or, with None, go back to its verdict."""
    with workspace.store.write() as session:
        participant = by_pseudonym(session, pseudonym, lock=True)
        if participant.status is not ParticipantStatus.COMPLETE:
            raise UserError(f"{pseudonym} has no complete trial, so is not analysed whatever the screening says.")
        participant.override = excluded
        participant.override_reason = reason
        participant.screened_on = None
        participant.excluded = bool(excluded)
        participant.exclusion_reason = reason if excluded else ""
    if excluded is None:
        refresh_exclusions(workspace)
