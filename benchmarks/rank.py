"""Link rank at scale: `crawl rank` on a generated crawl, from its Parquet files to its tables.

    python -m benchmarks.rank [--links 50000000] [--networkx]

Pages have 25 links each and hosts 100 pages. Four links in five stay on their host, a few pages
draw most links, and one link in 50 goes by way of a redirect.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import hardware, measure
from crawl_assets.engine.lifecycle import request_crawl
from crawl_assets.jobs.model import Job
from crawl_assets.store import warehouse
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.tables.sources import no_rows
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import LINKS, URLS
from crawl_assets.store.tables.views import open_tables

LINKS_A_PAGE = 25
PAGES_A_HOST = 100


def host(page: str) -> str:
    return f"'www.site-' || ({page} // {PAGES_A_HOST}) || '.example'"


def url(page: str) -> str:
    return f"'https://' || {host(page)} || '/articles/2026/story-' || {page} || '.html'"


def numbered_links(links: int) -> str:
    pages = links // LINKS_A_PAGE
    chance = "(hash(n, 1) % 1000003) / 1000003"
    return f"""(
        SELECT n // {LINKS_A_PAGE} AS a, hash(n, 3) % 50 = 0 AS moved, least({pages - 1}, if(
            hash(n, 2) % 5 = 0,
            floor(pow({chance}, 3) * {pages}),
            a - a % {PAGES_A_HOST} + floor(pow({chance}, 1.5) * {PAGES_A_HOST})
        ))::BIGINT AS b FROM range({pages * LINKS_A_PAGE}) numbers(n))"""


def generate(home: Home, links: int) -> None:
    crawl = request_crawl(home, Job(name="web"), []).crawl
    pages = f"range({links // LINKS_A_PAGE}) numbers(n)"
    queries = {
        URLS: f"""
            SELECT {url("n")} AS url, url AS key, {host("n")} AS host, 'page' AS kind,
                'fetched' AS outcome, 200 AS status FROM {pages}""",
        LINKS: f"""
            SELECT {url("a")} AS src, {url("b")} || if(moved, '?old', '') AS dst, 'page' AS kind
            FROM {numbered_links(links)}
            UNION ALL SELECT {url("n")} || '?old', {url("n")}, 'redirect' FROM {pages}""",
    }
    with warehouse.connect(home.liveness.scratch) as db:
        store = CrawlStore(home, crawl, db)
        db.execute("SET preserve_insertion_order = false")
        for table, query in queries.items():
            whole = f"FROM {no_rows(table)} UNION ALL BY NAME ({query})"
            home.ledger.files.add([store.write_query(table, whole)])
    home.ledger.crawls.finish(crawl, {}, None, None)


def compare(home: Home, links: int) -> None:
    import networkx as nx
    from networkx.algorithms.link_analysis.pagerank_alg import _pagerank_python  # needs no SciPy

    with open_tables(home) as db:
        ours = dict(db.execute("SELECT url, pagerank FROM ranks").fetchall())
        query = f"SELECT {url('a')}, {url('b')} FROM {numbered_links(links)} WHERE a != b"
        graph = nx.DiGraph(db.execute(query).fetchall())
    began = time.process_time()
    theirs = _pagerank_python(graph, tol=1e-10 / len(graph), max_iter=1000)
    apart = sum(abs(ours[page] - rank) for page, rank in theirs.items())
    print(f"networkx: {time.process_time() - began:.1f} CPU s; differences sum to {apart:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=50_000_000)
    parser.add_argument("--networkx", action="store_true", help="compare; for small sizes")
    options = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as folder, open_home(Path(folder)) as home:
        generate(home, options.links)
        command = [Path(sys.executable).with_name("crawl"), "rank", "--limit", "1"]
        took = measure(command, env={"CRAWL_HOME": folder})
        counts = (home.ledger.crawls.all()[0].summary or {})["derived"]["link_graph"]
        print(
            f"{options.links:,} links ({counts['links']:,} distinct), {counts['pages']:,} pages, "
            f"{counts['hosts']:,} hosts: {took.wall_seconds:.1f} s, {took.cpu_seconds:.1f} CPU s, "
            f"{took.peak_bytes / 1e9:.2f} GB"
        )
        if options.networkx:
            compare(home, options.links)


if __name__ == "__main__":
    main()
