"""A site's URLs."""

from collections.abc import Iterator

from crawl_assets.engine.survey.crawls import Runner, begin, run_quietly, survey_job
from crawl_assets.export.values import stream
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.answers import answers
from crawl_assets.store.tables.stored import LINKS
from crawl_assets.store.tables.views import Catalog


def map_site(home: Home, job: Job, run: Runner = run_quietly) -> Crawl:
    """Crawl by links and sitemaps. `mapped_urls` then gives the result."""
    return run(home, begin(home, survey_job(job, "map", frontier={"sitemaps": True})))


def mapped_urls(home: Home, crawl: Crawl) -> Iterator[str]:
    """Sorted: the real pages, and those of a sitemap for which the budget did not last."""
    catalog = Catalog(home, crawl.crawl)
    with home.duckdb() as db:
        result = db.execute(f"""
            SELECT url FROM {answers(catalog)} WHERE answer = 'real'
            UNION SELECT url FROM {catalog.urls()} WHERE reason = 'budget' AND key IN (
                SELECT coalesce(dst_key, dst) FROM {catalog.rows(LINKS)} WHERE role = 'listed')
            ORDER BY url""")
        yield from (url for (url,) in stream(result))
