"""`crawl reset`: dropping the corpus and keeping every decision."""

import sys
from typing import Annotated

import typer

from crawl_assets.cli.evict import DropOption
from resources.errors import InputError


def reset(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    drop: DropOption = None,
) -> None:
    """Delete every crawl, with its archives, tables, journal and Dagster partitions.

    Jobs, targets, rules, budgets, secrets, tokens, topics, changes and events are kept, and so
    are decisions about entities.

    Example: crawl reset --yes
    """
    from crawl_assets.storage import reset as resetting
    from crawl_assets.storage.ballast import room_to_work
    from crawl_assets.storage.dagster_records import forget_in_own_instance
    from crawl_assets.storage.limits import readable
    from resources.home import has_ledger, home_path, open_home

    path, history = home_path(), drop or []
    with room_to_work(path), open_home(create=False) as home:
        size = sum(file.bytes for file in resetting.corpus_files(home, history))
        if not has_ledger(path):
            print(f"There is nothing to reset in {path}.")
            return
        resetting.require_quiet(home)
        crawls = len(home.ledger.crawls.all())
        what = f"{crawls:,} crawl{'s' * (crawls != 1)}" + "".join(f" and `{h}`" for h in history)
        if not yes:
            _confirm(f"Delete {what} ({readable(size)}) from {path}?")
        freed = resetting.reset(home, history)
        forget_in_own_instance(home)
    print(f"Deleted {what}, and freed {readable(freed)}.")


def _confirm(question: str) -> None:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.buffer.readline(100).strip().lower() not in (b"y", b"yes"):
        raise InputError("Not confirmed, so nothing was reset. Answer y, or pass --yes.")
