"""The derived assets. Each imports its code only when it is built."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from crawl_assets.jobs.model import Job
from crawl_assets.jobs.records import uses_graph
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.crawls import Crawl

Counts = dict[str, int]


@dataclass(frozen=True)
class Derived:
    name: str
    description: str
    # "module:function". It takes the context of a compacted crawl, replaces what it made of that
    # crawl before, and gives its counts, the main one first.
    builder: str
    is_used: Callable[[Job], bool]
    tables: tuple[str, ...] = ()  # the kinds of file that it adds to the crawl
    forgetter: str = ""  # "module:function" of the home and jobs, once those files have gone
    needs: tuple[str, ...] = ()  # the derived assets that it reads
    feeds_exports: bool = True  # otherwise it comes after them, and cannot hold them up
    suits_any_job: bool = False  # by hand, it is built even for a job that does not use it

    def build(self, context: CrawlContext) -> Counts:
        with context.journal.phase(self.name):
            counts: Counts = pkgutil.resolve_name(self.builder)(context)
        return counts


# In the order of building.
DERIVED: tuple[Derived, ...] = (
    Derived(
        "entity_graph",
        "What a crawl's pages say of entities: the tables `entities`, `mentions` and `relations`.",
        "crawl_assets.export.entities.build:build_graph",
        uses_graph,
        tables=("named", "related", "identified"),
    ),
    Derived(
        "link_graph",
        "PageRank of a crawl's pages and hosts: the tables `ranks` and `host_ranks`.",
        "crawl_assets.export.ranks.build:build_ranks",
        lambda job: job.ranks or job.search or job.frontier.order == "priority",
        tables=("ranks", "host_ranks"),
        suits_any_job=True,
    ),
    Derived(
        "search_index",
        "The pages of a job with `search: true`, indexed for `crawl search`.",
        "crawl_assets.export.search.update:build_index",
        lambda job: job.search,
        tables=("searchable",),
        forgetter="crawl_assets.export.search.forget:forget_dropped",
        needs=("link_graph",),
        feeds_exports=False,
    ),
)


def built_for(crawl: Crawl) -> dict[str, Counts]:
    return dict((crawl.summary or {}).get("derived", {}))


def derived_named(name: str) -> Derived:
    return next(one for one in DERIVED if one.name == name)
