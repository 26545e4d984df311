import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import dagster as dg
import polars as pl
import pytest

import crawl_assets
from crawl_assets import CrawlError, InputError
from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.engine.lifecycle import take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.jobs.load import job_from_mapping
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.support.crawler import page, wait_until

pytestmark = pytest.mark.slow

ITEMS = {"page": {"fields": {"title": {"css": "h1"}, "price": {"css": "b", "type": "integer"}}}}


def test_importing_the_package_imports_nothing_else():
    code = "import sys; old = set(sys.modules); import crawl_assets; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.split(".")[0] not in sys.stdlib_module_names] == [
        "crawl_assets"
    ]
    assert all(getattr(crawl_assets, name) for name in crawl_assets.__all__)


def test_a_dict_runs_under_an_event_loop_in_a_thread_and_shows_in_dagster(serve, tmp_path):
    site = serve({"/": page("/a", title="Home"), "/a": page(title="A 😀") + "<b>7</b>"})
    job = {"name": "my-shop", "start": [site.url("/")], "fetch": {"delay": 0}, "items": ITEMS}

    async def cell():
        return crawl_assets.run(job, home=tmp_path)

    with ThreadPoolExecutor(1) as threads:
        crawl = threads.submit(asyncio.run, cell()).result()
    assert (crawl.job, crawl.state, crawl.failed_checks) == ("my-shop", "done", ())
    items = crawl.items().sort("url")
    assert items.select("title", "price").rows() == [("Home", None), ("A 😀", 7)]
    assert items.schema["price"] == pl.Int64
    assert items.schema["fetched_at"] == pl.Datetime("us", "UTC")
    assert crawl_assets.crawls(home=tmp_path) == [crawl] == [crawl_assets.resume(crawl)]
    with dg.DagsterInstance.from_config(str(prepare_dagster_home(tmp_path))) as instance:
        (run,) = instance.get_runs()
        assert (run.job_name, run.is_success, run.tags["crawl"]) == (
            "crawl_my_shop",
            True,
            crawl.name,
        )
        assert instance.get_materialized_partitions(dg.AssetKey("exports")) == {crawl.name}


def test_a_script_with_no_main_guard_runs_once_and_an_interrupt_pauses_it(crawler, serve):
    asked, released = threading.Event(), threading.Event()

    def slow(hit):
        asked.set()
        released.wait()
        return page(title="Slow")

    site = serve({"/": page("/slow"), "/slow": slow})
    job = crawler.job_file(site.url("/"), items=ITEMS, fetch={"timeout": 600})
    (script := crawler.folder / "script.py").write_text(f"""
import signal, crawl_assets
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    crawl_assets.run({str(job)!r})
except KeyboardInterrupt:
    print(crawl_assets.open_crawl().state, flush=True)
print(sorted(crawl_assets.resume().items("page")["title"]))
""")
    with subprocess.Popen([sys.executable, script], env=crawler.env, stdout=subprocess.PIPE) as own:
        try:
            assert asked.wait(300)
            os.kill(own.pid, signal.SIGINT)
            assert own.stdout.readline() == b"paused\n"
        finally:
            released.set()
        assert own.stdout.read() == b"['Slow', 'page']\n"
    assert site.paths().count("/") == 1


def test_frames_hold_one_crawl_or_all_and_mistakes_are_input_errors(crawler, serve):
    site = serve({"/": page(title="it's")})
    first, second = (crawler.run(site.url("/"), items=ITEMS) for _ in range(2))
    crawl = crawl_assets.open_crawl(first.crawl)
    assert crawl_assets.open_crawl("test").name == crawl_assets.open_crawl().name == second.crawl
    assert crawl.table("pages")["crawl"].to_list() == [first.crawl]
    assert crawl.table("rejects").is_empty() and "reason" in crawl.table("rejects").columns
    query = "SELECT count(*) FROM test.page WHERE title = $title"
    assert crawl.sql(query, {"title": "it's"}).item() == 1
    assert crawl_assets.sql(query, {"title": "it's"}).item() == 2
    assert first.crawl in crawl.report(crawler.folder).read_text()
    for call, message in [
        (lambda: crawl.items("pag"), "did you mean 'page'"),
        (lambda: crawl.table("pages; DROP"), "no table"),
        (lambda: crawl.sql("FROM nowhere"), "nowhere"),
        (lambda: crawl.sql(" "), "empty"),
        (lambda: crawl_assets.open_crawl("other"), "no crawl or job"),
        (lambda: crawl_assets.resume(), "no unfinished crawl"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"name": "a", "fetch": {"dealy": 1}}, r"^fetch.dealy: .*delay"),
        ({"name": "a", "start": [date.today()]}, "holds a date"),
        ({"name": "a"}, "has no seeds"),
        ("absent.yaml", "cannot read the job file"),
        (["not a url"], "is not a URL"),
        (7, "A job is the path"),
    ],
)
def test_a_bad_job_is_refused_and_makes_no_home(crawler, job, message):
    with pytest.raises(InputError, match=message):
        crawl_assets.run(job)
    assert not crawler.home.exists()


def test_a_dict_names_a_secret_as_a_file_does():
    headers = {"X-Key": "!secret acme", "X-Other": "!secret b"}
    job = job_from_mapping({"name": "a", "sites": {"a.example": {"fetch": {"headers": headers}}}})
    assert [one.secret for one in job.sites["a.example"].fetch.headers.values()] == ["acme", "b"]
    job = job_from_mapping({"name": "a", "browser": {"endpoints": ["!secret c", "!secret d"]}})
    assert [one.secret for one in job.browser.endpoints] == ["c", "d"]


def test_in_a_fleet_a_crawl_is_left_to_the_workers(crawler, serve, monkeypatch):
    monkeypatch.setattr("crawl_assets.engine.running.is_fleet", lambda home: True)
    site = serve({"/": page(title="Home")})
    job = {"name": "a", "start": [site.url()], "fetch": {"delay": 0}, "items": ITEMS}
    with open_home(crawler.home) as home, ThreadPoolExecutor(1) as threads:
        running = threads.submit(crawl_assets.run, job)
        (handed,) = wait_until(lambda: [c for c in home.ledger.crawls.all() if not c.owner])
        seen = handed.driver, handed.state, site.paths()
        journal = Journal("worker", "crawl", home.lake.free_bytes)
        run_crawl(home, take_crawl(home, handed.crawl), journal)
    assert seen == ("sensors", "running", [])
    assert running.result().sql("SELECT title FROM a.page").rows() == [("Home",)]


def test_a_crawl_that_fetches_nothing_raises(crawler, serve):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /"})
    with pytest.raises(CrawlError, match="No page could be fetched: 1 skipped as robots"):
        crawl_assets.run(site.url("/"))
    assert crawl_assets.open_crawl().state == "failed"
