import json
import signal
from pathlib import Path

import duckdb
import pytest

from crawl_assets.engine import backfill as backfills
from crawl_assets.engine.backfill import choose_cells, choose_crawl, run_backfill
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.keeper import open_journal
from tests.support import forkserver, needs
from tests.support.crawler import page
from tests.support.journal import dagster_runs, materialised
from tests.support.ledger import force_crawl
from tests.support.nginx import serve_folder
from tests.support.server import Reply, Site

pytestmark = pytest.mark.slow

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
ITEMS = {"page": {"fields": {"title": {"css": "h1"}}}}
RETYPED = {"page": {"fields": {"title": {"css": "h1", "type": "integer"}, "tab": {"css": "title"}}}}
NO_RETRY = {"retries": 0}
TABLES = ("urls", "links", "test.page", "documents", "pages")


def redo(crawler, crawl, again=None, *, shards=(), levels=(), job=None):
    with open_home(crawler.home) as home:
        chosen = (
            choose_crawl(home, load_job(job), crawl.crawl)
            if job
            else choose_cells(home, crawl.crawl, shards, levels, again)
        )
        journal = open_journal(home, "test", "backfill", crawl.crawl)
        with journal.running():
            return run_backfill(home, chosen, journal)


def titles(crawler):
    rows = crawler.sql("SELECT regexp_extract(url, '/[^/]*$'), title FROM test.page ORDER BY 1")
    assert len(dict(rows)) == len(rows), rows
    return dict(rows)


def tables(crawler):
    return {name: crawler.sql(f"FROM {name} ORDER BY ALL") for name in TABLES}


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": page("/a", "/b", "/old", "http://elsewhere.invalid/away", title="1"),
            "/a": page("/c", title="2"),
            "/b": page(title="3"),
            "/c": page(title="4"),
            "/old": Reply(status=301, headers={"Location": "/new"}),
            "/new": page(title="5"),
        }
    )


def test_plain_backfill_makes_no_request_and_gives_the_same_tables(crawler, site, monkeypatch):
    crawl = crawler.run(site.url(), items=ITEMS, documents=True)
    before, hits = tables(crawler), len(site.hits)
    monkeypatch.setattr(backfills, "GROUP_PAGES", 1)
    for levels in ([1], []):
        after = redo(crawler, crawl, levels=levels)
        assert tables(crawler) == before
        assert (after.state, after.summary, after.owner) == ("done", crawl.summary, None)
    assert len(site.hits) == hits


def test_refetch_replaces_records_keeps_a_failing_page_and_skips_new_links_as_late(crawler, site):
    crawl = crawler.run(site.url(), items=ITEMS, fetch=NO_RETRY)
    site.routes["/a"] = page("/c", "/fresh", title="changed")
    site.routes["/b"] = Reply(status=500)
    site.routes["/c"] = page(title="not chosen")
    site.hits.clear()
    for _ in range(2):
        redo(crawler, crawl, "all", levels=[1])
        assert titles(crawler) == {"/": "1", "/a": "changed", "/b": "3", "/c": "4", "/new": "5"}
        outcomes = crawler.outcomes()
        assert (outcomes["/b"], outcomes["/fresh"]) == ("fetched", "skipped:late")
    assert sorted(site.paths()) == sorted(["/a", "/b", "/old", "/new"] * 2)
    statuses = crawler.sql("SELECT status FROM pages WHERE url LIKE '%/b' ORDER BY started_at")
    assert statuses == [(200,), (500,), (500,)]


def test_a_page_that_has_gone_loses_its_record_on_refetch(crawler, site):
    crawl = crawler.run(site.url(), items=ITEMS)
    del site.routes["/b"]
    redo(crawler, crawl, "all")
    assert set(titles(crawler)) == {"/", "/a", "/c", "/new"}


def test_two_levels_that_now_redirect_to_one_new_page_give_it_one_record(crawler, site):
    crawl = crawler.run(site.url(), items=ITEMS)
    site.routes["/b"] = site.routes["/c"] = Reply(status=301, headers={"Location": "/moved"})
    site.routes["/moved"] = page(title="6")
    for _ in range(2):
        redo(crawler, crawl, "all")
        assert titles(crawler) == {"/": "1", "/a": "2", "/new": "5", "/moved": "6"}


def test_failed_asks_only_for_failed_urls_and_exports_again(crawler, site):
    site.routes["/b"] = Reply(status=503)
    export = {"item": "page", "format": "jsonl", "to": "out.jsonl"}
    crawl = crawler.run(site.url(), items=ITEMS, fetch=NO_RETRY, exports=[export])
    site.routes["/b"] = page(title="back")
    site.hits.clear()
    assert redo(crawler, crawl, "failed").summary["failed"] == 0
    assert site.paths() == ["/b"]
    assert titles(crawler)["/b"] == "back"
    assert "back" in (crawler.folder / "out.jsonl").read_text()


