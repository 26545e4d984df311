"""Putting a file or folder in place in one step, so that a crash leaves the old or the new."""

import ctypes
import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from crawl_assets.errors import InputError
from crawl_assets.retry import retrying
from crawl_assets.store.lake import open_object
from crawl_assets.store.lake.folder import FolderLake, sync_path
from crawl_assets.store.lake.interface import Lake

DRAFT_PREFIX = ".crawl-draft-"
# Lists what an export wrote into its folder, which is all that a later one may remove.
MANIFEST = ".crawl-export"
_DISPOSABLE = (MANIFEST, ".DS_Store", "Thumbs.db")
_SWAP = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
_AT_FDCWD = -100
_UPLOADS = 8
_GUARD_SECONDS = 5.0


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _remove_stale(folder: Path) -> None:
    """A draft's writer holds a lock on it for as long as it lives."""
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        with suppress(OSError), _opened(draft) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(draft)


@contextmanager
def _draft_folder(parent: Path) -> Iterator[Path]:
    with _opened(parent) as guard:
        # Held until the new draft has its own lock, so that nobody takes it for a stale one.
        # Another program may hold it for good, as `flock FOLDER crawl run` does.
        take = retrying(lambda error: isinstance(error, BlockingIOError), seconds=_GUARD_SECONDS)
        with suppress(OSError):  # and some network file systems cannot lock a folder
            take(fcntl.flock)(guard, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _remove_stale(parent)
        folder = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=parent))
        lock = os.open(folder, os.O_RDONLY)
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names)


def _check_replaceable(target: Path, is_folder: bool) -> None:
    if not target.exists():
        return
    if not (target.is_dir() if is_folder else target.is_file()):
        raise InputError(f"it exists, and is not a {'folder' if is_folder else 'plain file'}")
    if is_folder:
        _exported_before(FolderLake(target.parent), target.name)


def _exported_before(lake: Lake, folder: str) -> set[str]:
    """The files that the last export left there. A folder that holds others is refused."""
    written, found = set(), set()
    with suppress(FileNotFoundError):
        written = set(lake.read(f"{folder}/{MANIFEST}").decode().splitlines())
    for name in (path.removeprefix(f"{folder}/") for path in lake.walk(folder)):
        if name in written:
            found.add(name)
        elif name.rpartition("/")[2] not in _DISPOSABLE:
            raise InputError(
                f"it holds {name}, which no export wrote. Move that, or name another folder"
            )
    return found


def _swap(draft: Path, target: Path) -> None:
    libc, names = ctypes.CDLL(None), (os.fsencode(draft), os.fsencode(target))
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, names[0], _AT_FDCWD, names[1], _SWAP)
    else:
        failed = not hasattr(libc, "renamex_np") or libc.renamex_np(*names, _SWAP)
    if failed:  # this file system cannot swap, so for a moment there is no folder
        target.rename(draft.with_name("replaced"))
        draft.rename(target)


def _seal_folder(draft: Path, check: Callable[[], None]) -> None:
    with (draft / MANIFEST).open("w", encoding="utf-8") as manifest:
        manifest.writelines(f"{file.relative_to(draft)}\n" for file in files_in(draft))
    for folder, _, names in os.walk(draft):
        for name in names:
            check()
            sync_path(Path(folder, name))
        sync_path(Path(folder))


@contextmanager
def replacing(
    to: Path, check: Callable[[], None], *, is_folder: bool = False, logs: Sequence[str] = ()
) -> Iterator[Path]:
    """A path to write, which durably takes the place of `to` if the block ends well."""
    target = to.resolve()  # a link stays a link
    _check_replaceable(target, is_folder)
    made = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    with _draft_folder(target.parent) as folder:
        draft = folder / f"draft{target.suffix[:20]}"
        if is_folder:
            draft.mkdir()
        yield draft
        if is_folder:
            _seal_folder(draft, check)
            _check_replaceable(target, is_folder)
        sync_path(draft)
        if target.exists():
            shutil.copymode(target, draft)
        for ending in logs:
            if os.path.exists(log := f"{target}{ending}"):
                os.replace(log, f"{log}.old")
        if is_folder and target.exists():
            _swap(draft, target)
        else:
            draft.replace(target)
        for changed in (target, *made):
            sync_path(changed.parent)


@contextmanager
def uploading(to: str, scratch: Path, check: Callable[[], None], is_folder: bool) -> Iterator[Path]:
    """A path to write, which goes to a bucket if the block ends well. Each object changes whole."""
    lake, name = open_object(to)
    old = _exported_before(lake, name) if is_folder else set()
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        draft = Path(folder, f"draft{Path(name).suffix[:20]}")
        if is_folder:
            draft.mkdir()
        yield draft
        if not is_folder:
            lake.put(name, draft)
            return

        def list_as_ours(names: set[str]) -> None:
            (listing := Path(folder, MANIFEST)).write_text("\n".join(sorted(names)), "utf-8")
            lake.put(f"{name}/{MANIFEST}", listing)

        def send(file: str) -> None:
            check()
            if file in new:
                lake.put(f"{name}/{file}", draft / file)
            else:
                lake.delete(f"{name}/{file}")

        new = {file.relative_to(draft).as_posix() for file in files_in(draft)}
        list_as_ours(old | new)  # first, so that the next export can tidy up after a crash
        with ThreadPoolExecutor(_UPLOADS) as pool:
            list(pool.map(send, old | new))
        list_as_ours(new)
