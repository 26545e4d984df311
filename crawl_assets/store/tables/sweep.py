"""Removing what no reader can reach: retired files, and the unfinished work of dead writers."""

from collections.abc import Sequence
from dataclasses import replace

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import RETIRED_SECONDS


def delete_retired(home: Home, *, older_than: float = RETIRED_SECONDS) -> int:
    """Gives the bytes that were freed."""
    retired = home.ledger.files.retired_before(home.ledger.now() - older_than)
    delete_files(home, retired)
    return sum(file.bytes for file in retired)


def delete_files(home: Home, retired: Sequence[File]) -> None:
    """The rows go last, so that a kill leaves no file that the ledger does not know."""
    for file in retired:
        home.lake.delete(file.path)
    home.ledger.files.forget(retired)


def sweep_crawl(home: Home, crawl: str) -> None:
    """Delete dead writers' unregistered files, and cut their archives to the sealed length."""
    # Listed first: a file that is seen here has a writer that is known by the time it is judged.
    paths = list(home.lake.walk(f"crawl={crawl}"))
    with home.ledger.write():
        living = home.liveness.living()
        named = {file.path: file for file in home.ledger.files.named(crawl)}
        loose = {p: p.rpartition("-")[2].partition(".")[0] for p in paths if p not in named}
        # One that is only frozen must not commit what is deleted here.
        for gone in {*loose.values(), *(f.writer for f in named.values() if f.writer)} - living:
            home.ledger.owners.remove(gone)
    for path, writer in loose.items():
        if writer not in living:
            home.lake.delete(path)
    for file in named.values():
        if file.writer and file.writer not in living and not file.retired_at:
            home.lake.cut(file.path, file.bytes)
            home.ledger.files.add([replace(file, writer=None)])
