import gzip
import hashlib
import signal
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from crawl_assets.engine.backfill import choose_cells, choose_crawl, run_backfill
from crawl_assets.engine.lifecycle import take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.fetch.politeness.audit import short_gaps
from crawl_assets.jobs.load import load_job
from crawl_assets.store.context import open_context
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.journal.progress import Progress, Stopped
from tests.support.archives import (
    SITE,
    http,
    import_files,
    import_records,
    record,
    response,
    sha1,
    write,
)
from tests.support.crawler import page
from tests.support.server import Reply

TITLES = {"items": {"page": {"fields": {"title": {"css": "h1"}}}}}
LATER = "2020-01-01T00:00:00.123456Z"
CHUNKED = {"Transfer_Encoding": "chunked", "Content_Length": None}


def titles(crawler):
    rows = crawler.sql("SELECT url, title FROM test.page")
    assert len(dict(rows)) == len(rows)
    return {url.removeprefix(SITE): title for url, title in rows}


def journal_of(home):
    return Journal("test", "crawl", home.lake.free_bytes)


def chunks(body):
    return b"3;x=1\r\n%s\r\n%x\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n" % (
        body[:3],
        len(body) - 3,
        body[3:],
    )


@pytest.mark.slow
@pytest.mark.parametrize("level_size", [100, 1])
def test_an_archive_becomes_a_finished_crawl_with_its_own_times(crawler, level_size):
    crawl = import_records(
        crawler,
        response("/robots.txt", "User-agent: *\nDisallow: /", Content_Type="text/plain"),
        response("/", page("/a", "/lacking", "/moved", "http://other.example/", title="Home")),
        response("/a", page("/gone", title="A"), LATER, Set_Cookie="session=hidden"),
        response("/moved", "", status=301, Location="/target"),
        response("/gone", "no", status=404),
        response("/busy", "no", status=503),
        response("/logo.png", b"\x89PNG", Content_Type="image/png"),
        record("response", "dns:old.example", b"20190304\nold.example. 1 IN A 192.0.2.1"),
        record("metadata", "/", b"outlink: x"),
        documents=True,
        frontier={"level_size": level_size, "max_pages": 1},
        exports=[{"item": "page", "format": "csv", "to": "out.csv"}],
        **TITLES,
    )
    assert (crawl.state, crawl.driver, crawl.stopped_by, crawl.owner) == (
        "done",
        "import",
        None,
        None,
    )
    assert crawl.options.left_out == {"not a web address": 1, "not a capture": 1}
    outcomes = {u.removeprefix(SITE): o for u, o in crawler.outcomes(whole_urls=True).items()}
    assert outcomes == {
        **dict.fromkeys(["/", "/a", "/moved", "/gone", "/logo.png"], "fetched"),
        **dict.fromkeys(["/lacking", "/target"], "skipped:not_archived"),
        "/busy": "failed:status",
        "http://other.example/": "skipped:scope",
    }
    assert titles(crawler) == {"/": "Home", "/a": "A"}
    assert crawler.sql("SELECT fetched_at FROM test.page ORDER BY url") == [
        (datetime(2019, 3, 4, 5, 6, 7, tzinfo=UTC),),
        (datetime(2020, 1, 1, 0, 0, 0, 123456, tzinfo=UTC),),
    ]
    assert crawler.sql("SELECT count(*) FROM links") == [(5,)]
    assert crawler.sql("SELECT count(*) FROM documents") == [(2,)]
    assert crawler.sql("SELECT robots_status FROM hosts") == [(200,)]
    assert "Home" in (crawler.folder / "out.csv").read_text()
    (stored,) = crawler.home.glob("lake/*/warc/*")
    assert b"hidden" not in gzip.decompress(stored.read_bytes())
    with stored.open("rb") as file:
        checks = [
            (found.content_stream().read(), found.digest_checker.passed)[1]
            for found in ArchiveIterator(file, check_digests=True)
        ]
    assert checks == [True] * 8


