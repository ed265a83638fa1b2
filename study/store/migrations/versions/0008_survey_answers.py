"""Move the answers to the exit survey in with those to the other questionnaires."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

participants = sa.table(
    "participants",
    sa.column("id", sa.Integer()),
    sa.column("survey", sa.JSON(none_as_null=True)),
    sa.column("answers", sa.JSON(none_as_null=True)),
)


def upgrade() -> None:
    connection = op.get_bind()
    for row in connection.execute(sa.select(participants)).all():
        if row.survey is None:
            continue  # Whoever has yet to send the survey is still asked it.
        answers = {**(row.answers or {}), "pages.survey": {"given": row.survey}}
        connection.execute(participants.update().where(participants.c.id == row.id).values(answers=answers))
    # SQLite rebuilds the table. `migrate` turns foreign keys off for that, or the log and the ledger would be emptied.
    with op.batch_alter_table("participants") as batch:
        batch.drop_column("survey")
