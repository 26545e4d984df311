"""A ledger in PostgreSQL and its lake, when one of the two variables is wrong."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawl_assets.errors import InputError
from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.files import File
from tests.support import services

pytestmark = pytest.mark.services


@pytest.fixture
def use_lake(tmp_path, monkeypatch):
    services.use(monkeypatch, services.postgres().fresh())
    return lambda name: monkeypatch.setenv("CRAWL_LAKE_URL", str(tmp_path / name))


def mark_of(path, *, adding_a_file=False):
    with open_home(path) as home:
        if adding_a_file:
            home.ledger.files.add([File("crawl=c/urls/a.parquet", "c", "urls", 0, 0, 1, 1)])
        return home.lake_mark


def test_ledger_takes_any_lake_until_it_names_a_file(use_lake, tmp_path):
    use_lake("mistaken")
    mark_of(tmp_path / "home")
    use_lake("right")
    mark = mark_of(tmp_path / "home", adding_a_file=True)
    for name in ("mistaken", "new"):
        use_lake(name)
        with pytest.raises(InputError, match=f"another lake .* holds {mark}"):
            mark_of(tmp_path / "home")
    assert not (tmp_path / "new").exists()
    shutil.move(tmp_path / "right", tmp_path / "moved")
    use_lake("moved")
    assert mark_of(tmp_path / "home") == mark


def test_homes_that_open_a_new_ledger_together_agree(use_lake, tmp_path):
    use_lake("lake")
    with ThreadPoolExecutor(4) as pool:
        (mark,) = set(pool.map(mark_of, (tmp_path / name for name in "abcd")))
    assert list(tmp_path.glob("lake/_ledger/*")) == [tmp_path / "lake" / mark]


def test_embedded_ledger_keeps_a_lake_that_it_already_uses(use_lake, tmp_path, monkeypatch):
    use_lake("lake")
    with monkeypatch.context() as embedded:
        embedded.delenv("CRAWL_LEDGER_URL")
        mark_of(tmp_path / "old", adding_a_file=True)
    mark_of(tmp_path / "old")
    monkeypatch.delenv("CRAWL_LEDGER_URL")
    assert mark_of(tmp_path / "old") == ""
    with pytest.raises(InputError, match="Set CRAWL_LEDGER_URL too"):
        mark_of(tmp_path / "new")
