"""Jobs as the ledger keeps them."""

from functools import lru_cache

from crawl_assets.errors import InputError
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import topics_named
from crawl_assets.jobs.text import suggest
from crawl_assets.store.ledger import Ledger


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


def topic_models(ledger: Ledger, job: Job) -> dict[str, str]:
    """The model of each version that the job names. One that was never trained is refused."""
    models = {}
    for version in topics_named(job):
        name, _, number = version.partition("@")
        if (model := ledger.topics.model(name, int(number))) is None:
            known = [str(one) for one in reversed(ledger.topics.versions())]
            hint = suggest(version, known) if known else "`crawl topic train` makes one"
            raise InputError(f"Job {job.name} names the topic {version}, which is unknown; {hint}")
        models[version] = model
    return models
