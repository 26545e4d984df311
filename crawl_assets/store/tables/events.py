"""The `events` table. A crawl's file holds only what was news when it was written."""

from crawl_assets.store.tables.columns import BOOL, TEXT, TIME, Column, Table

EVENTS = Table(
    "events",
    "Something that happened, from a record of an item that is declared an event.",
    (
        Column("event", TEXT, "Its id, which stays the same when it is seen or extracted again."),
        Column("job", TEXT, "The job's name."),
        Column("name", TEXT, "The event's name."),
        Column("item", TEXT, "The record's item."),
        Column("key", TEXT, "The record's `_key`."),
        Column("time", TIME, "The time that the page states, or else `fetched_at`."),
        Column("stated", BOOL, "Whether the page stated the time."),
        Column("tags", "VARCHAR[]", "Its tags in order. An entity is `kind:name`."),
        Column("fields", TEXT, "Its fields, as a JSON object."),
        Column("url", TEXT, "The page that held the record."),
        Column("crawl", TEXT, "The crawl that first saw it with these values."),
        Column("fetched_at", TIME, "When that crawl fetched the page."),
        Column("series", TEXT),  # the sightings that are compared with each other
        Column("digest", TEXT),  # of the values that make a sighting news
    ),
)


def distinct_events(rows: str) -> str:
    """Repeats are stored when crawls overlap, or an old one is corrected after later ones went.

    A stated time is one event however often its page is edited, and has its newest values.
    """
    return f"""(
        FROM (
            FROM {rows} QUALIFY digest IS DISTINCT FROM lag(digest) OVER (
                PARTITION BY job, name, series ORDER BY fetched_at, crawl
            )
        ) QUALIFY row_number() OVER (
            PARTITION BY job, name, event ORDER BY fetched_at DESC, crawl DESC
        ) = 1
    )"""
