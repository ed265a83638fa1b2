"""Record how much of each trial was done, why people were turned away, and which rows of the payout sheet are paid."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_FLAGS = {"runs": "terms_confirmed", "batches": "has_return_codes", "ledger": "handed_over"}
_LAST_ACTION = """(
    SELECT MAX(seconds) FROM log WHERE log.trial_id = trials.id AND log.kind IN ('action', 'late', 'unchecked')
)"""


def upgrade() -> None:
    for table, name in _FLAGS.items():
        op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("ledger", sa.Column("payee", sa.JSON(none_as_null=True)))
    op.add_column("participants", sa.Column("turned_away", sa.String(32)))
    op.add_column("trials", sa.Column("share_done", sa.Double()))
    # A study that has stopped owes nobody more than it did. In one that goes on, unfinished work counts by its time.
    op.execute(f"UPDATE trials SET share_done = 0 WHERE {_LAST_ACTION} IS NOT NULL")
    op.execute(
        f"""
        UPDATE trials SET share_done = {_LAST_ACTION} / (deadline - started_at)
        WHERE share_done = 0 AND deadline > started_at
        AND (status = 'running' OR mode IN (SELECT mode FROM runs WHERE admitting))
        """
    )
    op.execute("UPDATE trials SET share_done = 1 WHERE credited")
    # These people were promised pay for their time even with no work, so they count as having begun.
    op.execute(
        """
        UPDATE trials SET share_done = 0 WHERE share_done IS NULL AND block = 1
        AND participant_id IN (SELECT id FROM participants WHERE status = 'withdrawn' OR screened_out IS NOT NULL)
        """
    )
    with op.batch_alter_table("trials") as batch:
        batch.drop_column("credited")
