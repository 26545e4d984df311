"""The tables that every home has."""

from dataclasses import replace

from crawl_assets.store.tables import captures, stored, views
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.entities import GRAPH_TABLES
from crawl_assets.store.tables.frames import FRAMES
from crawl_assets.store.tables.ranks import HOST_RANKS, RANKS


def fixed_tables() -> dict[str, Table]:
    """By name, without opening a home. A test holds the list to the views."""
    tables = (
        views.CRAWLS,
        stored.URLS,
        views.PAGES,
        views.REQUESTS,
        captures.CAPTURES,
        captures.RESOURCES,
        views.HOSTS,
        stored.LINKS,
        stored.REJECTS,
        stored.DOCUMENTS,
        replace(stored.DOCUMENTS, name="documents_latest", description="A URL's newest document."),
        stored.CHUNKS,
        FRAMES,
        *map(views.as_current, views.WITH_CURRENT[:2]),
        stored.CHECKS,
        stored.CHANGES,
        stored.ECHOES,
        stored.EVENTS,
        stored.TOPIC_SCORES,
        stored.FILL_RATES,
        RANKS,
        HOST_RANKS,
        *GRAPH_TABLES,
        *map(views.as_current, views.WITH_CURRENT[2:]),
        views.JOURNAL,
        views.AUDIT,
    )
    return {table.name: table for table in tables}
