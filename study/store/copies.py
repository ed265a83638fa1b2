"""A copy of a study's database knows that it is one, since the original may have gone on without it."""

import secrets

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.study.store.models import Run
from crowdtrial.study.store.money import LedgerRow

ROUNDS_PER_COPY = 1000


def mark_as_copy(run: Run, now: float) -> None:
    """Mark a run as copied now. A copy that had not caught up with its own original keeps its earlier date."""
    is_behind = run.copied_at is not None and not run.reconciled and run.restored_at is None
    if not is_behind:
        run.copied_at = now
    run.copy_number = None
    run.restored_at = None
    run.reconciled = False
    run.top_up = None  # A copy that is served only to be looked at must publish nothing.


def copy_number(session: Session, run: Run, now: float) -> int:
    """Return the number of this copy, or 0 for an original. Call it with the run locked.

    It is drawn at random on first use, so two restores of one backup almost surely differ in it.
    """
    if run.copied_at is not None and run.copy_number is None:
        last_round = session.scalar(select(func.max(LedgerRow.round))) or 0
        run.copy_number = last_round // ROUNDS_PER_COPY + 1 + secrets.randbelow(9000)
        run.restored_at = now
    return run.copy_number or 0
