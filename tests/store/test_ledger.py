import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from crawl_assets.errors import CrawlError, InputError, StaleWriterError
from crawl_assets.store.home import Home, open_home
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Level


@pytest.fixture
def home(tmp_path):
    with open_home(tmp_path) as opened:
        yield opened


@pytest.mark.parametrize(("found", "cause"), [("9999", ", newer"), ("0009", ", which no release")])
def test_a_ledger_of_an_unknown_format_is_refused(home, found, cause):
    with closing(sqlite3.connect(home.path / "ledger.sqlite")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = ?", [found])
    with pytest.raises(InputError, match=f"format {found}{cause}"):
        Home(home.path)


def test_a_newer_lake_is_refused(home):
    (home.path / "lake/FORMAT").write_text("99\n")
    with pytest.raises(InputError, match="format 99, newer"):
        Home(home.path)


def test_a_damaged_ledger_is_named(tmp_path):
    (tmp_path / "ledger.sqlite").write_text("not a database" * 100)
    with pytest.raises(CrawlError, match=r"ledger\.sqlite cannot be opened"):
        Home(tmp_path)


def test_the_shard_count_is_set_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWL_SHARDS", "3")
    Home(tmp_path).close()
    monkeypatch.setenv("CRAWL_SHARDS", "4")
    with pytest.raises(InputError, match="made with 3 shards"):
        Home(tmp_path)
    monkeypatch.delenv("CRAWL_SHARDS")
    with open_home(tmp_path) as home:
        assert home.shards == 3


def test_reading_a_home_that_does_not_exist_makes_none(tmp_path):
    with open_home(tmp_path / "none", create=False) as home:
        assert home.ledger.crawls.all() == []
    assert not (tmp_path / "none").exists()


def test_a_cell_is_not_taken_from_a_living_writer(home):
    ledger = home.ledger
    ledger.cells.add([Cell("c", 0, 1, planned=5)])
    first = ledger.cells.take(Cell("c", 0, 1, 5), "first", living={"first"})
    with pytest.raises(CrawlError, match="Another process is working"):
        ledger.cells.take(first, "second", living={"first", "second"})


def test_only_one_of_two_planners_commits(home):
    def commit(number):
        with open_home(home.path) as own:
            try:
                own.ledger.crawls.add_level(Level("c", 0, number, {}))
            except StaleWriterError:
                return None
            return number

    with ThreadPoolExecutor(4) as pool:
        winners = [number for number in pool.map(commit, range(1, 5)) if number]
    assert winners == [home.ledger.crawls.level("c", 0).planned]


def test_an_owner_lives_only_while_it_holds_its_lock(home):
    other = Home(home.path)
    name = other.liveness.owner
    assert name in home.liveness.living()
    other.liveness._lock.close()  # as when its process is killed
    assert name not in home.liveness.living()
    other.close()