@pytest.mark.slow
def test_bodies_are_read_however_they_were_stored(crawler):
    def body(name):
        return page(title=name).encode()

    packed = gzip.compress(body("both"))
    import_records(
        crawler,
        response("/chunked", chunks(body("chunked")), **CHUNKED),
        response("/gzip", gzip.compress(body("gzip")), Content_Encoding="gzip"),
        response("/both", chunks(packed), Content_Encoding="gzip", **CHUNKED),
        response("/undone", body("undone"), Content_Encoding="gzip", **CHUNKED),
        record("response", "/interim", b"HTTP/1.1 100 Continue\r\n\r\n" + http(body("interim"))),
        record("response", "/bare", http(body("bare")).replace(b"\r\n", b"\n")),
        record("resource", "/resource", body("resource"), content_type="text/html"),
        response("/cut-chunks", chunks(body("x"))[:30], **CHUNKED),
        response("/cut-gzip", packed[:-12], Content_Encoding="gzip"),
        response("/short", body("x"), Content_Length=5000),
        record("response", "/marked", http(body("x")), Truncated="length"),
        response("/garbled", b"\x00\x01", Content_Encoding="gzip"),
        response("/large", b"x" * 400_000),
        response("/bomb", gzip.compress(b"x" * 400_000), Content_Encoding="gzip"),
        record("response", "/nonsense", b"no HTTP here"),
        fetch={"max_body": "10KiB"},
        **TITLES,
    )
    names = ["chunked", "gzip", "both", "undone", "interim", "bare", "resource"]
    assert titles(crawler) == {f"/{name}": name for name in names}
    assert {path: o for path, o in crawler.outcomes().items() if o != "fetched"} == {
        **dict.fromkeys(["/cut-chunks", "/cut-gzip", "/short", "/marked"], "failed:truncated"),
        **dict.fromkeys(["/large", "/bomb"], "failed:too_large"),
        "/garbled": "failed:bad_encoding",
        "/nonsense": "failed:protocol",
    }
    digest = hashlib.sha256(body("both")).hexdigest()
    assert crawler.sql("SELECT sha256 FROM pages WHERE url LIKE '%/both'") == [(digest,)]


@pytest.mark.slow
def test_revisits_find_their_originals_in_any_of_the_files(crawler):
    packed = gzip.compress(page(title="Same").encode())
    head, digest = http("", Content_Length=len(packed)), sha1(packed)
    original = http(packed, Content_Encoding="gzip")
    later = write(
        crawler.folder / "later.warc",
        record("revisit", "/by-id", head, LATER, Refers_To="<urn:x:1>"),
        record("revisit", "/by-digest", head, LATER, Payload_Digest=digest),
        record("revisit", "/headless", b"", LATER, Payload_Digest=digest),
        record("revisit", "/first", http("", 304), LATER),
        record("revisit", "/lost", http("", 404), LATER, Payload_Digest=digest),
        record("revisit", "/moved", http("", 301, Location="/on"), LATER, Payload_Digest=digest),
        record(
            "revisit",
            "/by-date",
            head,
            LATER,
            Refers_To_Target_URI=f"<{SITE}/first>",
            Refers_To_Date="2019-03-04T05:06:07Z",
        ),
        record("revisit", "/orphan", head, LATER, Payload_Digest=sha1(b"other")),
        packing="plain",
    )
    first = record("response", "/first", original, Record_ID="<urn:x:1>", Payload_Digest=digest)
    import_files(crawler, later, write(crawler.folder / "first.warc.gz", first), **TITLES)
    found = ["/first", "/by-id", "/by-digest", "/headless", "/by-date"]
    assert titles(crawler) == dict.fromkeys(found, "Same")
    assert crawler.outcomes() == {
        **dict.fromkeys([*found, "/lost", "/moved"], "fetched"),
        "/orphan": "failed:not_archived",
        "/on": "skipped:not_archived",
    }
    assert crawler.sql("SELECT DISTINCT year(fetched_at) FROM test.page") == [(2020,)]


