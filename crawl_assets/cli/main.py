"""The `crawl` command. Each subcommand imports what it needs only when it runs."""

import os
import sys
from collections.abc import Callable

import typer

from crawl_assets.cli import (
    apply,
    backfill,
    capture,
    checkpoint,
    crawls,
    diff,
    doctor,
    documents,
    drift,
    entity,
    evict,
    explain,
    export,
    import_,
    job,
    journal,
    nodes,
    pause,
    plan,
    rank,
    receiver,
    report,
    reset,
    rules,
    scaffold,
    search,
    secret,
    shard,
    source,
    sql,
    status,
    storage,
    target,
    token,
    topic,
    train,
    try_,
    up,
    user,
    volunteers,
    worker,
)
from crawl_assets.cli.reporting import INTERRUPTED
from resources.errors import for_user
from resources.processes import tune_process

app = typer.Typer(
    help="A fast, polite web crawler built on Dagster. Start with: crawl run https://example.com/",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _group(panel: str, *commands: Callable[..., None] | typer.Typer) -> None:
    for command in commands:
        if isinstance(command, typer.Typer):
            app.add_typer(command, rich_help_panel=panel, no_args_is_help=True)
        else:
            name = command.__name__.rstrip("_")
            settings = search.ANY_TEXT if command is search.search else None
            app.command(name, rich_help_panel=panel, context_settings=settings)(command)


_group(
    "Write a job",
    scaffold.init,
    documents.validate,
    documents.show,
    try_.try_,
    train.train,
    source.source,
    topic.topic,
)
_group(
    "Crawl",
    crawls.run,
    crawls.resume,
    status.status,
    pause.pause,
    pause.unpause,
    crawls.cancel,
    backfill.extract,
    backfill.backfill,
    import_.import_,
)
_group(
    "Use the data",
    sql.sql,
    search.search,
    rank.rank,
    export.export,
    entity.entity,
    report.report,
    capture.capture,
    diff.diff,
    drift.drift,
    explain.explain,
)
_group(
    "Operate",
    up.up,
    nodes.nodes,
    shard.shard,
    plan.plan,
    apply.apply,
    job.job,
    target.target,
    token.token,
    user.user,
    journal.journal,
    doctor.doctor,
    secret.secret,
    rules.ignore,
    rules.budget,
    search.reindex,
    storage.storage,
    checkpoint.checkpoint,
    checkpoint.verify,
    evict.evict,
    reset.reset,
)
_group("Outside workers", worker.worker, volunteers.volunteers, receiver.receiver)


def main() -> None:
    tune_process()
    try:
        app(prog_name="crawl")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if os.environ.get("CRAWL_DEBUG"):
            raise
        from crawl_assets.cli.terminal import say

        failure = for_user(error)
        say(f"Error: {failure}")
        sys.exit(failure.exit_code)
