"""A recurring crawl under a small budget, with no scheduler and no `crawl evict`.

    python -m benchmarks.steady [--crawls 30] [--pages 200] [--budget 9MB]

A tenth of the pages change for every crawl, a few change now and then, and the rest never do.
Under a budget that is too small, a crawl pauses and waits, as it would in use.
"""

import argparse
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crawl_assets.engine.retention.limits import parse_limit, set_limit
from crawl_assets.jobs.text import readable
from crawl_assets.store.home import open_home
from tests.support.crawler import Crawler, page
from tests.support.server import Hit, Reply, Site

ITEMS = {"page": {"fields": {"title": {"css": "h1"}}}}
OCCASIONAL_SHARE = 0.03


class Round(NamedTuple):
    state: str
    lake_bytes: int  # on the disk, retired files included
    with_bodies: int
    with_tables: int
    revisits: int


def changing_site(pages: int, page_bytes: int) -> Site:
    """Each request for its front page begins a new day."""
    versions: Counter[int] = Counter()
    chance = random.Random(0)

    def answer(hit: Hit) -> Reply | None:
        if hit.path == "/":
            versions.update(
                n for n in range(pages) if n % 10 == 0 or chance.random() < OCCASIONAL_SHARE
            )
            return Reply(page(*(f"/{n}" for n in range(pages))))
        if not hit.path[1:].isdecimal():
            return None
        title = f"{hit.path}-{versions[int(hit.path[1:])]}"
        headers = {"ETag": f'"{title}"'}
        if hit.headers.get("if-none-match") == headers["ETag"]:
            return Reply(status=304, headers=headers)
        text = random.Random(title).randbytes(page_bytes // 2).hex(" ", 4)
        return Reply(f"{page(title=title)}<p>{text}", headers=headers)

    return Site(fallback=answer)


def folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*.*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total


def recur(crawler: Crawler, site: Site, crawls: int, budget: int | None) -> Iterator[Round]:
    with open_home(crawler.home) as home:
        set_limit(home, "lake_budget", budget)
    for _ in range(crawls):
        crawl = crawler.run(site.url(), items=ITEMS)
        ((with_bodies, with_tables, revisits),) = crawler.sql(
            """SELECT count(*) FILTER (evicted IS NULL),
                count(*) FILTER (evicted IS DISTINCT FROM 'tables'),
                (SELECT count(*) FROM pages WHERE crawl = $1 AND body_file != warc_file)
            FROM crawls""",
            crawl.crawl,
        )
        size = folder_bytes(crawler.home / "lake")
        yield Round(crawl.state, size, with_bodies, with_tables, revisits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crawls", type=int, default=30)
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--budget", default="9MB", help="`none` shows the growth without one.")
    options = parser.parse_args()
    budget = parse_limit(options.budget, "--budget")
    print("crawl  state      lake  crawls with bodies  with tables  pages not stored again")
    with tempfile.TemporaryDirectory() as folder, changing_site(options.pages, 20_000) as site:
        for number, one in enumerate(recur(Crawler(folder), site, options.crawls, budget), 1):
            print(
                f"{number:>5}  {one.state:<5} {readable(one.lake_bytes):>9} {one.with_bodies:>19} "
                f"{one.with_tables:>12} {one.revisits:>23}",
                flush=True,
            )


if __name__ == "__main__":
    main()
