"""A web crawler built as a Dagster data platform.

    import crawl_assets

    crawl = crawl_assets.run("news.yaml")
    articles = crawl.items("article")  # a polars frame

The names here are imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawl_assets.defs.job_assets.component import CrawlJobComponent
    from crawl_assets.defs.job_assets.definitions import job_definitions
    from crawl_assets.defs.project import crawl_partitions, dagster_definitions
    from crawl_assets.defs.resource import CrawlResource
    from crawl_assets.errors import CrawlError, InputError
    from crawl_assets.library import (
        Crawl,
        crawl_pages,
        crawls,
        current,
        open_crawl,
        resume,
        run,
        sql,
    )

__all__ = [
    "Crawl",
    "CrawlError",
    "CrawlJobComponent",
    "CrawlResource",
    "InputError",
    "crawl_pages",
    "crawl_partitions",
    "crawls",
    "current",
    "dagster_definitions",
    "job_definitions",
    "open_crawl",
    "resume",
    "run",
    "sql",
]
_ELSEWHERE = {
    "CrawlError": "crawl_assets.errors",
    "CrawlJobComponent": "crawl_assets.defs.job_assets.component",
    "CrawlResource": "crawl_assets.defs.resource",
    "InputError": "crawl_assets.errors",
    "crawl_partitions": "crawl_assets.defs.project",
    "dagster_definitions": "crawl_assets.defs.project",
    "job_definitions": "crawl_assets.defs.job_assets.definitions",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_ELSEWHERE.get(name, "crawl_assets.library")), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
