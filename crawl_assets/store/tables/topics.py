"""The tables that extraction writes for a job that names a topic."""

from crawl_assets.store.tables.columns import DOUBLE, INT, TEXT, Column, Table

_CELL = (
    Column("crawl", TEXT, "The crawl."),
    Column("level", INT),
    Column("shard", INT),
)
TOPIC_SCORES = Table(
    "topic_scores",
    "How well a page fits a topic that its job names.",
    (
        *_CELL,
        Column("url", TEXT, "The page."),
        Column("topic", TEXT, "The topic's version, such as climate@7."),
        Column("score", DOUBLE, "From 0 to 1. From 0.5 up, the page is on the topic."),
    ),
)
LEADS = Table(
    "leads",
    "How likely a page's links to a URL are to lead to the topic that steers the crawl.",
    (*_CELL, Column("lead", TEXT), Column("promise", DOUBLE)),
)
