"""Taking a checkpoint while crawls go on."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import zstandard

from crawl_assets.engine.checkpoint.repository import (
    LEDGER,
    Entry,
    Manifest,
    Repository,
    digest_of,
    in_parallel,
    temporary,
)
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.store.home import Home
from crawl_assets.store.lake.folder import FolderLake
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.transfer import committed_files, copy_ledger, leave_behind

# Each round copies only what is new since the last, so they soon get short.
MAX_ROUNDS = 20
_TAKER = "checkpoint.taker"


class Taken(NamedTuple):
    manifest: Manifest
    copied_bytes: int
    removed: list[str]


def open_repository(home: Home, url: str) -> Repository:
    repository = Repository(url)
    if f"{repository.url}/".startswith(f"{home.lake.url}/"):
        raise InputError(f"{repository.url} lies inside the lake. Name a place outside it.")
    if isinstance(repository.store, FolderLake) and any(
        path.is_file() for path in (repository.store.root, *repository.store.root.parents)
    ):
        raise InputError(f"{repository.url} is a file, or lies in one. Name a folder.")
    return repository


@contextmanager
def _alone(home: Home) -> Iterator[None]:
    """One that prunes must not remove the files of another that has yet to list them."""
    ledger, owner = home.ledger, home.liveness.owner
    with ledger.write():
        if ledger.settings.get(_TAKER) in home.liveness.living():
            raise CrawlError("Another checkpoint is being taken. Try again when it ends.")
        ledger.settings.put(_TAKER, owner)
    try:
        yield
    finally:
        with ledger.write():
            if ledger.settings.get(_TAKER) == owner:
                ledger.settings.put(_TAKER, "")


class _Copier:
    def __init__(self, home: Home, repository: Repository, earlier: list[Entry] | None) -> None:
        self._home, self._repository = home, repository
        self._present = set() if earlier is None else set(repository.store.walk("files"))
        self._guard = threading.Lock()
        # A file is never rewritten, so its path and length stand for its content.
        self.known = {(e.path, e.bytes): e for e in earlier or () if e.place in self._present}
        self.copied_bytes = 0

    def copy(self, file: tuple[str, int | None]) -> Entry | None:
        """None if it is no longer whole in the lake."""
        path, length = file
        with temporary(self._home.liveness.scratch) as local:
            try:
                length = self._home.lake.size(path) if length is None else length
                if known := self.known.get((path, length)):
                    return known
                found, digest = digest_of(self._home.lake.chunks(path, length), local)
            except FileNotFoundError:
                return None
            if found != length:
                return None
            entry = self.known[path, length] = Entry(path=path, bytes=length, sha256=digest)
            with self._guard:
                is_new = entry.place not in self._present
                self._present.add(entry.place)
                self.copied_bytes += length * is_new
            if is_new:
                self._repository.store.put(entry.place, local)
        return entry


def _copy_state(home: Home, copier: _Copier, database: Path) -> tuple[list[Entry], int]:
    """A file may be deleted after the ledger was read. A later reading no longer names it."""
    for _ in range(MAX_ROUNDS):
        database.unlink(missing_ok=True)
        with closing(Ledger(database)) as copy:
            copy_ledger(home.ledger, copy)
            leave_behind(copy)
            files, crawls = committed_files(copy), len(copy.crawls.all())
        # Archives are the slowest to copy and the last to go.
        order = sorted(files.items(), key=lambda file: file[0].endswith(".warc.gz"))
        entries = in_parallel(copier.copy, order)
        gone = {path for (path, _), entry in zip(order, entries, strict=True) if entry is None}
        if not gone:
            return [entry for entry in entries if entry], crawls
        if lost := gone & committed_files(home.ledger).keys():
            raise CrawlError(
                f"{min(lost)} is missing from the lake or is cut short, so no checkpoint was "
                "taken. `crawl verify` lists such files."
            )
    raise CrawlError("Files were deleted faster than they could be copied. Try again later.")


def _free_id(moment: float, taken: list[str]) -> str:
    """Later than any other, whatever the clock says, so that the last is the newest."""
    shape = "%Y%m%dT%H%M%SZ"
    if taken:
        moment = max(
            moment, datetime.strptime(taken[-1], shape).replace(tzinfo=UTC).timestamp() + 1
        )
    return datetime.fromtimestamp(moment, UTC).strftime(shape)


def create_checkpoint(
    home: Home, url: str, *, keep: int | None = None, full: bool = False
) -> Taken:
    """`full` copies every file anew, which also mends those that earlier checkpoints share."""
    repository, scratch = open_repository(home, url), home.liveness.scratch
    repository.store.keep_private(("files", "checkpoints"))
    identity = home.lineage
    with _alone(home), temporary(scratch) as database, temporary(scratch) as packed:
        last = next(repository.readable(reversed(repository.ids()), lambda _: None), None)
        if last and last.home != identity:
            raise InputError(
                f"{repository.url} holds another home's checkpoints. Name another place."
            )
        copier = _Copier(home, repository, None if full else last.files if last else [])
        files, crawls = _copy_state(home, copier, database)
        now = home.ledger.now()
        name = _free_id(now, repository.ids())
        with database.open("rb") as source, packed.open("wb") as target:
            zstandard.ZstdCompressor(level=9).copy_stream(source, target)
        length, digest = digest_of(FolderLake(packed.parent).chunks(packed.name))
        ledger = Entry(path=f"checkpoints/{name}/{LEDGER}", bytes=length, sha256=digest)
        repository.store.put(ledger.path, packed)
        manifest = Manifest(
            id=name, home=identity, created_at=now, crawls=crawls, ledger=ledger, files=files
        )
        repository.commit(manifest, scratch)
        removed = repository.keep_newest(keep) if keep else []
    return Taken(manifest, copier.copied_bytes + length, removed)
