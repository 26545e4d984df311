import csv
import os
import random
import resource
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing

import duckdb
import pytest
from warcio.archiveiterator import ArchiveIterator

from crawl_assets.store.home import open_home
from tests.support import forkserver
from tests.support.crawler import Crawler, page, wait_until
from tests.support.server import Reply

pytestmark = pytest.mark.slow

JOB = {
    "items": {"page": {"fields": {"title": {"css": "h1"}}}},
    "exports": [{"item": "page", "format": "csv", "to": "out/pages.csv"}],
}
TABLES = (
    "SELECT url, depth, outcome, reason, status FROM urls",
    "SELECT url, status, sha256 FROM pages",
    "SELECT src, dst, text FROM links",
    "SELECT url, title, _key FROM test.page",
    "SELECT state, stopped_by FROM crawls",
)


def make_sites(serve, pages=40, padding=0):
    chance = random.Random(pages)
    sites = [serve({}, host=f"127.0.0.{n}") for n in (1, 2)]
    for site in sites:
        for n in range(pages):
            children = [f"/{child}" for child in (2 * n + 1, 2 * n + 2) if child < pages]
            other = chance.choice(sites).url(f"/{chance.randrange(pages)}")
            text = page(*children, other, f"/moved/{n % 5}", title=f"{site.host} {n}")
            site.routes[f"/{n}"] = text + f"<p>{chance.randbytes(padding).hex()}"
        for n in range(5):
            site.routes[f"/moved/{n}"] = Reply(status=301, headers={"Location": f"/new/{n}"})
            site.routes[f"/new/{n}"] = page("http://elsewhere.example/", title=f"new {n}")
    return sites


def contents(crawler):
    with (crawler.folder / "out/pages.csv").open(encoding="utf-8-sig") as file:
        exported = sorted((row["url"], row["title"]) for row in csv.DictReader(file))
    return [sorted(crawler.sql(query), key=repr) for query in TABLES], exported


def undisturbed(crawler, sites):
    with closing(Crawler(crawler.folder / "undisturbed")) as other:
        other.run(*(site.url("/0") for site in sites), **JOB)
        for site in sites:
            site.hits.clear()
        return contents(other)


def assert_lake_is_whole(crawler):
    with open_home(crawler.home) as home:
        (crawl,) = home.ledger.crawls.all()
        named = {file.path for file in home.ledger.files.named(crawl.crawl)}
        assert set(home.lake.walk(f"crawl={crawl.crawl}")) == named
    for path in crawler.home.rglob("*.warc.gz"):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests=True):
                record.content_stream().read()
                assert record.digest_checker.passed is True
    assert [path.name for path in (crawler.folder / "out").iterdir()] == ["pages.csv"]


@pytest.mark.parametrize("seed", range(2))
def test_kills_inside_every_phase_change_no_table(crawler, serve, seed):
    chance, sites = random.Random(seed), make_sites(serve)
    expected = undisturbed(crawler, sites)
    job = crawler.job_file(*(site.url("/0") for site in sites), **JOB)
    early = ["plan", "fetch", "extract"] * 2
    chance.shuffle(early)
    kills = [(phase, chance.randint(1, 24)) for phase in early]
    kills += [("publish", chance.randint(1, 24)), ("export", chance.randint(1, 10)), ("never", 1)]
    for phase, steps in kills:
        status = forkserver.run_module("tests.support.dying", job, phase, steps)
        assert status == (0 if phase == "never" else -signal.SIGKILL), (phase, steps)
    assert contents(crawler) == expected
    assert_lake_is_whole(crawler)


def test_the_command_killed_at_random_moments_repeats_only_its_unsealed_tail(crawler, serve):
    chance, sites = random.Random(1), make_sites(serve, pages=120)
    expected = undisturbed(crawler, sites)
    job = crawler.job_file(*(site.url("/0") for site in sites), fetch={"delay": "80ms"}, **JOB)
    process, kept = crawler.start("run", job, "--progress", "none"), set()
    for requests in sorted(chance.sample(range(5, 200), 3)):
        wait_until(lambda at=requests: sum(len(site.hits) for site in sites) >= at)
        time.sleep(chance.random() / 5)
        process.kill()
        process.wait()
        sealed = {url for (url,) in crawler.sql("SELECT url FROM pages")}
        asked = Counter(site.url(path) for site in sites for path in site.paths())
        kept |= {(url, asked[url]) for url in sealed}
        process = crawler.start("resume", "--progress", "none")
    assert process.wait() == 0, process.stderr.read()
    assert contents(crawler) == expected
    asked = Counter(site.url(path) for site in sites for path in site.paths())
    assert kept
    assert all(asked[url] == times for url, times in kept)
    # Two hosts at 80 ms make at most 50 requests between seals that are two seconds apart.
    assert asked.total() - len(asked) <= 3 * 60
    assert_lake_is_whole(crawler)


