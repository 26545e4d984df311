"""Finding a page's copy in the lake."""

from collections.abc import Sequence

from crawl_assets.extract.archived import FETCHED_COLUMNS, Fetched, load_page
from crawl_assets.extract.page import Page
from crawl_assets.frontier.rules import MAX_REDIRECTS
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.posts import redirected, with_post
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.sources import source
from crawl_assets.store.tables.stored import ATTEMPTS
from crawl_assets.store.warehouse import Connection, literal
from crawl_assets.web.urls import Link

IS_CAPTURE = "final AND outcome = 'fetched' AND kind IN ('page', 'sitemap', 'asset')"


class Copies:
    """The job's newest copy of a page, or else another job's."""

    def __init__(self, home: Home, db: Connection, job: Job) -> None:
        self._home, self._db = home, db
        self._urls = job.url_rules()
        own = [crawl.crawl for crawl in home.ledger.crawls.all(job=job.name)]
        ranks = {name: min(place, 1) for place, name in enumerate(own)}
        # Most pages are in the newest crawl, which spares opening the files of all the others.
        self._tiers: list[list[File]] = [[], [], []]
        for file in home.ledger.files.live(kinds=[ATTEMPTS.name]):
            self._tiers[ranks.get(file.crawl, 2)].append(file)

    def find(self, link: Link, post: str | None = None) -> tuple[Page, str] | None:
        """The page at the end of its redirects, and the crawl that fetched it."""
        for files in filter(None, self._tiers):
            if found := self._find_in(files, link, post):
                return found
        return None

    def _find_in(
        self, files: Sequence[File], link: Link, post: str | None
    ) -> tuple[Page, str] | None:
        link = with_post(link, post) if post else link
        for _ in range(MAX_REDIRECTS + 1):
            key = literal(link.key)
            row = self._db.execute(f"""
                SELECT crawl, {FETCHED_COLUMNS} FROM {source(self._home.lake, ATTEMPTS, files)}
                WHERE key = {key} AND {IS_CAPTURE} ORDER BY finished_at DESC LIMIT 1""").fetchone()
            if row is None:
                break
            fetched = Fetched._make(row[1:])
            if not fetched.location:
                page = archived_page(self._home, fetched)
                return (page, row[0]) if page else None
            if (target := self._urls.link(fetched.location)) is None:
                break
            link, post = redirected(target, fetched.status, fetched.key, post)
        return None


def archived_page(home: Home, fetched: Fetched) -> Page | None:
    """None when no body was kept, or its archive has been deleted."""
    try:
        return load_page(home.lake, fetched) if fetched.has_content else None
    except FileNotFoundError:
        return None
