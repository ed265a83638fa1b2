"""Keeps each finished trial's screening verdict in the store, where quotas need it, and records overrides."""

from collections.abc import Collection

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role
from crowdtrial.study.workspace import Workspace


def refresh_exclusions(workspace: Workspace, skip: Collection[str] = ()) -> set[str]:
    """Screens the complete trials, except those whose tokens are in `skip`. Returns the tokens of those screened."""
    store = workspace.store
    finished = (
        Participant.mode == store.mode,
        Participant.role != Role.PREVIEW,
        Participant.status == ParticipantStatus.COMPLETE,
    )
    with store.read() as session:
        ids = [
            number
            for number, token in session.execute(select(Participant.id, Participant.token).where(*finished))
            if token not in skip
        ]
        if not ids:
            return set()
        from crowdtrial.analysis import screen, tables_from
        from crowdtrial.study.export.folder import frames, study_info

        people = session.scalars(select(Participant).where(Participant.id.in_(ids)).order_by(Participant.id)).all()
        tables = tables_from(frames(session, workspace, people, now=0), study_info(session, workspace))
    verdicts = screen(tables).set_index("participant")
    with store.write() as session:
        again = select(Participant).where(*finished, Participant.id.in_(ids)).order_by(Participant.id)
        for participant in session.scalars(again.with_for_update()):
            if participant.override is None and participant.pseudonym in verdicts.index:
                participant.excluded = bool(verdicts.at[participant.pseudonym, "excluded"])
                participant.exclusion_reason = (
                    str(verdicts.at[participant.pseudonym, "reason"]) if participant.excluded else ""
                )
    return {participant.token for participant in people}


def override(workspace: Workspace, pseudonym: str, excluded: bool | None, reason: str) -> None:
    """Overrules the screening for one participant or, with None, goes back to its verdict."""
    store = workspace.store
    with store.write() as session:
        query = select(Participant).where(
            Participant.mode == store.mode, Participant.pseudonym == pseudonym.strip().lower()
        )
        participant = session.scalar(query.with_for_update())
        if participant is None:
            raise UserError(f"The {store.mode} study has no participant {pseudonym!r}. Use a pseudonym, such as p0007.")
        if participant.status is not ParticipantStatus.COMPLETE:
            raise UserError(f"{pseudonym} has no complete trial, so is not analysed whatever the screening says.")
        participant.override, participant.override_reason = excluded, reason
        participant.excluded, participant.exclusion_reason = bool(excluded), reason if excluded else ""
    if excluded is None:
        refresh_exclusions(workspace)
