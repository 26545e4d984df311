"""Filling an empty home from a checkpoint."""

from contextlib import closing, suppress
from pathlib import Path

import zstandard

from crawl_assets.engine.checkpoint.repository import (
    Entry,
    Manifest,
    Repository,
    in_parallel,
    temporary,
)
from crawl_assets.errors import InputError
from crawl_assets.settings import read_settings
from crawl_assets.store.home import Home, ledger_location, open_home
from crawl_assets.store.lake_identity import LAKE_MARK
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.audit import local_actor
from crawl_assets.store.ledger.transfer import advance, copy_ledger, filled_tables
from crawl_assets.store.tables.snapshot import publish_snapshot


def _require_empty(home: Home) -> None:
    if filled := filled_tables(home.ledger):
        raise InputError(
            f"The ledger {home.ledger.name} is not empty: it holds {', '.join(filled[:3])}. "
            "Restore into a new CRAWL_HOME, or a new database."
        )
    if home.liveness.living() - {home.liveness.owner}:
        raise InputError("Another process is using this home. Stop `crawl up`, then restore.")


def _require_empty_lake(home: Home, manifest: Manifest) -> None:
    # Those of this checkpoint are what an interrupted restore left.
    own = {file.path: file.bytes for file in manifest.files}
    for path in home.lake.walk(""):
        is_crawled = path.startswith("crawl=") and not path.endswith(".part")
        if is_crawled and (path not in own or own[path] != home.lake.size(path)):
            raise InputError(
                f"The lake {home.lake.url} is not empty: it holds {path}. "
                "Point CRAWL_LAKE_URL at a new place."
            )


def _install(home: Home, repository: Repository, manifest: Manifest, saved: Ledger) -> None:
    def install(entry: Entry) -> None:
        with temporary(home.liveness.scratch) as local:
            repository.fetch(manifest, entry, local)
            home.lake.put(entry.path, local)

    _require_empty(home)
    _require_empty_lake(home, manifest)
    in_parallel(install, manifest.files)
    # The ledger goes last and in one transaction, so until then the home is still empty.
    with home.ledger.write():
        _require_empty(home)
        copy_ledger(saved, home.ledger)
        home.ledger.settings.put(LAKE_MARK, home.lake_mark)
        home.ledger.audit.add(
            local_actor(), "checkpoint.restore", f"{repository.url} {manifest.id}"
        )


def restore_checkpoint(path: Path, url: str, wanted: str | None = None) -> Manifest:
    """Nothing is made or changed until every byte of the checkpoint has been verified."""
    repository = Repository(url)
    manifest = repository.choose(wanted)
    location = ledger_location(path)
    if isinstance(location, Path) and location.exists():  # told now, not after hours of reading
        with open_home(path) as home:
            _require_empty(home)
    repository.verify(manifest)
    with temporary(None) as packed, temporary(None) as database:
        repository.fetch(manifest, manifest.ledger, packed)
        with packed.open("rb") as source, database.open("wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        # Opening it brings an older format up to date, and refuses a newer one.
        with closing(Ledger(database)) as saved:
            shards = int(saved.settings.get("shards") or 0)
            if read_settings().count("shards") not in (None, shards):
                raise InputError(f"The checkpoint has {shards} shards. Unset CRAWL_SHARDS.")
            advance(saved)
            with open_home(path) as home:
                _install(home, repository, manifest, saved)
    with open_home(path) as home, suppress(OSError):
        publish_snapshot(home)
    return manifest
