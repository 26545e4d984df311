"""`crawl journal`: what the runs of a home did, as JSON Lines."""

import os
import sys
from typing import Annotated

import typer

_LINES_AT_ONCE = 10_000


def journal(
    crawl: Annotated[str | None, typer.Argument(help="Only this crawl's lines.")] = None,
) -> None:
    """Print the journal as JSON Lines, oldest first. It is also the table `journal`.

    Example: crawl journal | jq -c 'select(.status == "failed")'
    """
    from crawl_assets.tables.journal import journal_rows
    from resources import warehouse
    from resources.home import open_home

    with open_home(create=False) as home, warehouse.connect(home.presence.scratch) as db:
        rows = journal_rows(home)
        where = f"crawl = {warehouse.literal(crawl)}" if crawl else "true"
        # A crawl's lines outlive it, so its name is checked only when there are none.
        if crawl and not warehouse.scalar(db, f"SELECT count(*) FROM {rows} WHERE {where}"):
            home.ledger.crawls.get(crawl)
        result = db.execute(f"SELECT line FROM {rows} WHERE {where} ORDER BY ts, number")
        try:
            while lines := result.fetchmany(_LINES_AT_ONCE):
                sys.stdout.writelines(f"{line}\n" for (line,) in lines)
            sys.stdout.flush()
        except BrokenPipeError:
            # Python flushes again as it exits, and would complain then.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
