"""Roles, users and sessions. A token that exists keeps every route that it had."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("role", sa.Text(), nullable=False, server_default="operator"))
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("github_id", sa.BigInteger(), unique=True),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    op.create_table("suspensions", sa.Column("name", sa.Text(), primary_key=True))
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token_digest", sa.Text()),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
