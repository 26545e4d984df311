"""The first released format. A new ledger is made as declared, so no step leads up to it."""

revision = "0010"
down_revision = None


def upgrade() -> None:
    pass
