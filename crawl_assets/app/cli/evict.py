"""`crawl evict`: removing the least valuable data."""

from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.live.reporting import Report, reported_as
from crawl_assets.app.cli.output import Format, FormatOption, print_rows
from crawl_assets.app.cli.parser.options import Drop, HomeWithRoom, OpenHome
from crawl_assets.jobs.text import readable

if TYPE_CHECKING:
    from crawl_assets.engine.retention.evict import Eviction

# What a new Dagster instance and a run in it may need.
_ROOM_TO_REPORT = 8 * 2**20


def evict(
    home: HomeWithRoom,
    report: Annotated[Report, reported_as("evict")],
    keep: Annotated[
        int | None,
        typer.Option(min=0, help="Keep each job's N newest crawls, whatever its `retention`."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    drop: Drop = None,
    format: FormatOption = "table",
) -> None:
    """Delete what is past its job's retention, then old data until the lake is within its budget.

    Unfinished crawls stay, and so does every body that a kept crawl points to.

    Archives go before tables, and old crawls first, though one with the last copy of highly ranked
    pages goes later. Datasets always stay. So do each job's newest crawl and its newest healthy
    one, except under --keep 0. A crawl without its archive cannot be extracted again.

    Example: crawl evict --keep 7 --dry-run
    """
    from crawl_assets.defs.history import forget_in_own_instance
    from crawl_assets.engine.retention import evict as evicting
    from crawl_assets.engine.retention.limits import measure
    from crawl_assets.engine.retention.upkeep import evict_and_prune, report_victims
    from crawl_assets.store.home import has_ledger, home_path

    policy = evicting.policy_of(home, keep, drop or ())
    if dry_run or not has_ledger(home_path()):
        _print(home, evicting.preview(home, policy), dry_run, format)
        return
    eviction = evicting.Eviction()
    # The journal and Dagster need space themselves, so when it is short they come second.
    if (disk := measure(home)[0]).left <= 0 or disk.amount <= _ROOM_TO_REPORT:
        eviction = evicting.evict(home, policy, at_once=True)
    if measure(home)[0].amount > _ROOM_TO_REPORT:
        with report.running(home) as lines, lines.phase("evict"):
            more = evict_and_prune(home, policy, at_once=True, check=lines.progress.check)
            eviction.victims += more.victims
            eviction.deleted += more.deleted
            report_victims(lines, eviction)
        if any(crawl.evicted == "tables" for crawl in home.ledger.crawls.all()):
            forget_in_own_instance(home)
    _print(home, eviction, dry_run, format)


def _print(home: OpenHome, eviction: "Eviction", dry_run: bool, format: Format) -> None:
    from crawl_assets.engine.retention.limits import measure

    victims = [victim for victim in eviction.victims if victim.crawl]
    rows = [(v.crawl, str(v.part), str(v.reason), len(v.files), v.bytes) for v in victims]
    chosen = {file.path for victim in victims for file in victim.files}
    if retired := [file for file in eviction.deleted if file.path not in chosen]:
        size = sum(file.bytes for file in retired)
        rows.insert(0, ("", "retired files", "replaced", len(retired), size))
    names = ["crawl", "what", "why", "files"]
    if format != "table":
        print_rows([*names, "bytes"], rows, format)
        return
    if rows:
        print_rows([*names, "size"], [(*row[:-1], readable(row[-1])) for row in rows])
        print(f"{'Would free' if dry_run else 'Freed'} {readable(eviction.freed)}.")
    else:
        print("Nothing to evict. To keep fewer crawls: crawl evict --keep N")
    for room in () if dry_run else measure(home):
        if room.share < 1:
            print(f"Space is still short: {room}.")
