"""`crawl status`: the crawls in a home, or one crawl in detail."""

from typing import TYPE_CHECKING, Annotated, Any

from crawl_assets.app.cli.output import Format, FormatOption, moment, print_lines, print_rows
from crawl_assets.app.cli.parser.options import HomeWithRoom, Limit, OpenHome, crawl_argument
from crawl_assets.app.cli.storage import print_use

if TYPE_CHECKING:
    from crawl_assets.store.ledger.crawls import Crawl

Row = dict[str, Any]


def _note(crawl: "Crawl", living: set[str]) -> str | None:
    if crawl.state == "running" and crawl.owner and crawl.owner not in living:
        return "its process has gone: crawl resume"
    failed = (crawl.summary or {}).get("failed_checks")
    return crawl.error or (failed[0].partition(":")[0] if failed else None)


def _overview(home: OpenHome, crawl: "Crawl", living: set[str]) -> Row:
    """From the ledger alone. An unfinished crawl's counts are those of its committed cells."""
    counts = crawl.summary or home.ledger.cells.counts(crawl.crawl)
    return {
        "crawl": crawl.crawl,
        "state": crawl.state,
        "health": crawl.health,
        **{name: counts[name] for name in ("levels", "fetched", "failed")},
        "started_at": moment(crawl.started_at),
        "stopped_by": crawl.stopped_by,
        "evicted": crawl.evicted,
        "note": _note(crawl, living),
    }


def _print_one(home: OpenHome, crawl: "Crawl", format: Format) -> None:
    from crawl_assets.app.cli.live.summary import count_lines, warnings_of
    from crawl_assets.export.dataset.results import dataset_lines
    from crawl_assets.store.tables.summary import summarise

    summary = crawl.summary or {}
    if not (summary and crawl.evicted == "tables"):
        with home.duckdb() as db:
            summary = summary | summarise(home, db, crawl.crawl)
    row = _overview(home, crawl, home.liveness.living())
    if format != "table":
        row |= {"job": crawl.job, "finished_at": moment(crawl.finished_at), **summary}
        print_rows(list(row), [list(row.values())], format)
        return
    lines = [("started", str(row["started_at"])), ("levels", str(summary["levels"]))]
    lines += [*count_lines(summary), *dataset_lines(crawl)]
    lines += [("evicted", crawl.evicted)] if crawl.evicted else []
    lines += [("note", note) for note in (row["note"], *warnings_of(crawl)) if note]
    print_lines(f"{crawl.crawl} is {crawl.state}", lines)


def status(
    home: HomeWithRoom,
    crawl: Annotated[str | None, crawl_argument("Default: list them.")] = None,
    limit: Limit = 20,
    format: FormatOption = "table",
) -> None:
    """List the newest crawls and the space in use, or show one crawl's outcomes by reason.

    Example: crawl status
    Example: crawl status news --format json
    """
    from crawl_assets.store.tables.snapshot import repair_snapshot

    repair_snapshot(home)
    if crawl:
        _print_one(home, home.ledger.crawls.named_or_newest(crawl), format)
        return
    living = home.liveness.living()
    rows = [_overview(home, one, living) for one in home.ledger.crawls.all()[: limit or None]]
    if rows or format != "table":
        print_rows(list(rows[0]) if rows else [], [list(row.values()) for row in rows], format)
    else:
        print("No crawls yet. Start one with: crawl run https://example.com/")
    if format == "table" and (rows or home.ledger.space.used()):
        print()
        print_use(home)
