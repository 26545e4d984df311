"""Seeds: the URLs that are handed to a level from outside, kept as files in the lake."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import pyarrow as pa

from crawl_assets.jobs.model import Job
from crawl_assets.jobs.seeds import read_seeds
from crawl_assets.tables.store import CrawlStore
from crawl_assets.tables.stored import SEEDS
from crawl_assets.web.urls import UrlRules
from resources.ledger.files import File

SEEDS_A_FILE = 250_000


def url_rules(job: Job) -> UrlRules:
    return UrlRules(job.frontier.drop_params, job.frontier.keep_params)


def job_seeds(job: Job, on_bad_line: Callable[[str], None]) -> Iterator[str]:
    yield from job.start
    if job.start_file:
        yield from read_seeds(job.path(job.start_file), on_bad_line)


def seed_batches(job: Job, urls: Iterable[str]) -> Iterator[pa.Table]:
    links = filter(None, map(url_rules(job).link, urls))
    while batch := list(islice(links, SEEDS_A_FILE)):
        keys, addresses = [link.key for link in batch], [link.url for link in batch]
        yield pa.table([keys, addresses, pa.nulls(len(batch), pa.string())], schema=SEEDS.arrow)


def write_seeds(store: CrawlStore, batches: Iterable[pa.Table], level: int = 0) -> list[File]:
    return [store.write_rows(SEEDS, batch, level) for batch in batches]