def test_the_newest_whole_capture_of_a_url_counts_and_exact_copies_are_dropped(crawler):
    path = write(
        crawler.folder / "old.warc.gz",
        response("/?utm_source=x", page(title="New"), LATER),
        response("/", page(title="Old")),
        response("/", "busy", "2021-01-01T00:00:00Z", 500),
    )
    crawl = import_files(crawler, path, path, **TITLES)
    assert titles(crawler) == {"/": "New"}
    assert crawler.sql("SELECT attempt, status FROM pages ORDER BY 1") == [
        (1, 200),
        (2, 200),
        (3, 500),
    ]
    assert crawl.options.left_out == {"duplicate": 3}


@pytest.mark.slow
def test_an_answer_to_another_method_never_passes_for_the_page(crawler):
    def request(method, body="", **fields):
        return record(
            "request", "/", f"{method} / HTTP/1.1\r\n\r\n{body}".encode(), LATER, **fields
        )

    crawl = import_records(
        crawler,
        response("/", page(title="Got")),
        record("response", "/", http(page(title="Posted")), LATER, Record_ID="<urn:x:1>"),
        request("POST", "password=hidden", Concurrent_To="<urn:x:1>"),
        request("HEAD"),
        response("/", "", LATER),
        **TITLES,
    )
    assert crawl.options.left_out == {"neither GET nor POST": 1}
    assert crawler.sql("SELECT title, _key = url FROM test.page ORDER BY 1") == [
        ("Got", True),
        ("Posted", False),
    ]


@pytest.mark.slow
def test_the_jobs_scope_applies(crawler):
    import_records(
        crawler,
        response("/", page()),
        response("/private/x", page()),
        response("http://ads.example/ad", page()),
        scope={"domains": ["old.example"], "exclude": ["/private/*"]},
    )
    assert crawler.outcomes() == {
        "/": "fetched",
        "/private/x": "skipped:scope",
        "/ad": "skipped:scope",
    }


@pytest.mark.slow
def test_a_damaged_file_is_refused_by_record_unless_it_is_salvaged(crawler):
    records = [response(f"/{name}", page(title=name * 9)) for name in "abcd"]
    records[1] = records[1].replace(b"bbbbbbbbb", b"bbbbXbbbb")
    path = write(crawler.folder / "old.warc", *records, packing="plain")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"old.warc: record 2 \(http://old.example/b\) is damaged"):
        import_files(crawler, path)
    assert crawler.sql("FROM crawls") == []
    assert not list(crawler.home.glob("lake/crawl=*"))
    warnings = []
    crawl = import_files(crawler, path, on_damage=warnings.append)
    assert crawler.outcomes() == {"/a": "fetched", "/c": "fetched"}
    assert crawl.options.left_out == {"damaged": 2}
    assert "record 4 (http://old.example/d) is damaged: the file is cut short" in warnings[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a WARC file: it is empty"),
        (b"PK\x03\x04...", "zip or WACZ"),
        (gzip.compress(b"<html>", mtime=0), "not a WARC file"),
        (response("/", "x", "yesterday"), "record 1 .* no valid WARC-Date"),
        (response("/", "x", status=500), "no page to import: 1 failed as status"),
    ],
)
def test_an_unusable_file_says_why_and_makes_no_crawl(crawler, content, message):
    path = crawler.folder / "old.warc"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        import_files(crawler, path)
    assert crawler.sql("FROM crawls") == []


@pytest.mark.slow
def test_it_is_extracted_again_and_revalidated_but_never_fetched_itself(crawler, serve):
    def answer(hit):
        return Reply(status=304) if hit.headers.get("if-none-match") == '"v1"' else page()

    site = serve({"/": answer, "/a": page(title="Changed"), "/b": page()})
    crawl = import_records(
        crawler,
        response(site.url("/"), page("/a", "/b", title="Archived"), ETag='"v1"'),
        response(site.url("/a"), page(title="A")),
        start=[site.url("/")],
        fetch={"delay": 60},
    )
    with open_home(crawler.home) as home:
        job = load_job(crawler.job_file(**TITLES))
        run_backfill(home, choose_crawl(home, job, None), journal_of(home))
        with pytest.raises(InputError, match="never makes a request"):
            run_backfill(home, choose_cells(home, crawl.crawl, (), (), "all"), journal_of(home))
        with open_context(home, crawl, journal_of(home)) as context:
            assert [short_gaps(context.store, c) for c in home.ledger.cells.of(crawl.crawl)] == [[]]
    assert sorted(titles(crawler).values()) == ["A", "Archived"]
    assert site.connections == 0
    live = crawler.run(site.url("/"), **TITLES)
    query = "SELECT title, status FROM test.page JOIN pages USING (crawl, url) WHERE crawl = $1"
    assert sorted(crawler.sql(query, live.crawl)) == [
        ("Archived", 304),
        ("Changed", 200),
        ("page", 200),
    ]
    changed = "SELECT old, new FROM changes WHERE field = 'title'"
    assert crawler.sql(changed) == [("A", "Changed")]


