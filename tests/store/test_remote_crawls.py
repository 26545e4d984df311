"""Whole crawls on PostgreSQL and a bucket, against the same crawl in an embedded home."""

import csv
import json
import threading
import zipfile
from io import BytesIO

import pytest

from crawl_assets.engine.checkpoint.verify import verify_lake
from crawl_assets.errors import InputError
from crawl_assets.export.finish import finish_crawl
from crawl_assets.extract.stage import extract_cells
from crawl_assets.store.home import open_home
from crawl_assets.store.lake import open_lake
from tests.support import services
from tests.support.crawler import wait_until
from tests.support.exporting import export, work_on
from tests.support.storage import evict
from tests.support.stores import JOB, contents, embedded_contents, move_to, tree_site

pytestmark = pytest.mark.services


def assert_lake_matches_ledger(crawler):
    with open_home(crawler.home) as home:
        count, findings = verify_lake(home, deep=True)
    assert count and findings == []
    assert not (crawler.home / "lake").exists()
    assert not (crawler.home / "ledger.sqlite").exists()


@pytest.mark.parametrize("store", ["s3", "gcs"])
def test_a_crawl_its_export_and_a_second_extraction_give_the_embedded_tables(
    crawler, serve, monkeypatch, store
):
    site = tree_site(serve)
    expected = embedded_contents(crawler, site)
    move_to(monkeypatch, crawler, "postgres", store)
    out = getattr(services, store)().bucket()
    crawl = crawler.run(site.url("/0"), **JOB, exports=[{"item": "page", "to": f"{out}/a/b.csv"}])
    assert contents(crawler) == expected
    exported = csv.DictReader(open_lake(out).read("a/b.csv").decode("utf-8-sig").splitlines())
    assert sorted(row["title"] for row in exported) == sorted(row[1] for row in expected[3])

    site.hits.clear()
    crawler.home = crawler.folder / "another machine"
    with work_on(crawler, crawl) as work:
        cells = extract_cells(work, work.home.ledger.cells.of(crawl.crawl))
        finish_crawl(work)
    assert cells and all(cell.extract_counts["again"] for cell in cells)
    assert (contents(crawler), site.hits) == (expected, [])
    assert_lake_matches_ledger(crawler)


def test_eviction_deletes_objects_and_spares_those_that_revisits_need(crawler, serve, monkeypatch):
    site = tree_site(serve, pages=5)
    move_to(monkeypatch, crawler, "postgres", "s3")
    first, second = (crawler.run(site.url("/0"), **JOB) for _ in range(2))
    evict(crawler, keep=1)
    with open_home(crawler.home) as home:
        left = list(home.lake.walk(f"crawl={first.crawl}"))
    assert left and all(path.endswith(".warc.gz") for path in left)
    assert crawler.sql("SELECT DISTINCT crawl FROM test.page") == [(second.crawl,)]
    assert_lake_matches_ledger(crawler)
    out = services.s3().bucket()
    export(crawler, second, f"{out}/all.wacz")
    assert zipfile.ZipFile(BytesIO(open_lake(out).read("all.wacz"))).testzip() is None


def test_a_folder_in_a_bucket_loses_only_what_an_export_wrote(crawler, serve, monkeypatch):
    crawl = crawler.run(tree_site(serve, pages=3).url("/0"), **JOB)
    services.use(monkeypatch, services.s3().env)
    out = open_lake(services.s3().bucket())
    keys = {"table": "documents", "format": "markdown"}
    export(crawler, crawl, f"{out.url}/notes/", **keys)
    assert sum(path.endswith(".md") for path in out.walk("notes")) == 3
    export(crawler, crawl, f"{out.url}/notes", **keys, where="title = 'page 1'")
    (kept,) = (path for path in out.walk("notes") if path.endswith(".md"))
    assert b"page 1" in out.read(kept)
    out.put("notes/mine.txt", crawler.folder / "test.yaml")
    with pytest.raises(InputError, match=r"holds mine\.txt, which no export wrote"):
        export(crawler, crawl, f"{out.url}/notes", **keys)
    with pytest.raises(InputError, match="no bucket s3://absent"):
        export(crawler, crawl, "s3://absent/pages.csv", table="pages")


def test_a_killed_command_resumes_and_crawl_sql_reads_the_bucket(crawler, serve, monkeypatch):
    running = []
    site = tree_site(
        serve, on_hit=lambda hit: hit.path == "/25" and running and running.pop().kill()
    )
    expected = embedded_contents(crawler, site)
    move_to(monkeypatch, crawler, "postgres", "s3")
    running.append(process := crawler.start("run", crawler.job_file(site.url("/0"), **JOB)))
    assert process.wait(300) == -9
    crawler.cli("resume")
    assert contents(crawler) == expected
    assert site.paths().count("/5") == 1
    answer = crawler.cli("sql", "SELECT count(*) AS n FROM test.page", "--format", "json")
    assert json.loads(answer.stdout) == [{"n": 30}]
    assert_lake_matches_ledger(crawler)


def test_a_crawl_rides_out_a_restart_of_postgres_and_30_s_without_the_store(
    crawler, serve, monkeypatch
):
    outages, returns = {}, []

    def on_hit(hit):
        if hit.path in outages:
            server, seconds = outages.pop(hit.path)
            server.stop()
            returns.append(threading.Timer(seconds, server.start))
            returns[-1].start()

    site = tree_site(serve, on_hit=on_hit)
    expected = embedded_contents(crawler, site)
    move_to(monkeypatch, crawler, "postgres", "s3")
    outages |= {"/3": (services.postgres(), 2), "/12": (services.s3(), 30)}
    try:
        assert crawler.run(site.url("/0"), **JOB).state == "done"
    finally:
        wait_until(lambda: not any(timer.is_alive() for timer in returns), 300)
    assert not outages
    assert contents(crawler) == expected
    assert all(site.paths().count(f"/{number}") == 1 for number in range(30))
    assert_lake_matches_ledger(crawler)
