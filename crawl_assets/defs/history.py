"""What commands tell the home's own Dagster instance. Dagster is loaded only if there is one."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.settings import read_settings
from crawl_assets.store.home import DAGSTER_FOLDER, Home

if TYPE_CHECKING:
    import dagster as dg


def has_dagster(path: Path) -> bool:
    return read_settings().has_postgres or (path / DAGSTER_FOLDER / "history").exists()


@contextmanager
def own_instance(path: Path) -> Iterator["dg.DagsterInstance"]:
    """For a command, which has no Dagster instance open."""
    import dagster as dg

    folder = os.fspath(prepare_dagster_home(path))
    with warnings.catch_warnings(action="ignore"), dg.DagsterInstance.from_config(folder) as own:
        yield own


def forget_in_own_instance(home: Home) -> None:
    if has_dagster(home.path):
        from crawl_assets.defs.prune import prune_history

        with own_instance(home.path) as instance:
            prune_history(instance, home)


def show_staleness(home: Home, job: str) -> int:
    """Tell Dagster which partitions are stale now, and give their number. Safe to repeat."""
    crawls = [
        crawl
        for crawl in home.ledger.crawls.all(job=job)
        if crawl.options.superseded or crawl.options.revision.number
    ]
    if not crawls or not has_dagster(home.path):
        return 0
    from crawl_assets.defs.stale import mark_stale

    with own_instance(home.path) as instance:
        return mark_stale(instance, home, crawls)
