import os
import shutil

import pytest

from crawl_assets.store.home import open_home
from crawl_assets.store.tables.snapshot import repair_snapshot
from tests.support.crawler import Crawler
from tests.support.server import Site
from tests.support.storage import ITEMS, heavy


@pytest.fixture(scope="session")
def _three_crawls(tmp_path_factory):
    crawler = Crawler(tmp_path_factory.mktemp("three"))
    with pytest.MonkeyPatch.context() as patch, Site({"/same": heavy("same", 60_000)}) as site:
        for name in list(os.environ):
            if name.startswith("CRAWL_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for day in range(3):
            site.routes["/news"] = heavy(f"day {day}")
            crawler.run(site.url("/same"), site.url("/news"), items=ITEMS)
    return crawler.home


@pytest.fixture
def three_crawls(_three_crawls, crawler):
    """Copies in a home of three crawls. One page never changed, so the first archive is pinned."""

    def copy():
        shutil.copytree(_three_crawls, crawler.home, dirs_exist_ok=True)
        with open_home(crawler.home) as home:
            repair_snapshot(home)
            return [crawl.crawl for crawl in reversed(home.ledger.crawls.all())]

    return copy
