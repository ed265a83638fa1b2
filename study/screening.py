"""Keeps each finished trial's screening verdict in the store, where quotas need it, and records overrides."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import nullcontext, suppress

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.study.designs.design import Design
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role
from crowdtrial.study.trials.lookup import by_pseudonym
from crowdtrial.study.workspace import Workspace

_FINISHED = (Participant.role != Role.PREVIEW, Participant.status == ParticipantStatus.COMPLETE)


def refresh_exclusions(workspace: Workspace, skip: Collection[str] = ()) -> set[str]:
    """Screens those who finished, except those whose tokens are in `skip`. Returns the tokens of those screened."""
    by_design: dict[str, dict[str, int]] = defaultdict(dict)
    with workspace.store.read() as session:
        finished = select(Participant.design, Participant.token, Participant.id).where(*_FINISHED)
        for name, token, number in session.execute(finished):
            if token not in skip:
                by_design[name][token] = number
    for name, ids in by_design.items():
        design = workspace.design_named(name)
        # A reconstructed design may not fit the logs. The verdicts that were reached at the time then stand.
        with suppress(UserError) if design.reconstructed else nullcontext():
            _screen(workspace, design, list(ids.values()))
    return {token for ids in by_design.values() for token in ids}


def _screen(workspace: Workspace, design: Design, ids: list[int]) -> None:
    from crowdtrial.analysis import screen, tables_from
    from crowdtrial.study.export.tables import frames, study_info

    people = select(Participant).where(*_FINISHED, Participant.id.in_(ids)).order_by(Participant.id)
    with workspace.store.read() as session:
        theirs = frames(session, workspace, design, session.scalars(people).all(), now=0)
        info = study_info(session, workspace, design)
    verdicts = screen(tables_from(theirs, info)).set_index("participant")
    with workspace.store.write() as session:
        for participant in session.scalars(people.with_for_update()):
            if participant.override is None and participant.pseudonym in verdicts.index:
                participant.excluded = bool(verdicts.at[participant.pseudonym, "excluded"])
                reason = str(verdicts.at[participant.pseudonym, "reason"])
                participant.exclusion_reason = reason if participant.excluded else ""


def override(workspace: Workspace, pseudonym: str, excluded: bool | None, reason: str) -> None:
    """Overrules the screening for one participant or, with None, goes back to its verdict."""
    with workspace.store.write() as session:
        participant = by_pseudonym(session, pseudonym, lock=True)
        if participant.status is not ParticipantStatus.COMPLETE:
            raise UserError(f"{pseudonym} has no complete trial, so is not analysed whatever the screening says.")
        participant.override, participant.override_reason = excluded, reason
        participant.excluded, participant.exclusion_reason = bool(excluded), reason if excluded else ""
    if excluded is None:
        refresh_exclusions(workspace)
