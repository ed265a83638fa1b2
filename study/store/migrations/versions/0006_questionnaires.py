"""A participant's answers to questionnaires, and why they were screened out."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("participants", sa.Column("screened_out", sa.String(32)))
    op.add_column("participants", sa.Column("answers", sa.JSON(none_as_null=True)))
