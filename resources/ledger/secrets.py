"""Sealed secrets. The key that opens them is never here."""

import sqlalchemy as sa

from resources.ledger.database import Store, metadata

EVERY_JOB = ""

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("sealed", sa.Text, nullable=False),
    sa.Column("set_at", sa.Double, nullable=False),
)


class Secrets(Store):
    def put(self, name: str, sealed: str, job: str | None) -> None:
        row = {"name": name, "job": job or EVERY_JOB, "sealed": sealed, "set_at": self.db.now()}
        self.db.upsert(secrets, [row])

    def sealed(self, name: str, job: str) -> str | None:
        """A job's own secret wins over one of the same name for every job."""
        usable = (secrets.c.name == name, secrets.c.job.in_([job, EVERY_JOB]))
        rows = self.db.rows(secrets.select().where(*usable).order_by(secrets.c.job.desc()))
        return rows[0].sealed if rows else None
