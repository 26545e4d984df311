import json
import subprocess

import dagster as dg
import pytest

from crawl_assets.defs.instance.files import prepare_dagster_home
from tests.support import needs
from tests.support.crawler import page
from tests.support.server import Raw, Reply


@pytest.mark.services
def test_wgets_archive_is_imported_shown_in_dagster_and_reported(crawler, serve):
    chunked = (
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\n<h1>\r\n1\r\nC\r\n0\r\n\r\n"
    )
    site = serve(
        {
            "/": page("/a", "/chunked", "/moved", "/lost", title="Home"),
            "/a": page("/too-deep", title="A"),
            "/chunked": Raw(chunked),
            "/moved": Reply("", 301, {"Location": "/a"}),
        }
    )
    wget = [
        needs.program("wget"),
        "-q",
        "--no-proxy",
        "-r",
        "-l1",
        "--warc-file=old",
        site.url("/"),
    ]
    subprocess.run(wget, cwd=crawler.folder)
    asked = site.connections
    job = crawler.job_file(site.url("/"), items={"page": {"fields": {"title": {"css": "h1"}}}})
    done = crawler.cli("import", job, "old.warc.gz", "--progress=json")
    assert site.connections == asked
    assert sorted(crawler.sql("SELECT title FROM test.page")) == [("A",), ("C",), ("Home",)]
    assert crawler.outcomes()["/too-deep"] == "skipped:not_archived"
    ((name,),) = crawler.sql("SELECT crawl FROM crawls")
    assert f"{name} is done: 5 pages" in done.stdout
    lines = list(map(json.loads, done.stderr.splitlines()))
    assert [(line["event"], line.get("status")) for line in (lines[0], lines[-1])] == [
        ("start", None),
        ("end", "ok"),
    ]
    with dg.DagsterInstance.from_config(str(prepare_dagster_home(crawler.home))) as instance:
        (run,) = instance.get_runs()
        assert (run.is_success, run.tags["crawl"]) == (True, name)
        for asset, count in {"frontier_level": 1, "extracted_records": 1, "exports": 1}.items():
            assert len(instance.get_materialized_partitions(dg.AssetKey(asset))) == count
    assert crawler.cli("report").stdout == f"{name}.html\n"
    assert "/lost" in (crawler.folder / f"{name}.html").read_text()


def test_bad_input_makes_no_home(crawler):
    assert "does not exist" in crawler.cli("import", crawler.job_file(), "a.warc", exits=2).stderr
    assert "There is no crawl yet" in crawler.cli("report", exits=2).stderr
    assert not crawler.home.exists()
