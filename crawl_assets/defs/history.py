"""Taking crawls whose tables have gone out of Dagster's runs and partitions."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.engine import names
from crawl_assets.settings import read_settings
from crawl_assets.store.home import DAGSTER_FOLDER, Home

if TYPE_CHECKING:
    import dagster as dg


def forget_crawls(instance: "dg.DagsterInstance", home: Home) -> None:
    """Deleting a run deletes its log and its materialisations."""
    import dagster as dg

    partitions = {
        name: instance.get_dynamic_partitions(name)
        for name in (names.LEVEL_PARTITIONS, names.CRAWL_PARTITIONS)
    }
    tagged = {name for _, values in instance.get_run_tags([names.CRAWL_TAG]) for name in values}
    # Read last, so that a crawl which has just begun is not taken for one that has gone.
    kept = {crawl.crawl for crawl in home.ledger.crawls.all() if crawl.evicted != "tables"}
    for name, keys in partitions.items():
        for key in keys:
            crawl = key.rpartition(".L")[0] if name == names.LEVEL_PARTITIONS else key
            if crawl not in kept:
                instance.delete_dynamic_partition(name, key)
    for crawl in tagged - kept:
        for run_id in instance.get_run_ids(dg.RunsFilter(tags={names.CRAWL_TAG: crawl})):
            instance.delete_run(run_id)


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
        with own_instance(home.path) as instance:
            forget_crawls(instance, home)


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
