"""Batches, submissions with their decisions, and the ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "batches",
        *_keyed_by_mode("batches", "key"),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("marketplace", sa.String(), nullable=False),
        sa.Column("stage", sa.String(32), nullable=False),
        sa.Column("id", sa.String(), nullable=True),
        sa.Column("reward_cents", sa.Integer(), nullable=False),
        sa.Column("place_cost_cents", sa.Integer(), nullable=False),
        sa.Column("places", sa.Integer(), nullable=False),
        sa.Column("wanted_places", sa.Integer(), nullable=False),
        sa.Column("open_places", sa.Integer(), nullable=False),
        sa.Column("working", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "submissions",
        *_keyed_by_mode("submissions", "key"),
        sa.Column("worker_key", sa.String(), nullable=False),
        sa.Column("worker_id", sa.String(), nullable=True),
        sa.Column("assignment", sa.String(), nullable=False),
        sa.Column("batch", sa.String(), nullable=False),
        sa.Column("listed", sa.Boolean(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("code_key", sa.String(), nullable=False),
        sa.Column("accepted_at", sa.Double(), nullable=True),
        sa.Column("submitted_at", sa.Double(), nullable=True),
        sa.Column("decision", sa.String(32), nullable=True),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("delivered", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
        sa.Column("forgotten", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "ledger",
        *_keyed_by_mode("ledger", "token"),
        sa.Column("participant_id", sa.Integer(), nullable=True),
        sa.Column("purpose", sa.String(32), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("cents", sa.Integer(), nullable=False),
        sa.Column("cost_cents", sa.Integer(), nullable=False),
        sa.Column("route", sa.String(32), nullable=False),
        sa.Column("submission_key", sa.String(), nullable=True),
        sa.Column("batch_key", sa.String(), nullable=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("foreign_bonuses", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("fk_ledger_participant_id"), ondelete="CASCADE"
        ),
    )


def _keyed_by_mode(table: str, key: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column(key, sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("mode", key, name=op.f(f"pk_{table}")),
        sa.ForeignKeyConstraint(["mode"], ["runs.mode"], name=op.f(f"fk_{table}_mode"), ondelete="CASCADE"),
    ]
