"""The term that a topic adds to the order of a host's queue."""

from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.topics import LEADS


def by_promise(store: CrawlStore) -> str:
    """A sort term over a queued URL's `key`. Its best link counts, even a later one."""
    best = f"SELECT max(promise) FROM {store.source(LEADS)} WHERE lead = key"
    return f"-({best})"
