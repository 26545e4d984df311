"""The tables that every home has."""

from dataclasses import replace

from crawl_assets.store.tables import captures, computed, stored
from crawl_assets.store.tables.audit import AUDIT
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.entities import GRAPH_TABLES
from crawl_assets.store.tables.journal import JOURNAL


def fixed_tables() -> dict[str, Table]:
    """By name, without opening a home. A test holds the list to the views."""
    tables = (
        computed.CRAWLS,
        stored.URLS,
        computed.PAGES,
        computed.REQUESTS,
        captures.CAPTURES,
        captures.RESOURCES,
        computed.HOSTS,
        stored.LINKS,
        stored.REJECTS,
        stored.DOCUMENTS,
        replace(stored.DOCUMENTS, name="documents_latest", description="A URL's newest document."),
        stored.CHUNKS,
        stored.FRAMES,
        *map(computed.as_current, computed.WITH_CURRENT[:2]),
        stored.CHECKS,
        stored.CHANGES,
        stored.ECHOES,
        stored.EVENTS,
        stored.TOPIC_SCORES,
        stored.FILL_RATES,
        stored.RANKS,
        stored.HOST_RANKS,
        *GRAPH_TABLES,
        *map(computed.as_current, computed.WITH_CURRENT[2:]),
        JOURNAL,
        AUDIT,
    )
    return {table.name: table for table in tables}
