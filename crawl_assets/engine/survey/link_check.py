"""Checking a site's links: one crawl reads its pages, and a second asks for what they refer to."""

from typing import NamedTuple

import pyarrow as pa

from crawl_assets.engine.survey.crawls import Runner, begin, run_quietly, survey_job
from crawl_assets.engine.survey.references import References
from crawl_assets.errors import CrawlError
from crawl_assets.frontier.rules import BARE_HOST, MAX_REDIRECTS, matches_any
from crawl_assets.jobs.model import Job
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.outcomes import results
from crawl_assets.store.tables.stored import ATTEMPTS, LINKS, SCOPE
from crawl_assets.store.tables.views import Catalog
from crawl_assets.store.warehouse import Connection, scalar
from crawl_assets.web.unsafe import unsafe_sign

# Of what lies outside the pages that are checked, the start is enough.
MAX_OUTSIDE_BYTES = 2 * 2**20


class Finding(NamedTuple):
    result: str  # broken, redirect or refused
    kind: str  # link, anchor, picture or file
    url: str
    status: int | None  # where it ends
    problem: str | None
    redirects: list[str]  # each address that it leads through, and the last
    referrers: list[str]


class Checked(NamedTuple):
    crawl: Crawl
    findings: list[Finding]
    pages: int
    asked: int
    unasked: dict[str, int]  # by reason


def check_site(
    home: Home, job: Job, *, external: bool = False, run: Runner = run_quietly
) -> Checked:
    """With `external`, links to other sites are asked too."""
    # A site that is not public yet says noindex, and a dead link is what is looked for.
    job = survey_job(job, "check", fetch={"meta_robots": "ignore"}, frontier={"skip_waste": False})
    crawl = run(home, begin(home, job))
    with home.duckdb() as db:
        references = References(home, db, job.url_rules())
        references.read(crawl.crawl)
        pages = scalar(db, "SELECT count(*) FROM places")
        _load_answers(home, db, job, [crawl.crawl])
        catalog = Catalog(home, crawl.crawl)
        hosts = db.execute(f"SELECT DISTINCT host FROM {catalog.rows(SCOPE)}").fetchall()
        if urls := _left_to_ask(db, catalog, job, external):
            second = _ask(home, job, urls, [] if external else [host for (host,) in hosts], run)
            references.read(second, places_only=True)
            _load_answers(home, db, job, [crawl.crawl, second])
        db.execute(_ENDS)
        findings = list(map(Finding._make, db.execute(_FINDINGS).fetchall()))
        unasked = db.execute(f"""
            SELECT if(key IS NULL OR reason = 'scope', if(is_ours, 'scope', 'external'), reason),
                count(*)
            FROM (SELECT DISTINCT key AS start, {_is_ours(catalog)} AS is_ours FROM refs)
            LEFT JOIN ends USING (start) WHERE result IS NULL GROUP BY 1 ORDER BY 2 DESC, 1""")
        counts = dict(unasked.fetchall())
        return Checked(crawl, findings, pages, scalar(db, "SELECT count(result) FROM ends"), counts)


def _is_ours(catalog: Catalog) -> str:
    return f"{BARE_HOST} IN (SELECT host FROM {catalog.rows(SCOPE)})"


def _left_to_ask(db: Connection, catalog: Catalog, job: Job, external: bool) -> list[str]:
    """Pictures and other files, and the links that lead out of the scope."""
    found = db.execute(f"""
        SELECT DISTINCT ON (key) url FROM (
            SELECT url, key, host FROM refs
            UNION ALL SELECT url, key, host FROM answers WHERE key IN (SELECT next FROM answers)
        )
        WHERE ({external} OR {_is_ours(catalog)}) AND NOT {matches_any(job.scope.exclude)}
            AND key NOT IN (SELECT key FROM answers WHERE reason IS DISTINCT FROM 'scope')
            AND key NOT IN (SELECT coalesce(dst_key, dst) FROM {catalog.rows(LINKS)}
                WHERE refusal IN ('unsafe', 'logout'))
        ORDER BY key, url""")
    return [url for (url,) in found.fetchall() if not unsafe_sign(url)]


