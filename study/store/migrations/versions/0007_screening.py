"""What each screening verdict was based on, so that it need not be reached again."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("participants", sa.Column("screened_on", sa.String()))
