import duckdb
import pytest

from benchmarks.year import clone
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.snapshot import publish_snapshot
from crawl_assets.store.tables.views import open_tables
from tests.support.crawler import page
from tests.support.storage import ITEMS


def test_the_snapshot_is_written_again_only_after_a_change(crawler):
    path = crawler.home / "crawl.duckdb"
    with open_home(crawler.home) as home:
        publish_snapshot(home)
        written = path.stat().st_mtime_ns
        publish_snapshot(home)
        assert path.stat().st_mtime_ns == written
        with duckdb.connect(path) as db:
            db.execute("DROP VIEW pages")
        (kept,) = (crawler.home / "run/shape").iterdir()
        kept.write_bytes(b"damaged")
        publish_snapshot(home)
    with duckdb.connect(path, read_only=True) as db:
        assert db.sql("FROM pages").fetchall() == []


def test_an_attached_snapshot_has_current_rows_types_and_comments(crawler, serve):
    site = serve({"/": page(title="7")})
    crawler.run(site.url(), items={"page": {"fields": {"title": {"css": "h1", "type": "integer"}}}})
    crawler.run(site.url(), items=ITEMS)
    with duckdb.connect() as db:
        db.execute(f"ATTACH '{crawler.home / 'crawl.duckdb'}' AS lake (READ_ONLY)")
        assert db.sql("SELECT title FROM lake.test.page").fetchall() == [("7",)] * 2
        assert db.sql("SELECT count(*) FROM lake.test.page_latest").fetchall() == [(1,)]
        assert db.sql("""
            SELECT data_type, comment FROM duckdb_columns()
            WHERE table_name = 'page' AND column_name = 'title'
        """).fetchall() == [("VARCHAR", "The job's field title.")]


def test_a_query_gets_the_views_it_needs_and_opens_only_its_crawls_files(crawler, serve):
    crawl = crawler.run(serve({"/": page()}).url(), items=ITEMS)
    with open_home(crawler.home) as home:
        clone(home, crawl, 12)

        def ask(query):
            with open_tables(home, query=query) as db:
                return db.execute(query).fetchall()

        assert ask('SELECT count(*) FROM Test."PAGE_LATEST"') == [(1,)]
        assert ask("SELECT count(DISTINCT crawl) FROM query_table('ur' || 'ls'), hosts") == [(13,)]
        assert ("links",) in ask("FROM pages; SHOW TABLES")
        other = home.ledger.crawls.all()[6].crawl
        (spoilt,) = home.ledger.files.live(other, ["attempts"])
        (crawler.home / "lake" / spoilt.path).write_bytes(b"not Parquet")
        assert ask(f"SELECT status FROM pages WHERE crawl = '{crawl.crawl}'") == [(200,)]
        with pytest.raises(duckdb.Error):
            ask("SELECT status FROM pages")
