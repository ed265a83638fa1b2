"""A launch's request that the server keep the quotas filled, and the server's latest attempt."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("runs", sa.Column("top_up", sa.JSON()))
    op.add_column("runs", sa.Column("last_top_up", sa.JSON()))
