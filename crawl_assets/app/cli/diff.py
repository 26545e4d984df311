"""`crawl diff`: what changed between a job's crawls."""

from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.output import Format, FormatOption, print_query
from crawl_assets.app.cli.parser.completion import crawl_names
from crawl_assets.app.cli.parser.options import JobOrFile, OpenHome, job_named
from crawl_assets.errors import InputError, refusing

if TYPE_CHECKING:
    from crawl_assets.store.ledger.crawls import Crawl
    from crawl_assets.store.warehouse import Connection

_ORDER = "ORDER BY crawl, item NULLS FIRST, key, field"


def diff(
    home: OpenHome,
    job: JobOrFile,
    crawls: Annotated[
        list[str] | None,
        typer.Argument(metavar="CRAWL", help="Two crawls to compare.", autocompletion=crawl_names),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Every change seen in this long, such as 1d or 12h."),
    ] = None,
    records: Annotated[bool, typer.Option("--records", help="Leave out the pages.")] = False,
    format: FormatOption = "table",
) -> None:
    """List the pages and records that were added, changed, removed or went missing.

    By default, those of the job's newest finished crawl.

    A page has changed when its content has, whatever happened to its menus, scripts and tokens.

    Example: crawl diff shop --since 7d --format csv
    """
    from crawl_assets.export.queries import interruptible
    from crawl_assets.store import warehouse
    from crawl_assets.store.tables.stored import CHANGES
    from crawl_assets.store.tables.views import Catalog

    if crawls and (since is not None or len(crawls) != 2):
        raise InputError("Give either two crawls or --since: crawl diff JOB [--since 1d | A B]")
    seconds = None if since is None else _seconds(since)
    with home.duckdb() as db, interruptible(db.interrupt):
        home.ledger.jobs.require(name := job_named(job))
        condition = f"job = {warehouse.literal(name)}{' AND item NOT NULL' * records}"
        if crawls:
            before, after = (_finished(home, name, crawl) for crawl in crawls)
            from crawl_assets.export.dataset.changes import compare

            with compare(home, db, before, after) as changes:
                nothing = f"No changes from {' to '.join(crawls)}."
                _print(db, f"FROM ({changes}) WHERE {condition}", format, nothing)
            return
        done = home.ledger.crawls.all(job=name, states=["done"])
        if seconds is not None:
            condition += f" AND epoch(seen_at) >= {home.ledger.now() - seconds}"
        else:
            condition += f" AND crawl = {warehouse.literal(done[0].crawl if done else '')}"
        nothing = "No changes." if len(done) > 1 else f"{name} has not finished two crawls yet."
        _print(db, f"FROM {Catalog(home).rows(CHANGES)} WHERE {condition}", format, nothing)


def _seconds(since: str) -> float:
    from crawl_assets.jobs.values import parse_seconds

    if since.strip().replace(".", "").isdecimal():
        raise InputError(f"--since: {since} needs a unit, as in {since}d or {since}h.")
    with refusing("--since: ", "."):
        return parse_seconds(since)


def _finished(home: OpenHome, job: str, name: str) -> "Crawl":
    from crawl_assets.store.tables.store import is_compacted

    crawl = home.ledger.crawls.get(name)
    if crawl.job != job:
        raise InputError(f"{name} is a crawl of {crawl.job}, not of {job}.")
    if crawl.state != "done":
        raise InputError(f"{name} is {crawl.state}. Only crawls that are done can be compared.")
    if not is_compacted(home, crawl.crawl):
        raise InputError(f"The tables of {name} are not in the lake. Try --since.")
    return crawl


def _print(db: "Connection", changes: str, format: Format, if_none: str) -> None:
    columns = "*"
    if format == "table":
        # A person is shown a page's words, and never its hashes.
        old, new = (
            f"CASE WHEN item NOT NULL THEN {side} WHEN field = 'sha256' THEN {side}_text "
            f"WHEN field NOT NULL THEN {side} END AS {side}"
            for side in ("old", "new")
        )
        field = "if(item IS NULL AND field = 'sha256', 'text', field) AS field"
        columns = f"kind, coalesce(item, '(page)') AS what, key, {field}, {old}, {new}"
    print_query(db.execute(f"SELECT {columns} FROM ({changes}) {_ORDER}"), format, if_none)
