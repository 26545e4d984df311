"""Eviction: retire in the ledger, republish the snapshot, then delete whole files."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice

import duckdb

from crawl_assets.engine.retention.inventory import (
    CLOSED_WARC,
    HISTORY_KINDS,
    Inventory,
    References,
    Victim,
)
from crawl_assets.engine.retention.limits import limit
from crawl_assets.engine.retention.prune import prune_ledger
from crawl_assets.engine.retention.ranking import Policy, choose_victims
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.search.forget import forget_dropped
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.earlier_ranks import last_copy_ranks
from crawl_assets.store.tables.replay import upgrade_home
from crawl_assets.store.tables.snapshot import SNAPSHOT_FILE, publish_snapshot
from crawl_assets.store.tables.store import RETIRED_SECONDS
from crawl_assets.store.tables.sweep import delete_files

# Victims to a transaction, so that the disk reserve is enough for one.
ROUND = 100
# A crawl's own processes may be about to read a file that it has just replaced.
BUSY_GRACE_SECONDS = 10.0


@dataclass
class Eviction:
    victims: list[Victim] = field(default_factory=list)
    deleted: list[File] = field(default_factory=list)  # the victims' files, and retired ones

    @property
    def freed(self) -> int:
        return sum(file.bytes for file in self.deleted)


def checked_history(kinds: Collection[str]) -> tuple[str, ...]:
    for kind in kinds:
        if kind not in HISTORY_KINDS:
            raise InputError(f"--drop: {kind!r} is not history. Give {', '.join(HISTORY_KINDS)}.")
    return tuple(kinds)


def policy_of(home: Home, keep: int | None = None, history: Collection[str] = ()) -> Policy:
    """A job's retention is that of its applied version, or else of the one last run."""
    ledger = home.ledger
    versions = ledger.jobs.latest() | ledger.jobs.applied()
    retention = {job: load_version(ledger, version).retention for job, version in versions.items()}
    stated = {job: one for job, one in retention.items() if any(dict(one).values())}
    worth = cache(partial(last_copy_ranks, home))
    return Policy(stated, limit(home, "lake_budget"), keep, checked_history(history), worth)


def _deletable(home: Home, *, at_once: bool) -> list[File]:
    ledger = home.ledger
    with ledger.read():
        now = ledger.now()
        busy = ledger.space.busy_crawls(home.liveness.living())
        retired = ledger.files.retired_before(now - (0 if at_once else RETIRED_SECONDS))
    return [
        file
        for file in retired
        if file.crawl not in busy or (file.retired_at or 0) < now - BUSY_GRACE_SECONDS
    ]


def try_to_publish(home: Home) -> bool:
    """False if there is no new snapshot, as when the disk has no room for one."""
    try:
        publish_snapshot(home)
    except (OSError, duckdb.Error):
        return False
    return True


def delete_unreachable(home: Home, *, at_once: bool) -> list[File]:
    """The retired files, once the snapshot no longer names them."""
    if retired := _deletable(home, at_once=at_once):
        if try_to_publish(home):
            delete_files(home, retired)
        else:  # no snapshot is better than one that names deleted files
            (home.path / SNAPSHOT_FILE).unlink(missing_ok=True)
            delete_files(home, retired)
            try_to_publish(home)
    return retired


def preview(home: Home, policy: Policy) -> Eviction:
    """What `evict` would do at once."""
    victims = list(choose_victims(Inventory(home, References(home)), policy))
    files = [file for victim in victims for file in victim.files]
    return Eviction(victims, _deletable(home, at_once=True) + files)


def _retire_round(home: Home, policy: Policy, references: References) -> list[Victim]:
    ledger = home.ledger
    # The first choice reads the files, so that the second holds the ledger's lock only briefly.
    if not list(islice(choose_victims(Inventory(home, references), policy), ROUND)):
        return []
    with ledger.write():
        victims = list(islice(choose_victims(Inventory(home, references), policy), ROUND))
        for victim in victims:
            ledger.space.set_kind(victim.closing, CLOSED_WARC)
            ledger.files.retire(victim.files)
            if victim.part in ("bodies", "tables"):
                ledger.crawls.mark_evicted(victim.crawl, victim.part)
        ledger.space.drop_work([victim.crawl for victim in victims if victim.part == "tables"])
    return victims


def evict(
    home: Home, policy: Policy, *, at_once: bool, check: Callable[[], None] = lambda: None
) -> Eviction:
    """Without `at_once`, files are deleted by a later call, so that open readers can finish."""
    upgrade_home(home)
    done, references = Eviction(), References(home)
    done.deleted += delete_unreachable(home, at_once=at_once)
    while victims := _retire_round(home, policy, references):
        done.victims += victims
        done.deleted += delete_unreachable(home, at_once=at_once)
        if len(victims) < ROUND:
            break
        check()
    if done.victims:
        try_to_publish(home)  # what is retired is deleted only after a good one
    if jobs := {one.crawl.rpartition(".")[0] for one in done.victims if one.part == "tables"}:
        with suppress(CrawlError, OSError, duckdb.Error):  # the job's next crawl makes up for it
            forget_dropped(home, jobs)
    prune_ledger(home, {file.crawl for file in done.deleted})
    return done
