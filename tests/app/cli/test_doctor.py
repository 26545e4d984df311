import json
import resource
import sqlite3
import time
from contextlib import closing

import dagster as dg
import pytest
from dagster._daemon.types import DaemonHeartbeat

from crawl_assets.app.cli import doctor_checks
from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import record_job
from tests.support.crawler import page

pytestmark = pytest.mark.slow


def faults():
    """The detail and fix of each check that fails."""
    return {f.check: f"{f.detail} {f.fix}" for f in doctor_checks.examine() if f.status == "failed"}


def register(crawler, text):
    (path := crawler.folder / "job.yaml").write_text(text)
    with open_home(crawler.home) as home:
        home.ledger.jobs.apply("shop", record_job(home.ledger, load_job(path)))


@pytest.fixture
def home(crawler):
    with open_home(crawler.home):
        return crawler.home


def test_a_home_that_does_not_exist_is_healthy_and_is_not_made(crawler):
    assert "will be made" in crawler.cli("doctor").stdout
    assert not crawler.home.exists()


def test_the_command_fails_and_names_each_fix_without_showing_a_password(crawler, home):
    done = crawler.cli(
        "doctor",
        "--format=json",
        exits=1,
        env=crawler.env | {"https_proxy": "socks4://ann:hunter2@127.0.0.1:1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)),
    )
    failed = {row["check"]: row for row in json.loads(done.stdout) if row["status"] == "failed"}
    assert set(failed) == {"proxy", "open files"}
    assert "ulimit" in failed["open files"]["fix"]
    assert "https_proxy" in failed["proxy"]["detail"] and "hunter2" not in done.stdout


def test_a_lost_table_file_is_found_and_the_named_fix_works(crawler, serve):
    site = serve({"/": page("/a"), "/a": page("/")})
    crawl = crawler.run(site.url())
    assert faults() == {}
    links = crawler.sql("FROM links ORDER BY ALL")
    with open_home(crawler.home) as home:
        home.lake.delete(home.ledger.files.live(kinds=["links"])[0].path)
        assert f"crawl backfill {crawl.crawl}" in faults()["lake files"]
    crawler.cli("backfill", crawl.crawl)
    assert faults() == {} and crawler.sql("FROM links ORDER BY ALL") == links
    next(crawler.home.rglob("*.warc.gz")).write_bytes(b"")
    assert "backup" in faults()["lake files"]


def test_newer_formats_and_a_damaged_ledger_are_named(home):
    (home / "lake" / "FORMAT").write_text("99")
    assert "lake at" in faults()["ledger"]
    with closing(sqlite3.connect(home / "ledger.sqlite")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "format 9999" in faults()["ledger"]
    (home / "ledger.sqlite").write_text("not a database" * 100)
    assert "cannot be opened" in faults()["ledger"]


def test_a_home_that_is_a_file_a_full_disk_and_a_bad_variable_are_named(crawler, monkeypatch):
    crawler.home.write_text("")
    monkeypatch.setattr(doctor_checks, "FREE_BYTES", (2**70, 2**71))
    monkeypatch.setenv("CRAWL_NIGHTLY_AT", "soon")
    assert set(faults()) == {"home", "disk", "settings"}


def test_a_registered_jobs_secret_seed_file_and_key_are_checked(crawler, home):
    (seeds := crawler.folder / "seeds.txt").write_text("http://127.0.0.1/\n")
    register(crawler, "{name: shop, start_file: seeds.txt, fetch: {headers: {X-Key: !secret a }}}")
    assert "crawl secret set a --job shop" in faults()["job shop"]
    with open_home(home) as opened:
        opened.vault.store("a", "value")
    assert faults() == {}
    seeds.unlink()
    assert "seeds.txt" in faults()["job shop"]
    (home / "secret.key").unlink()
    assert "is missing" in faults()["secrets"]


def test_a_schedule_needs_a_daemon_that_beats_and_an_instance_that_opens(crawler, home):
    register(crawler, "{name: shop, start: ['http://127.0.0.1/'], schedule: {cron: '0 4 * * *'}}")
    assert "schedule of shop" in faults()["daemon"]
    with dg.DagsterInstance.from_config(str(prepare_dagster_home(home))) as instance:
        for age, is_fault in ((3600, True), (0, False)):
            instance.add_daemon_heartbeat(DaemonHeartbeat(time.time() - age, "SENSOR", "one", []))
            assert ("daemon" in faults()) == is_fault
    (home / "dagster" / "dagster.yaml").write_text("storage: 3")
    assert set(faults()) == {"dagster"}
