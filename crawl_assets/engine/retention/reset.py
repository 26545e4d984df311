"""Dropping the corpus, which a crawl can rebuild. Whatever is not named here is kept."""

from collections.abc import Collection

from crawl_assets.engine.retention.evict import checked_history, delete_unreachable
from crawl_assets.engine.retention.inventory import HISTORY_KINDS
from crawl_assets.engine.retention.usage import SAMPLES
from crawl_assets.errors import InputError
from crawl_assets.export.search.forget import forget_dropped
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.snapshot import publish_snapshot
from crawl_assets.store.tables.sweep import sweep_crawl


def require_quiet(home: Home, job: str | None = None, verb: str = "reset") -> None:
    """A crawl whose process was killed is no obstacle, but one that the sensors drive is."""
    ledger = home.ledger
    busy = ledger.space.busy_crawls(home.liveness.living())
    running = ledger.crawls.all(states=["running"])
    busy |= {crawl.crawl for crawl in running if crawl.driver != "run" or not crawl.owner}
    if job is not None:
        busy &= {crawl.crawl for crawl in ledger.crawls.all(job=job)}
    if busy:
        raise InputError(
            f"{min(busy)} is running, so nothing was {verb}. "
            f"Let it end, or end it with `crawl cancel {min(busy)}`."
        )


def corpus_files(home: Home, history: Collection[str] = ()) -> list[File]:
    kept = set(HISTORY_KINDS) - set(checked_history(history))
    return [file for file in home.ledger.files.live() if file.kind not in kept]


def reset(home: Home, history: Collection[str] = ()) -> int:
    """One transaction decides it. Gives the bytes that were freed."""
    ledger = home.ledger
    require_quiet(home)
    deleted = delete_unreachable(home, at_once=True)
    with ledger.write():
        require_quiet(home)
        names = {crawl.crawl for crawl in ledger.crawls.all()}
        ledger.files.retire(corpus_files(home, history))
        ledger.space.drop_corpus()
        ledger.settings.put(SAMPLES, "")
    deleted += delete_unreachable(home, at_once=True)
    for name in names | {file.crawl for file in deleted}:
        sweep_crawl(home, name)
        home.lake.prune(f"crawl={name}")
    for path in list(home.lake.walk("uploads")):  # what killed workers left
        home.lake.delete(path)
    publish_snapshot(home)
    forget_dropped(home)
    return sum(file.bytes for file in deleted)
