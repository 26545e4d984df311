"""The tables that have no files of their own: a view computes each from others."""

from dataclasses import replace

from crawl_assets.store.tables import stored
from crawl_assets.store.tables.columns import BIGINT, BOOL, DOUBLE, INT, TEXT, TIME, Column, Table
from crawl_assets.store.tables.entities import ENTITIES, GRAPH_TABLES, MENTIONS, RELATIONS

CRAWLS = Table(
    "crawls",
    "A crawl: one execution of one job.",
    (
        stored.CRAWL,
        Column("job", TEXT, "The job's name."),
        Column("state", TEXT, "running, paused, done, failed or cancelled."),
        Column("stopped_by", TEXT, "The limit or event that cut it short, if any."),
        Column("started_at", TIME, "When it was requested."),
        Column("finished_at", TIME, "When it ended."),
        Column("error", TEXT, "Why it failed."),
        Column("version", TEXT, "The version of the job's document."),
        Column("driver", TEXT, "run, sensors, caller or import."),
        Column("evicted", TEXT, "What has been evicted: its `bodies`, or its `tables` as well."),
        Column("health", TEXT, "healthy, or unhealthy when it failed or a check did."),
        Column("partial", BOOL, "It was not asked to see the whole site, or a budget ended it."),
    ),
)
HOSTS = Table(
    "hosts",
    "A host that any crawl has asked.",
    (
        Column("host", TEXT, "The host name."),
        Column("robots_status", INT, "The HTTP status of its robots.txt, when last read."),
        Column("crawl_delay", DOUBLE, "The Crawl-delay that it asked for, in seconds."),
        Column("requests", BIGINT, "Requests made to it, robots.txt included."),
        Column("errors", BIGINT, "Those that failed."),
        Column("last_request_at", TIME, "When it was last asked."),
    ),
)
PAGES = replace(
    stored.ATTEMPTS,
    name="pages",
    description="A request for a page, asset or sitemap, each retry and redirect hop included.",
)
REQUESTS = replace(
    stored.ATTEMPTS, name="requests", description="Any request: pages, robots.txt and logins."
)

# Besides the items, these have a twin named X_current.
WITH_CURRENT = (stored.DOCUMENTS, stored.CHUNKS, ENTITIES, MENTIONS, RELATIONS)
IN_DATASET = {table.name for table in (*WITH_CURRENT, *GRAPH_TABLES)}


def as_current(table: Table) -> Table:
    name = table.name
    description = f"The rows of {name} that the site holds now, as best known."
    return replace(table, name=f"{name}_current", description=description)
