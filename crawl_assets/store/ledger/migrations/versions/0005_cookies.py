"""The sealed cookies of unfinished crawls."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "cookies",
        sa.Column("crawl", sa.Text(), primary_key=True),
        sa.Column("site", sa.Text(), primary_key=True),
        sa.Column("sealed", sa.Text(), nullable=False),
    )