def test_failed_revives_a_crawl_that_could_fetch_nothing(crawler, serve):
    site = serve({"/": Reply(status=500)})
    crawl = crawler.run(site.url(), items=ITEMS, fetch=NO_RETRY)
    with pytest.raises(CrawlError, match="No page could be fetched"):
        redo(crawler, crawl, "failed")
    site.routes["/"] = page(title="up")
    assert (crawl.state, redo(crawler, crawl, "failed").state) == ("failed", "done")


def test_a_shard_is_refetched_alone(crawler, serve):
    sites = [serve({"/": page()}, host=f"127.0.0.{number}") for number in range(1, 5)]
    crawl = crawler.run(*(site.url() for site in sites))
    shard_of = dict(crawler.sql("SELECT host, shard FROM pages"))
    assert len(set(shard_of.values())) > 1
    redo(crawler, crawl, "all", shards=[shard_of["127.0.0.1"]])
    for site in sites:
        assert len(site.paths()) == 1 + (shard_of[site.host] == shard_of["127.0.0.1"])


def test_an_old_crawl_does_not_overwrite_a_newer_crawls_export(crawler, site):
    exports = [{"item": "page", "format": "csv", "to": to} for to in ("all.csv", "{crawl}.csv")]
    old = crawler.run(site.url(), items=ITEMS, exports=exports)
    site.routes["/b"] = page(title="newer")
    crawler.run(site.url(), items=ITEMS, exports=exports)
    (crawler.folder / f"{old.crawl}.csv").unlink()
    redo(crawler, old)
    assert "newer" in (crawler.folder / "all.csv").read_text()
    assert (crawler.folder / f"{old.crawl}.csv").exists()


def test_bad_choices_are_refused_with_their_cause(crawler, site):
    crawl = crawler.run(site.url(), items=ITEMS)
    other = crawler.job_file(name="other")
    with open_home(crawler.home) as home:
        for shards, levels, cause in (([8], [], "from 0 to 7"), ([], [3], "Its last is 2")):
            with pytest.raises(InputError, match=cause):
                choose_cells(home, crawl.crawl, shards, levels, None)
        with pytest.raises(InputError, match="has no crawl"):
            choose_crawl(home, load_job(other), None)
        with pytest.raises(InputError, match="not of other"):
            choose_crawl(home, load_job(other), crawl.crawl)
        force_crawl(home.ledger, crawl.crawl, owner=home.liveness.owner)
        with pytest.raises(InputError, match="being worked on"):
            redo(crawler, crawl)


def test_a_damaged_archive_fails_its_own_shard_and_changes_nothing(crawler, serve):
    sites = [serve({"/": page()}, host=f"127.0.0.{number}") for number in range(1, 5)]
    crawl = crawler.run(*(site.url() for site in sites), items=ITEMS)
    before = tables(crawler)
    ((shard, file, offset),) = crawler.sql(
        "SELECT shard, warc_file, warc_offset FROM pages LIMIT 1"
    )
    with (crawler.home / "lake" / file).open("r+b") as archive:
        archive.seek(offset)
        archive.write(b"damaged")
    with pytest.raises(CrawlError, match="cannot be read"):
        redo(crawler, crawl)
    assert tables(crawler) == before
    failed = "SELECT shard FROM journal WHERE event = 'shard' AND status = 'failed'"
    assert crawler.sql(failed) == [(shard,)]


def test_an_older_crawl_keeps_its_values_when_the_newest_is_retyped(crawler, site):
    old, new = (crawler.run(site.url(), items=ITEMS) for _ in range(2))
    job = crawler.job_file(site.url(), items=RETYPED)
    redo(crawler, new, job=job)
    assert crawler.sql("SELECT count(title), count(tab) FROM test.page") == [(10, 5)]
    with open_home(crawler.home) as home:
        assert backfills.clashing_types(home, load_job(job)) == {"page.title": [old.crawl]}
    redo(crawler, old, job=job)
    assert crawler.sql("SELECT sum(title) FROM test.page") == [(30,)]


def killed_at(step, *arguments):
    status = forkserver.run_module("tests.support.dying_backfill", step, *arguments)
    assert status in (0, -signal.SIGKILL)
    return status != 0


def test_a_killed_refetch_doubles_nothing_and_is_completed_by_the_next_backfill(crawler, site):
    crawl = crawler.run(site.url(), items=ITEMS)
    paths = set(titles(crawler))
    for step in range(3, 99, 4):
        site.routes["/a"] = page("/c", title=f"step {step}")
        if not killed_at(step, crawl.crawl):
            break
        assert set(titles(crawler)) == paths
        assert "queued" not in crawler.outcomes().values()
        assert redo(crawler, crawl, "failed").summary["records"] == {"page": 5}
        newest = "SELECT max(finished_at) FROM pages WHERE url LIKE '%/a'"
        assert crawler.sql("SELECT fetched_at FROM test.page WHERE url LIKE '%/a'") == crawler.sql(
            newest
        )
    assert step > 8
    assert titles(crawler)["/a"] == f"step {step}"


