"""`crawl journal`: what the runs of a home did."""

from typing import Annotated, Literal

from crawl_assets.app.cli.output import format_option, write_lines
from crawl_assets.app.cli.parser.options import OpenHome, crawl_argument
from crawl_assets.export.values import stream

Lines = Literal["json", "jsonl"]  # events differ in their keys, so they make no table


def journal(
    home: OpenHome,
    crawl: Annotated[str | None, crawl_argument("Default: every line.")] = None,
    format: Annotated[Lines, format_option("-f")] = "jsonl",
) -> None:
    """Print the journal, oldest first. It is also the table `journal`.

    A run writes `start` and `end`, a `phase` line as each phase ends, a `shard` line for each cell,
    an `item` line for each delivery or warning, and a `tick` every 30 s.

    Example: crawl journal | jq -c 'select(.status == "failed")'
    """
    from crawl_assets.export.values import as_array
    from crawl_assets.store import warehouse
    from crawl_assets.store.tables.journal import journal_rows

    with home.duckdb() as db:
        rows = journal_rows(home)
        if crawl and "." not in crawl:
            crawl = home.ledger.crawls.named_or_newest(crawl).crawl
        where = f"crawl = {warehouse.literal(crawl)}" if crawl else "true"
        # A crawl's lines outlive it, so its name is checked only when there are none.
        if crawl and not warehouse.scalar(db, f"SELECT count(*) FROM {rows} WHERE {where}"):
            home.ledger.crawls.get(crawl)
        result = db.execute(f"SELECT line FROM {rows} WHERE {where} ORDER BY ts, number")
        lines = (line for (line,) in stream(result))
        write_lines(as_array(lines) if format == "json" else (f"{line}\n" for line in lines))
