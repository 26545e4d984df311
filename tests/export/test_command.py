import json
import signal

import pytest

from crawl_assets.errors import CrawlError
from crawl_assets.export.atomic_write import DRAFT_PREFIX
from tests.support import exporting
from tests.support.crawler import page, wait_until


@pytest.mark.slow
def test_a_jobs_exports_are_made_again_as_stored_or_as_its_file_now_says(crawler, serve):
    site = serve({"/": page("/a"), "/a": page()})
    first = crawler.run(site.url(), exports=[{"table": "pages", "to": "out/{crawl}.json"}])
    second = crawler.run(site.url(), exports=[{"table": "urls", "to": "urls.json"}])
    made = crawler.folder / f"out/{first.crawl}.json"
    before = made.read_text()
    made.unlink()
    assert "2 rows of pages" in crawler.cli("export", first.crawl).stdout
    assert made.read_text() == before
    crawler.cli(
        "export", crawler.job_file(site.url(), exports=[{"table": "links", "to": "l.json"}])
    )
    assert [row["crawl"] for row in json.loads((crawler.folder / "l.json").read_text())] == [
        second.crawl
    ]


@pytest.mark.slow
def test_an_item_or_a_query_goes_to_a_path_from_the_current_folder(crawled, tmp_path):
    export = lambda *arguments: crawled[0].cli("export", *arguments, cwd=tmp_path)  # noqa: E731
    export("test", "--where", "stock = -2", "--to", "a.csv", "--option", "bom=false")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert len(lines) == 2 and lines[0].startswith("crawl,url,")
    export("--query", "SELECT count(*) AS n, ';' AS n FROM test.product; -- all", "--to", "q.json")
    assert json.loads((tmp_path / "q.json").read_text()) == [{"n": 7, "n_1": ";"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "has no exports"),
        (["nope"], "no crawl of a job named 'nope'"),
        (["--item", "prodct", "--to", "a.csv"], "did you mean 'product'"),
        (["--where", "nope", "--to", "a.csv"], "--where: Binder Error"),
        (["--rows", "some", "--to", "a.csv"], "--rows"),
        (["--query", "FROM nope", "--to", "a.csv"], "nope does not exist"),
        (["--query", "SELECT 1", "--to", "a.wacz"], "needs a column"),
    ],
)
def test_bad_input_is_exit_2_and_writes_nothing(crawled, tmp_path, arguments, message):
    assert message in crawled[0].cli("export", *arguments, cwd=tmp_path, exits=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_ctrl_c_stops_an_endless_export_and_leaves_nothing(crawled, tmp_path, name):
    options = ("--query", exporting.ENDLESS, "--to", tmp_path / name, "--progress", "none")
    process = crawled[0].start("export", *options)
    wait_until(lambda: any(file.stat().st_size for file in tmp_path.glob(f"{DRAFT_PREFIX}*/*")))
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == (
        "",
        "Stopped. Run the same command again to complete it.\n",
    )
    assert process.returncode == 130 and list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_failed_export_loses_nothing_and_can_be_corrected_or_resumed(crawler, serve):
    site = serve({"/": page()})
    (crawler.folder / "out").touch()
    with pytest.raises(CrawlError, match="The crawl is stored"):
        crawler.run(site.url(), exports=[{"table": "pages", "to": "out/a.json"}])
    crawler.cli(
        "export", crawler.job_file(site.url(), exports=[{"table": "pages", "to": "b.json"}])
    )
    (crawler.folder / "out").unlink()
    crawler.cli("resume")
    assert (crawler.folder / "out/a.json").read_text() == (crawler.folder / "b.json").read_text()
    assert site.paths() == ["/"]
