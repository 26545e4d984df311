"""What `crawl apply` does, without its process."""

from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import record_job


def apply_job(crawler, *start, **keys):
    job = load_job(crawler.job_file(*start, **keys))
    with open_home(crawler.home) as home:
        home.ledger.jobs.apply(job.name, record_job(home.ledger, job))
    return job
