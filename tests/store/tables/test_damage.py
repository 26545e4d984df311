import os
import shutil
from pathlib import Path

import duckdb
import pytest

import crawl_assets
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.home import open_home
from tests.support.nights import Shop

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(crawler, serve):
    shop = Shop(crawler, serve(), products=3)
    shop.first = shop.crawl()
    return shop


def cut(crawler, crawl, *kinds):
    """Gives each file with its whole bytes."""
    with open_home(crawler.home) as home:
        paths = [Path(home.lake.url, file.path) for file in home.ledger.files.live(crawl, kinds)]
    whole = {path: path.read_bytes() for path in paths}
    for path, content in whole.items():
        path.write_bytes(content[: len(content) // 2])
    return whole


def test_cut_files_are_named_harm_no_later_crawl_and_can_be_put_back(crawler, shop):
    whole = cut(crawler, shop.first.crawl, "attempts", "warc", "records.product")
    cut(crawler, "test.current", "current.records.product")
    with pytest.raises(CrawlError, match=r"records.product/\S+ is damaged.*crawl verify"):
        crawl_assets.sql("FROM test.product")
    assert crawler.run(shop.site.url(), name="other").health == "healthy"
    assert shop.crawl().health == "healthy"
    assert shop.published() == shop.expected(shop.prices)
    assert len(crawler.sql("FROM test.product")) == 3
    for path, content in whole.items():
        path.write_bytes(content)
    crawler.cli("verify")
    assert len(crawler.sql("FROM test.product")) == 6

    shop.prices[0] = 99
    shop.crawl()
    cut(crawler, "test.current", "current.documents", "current.known")
    assert "made again" in crawler.cli("verify", exits=3).stderr
    assert shop.published() == shop.expected(shop.prices)


def test_a_home_that_is_read_only_or_copied_gives_its_own_rows(
    crawler, shop, monkeypatch, tmp_path
):
    def listing():
        return {path: path.stat().st_mtime_ns for path in crawler.home.rglob("*")}

    with monkeypatch.context() as patch:  # permissions do not bind root
        patch.setattr(os, "access", lambda path, _: path != crawler.home)
        before = listing()
        assert len(crawl_assets.current("test")) == len(crawl_assets.sql("FROM test.product")) == 3
        with pytest.raises(InputError, match="read-only"):
            crawl_assets.run(shop.site.url())
        with open_home(create=False) as home, pytest.raises(InputError, match="read-only"):
            home.ledger.settings.put("a", "b")
        assert listing() == before

    def count(home):
        with duckdb.connect(home / "crawl.duckdb", read_only=True) as db:
            return len(db.sql("FROM test.product_current").fetchall())

    copy = shutil.copytree(crawler.home, tmp_path / "copy")
    assert count(crawler.home) == 3
    with pytest.raises(duckdb.Error, match="crawl status"):
        count(copy)
    crawler.cli("status", env=crawler.env | {"CRAWL_HOME": str(copy)})
    shutil.rmtree(crawler.home)
    assert count(copy) == 3
