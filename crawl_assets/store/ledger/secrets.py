"""Sealed secrets. The key that opens them is never here."""

from typing import NamedTuple

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare

EVERY_JOB = ""


class Secret(NamedTuple):
    name: str
    job: str
    sealed: str
    set_at: float

    def __str__(self) -> str:
        return f"{self.name} (of job {self.job})" if self.job else self.name


secrets = declare("secrets", Secret, key="name job")


class Secrets(Store):
    def all(self) -> list[Secret]:
        return [Secret(*row) for row in self.db.select(secrets)]

    def remove(self, name: str, job: str | None) -> bool:
        with self.db.write() as connection:
            if connection.dialect.name == "sqlite":  # which would leave the bytes in a free page
                connection.exec_driver_sql("PRAGMA secure_delete = ON")
            return self.db.delete(secrets, name=name, job=job or EVERY_JOB)

    def put(self, name: str, sealed: str, job: str | None) -> None:
        row = {"name": name, "job": job or EVERY_JOB, "sealed": sealed, "set_at": self.db.now()}
        with self.db.write():
            self.remove(name, job)
            self.db.insert(secrets, [row])

    def sealed(self, name: str, job: str) -> str | None:
        """A job's own secret wins over one of the same name for every job."""
        usable = (secrets.c.name == name, secrets.c.job.in_([job, EVERY_JOB]))
        rows = self.db.rows(secrets.select().where(*usable).order_by(secrets.c.job.desc()))
        return rows[0].sealed if rows else None
