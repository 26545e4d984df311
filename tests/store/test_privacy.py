"""No other user of the machine can read what is stored."""

import os
import stat

import pytest

from crawl_assets.engine.checkpoint.create import create_checkpoint
from crawl_assets.store.home import open_home
from tests.compat.make_home import HOMES, unpack
from tests.support.crawler import page


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(path):
    """The names of the files that a user who is not their owner can reach and read."""
    if not path.stat().st_mode & 0o055:
        return set()
    return set().union(*map(open_to_others, path.iterdir())) if path.is_dir() else {path.name}


def test_a_released_home_is_closed_and_may_then_be_shared_with_a_group(crawler):
    unpack(HOMES / "0.1.0.tar.xz", crawler.folder)
    assert "ledger.sqlite" in open_to_others(crawler.home)
    for given, kept in ((0o755, 0o700), (0o750, 0o750), (0o2775, 0o2770)):
        crawler.home.chmod(given)
        with open_home(crawler.home):
            assert stat.S_IMODE(crawler.home.stat().st_mode) == kept


@pytest.mark.parametrize("has_other_files", [False, True])
def test_a_home_its_stores_elsewhere_and_its_checkpoints_are_private(
    crawler, serve, monkeypatch, has_other_files
):
    lake, copies, ledgers = (crawler.folder / name for name in ("lake", "copies", "ledgers"))
    folders = (crawler.home, lake, copies)
    ledgers.mkdir()
    for folder in folders if has_other_files else ():
        folder.mkdir()
        (folder / "index.html").touch()
    monkeypatch.setenv("CRAWL_LAKE_URL", str(lake))
    monkeypatch.setenv("CRAWL_LEDGER_URL", f"sqlite:///{ledgers}/ledger.sqlite")
    crawler.run(serve({"/": page()}).url())
    with open_home(crawler.home) as home:
        assert create_checkpoint(home, str(copies)).manifest.files
        assert not open_to_others(ledgers)
    for folder in folders:
        assert open_to_others(folder) == ({"index.html"} if has_other_files else set()), folder
