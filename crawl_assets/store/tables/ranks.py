"""The tables of link rank."""

from crawl_assets.store.tables.columns import BIGINT, DOUBLE, TEXT, Column, Table
from crawl_assets.store.tables.stored import CRAWL, PAGE_URL

RANKS = Table(
    "ranks",
    "A page's link rank in a crawl that has been ranked.",
    (
        CRAWL,
        Column("key", TEXT),
        PAGE_URL,
        Column("pagerank", DOUBLE, "Its PageRank. A crawl's values sum to 1."),
        Column("inlinks", BIGINT, "The other pages of the crawl that link to it."),
    ),
)
HOST_RANKS = Table(
    "host_ranks",
    "A host's link rank in a crawl that has been ranked.",
    (
        CRAWL,
        Column("host", TEXT, "The host name."),
        Column("pagerank", DOUBLE, "Its PageRank among hosts. A crawl's values sum to 1."),
        Column("inlinks", BIGINT, "The other hosts of the crawl that link to it."),
    ),
)
