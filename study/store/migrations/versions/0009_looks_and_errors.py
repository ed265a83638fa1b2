"""Each look at a live study's outcomes, and the counts of errors that the guessing rule is fitted to."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("runs", sa.Column("looks", sa.JSON(none_as_null=True)))
    op.add_column("participants", sa.Column("error_counts", sa.JSON(none_as_null=True)))
