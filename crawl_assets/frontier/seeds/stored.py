"""Seeds: the URLs that are handed to a level from outside, kept as files in the lake."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from more_itertools import chunked

from crawl_assets.frontier.seeds.reader import read_seeds, seed_file
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.posts import PostSeed, body_text, with_post
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.stored import SEEDS
from crawl_assets.store.tables.writer import FileWriter
from crawl_assets.web.urls import is_own_key

SEEDS_A_FILE = 250_000


def job_seeds(job: Job, on_bad_line: Callable[[str], None]) -> Iterator[str | PostSeed]:
    yield from job.start
    if job.start_file:
        yield from read_seeds(seed_file(job), on_bad_line)


def _seed_rows(job: Job, seeds: Iterable[str | PostSeed]) -> Iterator[tuple[str, str, str | None]]:
    rules = job.url_rules()
    for seed in seeds:
        if isinstance(seed, str) and is_own_key(seed):
            yield seed, seed, None
            continue
        url, post = (seed, None) if isinstance(seed, str) else (seed.url, body_text(seed.post))
        if link := rules.link(url):
            yield (with_post(link, post) if post else link).key, link.url, post


def seed_batches(job: Job, urls: Iterable[str | PostSeed]) -> Iterator[pa.Table]:
    for batch in chunked(_seed_rows(job, urls), SEEDS_A_FILE):
        yield pa.table([[row[at] for row in batch] for at in range(3)], schema=SEEDS.arrow)


def write_seeds(writer: FileWriter, batches: Iterable[pa.Table], level: int = 0) -> list[File]:
    return [writer.write_rows(SEEDS, batch, level) for batch in batches]