def test_a_killed_extract_leaves_the_table_wholly_old_or_wholly_new(crawler, site):
    crawl = crawler.run(site.url(), items=ITEMS)
    job = crawler.job_file(site.url(), items=RETYPED)
    seen = set()
    for step in range(1, 99):
        is_killed = killed_at(step, crawl.crawl, job)
        values = sorted(titles(crawler).values())
        assert values in (list("12345"), [1, 2, 3, 4, 5])
        seen.add((is_killed, type(values[0])))
        if (True, int) in seen or not is_killed:
            break
    assert seen == {(True, str), (True, int)}
    assert redo(crawler, crawl, job=job).version != crawl.version
    assert crawler.sql("SELECT sum(title), count(tab) FROM test.page_latest") == [(15, 5)]


def test_the_command_reports_in_json_and_dagster_shows_the_cells_again(crawler, site):
    crawler.cli("run", crawler.job_file(site.url(), items=ITEMS))
    ((name, shard),) = crawler.sql("SELECT DISTINCT crawl, shard FROM pages")
    assert "either" in crawler.cli("backfill", name, "--refetch", "--failed", exits=2).stderr
    cells = ("--level", 1, "--level", 2, "--shard", shard)
    done = crawler.cli("backfill", name, *cells, "--refetch", "--progress=json")
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert [line["level"] for line in lines if line["event"] == "shard"] == [1, 2]
    run = dagster_runs(crawler.home)[lines[0]["run"]]
    assert (run.status, run.lines) == ("SUCCESS", lines)
    cells = {f"{name}.L00{level}|s{shard:02}" for level in (1, 2)}
    assert materialised(run) == {
        "fetched_bodies": cells,
        "extracted_records": cells,
        "exports": {name},
        "test/page": {"None"},
    }


@pytest.mark.services
def test_a_field_is_added_and_one_retyped_on_the_postgresql_manual_with_the_server_off(crawler):
    needs.program("nginx")
    if not MANUAL.is_dir():
        needs.missing("postgresql-doc-15 is not installed")
    number = {"css": "title", "transform": [{"regex": r"^Chapter\s(\d+)\."}]}
    with serve_folder(MANUAL) as served:
        start = f"{served.origins[0]}/index.html"
        crawl = crawler.run(start, items={"page": {"fields": {"chapter": number}}})
    before = dict(crawler.sql("SELECT url, chapter FROM test.page"))
    assert len(before) > 1000
    requests = crawler.sql("SELECT count(*) FROM requests")

    fields = {"chapter": number | {"type": "integer"}, "title": {"css": "title"}}
    crawler.cli("extract", crawler.job_file(start, items={"page": {"fields": fields}}))

    with duckdb.connect(str(crawler.home / "crawl.duckdb"), read_only=True) as db:
        rows = db.sql("SELECT url, chapter, title FROM test.page").fetchall()
        assert db.sql("SELECT count(*) FROM requests").fetchall() == requests
        assert db.sql("SELECT crawl, state FROM crawls").fetchall() == [(crawl.crawl, "done")]
    assert len(rows) == len(before)
    assert {url: chapter for url, chapter, _ in rows} == {
        url: text and int(text) for url, text in before.items()
    }
    assert sum(chapter is not None for _, chapter, _ in rows) > 70
    assert all(title for _, _, title in rows)


def test_failed_reaches_a_host_that_was_down_during_the_crawl(crawler, serve):
    with Site(host="127.0.0.2") as down:
        pass
    crawl = crawler.run(serve({"/": page()}).url(), down.url("/back"), fetch=NO_RETRY)
    assert crawler.outcomes()["/back"] != "fetched"
    serve({"/back": page()}, host=down.host, port=down.port)
    redo(crawler, crawl, "failed")
    assert crawler.outcomes()["/back"] == "fetched"


def test_failed_reaches_a_host_whose_robots_file_was_failing(crawler, serve):
    ill = serve({"/robots.txt": Reply(status=503), "/back": page()}, host="127.0.0.2")
    crawl = crawler.run(serve({"/": page()}).url(), ill.url("/back"), fetch=NO_RETRY)
    assert crawler.outcomes()["/back"].endswith("robots_unreachable")
    del ill.routes["/robots.txt"]
    redo(crawler, crawl, "failed")
    assert crawler.outcomes()["/back"] == "fetched"


def test_fetching_again_obeys_an_ignore_rule_and_keeps_the_earlier_capture(crawler, site):
    crawl = crawler.run(site.url(), items=ITEMS)
    before = titles(crawler)
    with open_home(crawler.home) as home:
        home.ledger.rules.ignore("/b")
    redo(crawler, crawl, "all")
    assert (site.paths().count("/a"), site.paths().count("/b")) == (2, 1)
    assert titles(crawler) == before
