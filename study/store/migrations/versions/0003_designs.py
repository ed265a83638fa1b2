"""Designs, participants and trials become separate records.

On SQLite this rebuilds tables, so it must run with foreign keys off: otherwise dropping the old `participants` empties
the log, the workers and the ledger. Everyone gets a placeholder design, which `first_designs.py` replaces
once it has the study file.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_MOVED = ("started_at", "deadline", "expires_at", "last_seen_at", "outage_seconds", "score")


def upgrade() -> None:
    _create_designs()
    _create_trials()
    with op.batch_alter_table("log") as log:
        log.drop_constraint("fk_log_participant_id", type_="foreignkey")
        log.drop_constraint("uq_log_participant_id_key", type_="unique")
        log.alter_column("participant_id", new_column_name="trial_id")
    with op.batch_alter_table("log") as log:
        log.create_foreign_key("fk_log_trial_id", "trials", ["trial_id"], ["id"], ondelete="CASCADE")
        log.create_unique_constraint("uq_log_trial_id_key", ["trial_id", "key"])

    op.execute("UPDATE participants SET status = 'taking_part' WHERE status IN ('tutorial', 'running')")
    _add_column("participants", "design", sa.String(), "'0.1.0'")
    with op.batch_alter_table("participants") as participants:
        participants.alter_column("condition", new_column_name="sequence")
        participants.create_foreign_key("fk_participants_design", "designs", ["mode", "design"], ["mode", "hash"])
        for name in _MOVED:
            participants.drop_column(name)

    _add_column("batches", "currency", sa.String(), "''")
    _add_column("visits", "mode", sa.String(32), "(SELECT mode FROM participants WHERE id = visits.participant_id)")
    with op.batch_alter_table("visits") as visits:
        visits.create_foreign_key("fk_visits_mode", "runs", ["mode"], ["mode"], ondelete="CASCADE")
    with op.batch_alter_table("runs") as runs:
        runs.drop_column("task_facts")


def _create_designs() -> None:
    op.create_table(
        "designs",
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column("hash", sa.String(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("facts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("reconstructed", sa.Boolean(), nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("mode", "hash", name=op.f("pk_designs")),
        sa.ForeignKeyConstraint(["mode"], ["runs.mode"], name=op.f("fk_designs_mode"), ondelete="CASCADE"),
    )
    op.execute("INSERT INTO designs SELECT mode, '0.1.0', '{}', COALESCE(task_facts, '{}'), TRUE, 0 FROM runs")


def _create_trials() -> None:
    """A trial takes its participant's ID, so the log's rows stay as they are."""
    op.create_table(
        "trials",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column("participant_id", sa.Integer(), nullable=False),
        sa.Column("block", sa.Integer(), nullable=False),
        sa.Column("condition", sa.String(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("unscored", sa.String(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=True),
        *(sa.Column(name, sa.Double(), nullable=name != "outage_seconds") for name in _MOVED),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trials")),
        sa.ForeignKeyConstraint(["mode"], ["runs.mode"], name=op.f("fk_trials_mode"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("fk_trials_participant_id"), ondelete="CASCADE"
        ),
        sa.UniqueConstraint("participant_id", "block", name=op.f("uq_trials_participant_id_block")),
    )
    op.create_index(op.f("ix_trials_status"), "trials", ["status"])
    op.execute(f"""
        INSERT INTO trials
        SELECT id, mode, id, 1, condition,
               CASE WHEN status <> 'withdrawn' THEN status WHEN code IS NULL THEN 'incomplete' ELSE 'complete' END,
               '', ended_at, {", ".join(_MOVED)}
        FROM participants
        WHERE status IN ('tutorial', 'running', 'complete', 'incomplete', 'withdrawn')
    """)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SELECT setval(pg_get_serial_sequence('trials', 'id'), COALESCE(MAX(id), 0) + 1, FALSE) FROM trials")


def _add_column(table: str, name: str, kind: sa.String, value: str) -> None:
    op.add_column(table, sa.Column(name, kind))
    op.execute(f"UPDATE {table} SET {name} = {value}")
    with op.batch_alter_table(table) as batch:
        batch.alter_column(name, existing_type=kind, nullable=False)
