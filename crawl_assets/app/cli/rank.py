"""`crawl rank`: a finished crawl's link rank, computed now if its job did not ask for it."""

from typing import Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, print_query
from crawl_assets.app.cli.parser.options import Limit, OpenHome, crawl_argument
from crawl_assets.errors import InputError


def rank(
    home: OpenHome,
    crawl: Annotated[str | None, crawl_argument("Default: the newest that is done.")] = None,
    hosts: Annotated[bool, typer.Option("--hosts", help="List hosts, not pages.")] = False,
    limit: Limit = 20,
    format: FormatOption = "table",
) -> None:
    """Fill the tables `ranks` and `host_ranks` for a crawl, and list the highest.

    It is PageRank with a damping of 0.85, over the pages that gave content. Each pair of pages
    counts once, and a link to a redirect counts for the page at its end.

    Example: crawl rank --hosts
    """
    from crawl_assets.export.derived.on_demand import rank_crawl
    from crawl_assets.store.tables.views import open_tables

    done = iter(home.ledger.crawls.all(states=["done"]))
    chosen = home.ledger.crawls.named_or_newest(crawl) if crawl else next(done, None)
    if chosen is None:
        raise InputError("No crawl is done yet. Start one with `crawl run`.")
    rank_crawl(home, chosen)
    name, table = ("host", "host_ranks") if hosts else ("url", "ranks")
    query = f"SELECT {name}, pagerank, inlinks FROM {table} ORDER BY 2 DESC, 1"
    query += f" LIMIT {limit}" if limit else ""
    with open_tables(home, chosen.crawl, query=query) as db:
        print_query(db.execute(query), format)
