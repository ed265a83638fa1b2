"""What tells one participant's trials apart, and their share of a task's items."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("participants", sa.Column("seat", sa.Integer()))
    op.add_column("trials", sa.Column("corpus", sa.String()))
    for name, default in (("practice", sa.false()), ("timed", sa.true()), ("credited", sa.false())):
        op.add_column("trials", sa.Column(name, sa.Boolean(), nullable=False, server_default=default))
