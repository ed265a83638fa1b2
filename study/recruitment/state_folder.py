"""Noticing that the folder with a marketplace's records has gone missing."""

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.connect import STATE_FOLDER
from crowdtrial.study.store.money import BatchRow
from crowdtrial.study.workspace import Workspace


def refuse_if_records_are_lost(workspace: Workspace) -> None:
    """A stand-in and the link keep all that they know there. A real marketplace can be asked again."""
    folder, is_rehearsal = workspace.folder / STATE_FOLDER, workspace.mode is Mode.REHEARSAL
    if folder.is_dir() or (workspace.policy.moves_money and not is_rehearsal):
        return
    with workspace.store.read() as session:
        published = session.scalar(select(BatchRow.id).where(BatchRow.id.is_not(None)).limit(1))
        if not published or workspace.store.run(session).simulated:
            return
    afresh = " Or start afresh with `crowdtrial rehearse`." if is_rehearsal else ""
    raise UserError(
        f"{folder} is missing, and with it the record of what this study offered and paid. "
        f"Put it back from where the study was launched, or from a backup.{afresh}"
    )
