"""Who really held a place, what a restored copy knows of itself, and what a marketplace says of a batch."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_OPTIONAL: dict[str, dict[str, type[sa.Integer | sa.Double[float]]]] = {
    "runs": {"cap_cents": sa.Integer, "copied_at": sa.Double, "copy_number": sa.Integer, "restored_at": sa.Double},
    "batches": {"charged_cents": sa.Integer, "allowed_minutes": sa.Integer},
}
_FLAGS = {"runs": ["reconciled"], "participants": ["held_place", "gave_back"], "ledger": ["checked"]}


def upgrade() -> None:
    for table, columns in _OPTIONAL.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind()))
    for table, names in _FLAGS.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("batches", sa.Column("raise_cents", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE participants SET held_place = TRUE")  # What they were owed stays owed.
