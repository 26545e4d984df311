"""What a crawl's requests came to, and the one setting that would have given more."""

from collections import Counter
from collections.abc import Iterator

from crawl_assets.jobs.model import Job
from crawl_assets.store import warehouse
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.answers import answers
from crawl_assets.store.tables.stored import ATTEMPTS, FINGERPRINTS, HISTORY, SCOPE
from crawl_assets.store.tables.views import Catalog

MAX_NAMES = 3
THIN_PAGES = 3
_WASTE = {"copy": "copies", "redirect": "redirects"}
_PROBLEMS = ("broken", "refused", "failed")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
    return ", ".join(names[:MAX_NAMES]) + more


class Account:
    def __init__(self, home: Home, crawl: Crawl) -> None:
        self._crawl, self._home = crawl, home
        self._job: Job = load_version(home.ledger, crawl.version)
        self._reasons = Counter[str]()
        for counts in (crawl.summary or {}).get("reasons", {}).values():
            self._reasons.update(counts)
        self._catalog = catalog = Catalog(home, crawl.crawl)
        began = int(crawl.started_at * 1e6)
        with home.duckdb() as db:
            query = f"SELECT answer, count(*), min(url) FROM {answers(catalog)} GROUP BY 1"
            found = db.execute(query).fetchall()
            ((self._requests, self._hosts, self._folders, self._liars),) = db.execute(f"""
                SELECT (SELECT count(*) FROM {catalog.rows(ATTEMPTS)} WHERE requested),
                    list_sort(list_distinct(list(host))), list_sort(list_distinct(list(folder))),
                    (SELECT list(DISTINCT host) FROM {catalog.rows(HISTORY)}
                        WHERE lied_at > {began})
                FROM {catalog.rows(SCOPE)}""").fetchall()
        self._answers = Counter({answer: count for answer, count, _ in found})
        self._examples = {answer: url for answer, _, url in found}

    def lines(self) -> Iterator[tuple[str, str]]:
        yield "scope", self._scope()
        found = self._answers
        waste = [
            f"{_WASTE.get(name, name)} {count:,}"
            for name, count in found.most_common()
            if name not in ("real", *_PROBLEMS)
        ]
        text = f"{found['real']:,} real, for {self._requests:,} requests"
        if spared := self._reasons["not_due"]:
            text += f"; {spared:,} were not due, and came from the archive"
        yield "pages", text + (f". Waste: {', '.join(waste)}" if waste else "")
        for name in ("broken", "refused"):
            if found[name]:
                yield name, f"{found[name]:,}, such as {self._examples[name]}"

    def _scope(self) -> str:
        scope = self._job.scope
        places = self._folders or scope.domains or self._hosts or []
        parts = [_some(places)]
        parts += [f"only {_some(scope.include)}"] if scope.include else []
        parts += [f"not {_some(scope.exclude)}"] if scope.exclude else []
        return "; ".join(filter(None, parts))

    def advice(self) -> Iterator[str]:
        if self._liars:
            yield (
                f"Note: pages of {_some(sorted(self._liars))} changed under their old dates. "
                "Those dates are not believed, so every page is asked."
            )
        if remedy := self._remedy():
            yield f"FEW PAGES: {remedy}"

    def _remedy(self) -> str | None:
        found, reasons, job = self._answers, self._reasons, self._job
        real = found["real"]
        is_thin = real < THIN_PAGES
        if is_thin and max(found["noindex"], reasons["nofollow"]) > real:
            # Where noindex marks only a site's waste, obeying it saves most of the requests.
            way = "follow" if real and reasons["nofollow"] else "ignore"
            return (
                "the site asks crawlers to keep out, with noindex or nofollow. If you may crawl "
                f"it, set fetch.meta_robots: {way}, or pass --meta-robots {way}."
            )
        if found["refused"] > real:
            return "the site refused most requests. It may need a login, under `sites`."
        if not is_thin or self._crawl.stopped_by or len(job.start) != 1:
            return None
        if reasons["robots"]:
            return "robots.txt forbids the site's other pages, and it is always obeyed."
        if reasons["follow"]:
            return "no `follow` rule picks the other links. `crawl try` shows what each picks."
        if self._is_bare() and job.fetch.render == "never":
            return "the pages have little text and no link. If scripts add those, set fetch.render."
        if reasons["scope"] and (job.scope.seed_folders or job.scope.include):
            return "the links lead out of the scope. Widen scope.include, or pass --include '/*'."
        if reasons["scope"]:
            return "the links lead to other hosts. Name those that belong in scope.domains."
        return None

    def _is_bare(self) -> bool:
        pages = self._catalog.rows(FINGERPRINTS)
        with self._home.duckdb() as db:
            query = f"SELECT bool_and(links = 0 AND chars < 100) FROM {pages}"
            return bool(warehouse.scalar(db, query))
