"""The archived pages that training learns from."""

from collections.abc import Container, Iterator, Sequence

from crawl_assets.errors import InputError
from crawl_assets.extract.archived import FETCHED_COLUMNS, Fetched
from crawl_assets.extract.formats import is_html
from crawl_assets.extract.page import Page
from crawl_assets.extract.trial.copies import IS_CAPTURE, archived_page
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import item_variants
from crawl_assets.store.home import Home
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS
from crawl_assets.store.warehouse import Connection, literal, scalar
from crawl_assets.web.globs import Globs

MAX_HOSTS = 20
_MAY_BE_HTML = "coalesce(content_type, '') NOT SIMILAR TO '(image|video|audio)/.*|.*(json|pdf).*'"
_IS_PAGE = f"{IS_CAPTURE} AND kind = 'page' AND (status < 300 OR status = 304)"


def html_copies(attempts: str, where: str, by: str = "key") -> str:
    """SQL for the newest copy of each page that may be HTML, as rows of `Fetched`."""
    return f"""
        SELECT {FETCHED_COLUMNS} FROM {attempts} WHERE {_IS_PAGE} AND {_MAY_BE_HTML} AND {where}
        QUALIFY row_number() OVER (PARTITION BY {by} ORDER BY finished_at DESC) = 1"""


class Archive:
    """The job's newest crawl that has pages, since older ones may show an older design."""

    def __init__(self, home: Home, db: Connection, job: Job, crawl: str | None = None) -> None:
        self._home, self._db, self._job = home, db, job
        crawls = home.ledger.crawls
        for one in [crawls.get(crawl)] if crawl else crawls.all(job=job.name):
            self.crawl, store = one.crawl, CrawlStore(home, one.crawl, db)
            self._rows = f"(FROM {store.source(ATTEMPTS)} WHERE {_IS_PAGE})"
            if scalar(db, f"SELECT count(*) FROM {self._rows}"):
                return
        raise InputError(
            f"{crawl or 'Job ' + job.name} has no archived pages to learn from. "
            "Crawl some first with `crawl run`; a small frontier.max_pages will do."
        )

    def hosts(self, named: Sequence[str]) -> list[str]:
        """Those with the most pages first."""
        query = f"SELECT host FROM {self._rows} GROUP BY host ORDER BY count(*) DESC, host"
        known = [host for (host,) in self._db.execute(query).fetchall()]
        if lacking := set(named) - set(known):
            raise InputError(f"{self.crawl} has no page of {min(lacking)}.")
        return list(named) or known

    def pages(self, item: str, host: str, among: Container[str] | None = None) -> Iterator[Page]:
        """The item's HTML pages there, in an order that is mixed but always the same."""
        variants = item_variants(self._job, item)
        match = Globs(variants.get(host, variants[None]).match)
        copies = html_copies(self._rows, f"host = {literal(host)}")
        with self._db.cursor() as cursor:
            cursor.execute(f"{copies} ORDER BY md5(regexp_replace(key, '^https?://[^/]*', ''))")
            for fetched in map(Fetched._make, iter(cursor.fetchone, None)):
                is_wanted = among is None or fetched.url in among
                if is_wanted and (not match or match.matches(fetched.url)):
                    page = archived_page(self._home, fetched)
                    if page and is_html(page):
                        yield page