def test_ctrl_c_pauses_without_waiting_for_a_request_and_names_the_way_on(crawler, serve):
    site = serve({"/": page("/quick", "/slow"), "/quick": page(), "/slow": Reply(delay=600)})
    process = crawler.start("run", crawler.job_file(site.url(), fetch={"timeout": "10m"}))
    wait_until(lambda: "/slow" in site.paths())
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    ((name, state),) = crawler.sql("SELECT crawl, state FROM crawls")
    assert (process.returncode, state) == (130, "paused")
    assert f"crawl resume {name}" in errors
    assert crawler.outcomes() == {"/": "fetched", "/quick": "fetched", "/slow": "queued"}
    site.routes["/slow"] = page()
    crawler.cli("resume", name)
    assert site.paths() == ["/", "/quick", "/slow", "/slow"]


def test_a_running_crawl_can_be_read_and_cancelled_but_not_resumed(crawler, serve):
    site = serve({"/": page("/slow"), "/slow": Reply(delay=600)})
    process = crawler.start("run", crawler.job_file(site.url(), fetch={"timeout": "10m"}, **JOB))

    def opened_with_a_record():
        if (crawler.home / "crawl.duckdb").exists():
            db = duckdb.connect(crawler.home / "crawl.duckdb")
            if db.sql("SELECT title FROM test.page").fetchall() == [("page",)]:
                return db
            db.close()
        return None

    # The reader keeps the file open, for writing, until the crawl has ended.
    with wait_until(opened_with_a_record) as db:
        assert db.sql("SELECT state FROM crawls").fetchall() == [("running",)]
        assert "already running" in crawler.cli("resume", exits=2).stderr
        crawler.cli("cancel")
        assert process.wait(60) == 1
        assert db.sql("SELECT count(*) FROM pages").fetchall() == [(1,)]
    with duckdb.connect(crawler.home / "crawl.duckdb", read_only=True) as db:
        assert db.sql("SELECT state FROM crawls").fetchall() == [("cancelled",)]


def test_a_refused_write_stops_the_crawl_clearly_and_it_resumes(crawler, serve):
    sites = make_sites(serve, padding=60_000)
    expected = undisturbed(crawler, sites)
    job = crawler.job_file(*(site.url("/0") for site in sites), **JOB)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    errors = crawler.cli("run", job, "--progress", "none", exits=1, preexec_fn=limit).stderr
    assert "disk is full" in errors
    assert "crawl resume" in errors
    crawler.cli("resume")
    assert contents(crawler) == expected
    assert_lake_is_whole(crawler)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_disk_that_really_fills_stops_the_crawl_clearly_and_it_resumes(crawler, serve):
    sites = make_sites(serve, padding=60_000)
    expected = undisturbed(crawler, sites)
    job = crawler.job_file(*(site.url("/0") for site in sites), **JOB)
    crawler.home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4g", "tmpfs", crawler.home], check=True)
    try:
        first = sites[0].routes["/7"]

        def shrink():
            """Refused if the crawl has written more than the slack in the meantime."""
            usage = os.statvfs(crawler.home)
            used = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
            command = ["mount", "-o", f"remount,size={used + 200_000}", crawler.home]
            return subprocess.run(command).returncode == 0

        def fill_the_disk(hit):
            sites[0].routes["/7"] = first
            wait_until(shrink)
            return first

        sites[0].routes["/7"] = fill_the_disk
        # A passing scratch file may leave enough room for the throttle to wait instead.
        unguarded = crawler.env | {"CRAWL_MIN_FREE": "0"}
        assert "disk is full" in crawler.cli("run", job, exits=1, env=unguarded).stderr
        subprocess.run(["mount", "-o", "remount,size=4g", crawler.home], check=True)
        crawler.cli("resume")
        assert contents(crawler) == expected
        assert_lake_is_whole(crawler)
    finally:
        subprocess.run(["umount", "--lazy", crawler.home], check=True)
