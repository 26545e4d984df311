"""What every ledger promises."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crawl_assets.errors import InputError, StaleWriterError
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from crawl_assets.store.ledger.crawls import Crawl, crawls
from crawl_assets.store.ledger.declare import metadata
from crawl_assets.store.ledger.files import File
from crawl_assets.store.ledger.hosts import HostTimes
from crawl_assets.store.ledger.robots import RobotsFile
from crawl_assets.store.ledger.transfer import copy_ledger
from tests.support import services
from tests.support.ledger import force_crawl, make_released_ledger


@pytest.fixture(params=["sqlite", *services.tiered("postgres")])
def location(request, tmp_path):
    return tmp_path / "ledger" if request.param == "sqlite" else services.postgres().database()


@pytest.fixture
def ledger(location):
    with closing(Ledger(location)) as opened:
        yield opened


def test_the_migrations_carry_the_first_format_to_the_declared_tables(location):
    make_released_ledger(location)
    options = {"include_name": lambda name, *_: name != "commit_receipts"}
    with closing(Ledger(location)) as ledger, ledger.read() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_a_newer_format_is_refused(ledger, location):
    ledger.change(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="format 9999, newer"):
        Ledger(location)


def test_writers_that_start_together_take_turns(location):
    def count(_):
        with closing(Ledger(location)) as own:
            for _ in range(15):
                with own.write():
                    own.settings.put("count", str(int(own.settings.get("count") or 0) + 1))
            return int(own.settings.get("count"))

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(count, range(4))) == 60


def test_a_reader_keeps_its_view_and_holds_up_no_writer(ledger):
    ledger.settings.put("word", "old")
    with ledger.read():
        assert ledger.settings.get("word") == "old"
        writer = threading.Thread(target=ledger.settings.put, args=("word", "new"))
        writer.start()
        writer.join()
        assert ledger.settings.get("word") == "old"
    assert ledger.settings.get("word") == "new"


def test_a_write_inside_a_read_is_committed(ledger):
    with ledger.read():
        ledger.settings.put("word", ledger.settings.get("word") or "first")
    assert ledger.settings.get("word") == "first"


def test_a_stale_writer_is_refused_with_all_of_its_transaction(ledger):
    ledger.cells.add([Cell("c", 0, 1, planned=5)])
    first = ledger.cells.take(Cell("c", 0, 1, 5), "first", living={"first"})
    second = ledger.cells.take(first, "second", living={"second"})
    with pytest.raises(StaleWriterError), ledger.write():
        ledger.files.add([File("late", "c", "links", 0, 1, rows=1, bytes=1)])
        ledger.cells.update(first, state="fetched")
    assert ledger.files.live() == []
    assert ledger.cells.update(second, state="fetched") == ledger.cells.find("c", 0, 1)


def test_values_come_back_as_they_went_in(ledger):
    text = "100% 'quoted' \\ :name %(x)s é 🙂"
    crawl = Crawl(
        "c", "j", "v", "running", "run", CrawlOptions(left_out={text: 1}), 1798213062.123456
    )
    ledger.crawls.add(crawl)
    force_crawl(ledger, "c", error=text)
    assert ledger.crawls.get("c") == Crawl(**vars(crawl) | {"error": text})
    robots = RobotsFile("https://a.example", 200, bytes(range(256)), math.inf)
    empty = RobotsFile("https://b.example", 404, b"", math.inf)
    ledger.robots.keep([robots, empty])
    found = ledger.robots.fresh([robots.origin, empty.origin])
    assert found == {robots.origin: robots, empty.origin: empty}
    assert {type(entry.body) for entry in found.values()} == {bytes}
    ledger.files.add([File(name, "c", "warc", None, None, 1, 2**40) for name in "ab"])
    ((total,),) = ledger.rows(sa.text("SELECT sum(bytes) FROM files"))
    assert (total, type(total)) == (2**41, int)


def test_an_error_that_quotes_a_nul_can_be_recorded(ledger):
    ledger.settings.put("error", "before\0after")
    assert ledger.settings.get("error").endswith("after")


def test_thousands_of_hosts_are_taken_and_released_at_once(ledger):
    gaps = {f"host{number}.example": 1.0 for number in range(6_000)}
    assert len(ledger.hosts.claim("first", gaps, {"first"})) == 6_000
    ledger.hosts.note("first", [HostTimes(host, 5.0, 2.0) for host in gaps], release=True)
    taken = ledger.hosts.claim("second", gaps, {"first", "second"})
    assert taken == [HostTimes(host, 5.0, 2.0) for host in gaps]


def test_the_clock_runs_forward(ledger):
    readings = []
    for _ in range(50):
        with ledger.read():
            readings.append(ledger.now())
    assert readings == sorted(readings)
    assert abs(ledger.now() - time.time()) < 60


def test_a_copy_holds_the_same_rows_and_counts_on_from_them(ledger, tmp_path):
    with closing(Ledger(tmp_path / "source")) as source, closing(Ledger(tmp_path / "back")) as back:
        source.crawls.add(Crawl("c", "j", "v", "done", "run", CrawlOptions(files=["é"]), 1.0))
        force_crawl(source, "c", summary=sa.null())
        source.robots.keep([RobotsFile("https://a.example", 200, b"\0\xff", math.inf)])
        source.journal.append(["one", "two"])
        source.audit.add("me", "thing.do", "first")
        copy_ledger(source, ledger)
        copy_ledger(ledger, back)
        for table in metadata.sorted_tables:
            assert back.rows(table.select()) == source.rows(table.select())
    assert ledger.rows(crawls.select().where(crawls.c.summary.is_(None)))
    ledger.journal.append(["three"])
    ledger.audit.add("me", "thing.do", "second")
    assert list(ledger.journal.lines().values()) == ["one", "two", "three"]
    assert [entry.subject for entry in ledger.audit.entries()] == ["second", "first"]
