"""The groups that share a crawl, and the shards that a file of its frontier is for."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("files", sa.Column("shards", sa.Text))
    op.create_table(
        "groups",
        sa.Column("crawl", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("shards", sa.Text, nullable=False),
        sa.Column("joined_at", sa.Double, nullable=False),
    )
