"""Jobs as the ledger keeps them."""

from functools import lru_cache

from crawl_assets.jobs.model import Job
from crawl_assets.jobs.topics import topic_models
from resources.errors import InputError
from resources.ledger import Ledger


def record_job(ledger: Ledger, job: Job) -> str:
    """Keep this version of a job, and give the version's name."""
    topic_models(ledger, job)
    with ledger.write():
        for other in ledger.jobs.latest():
            if other != job.name and other.replace("-", "_").lower() == job.schema_name.lower():
                raise InputError(
                    f"Job {job.name} would share its SQL schema with the job {other}. Rename it."
                )
        return ledger.jobs.record(job.name, job.to_json())


def load_version(ledger: Ledger, version: str) -> Job:
    return _parsed(ledger.jobs.document(version))


@lru_cache(maxsize=32)
def _parsed(document: str) -> Job:
    return Job.model_validate_json(document)
