"""Offers to outside workers, their answers and contributions, and receivers."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "generations",
        sa.Column("generation", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("owner", sa.Text(), nullable=False),
    )
    op.create_table(
        "offers",
        sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("generation", sa.BigInteger(), nullable=False, index=True),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("shard", sa.Integer(), nullable=False),
        sa.Column("gap", sa.Double(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("avoid", sa.Text(), nullable=False),
        sa.Column("avoid_until", sa.Double(), nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("claimed_at", sa.Double()),
        sa.Column("lease_until", sa.Double(), nullable=False),
    )
    op.create_index("ix_offers_lease_until", "offers", ["lease_until", "id"])
    op.create_table(
        "answers",
        sa.Column("generation", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("first_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("upload", sa.Text()),
        sa.Column("entries", sa.Text(), nullable=False),
    )
    counts = ("completed", "failed", "expired", "bytes", "discovered", "withdrawn")
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in counts),
        sa.Column("last_seen", sa.Double()),
    )
    op.create_table(
        "receivers",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("is_open", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "received",
        sa.Column("path", sa.Text(), primary_key=True),
        sa.Column("receiver", sa.Text(), nullable=False, index=True),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("jobs", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("is_withdrawn", sa.Boolean(), nullable=False),
    )
