"""The part of a job that says where its tables are delivered."""

from crawl_assets.jobs.values import Section


class Export(Section):
    item: str | None = None
    table: str | None = None
    format: str
    to: str
