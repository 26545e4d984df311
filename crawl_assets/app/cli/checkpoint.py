"""`crawl checkpoint` and `crawl verify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from crawl_assets.app.cli.output import FormatOption, moment, print_rows
from crawl_assets.app.cli.parser.given import Commands
from crawl_assets.app.cli.parser.options import open_home
from crawl_assets.app.cli.terminal import CHECK_FAILED, say, warn
from crawl_assets.errors import InputError, refusing
from crawl_assets.jobs.text import counted, readable

if TYPE_CHECKING:
    from crawl_assets.engine.checkpoint.repository import Manifest

checkpoint = Commands(help="Back up a home, restore it, or move it.")
_PLACE = "A folder, s3://BUCKET/FOLDER or gs://BUCKET/FOLDER."
_KEEP = "Then remove all but this many of the newest checkpoints there."
Source = Annotated[str, typer.Argument(metavar="SRC", help=_PLACE)]
Which = Annotated[str | None, typer.Option("--id", help="Which checkpoint. Default: the newest.")]


def _summary(manifest: "Manifest") -> str:
    counts = counted(manifest.crawls, "crawl"), counted(len(manifest.files), "file")
    return ", ".join([*counts, readable(manifest.bytes)])


def _require_home() -> None:
    from crawl_assets.store.home import has_ledger, home_path

    if not has_ledger(home_path()):
        raise InputError(f"There is no home at {home_path()}. Check CRAWL_HOME.")


@checkpoint.command()
def create(
    destination: Annotated[str, typer.Argument(metavar="DEST", help=_PLACE)],
    keep: Annotated[int | None, typer.Option(min=1, help=_KEEP)] = None,
    full: Annotated[bool, typer.Option("--full", help="Copy even what is there.")] = False,
) -> None:
    """Copy the ledger and the lake's committed files, while crawls run. Only what is new is sent.

    DEST gets `files/`, named by their SHA-256, and `checkpoints/ID/` with `ledger.sqlite.zst`,
    `manifest.json` and, last of all, `SHA256SUMS`. One DEST serves one home. A file that is there
    is not read again, so verify now and then, and mend damage with --full.

    Example: crawl checkpoint create s3://backups/crawl --keep 7
    """
    from crawl_assets.engine.checkpoint.create import create_checkpoint

    _require_home()
    with open_home() as home:
        manifest, copied, removed = create_checkpoint(home, destination, keep=keep, full=full)
        typer.echo(f"{manifest.id}: {_summary(manifest)}, of which {readable(copied)} copied.")
        if removed:
            say(f"Removed {len(removed)} older: up to {removed[-1]}.")
        if home.ledger.secrets.all():
            say(f"Its secrets are sealed. Keep a copy of {home.vault.key_file} somewhere else.")


@checkpoint.command()
def restore(source: Source, which: Which = None) -> None:
    """Fill an empty home from a checkpoint, once all of it has been verified.

    Stop the original first, or both will go on with its unfinished crawls. Then copy its secret.key
    and webhook.key, run `crawl reindex`, and set the schedule of checkpoints again.

    Example: CRAWL_HOME=new-home crawl checkpoint restore s3://backups/crawl
    """
    from crawl_assets.engine.checkpoint.restore import restore_checkpoint
    from crawl_assets.store.home import home_path
    from crawl_assets.store.job_versions import load_version

    manifest = restore_checkpoint(home_path(), source, which)
    typer.echo(f"Restored {manifest.id}: {_summary(manifest)}.")
    with open_home() as home:
        crawls = home.ledger.crawls.all()
        if home.vault.unreadable():
            warn(f"its secrets are sealed with a key that is not at {home.vault.key_file}.")
        if any(load_version(home.ledger, v).search for v in {crawl.version for crawl in crawls}):
            say("The search index is not part of it. `crawl reindex` makes that again.")
    for crawl in crawls:
        if crawl.finished_at is None:
            say(f"{crawl.crawl} is unfinished. Go on with: crawl resume {crawl.crawl}")
    from crawl_assets.defs.checkpoints import rebuild_partitions

    if not rebuild_partitions(home_path()):
        warn("Dagster does not show every partition. Launch its job rebuild_partitions.")


@checkpoint.command("list")
def list_(source: Source, format: FormatOption = "table") -> None:
    """List the checkpoints in a place, oldest first.

    Example: crawl checkpoint list s3://backups/crawl
    """
    from crawl_assets.engine.checkpoint.repository import Repository

    repository = Repository(source)
    found = repository.readable(repository.ids(), warn)
    rows = [(m.id, moment(m.created_at), m.crawls, len(m.files), m.bytes) for m in found]
    print_rows(["id", "created_at", "crawls", "files", "bytes"], rows, format)


@checkpoint.command("verify")
def verify_checkpoint(source: Source, which: Which = None) -> None:
    """Read all of a checkpoint, as a restore first does, and change nothing.

    Example: crawl checkpoint verify s3://backups/crawl
    """
    from crawl_assets.engine.checkpoint.repository import DamagedError, Repository

    repository = Repository(source)
    try:
        repository.verify(manifest := repository.choose(which))
    except DamagedError as error:
        say(str(error))
        raise typer.Exit(CHECK_FAILED) from None
    typer.echo(f"{manifest.id} is whole: {_summary(manifest)}.")


@checkpoint.command()
def schedule(
    destination: Annotated[str | None, typer.Argument(metavar="DEST", help=_PLACE)] = None,
    cron: Annotated[str, typer.Option(help="When, as a cron expression.")] = "0 2 * * *",
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The zone of --cron.")] = "UTC",
    keep: Annotated[int, typer.Option(min=1, help=_KEEP)] = 7,
    off: Annotated[bool, typer.Option("--off", help="End the schedule.")] = False,
) -> None:
    """Have `crawl up` take checkpoints by the clock. With no DEST, show the schedule.

    Example: crawl checkpoint schedule s3://backups/crawl --cron "0 * * * *" --keep 48
    """
    from crawl_assets.cron import check_cron, check_timezone
    from crawl_assets.engine.checkpoint.create import open_repository
    from crawl_assets.engine.checkpoint.plan import Plan, plan_of, set_plan

    if off and destination is not None:
        raise InputError("--off takes no DEST.")
    with refusing(after="."):
        when = check_cron(cron), check_timezone(timezone)
    with open_home(create=destination is not None) as home:
        ledger, now = home.ledger, home.ledger.now()
        if destination is not None:
            set_plan(ledger, Plan(open_repository(home, destination).url, *when, keep, now))
        elif off:
            set_plan(ledger, None)
        if plan := plan_of(ledger):
            following = moment(plan.next_after(now))
            typer.echo(
                f"To {plan.to} at '{plan.cron}' ({plan.timezone}), keeping {plan.keep}. "
                f"The next is at {following:%Y-%m-%d %H:%M} UTC, if `crawl up` is running."
            )
        else:
            typer.echo("No checkpoint is scheduled.")


def verify(
    deep: Annotated[bool, typer.Option("--deep", help="Also read every file to its end.")] = False,
    format: FormatOption = "table",
) -> None:
    """Check that the lake has every file that the ledger names, at its recorded size.

    One that is cut or missing is left out of every table, until it has been put back.

    Example: crawl verify --deep
    """
    from crawl_assets.engine.checkpoint.verify import Finding, verify_lake
    from crawl_assets.store.tables.damage import set_damage_aside
    from crawl_assets.store.tables.snapshot import publish_snapshot

    _require_home()
    with open_home(create=False) as home:
        count, findings = verify_lake(home, deep=deep)
        if not home.is_read_only and len(findings) < count:
            for message in set_damage_aside(home):
                say(message)
            publish_snapshot(home)
    if findings or format != "table":
        print_rows(Finding._fields, findings, format)
    faults = sum(finding.problem != "stray" for finding in findings)
    say(f"Checked {count:,} files: {f'{faults:,} missing or damaged' if faults else 'all whole'}.")
    if faults:
        raise typer.Exit(CHECK_FAILED)
