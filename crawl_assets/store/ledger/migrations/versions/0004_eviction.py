"""What has been evicted of each crawl, and the archives that unfinished crawls rely on."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("crawls", sa.Column("evicted", sa.Text()))
    op.create_table(
        "pins",
        sa.Column("crawl", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("crawl", "path"),
    )