@pytest.mark.slow
def test_a_crawls_own_archive_gives_the_same_tables(crawler, serve):
    site = serve(
        {"/": page("/a", "/r"), "/a": page("/x"), "/r": Reply("", 302, {"Location": "/a"})}
    )
    live = crawler.run(site.url("/"), **TITLES)
    imported = import_files(crawler, *crawler.home.glob("lake/*/warc/*"), **TITLES)
    for columns, table in [
        ("url, status, sha256, location, started_at", "pages"),
        ("src, dst, text", "links"),
        ("url, outcome, reason", "urls"),
        ("url, title, _key", "test.page"),
    ]:
        query = f"SELECT {columns} FROM {table} WHERE crawl = $1 ORDER BY ALL"
        assert crawler.sql(query, imported.crawl) == crawler.sql(query, live.crawl) != []
    with open_home(crawler.home) as home, open_context(home, live, journal_of(home)) as context:
        assert not any(short_gaps(context.store, cell) for cell in home.ledger.cells.of(live.crawl))


DYING = """
import os, signal, sys
from pathlib import Path
from crawl_assets.engine.warc_import import load, stage
from crawl_assets.jobs.load import load_job
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.home import open_home

owner, name = sys.argv[3].split(".")
setattr({"Loader": load.Loader, "stage": stage}[owner], name,
        lambda *_: os.kill(os.getpid(), signal.SIGKILL))
with open_home() as home:
    journal = Journal("dying", "import", home.lake.free_bytes)
    stage.import_archives(home, load_job(Path(sys.argv[1])), [Path(sys.argv[2])], journal)
"""


@pytest.mark.slow
@pytest.mark.parametrize("step", ["Loader._write_tables", "stage._finish", "stage.plan_level"])
def test_what_a_kill_leaves_is_resumed_with_no_request(crawler, serve, step):
    site = serve(fallback=page())
    path = write(crawler.folder / "old.warc.gz", response(site.url("/"), page("/a")))
    command = [sys.executable, "-c", DYING, crawler.job_file(site.url("/")), path, step]
    assert subprocess.run(command, env=crawler.env).returncode == -signal.SIGKILL
    ((name, state),) = crawler.sql("SELECT crawl, state FROM crawls")
    assert state == "running"
    with open_home(crawler.home) as home:
        if step.startswith("Loader"):
            with pytest.raises(CrawlError, match="Run `crawl import` again"):
                run_crawl(home, take_crawl(home, name), journal_of(home))
            assert not list(crawler.home.glob("lake/*/warc/*"))
        else:
            assert run_crawl(home, take_crawl(home, name), journal_of(home)).state == "done"
            assert crawler.outcomes() == {"/": "fetched", "/a": "skipped:not_archived"}
    assert site.connections == 0


@pytest.mark.parametrize(
    ("phase", "states"), [("read", []), ("load", [("cancelled",)]), ("extract", [("paused",)])]
)
def test_an_interrupt_leaves_nothing_for_a_sensor(crawler, monkeypatch, phase, states):
    def check(progress):
        if progress.phase == phase:
            progress.request_stop()
            raise Stopped

    monkeypatch.setattr(Progress, "check", check)
    with pytest.raises(Stopped):
        import_records(crawler, response("/", page()))
    assert crawler.sql("SELECT state FROM crawls") == states
