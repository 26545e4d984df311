"""The term that a topic adds to the order of a host's queue."""

from crawl_assets.tables.store import CrawlStore
from crawl_assets.tables.topics import LEADS


def by_promise(store: CrawlStore) -> str:
    """SQL over a queued URL's `key`. Its best link counts, even one found after it was queued."""
    best = f"SELECT max(promise) FROM {store.source(LEADS)} WHERE lead = key"
    return f"({best}) DESC NULLS LAST"
