"""The crawls behind a survey. They are ordinary ones, so `crawl explain` and SQL reach them."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.engine.running import Run
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.names import MAX_NAME_LENGTH
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl

Runner = Callable[[Home, str], Crawl]


def run_quietly(home: Home, name: str) -> Crawl:
    with closing(Run(home, "crawl", name)) as run:
        return run.execute()


def survey_job(job: Job, purpose: str, **sections: dict[str, Any]) -> Job:
    """Under a name of its own, so that it leaves the site's dataset alone."""
    name = f"{job.name[: MAX_NAME_LENGTH - len(purpose) - 1].rstrip('_')}_{purpose}"
    changed = {key: getattr(job, key).model_copy(update=own) for key, own in sections.items()}
    return job.model_copy(update={"name": name, "documents": False, **changed})


def begin(home: Home, job: Job, urls: Iterable[str] | None = None) -> str:
    """`urls` are fetched in place of the job's seeds, which still say what is private."""
    seeds = gather_seeds(job, lambda line: None, urls)
    # As a partial crawl, it is not held to the pages that an earlier survey found.
    options = CrawlOptions(own_seeds=True)
    return request_crawl(home, job, seeds, options=options, owned=True).crawl
