"""Resetting a rehearsal is the only way in which a study's records are ever deleted wholesale."""

from sqlalchemy import func, select

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.hits.connect import STATE_FOLDER
from crowdtrial.study.payment.payout_sheet import sheet_path
from crowdtrial.study.recruitment.links_file import links_path
from crowdtrial.study.recruitment.market_session import money_lock
from crowdtrial.study.store.models import Participant, Role, Trial
from crowdtrial.study.workspace import Workspace


class WouldDiscard(UserError):
    """Going on would delete what real people did in a rehearsal."""


def count_real_trials(workspace: Workspace) -> int:
    """Count the trials that real people started, leaving out previews."""
    started = select(func.count(Trial.started_at)).join(Participant).where(Participant.role != Role.PREVIEW)
    with workspace.store.read() as session:
        return 0 if workspace.store.run(session).simulated else session.execute(started).scalar_one()


def reset_rehearsal(workspace: Workspace, *, simulated: bool) -> None:
    """Delete the rehearsal's people, batches and payments, and what the stand-ins remember of them."""
    with money_lock(workspace):
        workspace.store.reset_rehearsal(simulated=simulated)
        state = workspace.folder / STATE_FOLDER
        for path in [
            *state.glob("*-stand-in.json"),
            *state.glob(f"*-{Mode.REHEARSAL}.json"),
            sheet_path(workspace),
            links_path(workspace),
        ]:
            path.unlink(missing_ok=True)
