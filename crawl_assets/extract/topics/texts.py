"""The text of archived pages, which a topic is labelled from."""

from collections.abc import Collection, Iterator

from crawl_assets.extract.archived import Fetched
from crawl_assets.extract.formats import is_html
from crawl_assets.extract.links.directives import Policy, read_directives
from crawl_assets.extract.topics.labels import PageText
from crawl_assets.extract.topics.scoring import title_and_text
from crawl_assets.extract.training.pages import html_copies
from crawl_assets.extract.trial.copies import archived_page
from crawl_assets.store.home import Home
from crawl_assets.store.tables.sources import source
from crawl_assets.store.tables.stored import ATTEMPTS


def crawls_to_read(home: Home, job: str | None = None, crawl: str | None = None) -> set[str]:
    """Those that still have their bodies."""
    ledger = home.ledger
    if job is not None:
        ledger.jobs.require(job)
    crawls = [ledger.crawls.get(crawl)] if crawl else ledger.crawls.all()
    return {one.crawl for one in crawls if not one.evicted and job in (None, one.job)}


def archived_texts(
    home: Home, crawls: Collection[str], most: int, urls: Collection[str] | None = None
) -> Iterator[PageText]:
    """Each URL's newest HTML. Where there are more than `most`, a sample that repeats."""
    files = [file for file in home.ledger.files.live(kinds=[ATTEMPTS.name]) if file.crawl in crawls]
    is_wanted = "true" if urls is None else "url IN (SELECT unnest($1::VARCHAR[]))"
    copies = html_copies(source(home.lake, ATTEMPTS, files), is_wanted, by="url")
    query = f"{copies} ORDER BY md5(url) LIMIT {most}"
    with home.duckdb() as db:
        rows = db.execute(query, [] if urls is None else [list(urls)]).fetchall()
    for fetched in map(Fetched._make, rows):
        page = archived_page(home, fetched)
        if page and is_html(page) and not read_directives(page, Policy(), True).noindex:
            yield PageText(page.url, *title_and_text(page))
