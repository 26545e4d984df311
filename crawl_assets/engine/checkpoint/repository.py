"""A folder or bucket of checkpoints, which share the files that they have in common.

files/ab/abcd…                    a file of the lake, named by its SHA-256
checkpoints/ID/ledger.sqlite.zst  the ledger
checkpoints/ID/manifest.json      each file's path in the lake
checkpoints/ID/SHA256SUMS         of all the above. Written last, it makes the checkpoint
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from crawl_assets.errors import InputError
from crawl_assets.store.lake import open_lake
from crawl_assets.store.lake.interface import Lake

LEDGER, MANIFEST, SUMS = "ledger.sqlite.zst", "manifest.json", "SHA256SUMS"
# Whatever else lies in the same place is somebody else's, and is never removed.
_OWN = re.compile(r"files/\w\w/[0-9a-f]{64}(\.part)?|checkpoints/\d{8}T\d{6}Z/[\w.]+")
_THREADS = 4
T = TypeVar("T")
R = TypeVar("R")


def _inside(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")):
        raise ValueError("not a path inside a lake")
    return path


class Entry(BaseModel):
    path: Annotated[str, AfterValidator(_inside)]
    bytes: int
    sha256: str = Field(pattern="^[0-9a-f]{64}$")

    @property
    def place(self) -> str:
        return f"files/{self.sha256[:2]}/{self.sha256}"


class Manifest(BaseModel):
    format: Literal[1] = 1
    id: str
    home: str  # tells one home's checkpoints from another's
    created_at: float
    crawls: int
    ledger: Entry
    files: list[Entry]

    @property
    def bytes(self) -> int:
        return self.ledger.bytes + sum(file.bytes for file in self.files)


class DamagedError(InputError):
    """A checkpoint is not as it was written."""


def in_parallel(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_THREADS) as pool:  # after an error, `map` cancels what has not begun
        return list(pool.map(action, items))


def digest_of(chunks: Iterable[bytes], copy: Path | None = None) -> tuple[int, str]:
    """Their length and SHA-256. They are also written to `copy`."""
    digest, length = hashlib.sha256(), 0
    with open(copy or os.devnull, "wb") as file:
        for chunk in chunks:
            digest.update(chunk)
            length += file.write(chunk)
    return length, digest.hexdigest()


@contextmanager
def temporary(folder: Path | None) -> Iterator[Path]:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as own:
        yield Path(own, "file")


def _sums(manifest: Manifest, text: bytes) -> bytes:
    lines = {file.place: file.sha256 for file in manifest.files}
    lines[manifest.ledger.path] = manifest.ledger.sha256
    lines[f"checkpoints/{manifest.id}/{MANIFEST}"] = hashlib.sha256(text).hexdigest()
    return "".join(f"{digest}  {place}\n" for place, digest in lines.items()).encode()


class Repository:
    def __init__(self, url: str) -> None:
        if not url.strip():
            raise InputError("Name a folder, or a bucket such as s3://backups/crawl.")
        self.store: Lake = open_lake(url)
        self.url = self.store.url
        self.store.reach()

    def ids(self) -> list[str]:
        """Of the checkpoints that were completed, oldest first."""
        paths = (path.split("/") for path in self.store.walk("checkpoints") if _OWN.fullmatch(path))
        return sorted(parts[1] for parts in paths if parts[2:] == [SUMS])

    def choose(self, wanted: str | None) -> Manifest:
        """By default the newest."""
        if not (ids := self.ids()):
            raise InputError(f"There is no checkpoint in {self.url}.")
        if wanted is not None and wanted not in ids:
            raise InputError(f"{self.url} has no checkpoint {wanted!r}. The newest is {ids[-1]}.")
        return self.manifest(wanted or ids[-1])

    def _damaged(self, name: str, cause: str) -> DamagedError:
        return DamagedError(f"The checkpoint {name} in {self.url} is damaged: {cause}.")

    def manifest(self, name: str) -> Manifest:
        try:
            text = self.store.read(f"checkpoints/{name}/{MANIFEST}")
            sums = self.store.read(f"checkpoints/{name}/{SUMS}")
        except FileNotFoundError:
            raise self._damaged(name, f"its {MANIFEST} is missing") from None
        with suppress(ValidationError):
            manifest = Manifest.model_validate_json(text)
            if manifest.id == name and sums == _sums(manifest, text):
                return manifest
        if hashlib.sha256(text).hexdigest().encode() in sums and b'"format":1,' not in text:
            raise InputError(f"The checkpoint {name} is of a newer format. Upgrade crawl-assets.")
        raise self._damaged(name, f"its {MANIFEST} and {SUMS} disagree")

    def readable(self, ids: Iterable[str], on_damage: Callable[[str], None]) -> Iterator[Manifest]:
        for name in ids:
            try:
                yield self.manifest(name)
            except DamagedError as error:
                on_damage(str(error))

    def fetch(self, manifest: Manifest, entry: Entry, copy: Path | None = None) -> None:
        """Reads a file to its end, and raises unless it is the one that was listed."""
        place = entry.path if entry is manifest.ledger else entry.place
        what = place if entry is manifest.ledger else f"{place}, which holds {entry.path},"
        try:
            found = digest_of(self.store.chunks(place), copy)
        except FileNotFoundError:
            raise self._damaged(manifest.id, f"{what} is missing") from None
        if found != (entry.bytes, entry.sha256):
            raise self._damaged(manifest.id, f"{what} does not match its SHA-256")

    def verify(self, manifest: Manifest) -> None:
        distinct = {file.sha256: file for file in manifest.files}.values()
        in_parallel(lambda entry: self.fetch(manifest, entry), [manifest.ledger, *distinct])

    def commit(self, manifest: Manifest, scratch: Path) -> None:
        text = manifest.model_dump_json().encode()
        for name, content in ((MANIFEST, text), (SUMS, _sums(manifest, text))):
            with temporary(scratch) as local:
                local.write_bytes(content)
                self.store.put(f"checkpoints/{manifest.id}/{name}", local)

    def keep_newest(self, count: int) -> list[str]:
        """Removes the others, and whatever no remaining one lists. Gives their ids."""
        ids = self.ids()
        old, kept = ids[:-count], ids[-count:]
        try:
            needed = {file.place for name in kept for file in self.manifest(name).files}
        except DamagedError:  # there is no telling what it needs
            return []
        for name in old:
            self.store.delete(f"checkpoints/{name}/{SUMS}")
        unneeded = [p for p in self.store.walk("files") if _OWN.fullmatch(p) and p not in needed]
        for path in self.store.walk("checkpoints"):
            if _OWN.fullmatch(path) and path.split("/")[1] not in kept:
                unneeded.append(path)
        in_parallel(self.store.delete, unneeded)
        self.store.prune("checkpoints")
        return old
