"""What `crawl apply` does, without its process."""

from crawl_assets.jobs.load import load_job
from crawl_assets.jobs.registry import record_job
from resources.home import open_home


def apply_job(crawler, *start, **keys):
    job = load_job(crawler.job_file(*start, **keys))
    with open_home(crawler.home) as home:
        home.ledger.jobs.apply(job.name, record_job(home.ledger, job))
    return job
