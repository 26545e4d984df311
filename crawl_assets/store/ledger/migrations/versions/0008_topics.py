"""Topics' labels and trained versions."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "topic_labels",
        sa.Column("topic", sa.Text(), primary_key=True),
        sa.Column("page", sa.Text(), primary_key=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("match", sa.Double()),
        sa.Column("words", sa.Text(), nullable=False),
    )
    op.create_table(
        "topic_versions",
        sa.Column("topic", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("trained_at", sa.Double(), nullable=False),
        sa.Column("yes", sa.Integer(), nullable=False),
        sa.Column("no", sa.Integer(), nullable=False),
        sa.Column("by_person", sa.Integer(), nullable=False),
        sa.Column("precision", sa.Double()),
        sa.Column("recall", sa.Double(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
    )
