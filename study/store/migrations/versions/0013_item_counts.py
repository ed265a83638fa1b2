"""How many items lack raters, and the places beyond the quotas that they need."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("runs", sa.Column("item_counts", sa.JSON(none_as_null=True)))