def _ask(home: Home, job: Job, urls: list[str], hosts: list[str], run: Runner) -> str:
    """With `hosts`, no redirect is followed to any other."""
    job = survey_job(
        job,
        "links",
        scope={"domains": hosts, "include": [], "seed_folders": False},
        frontier={"max_depth": 0},
        fetch={"max_body": MAX_OUTSIDE_BYTES},
    )
    name = begin(home, job, urls)
    try:
        run(home, name)
    except CrawlError:  # as when every one of them is broken
        if home.ledger.crawls.get(name).finished_at is None:
            raise
    return name


def _load_answers(home: Home, db: Connection, job: Job, crawls: list[str]) -> None:
    """Makes `answers`, with the `next` key of each redirect. One that was asked for comes first."""
    parts = []
    for catalog in (Catalog(home, crawl) for crawl in crawls):
        moves = f"(SELECT key, location FROM {results(catalog.rows(ATTEMPTS))})"
        parts.append(f"FROM {catalog.urls()} LEFT JOIN {moves} USING (key)")
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE answers AS
        SELECT DISTINCT ON (key) *, NULL::VARCHAR AS next FROM ({" UNION ALL ".join(parts)})
        ORDER BY key, outcome = 'skipped', reason = 'scope'""")
    moved = db.execute("SELECT DISTINCT location FROM answers WHERE location NOT NULL").fetchall()
    links = ((url, job.url_rules().link(url)) for (url,) in moved)
    keys = {url: link.key for url, link in links if link}
    columns = {"location": list(keys), "next": list(keys.values())}
    db.register("moves", pa.table(columns, pa.schema((name, pa.string()) for name in columns)))
    db.execute("UPDATE answers a SET next = m.next FROM moves m WHERE a.location = m.location")


_ENDS = f"""
    CREATE TEMP TABLE ends AS
    WITH RECURSIVE chains(start, key, redirects) AS (
        SELECT DISTINCT key, key, []::VARCHAR[] FROM refs
        UNION ALL SELECT start, next, list_append(redirects, location)
        FROM chains JOIN answers USING (key)
        WHERE next IS NOT NULL AND len(redirects) <= {MAX_REDIRECTS}
            AND len(redirects) = list_unique(redirects)
    )
    SELECT start, a.key, redirects, status, reason, CASE
            WHEN next IS NOT NULL THEN 'broken'
            WHEN status IN (401, 403, 407, 429) OR reason IN ('challenge', 'sign_in') THEN 'refused'
            WHEN status >= 400 OR status IS NULL AND outcome = 'failed' OR reason IN (
                'soft_404', 'bad_redirect', 'redirects', 'robots_unreachable') THEN 'broken'
            WHEN len(redirects) > 0 THEN 'redirect'
            WHEN status IS NOT NULL THEN 'good'
        END AS result,
        CASE WHEN next IS NOT NULL THEN 'its redirects never end'
            WHEN result IN ('broken', 'refused') THEN coalesce(error, reason) END AS problem
    FROM (SELECT DISTINCT ON (start) * FROM chains ORDER BY start, len(redirects) DESC) c
    LEFT JOIN answers a USING (key)"""
_FINDINGS = """
    SELECT result, min(kind), min(url), status, problem, redirects, list(DISTINCT src ORDER BY src)
    FROM refs JOIN ends ON start = refs.key WHERE result != 'good'
    GROUP BY start, result, status, problem, redirects
    UNION ALL
    SELECT 'broken', 'anchor', min(url) || '#' || fragment, status,
        'the page has no such place', redirects, list(DISTINCT src ORDER BY src)
    FROM refs JOIN ends ON start = refs.key
    SEMI JOIN places ON places.key = ends.key
    ANTI JOIN (SELECT key, url_name AS name FROM places, unnest(names) n(url_name)) named
        ON named.key = ends.key AND name IN (fragment, url_encode(fragment))
    WHERE fragment IS NOT NULL AND result IN ('good', 'redirect')
    GROUP BY start, fragment, status, redirects
    ORDER BY 1, 2, 3"""
