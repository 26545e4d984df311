"""Who asked for each robots.txt, and which targets came from a file."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("robots", sa.Column("asker", sa.Text, nullable=False, server_default=""))
    imported = sa.Column("imported", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("targets", imported)
