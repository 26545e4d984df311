"""Every version of every job, and which one schedules and the API run."""

import hashlib

import sqlalchemy as sa

from crawl_assets.errors import InputError
from crawl_assets.jobs.text import brief, suggest
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import declare
from crawl_assets.store.ledger.secrets import secrets
from crawl_assets.store.ledger.targets import targets

job_versions = declare(
    "job_versions",
    {"version": str, "job": str, "document": str, "recorded_at": float},
    key="version",
)
jobs = declare(
    "jobs", {"job": str, "latest_version": str, "applied_version": str | None}, key="job"
)


class Jobs(Store):
    def record(self, job: str, document: str) -> str:
        """Keep a job's document, and give its version."""
        version = hashlib.sha256(document.encode()).hexdigest()[:16]
        row = {"version": version, "job": job, "document": document, "recorded_at": self.db.now()}
        with self.db.write():
            self.db.upsert(job_versions, [row])
            self.db.upsert(jobs, [{"job": job, "latest_version": version}])
        return version

    def apply(self, job: str, version: str) -> None:
        self.db.update(jobs, {"job": job}, applied_version=version)

    def delete(self, job: str) -> None:
        """With its versions, its targets and the secrets that were set for it alone."""
        for table in (jobs, job_versions, targets, secrets):
            self.db.delete(table, job=job)

    def document(self, version: str) -> str:
        return self.db.select(job_versions, version=version)[0].document

    def versions(self, job: str) -> dict[str, float]:
        """When each was last recorded, newest first."""
        query = sa.select(job_versions.c.version, job_versions.c.recorded_at)
        query = query.where(job_versions.c.job == job).order_by(job_versions.c.recorded_at.desc())
        return {row.version: row.recorded_at for row in self.db.rows(query)}

    def latest(self) -> dict[str, str]:
        """Each job's most recently recorded version."""
        return {row.job: row.latest_version for row in self.db.rows(jobs.select())}

    def require(self, job: str) -> None:
        if job not in (known := self.latest()):
            raise InputError(f"There is no job named {brief(job)}; {suggest(job, known)}")

    def applied(self) -> dict[str, str]:
        """The version of each job that has been registered."""
        rows = self.db.rows(jobs.select().where(jobs.c.applied_version.is_not(None)))
        return {row.job: row.applied_version for row in rows}
