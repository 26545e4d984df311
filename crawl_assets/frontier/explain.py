"""What became of one URL in one crawl, and why."""

from typing import Any

from crawl_assets.frontier.admit import max_depth_of
from crawl_assets.frontier.waste.shapes import shapes_of
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.values import show_seconds
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.outcomes import IS_TARGET, REASONS
from crawl_assets.store.tables.stored import ATTEMPTS, SHAPES
from crawl_assets.store.tables.views import Catalog
from crawl_assets.store.warehouse import Connection, dict_rows, literal
from crawl_assets.web.globs import Globs
from crawl_assets.web.robots import Robots
from crawl_assets.web.unsafe import unsafe_sign
from crawl_assets.web.urls import origin_of

Row = dict[str, Any]
MAX_PATH = 10_000
_ATTEMPT = "started_at, status, outcome, reason, error, location, warc_file, warc_offset, body_file"


def explain_url(home: Home, db: Connection, crawl: Crawl, url: str) -> Row | None:
    """None if the crawl never saw it, under any spelling."""
    job = load_version(home.ledger, crawl.version)
    link = job.url_rules().link(url)
    if link is None:
        return None
    catalog = Catalog(home, crawl.crawl)
    db.execute(f"CREATE OR REPLACE TEMP TABLE seen AS FROM {catalog.urls()}")
    found = dict_rows(db, "FROM seen WHERE key = $1 OR url = $2 ORDER BY key", link.key, link.url)
    if not found:
        return None
    row = found[0]
    path = dict_rows(
        db,
        f"""WITH RECURSIVE path(url, via, step) USING KEY (url) AS (
            SELECT $1, $2::VARCHAR, 0 UNION ALL
            SELECT path.via, seen.via, step + 1 FROM path LEFT JOIN seen ON seen.url = path.via
            WHERE path.via IS NOT NULL AND step < {MAX_PATH}
        ) SELECT url FROM path ORDER BY step DESC""",
        row["url"],
        row["via"],
    )
    attempts = f"""
        SELECT {_ATTEMPT} FROM {catalog.rows(ATTEMPTS)}
        WHERE key = $1 AND requested AND {IS_TARGET} ORDER BY started_at"""
    return {
        **{name: value for name, value in row.items() if name != "key"},
        "meaning": REASONS.get(row["reason"]),
        "rule": _rule(home, db, catalog, crawl, job, row),
        "path": [step["url"] for step in path],
        "attempts": dict_rows(db, attempts, row["key"]),
    }


def _scope_rule(job: Job, url: str, host: str) -> str:
    scope = job.scope
    if excluded := [glob for glob in scope.exclude if Globs([glob]).matches(url)]:
        return f"scope.exclude: {excluded[0]}"
    if scope.domains and not any(f".{host}".endswith(f".{domain}") for domain in scope.domains):
        return f"{host} is not under scope.domains: {', '.join(scope.domains)}"
    if scope.include and not Globs(scope.include).matches(url):
        return f"no glob of scope.include matches: {', '.join(scope.include)}"
    if scope.seed_folders:
        return "scope.seed_folders: it is in no folder that a seed led to"
    return f"{host} is not the host of a seed, and scope.domains is not set"


def _robots_rule(home: Home, job: Job, url: str, host: str) -> str | None:
    origin = origin_of(url)
    file = home.ledger.robots.fresh([origin]).get(origin)
    rule = file and Robots(file.body, job.fetch_for(host).user_agent).forbidding_rule(url)
    return f"Disallow: {rule}" if rule else None


def _waste_rule(db: Connection, catalog: Catalog, row: Row) -> str:
    own = f"(FROM seen WHERE key = {literal(row['key'])})"
    found = db.execute(f"""
        SELECT shape, asked, examples FROM {catalog.rows(SHAPES)}
        SEMI JOIN {shapes_of(own)} USING (host, shape) ORDER BY asked DESC, shape""").fetchall()
    evidence = f"only {row['via']} led to it, and that is a copy of another page"
    for shape, asked, examples in found[:1]:
        evidence = f"none of {asked:,} pages like {shape} was real, such as {', '.join(examples)}"
    return f"frontier.skip_waste: {evidence}"


def _rule(
    home: Home, db: Connection, catalog: Catalog, crawl: Crawl, job: Job, row: Row
) -> str | None:
    """The setting or line that stopped the URL."""
    url, host, frontier = row["url"], row["host"], job.frontier
    match row["reason"]:
        case "scope":
            return _scope_rule(job, url, host)
        case "robots":
            return _robots_rule(home, job, url, host)
        case "waste" | "duplicate":
            return _waste_rule(db, catalog, row)
        case "not_due":
            return f"frontier.max_age: {show_seconds(frontier.max_age or 0)}"
        case "unsafe":
            sign = unsafe_sign(url, logged_in=job.has_credentials_for(host))
            return row["error"] or sign or "the link's text or markup is that of a button"
        case "depth":
            return f"max_depth: {max_depth_of(crawl, job)}"
        case "trap":
            return ", ".join(f"frontier.traps.{name}: {limit}" for name, limit in frontier.traps)
        case "ignored":
            rules = home.ledger.rules.ignored().items()
            found = (f"{glob} {note}".strip() for glob, note in rules if Globs([glob]).matches(url))
            return f"crawl ignore: {next(found, 'a rule that has since been removed')}"
        case "budget":
            limits = {
                "frontier.max_pages": frontier.max_pages,
                "frontier.max_pages_per_host": frontier.max_pages_per_host,
            } | {
                f"crawl budget {domain}": pages
                for domain, pages in home.ledger.rules.budgets().items()
                if f".{host}".endswith(f".{domain}")
            }
            return ", ".join(f"{name}: {n}" for name, n in limits.items() if n is not None)
    return None
