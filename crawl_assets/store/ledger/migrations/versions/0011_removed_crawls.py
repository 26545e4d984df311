"""The names of deleted crawls."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "removed_crawls",
        sa.Column("crawl", sa.Text, primary_key=True),
        sa.Column("removed_at", sa.Double, nullable=False),
    )
