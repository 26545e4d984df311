"""The table of what was taken out of documents as their site's frame."""

from crawl_assets.store.tables.columns import TEXT, Column, Table
from crawl_assets.store.tables.stored import CRAWL

FRAMES = Table(
    "frames",
    "Text that most pages of a site repeat at their start or end, and that documents leave out.",
    (
        CRAWL,
        Column("host", TEXT, "The site."),
        Column("folder", TEXT, "The top folder whose pages have it, or empty for the whole host."),
        Column("key", TEXT),
        Column("text", TEXT, "Its Markdown."),
    ),
)
