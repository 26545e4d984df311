"""Looking at what a lake holds, and small disks to fill."""

import os
import random
import subprocess
from contextlib import contextmanager, suppress

import duckdb
import pytest

from crawl_assets.engine.retention.evict import policy_of
from crawl_assets.engine.retention.limits import set_limit
from crawl_assets.engine.retention.upkeep import evict_and_prune
from crawl_assets.store.home import open_home
from crawl_assets.web.warc import read_response
from tests.support.crawler import page

ITEMS = {"page": {"fields": {"title": {"css": "h1"}}}}


def heavy(title, size=20_000):
    """A page that takes about this many bytes in an archive."""
    return f"{page(title=title)}<p>{random.Random(title).randbytes(size).hex(' ', 8)}"


def evict(crawler, keep=None, history=()):
    with open_home(crawler.home) as home:
        return evict_and_prune(home, policy_of(home, keep, history), at_once=True)


def limit(crawler, setting, size):
    with open_home(crawler.home) as home:
        set_limit(home, setting, size)


def crawls(crawler):
    """Oldest first."""
    with open_home(crawler.home) as home:
        return home.ledger.crawls.all()[::-1]


def evicted(crawler):
    return [crawl.evicted for crawl in crawls(crawler)]


def archives(crawler):
    """The crawls that have one on the disk."""
    paths = (crawler.home / "lake").rglob("*.warc.gz")
    return {path.parent.parent.name.removeprefix("crawl=") for path in paths}


def assert_whole(crawler):
    """Every view reads, the snapshot's too, and so does each body of each crawl that is kept."""
    with duckdb.connect(crawler.home / "crawl.duckdb", read_only=True) as db:
        views = db.sql("SELECT schema_name, view_name FROM duckdb_views() WHERE NOT internal")
        for schema, view in views.fetchall():
            db.sql(f'SELECT max(hash(t)) FROM "{schema}"."{view}" t').fetchall()
    bodies = crawler.sql("""
        SELECT body_file, body_offset, body_length FROM pages JOIN crawls USING (crawl)
        WHERE evicted IS NULL AND body_file IS NOT NULL""")
    assert bodies
    with open_home(crawler.home) as home:
        for place in bodies:
            assert read_response(home.lake.read(*place))


@contextmanager
def small_disk(folder, size):
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if os.geteuid() != 0 or subprocess.run(command).returncode:
        pytest.skip("only root can mount a small disk")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, leaving=0):
    filler = folder / "filler"
    usage = os.statvfs(folder)
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        file.write(bytes(usage.f_bavail * usage.f_frsize - leaving))
    return filler
