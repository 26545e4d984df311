from collections import Counter
from decimal import Decimal

import duckdb

from crawl_assets.store.home import open_home
from crawl_assets.store.tables.snapshot import repair_snapshot
from crawl_assets.store.tables.sweep import delete_retired
from tests.support.crawler import Crawler, page
from tests.support.server import Reply

CONTRACT = {
    "crawls": "crawl job state stopped_by started_at finished_at",
    "urls": "crawl url depth via outcome reason",
    "pages": "crawl level shard url host status content_type started_at finished_at sha256 "
    "warc_file warc_offset",
    "links": "crawl src dst text rel",
    "rejects": "crawl item url reason record",
    "hosts": "host robots_status crawl_delay requests errors",
    "documents": "crawl url doc_id title language markdown simhash",
    "documents_latest": "crawl url doc_id title language markdown simhash",
}


def item(**fields):
    return {"page": {"fields": fields}}


def test_a_home_with_no_crawl_has_every_table_and_no_rows(crawler):
    for table, columns in CONTRACT.items():
        assert crawler.sql(f"SELECT {', '.join(columns.split())} FROM {table}") == []


def test_a_crawl_that_fetched_nothing_fails_and_leaves_empty_tables(crawler, serve):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /"})
    crawl = crawler.run(site.url(), name="my-shop", items=item(title={"css": "h1"}))
    assert crawl.state == "failed"
    assert "robots" in crawl.error
    with duckdb.connect(crawler.home / "crawl.duckdb", read_only=True) as db:
        for table in ("my_shop.page", "my_shop.page_latest"):
            columns = "crawl, url, fetched_at, title, _key, _spec, _found_by"
            assert db.sql(f"SELECT {columns} FROM {table}").fetchall() == []
        assert db.sql("FROM pages").fetchall() == db.sql("FROM links").fetchall() == []


def test_latest_keeps_a_failed_pages_record_and_drops_a_gone_ones(crawler, serve):
    paths = ["/changed", "/failed", "/gone"]
    site = serve({path: page(title="old") for path in paths})
    job = {"items": item(title={"css": "h1"}), "fetch": {"retries": 0}, "documents": True}
    crawler.run(*map(site.url, paths), **job)
    site.routes |= {"/changed": page(title="new"), "/failed": Reply(status=500)}
    site.routes["/gone"] = Reply(status=410)
    crawler.run(*map(site.url, paths), **job)
    expected = [(site.url("/changed"), "new"), (site.url("/failed"), "old")]
    assert crawler.sql("SELECT url, title FROM test.page_latest ORDER BY url") == expected
    assert crawler.sql("SELECT url, title FROM documents_latest ORDER BY url") == expected
    assert crawler.sql("SELECT count(*) FROM test.page") == [(4,)]


def test_no_value_is_lost_when_fields_are_added_removed_or_retyped(crawler, serve):
    site = serve({"/": "<b>7</b><i>2.5</i><u>x</u>"})
    number = {"css": "b", "type": "integer"}
    crawler.run(site.url(), items=item(wider=number, old={"css": "u"}, text=number, many=number))
    later = item(
        wider={"css": "i", "type": "decimal"},
        new={"css": "u"},
        text={"css": "u"},
        many={"css": "u", "many": True},
    )
    crawler.run(site.url(), items=later)
    assert crawler.sql("SELECT wider, old, new, text, many FROM test.page ORDER BY fetched_at") == [
        (7, "x", None, "7", "7"),
        (Decimal("2.5"), None, "x", "x", '["x"]'),
    ]


def test_near_duplicates_point_at_the_first_of_their_group(crawler, serve):
    text = "<p>" + " ".join(f"word{n}" for n in range(400))
    site = serve({"/a": text, "/b": text + " more", "/c": text.replace("word", "other")})
    crawler.run(*(site.url(f"/{name}") for name in "abc"), documents=True)
    found = crawler.sql("SELECT near_duplicate_of FROM documents ORDER BY url")
    assert found == [(None,), (site.url("/a"),), (None,)]


def test_a_finished_crawl_is_a_few_files_and_its_home_can_move(tmp_path, serve):
    site = serve({f"/{n}": page(f"/{n + 1}") for n in range(20)})
    crawler = Crawler(tmp_path / "it's [1] a*b=c")
    crawler.run(site.url("/0"), frontier={"max_depth": 30}, items=item(title={"css": "h1"}))
    with open_home(crawler.home) as home:
        assert delete_retired(home) == 0
        assert delete_retired(home, older_than=0) > 0
    files = Counter(path.parent.name for path in crawler.home.glob("lake/*Z/*/*.parquet"))
    assert files.pop("scope") <= 2
    assert set(files.values()) == {1}
    moved = crawler.home.rename(tmp_path / "moved")
    with open_home(moved) as home:
        repair_snapshot(home)
    with duckdb.connect(moved / "crawl.duckdb", read_only=True) as db:
        assert db.sql("SELECT count(*) FROM test.page").fetchall() == [(20,)]
