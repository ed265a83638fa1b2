"""People, their trials and the log."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column("study_name", sa.String(), nullable=False),
        sa.Column("secret", sa.String(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("launched", sa.Boolean(), nullable=False),
        sa.Column("admitting", sa.Boolean(), nullable=False),
        sa.Column("piloting", sa.Boolean(), nullable=False),
        sa.Column("admission_limit", sa.Integer(), nullable=True),
        sa.Column("frozen", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("task_facts", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("local_url", sa.String(), nullable=True),
        sa.Column("alive_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("mode", name=op.f("pk_runs")),
    )
    op.create_table(
        "barred_workers",
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["mode"], ["runs.mode"], name=op.f("fk_barred_workers_mode"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("mode", "key", name=op.f("pk_barred_workers")),
    )
    op.create_table(
        "participants",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column("pseudonym", sa.String(), nullable=False),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("condition", sa.String(), nullable=True),
        sa.Column("arrived_at", sa.Double(), nullable=False),
        sa.Column("invited", sa.Boolean(), nullable=False),
        sa.Column("consented_at", sa.Double(), nullable=True),
        sa.Column("consent_version", sa.String(), nullable=True),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("deadline", sa.Double(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("last_seen_at", sa.Double(), nullable=True),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("code", sa.String(), nullable=True),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("outage_seconds", sa.Double(), nullable=False),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.Column("exclusion_reason", sa.String(), nullable=False),
        sa.Column("override", sa.Boolean(), nullable=True),
        sa.Column("override_reason", sa.String(), nullable=False),
        sa.Column("survey", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("demographics", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["mode"], ["runs.mode"], name=op.f("fk_participants_mode"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_participants")),
        sa.UniqueConstraint("code", name=op.f("uq_participants_code")),
        sa.UniqueConstraint("mode", "pseudonym", name=op.f("uq_participants_mode_pseudonym")),
        sa.UniqueConstraint("token", name=op.f("uq_participants_token")),
    )
    op.create_index(op.f("ix_participants_status"), "participants", ["status"], unique=False)
    op.create_table(
        "log",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("participant_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("received_seconds", sa.Double(), nullable=False),
        sa.Column("data", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("fk_log_participant_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_log")),
        sa.UniqueConstraint("participant_id", "key", name=op.f("uq_log_participant_id_key")),
    )
    op.create_table(
        "visits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("participant_id", sa.Integer(), nullable=False),
        sa.Column("assignment", sa.String(), nullable=False),
        sa.Column("batch", sa.String(), nullable=False),
        sa.Column("arrived_at", sa.Double(), nullable=False),
        sa.Column("repeat", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("fk_visits_participant_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_visits")),
        sa.UniqueConstraint("participant_id", "assignment", name=op.f("uq_visits_participant_id_assignment")),
    )
    op.create_table(
        "workers",
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("worker_id", sa.String(), nullable=True),
        sa.Column("participant_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("fk_workers_participant_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("mode", "key", name=op.f("pk_workers")),
        sa.UniqueConstraint("participant_id", name=op.f("uq_workers_participant_id")),
    )
