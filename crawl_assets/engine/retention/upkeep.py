"""Looking after the lake: around each crawl, by hand and on a schedule."""

from collections.abc import Callable
from contextlib import suppress

import duckdb
from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.engine.retention.disk_reserve import keep_reserve
from crawl_assets.engine.retention.evict import Eviction, delete_unreachable, evict, policy_of
from crawl_assets.engine.retention.limits import measure, tightest
from crawl_assets.engine.retention.prune import prune_journal, prune_ledger
from crawl_assets.engine.retention.ranking import Policy
from crawl_assets.engine.retention.usage import sample_use
from crawl_assets.errors import StaleWriterError, for_user
from crawl_assets.export.compact import compact
from crawl_assets.store.context import open_context
from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.tables.damage import require_whole, set_damage_aside
from crawl_assets.store.tables.stored import SEEN, URLS
from crawl_assets.store.tables.sweep import sweep_crawl


def is_short(home: Home) -> bool:
    return tightest(measure(home)).share < 1


def before_crawl(home: Home, crawl: Crawl, journal: Journal) -> None:
    sweep_crawl(home, crawl.crawl)
    for message in set_damage_aside(home, crawl.job):
        journal.warn("damage", message)
    require_whole(home, crawl.crawl)
    keep_reserve(home.path)
    sample_use(home)
    delete_unreachable(home, at_once=False)


def after_crawl(home: Home, journal: Journal) -> None:
    """So that retention and the budget hold with no scheduler. The crawl is done regardless."""
    try:
        policy = policy_of(home)
        if not (policy.retention or policy.budget):
            prune_ledger(home)
            return
        eviction = evict(home, policy, at_once=is_short(home))
        report_victims(journal, eviction)
        if eviction.victims:
            prune_journal(home)
    except (SQLAlchemyError, OSError, duckdb.Error) as error:
        journal.warn("evict", f"Old crawls could not be evicted: {for_user(error)}")


def report_victims(journal: Journal, eviction: Eviction) -> None:
    for victim in eviction.victims:
        if victim.crawl:
            name = f"{victim.part} of {victim.crawl}"
            journal.emit("item", phase="evict", name=name, status="ok", bytes=victim.bytes)


def evict_and_prune(
    home: Home, policy: Policy, *, at_once: bool, check: Callable[[], None] = lambda: None
) -> Eviction:
    """Evict, and then do what needs space."""
    eviction = evict(home, policy, at_once=at_once, check=check)
    if measure(home)[0].left > 0:
        compact_cancelled(home, check)
        prune_journal(home)
        eviction.deleted += delete_unreachable(home, at_once=at_once)
    keep_reserve(home.path)
    sample_use(home)
    return eviction


def compact_cancelled(home: Home, check: Callable[[], None]) -> None:
    """They never reach the last stage, where other crawls are compacted."""
    ledger = home.ledger
    busy = ledger.space.busy_crawls(home.liveness.living())
    for crawl in ledger.crawls.all(states=["cancelled"]):
        kinds = {file.kind for file in ledger.files.live(crawl.crawl, [SEEN.name, URLS.name])}
        if kinds == {SEEN.name} and crawl.crawl not in busy:
            check()
            sweep_crawl(home, crawl.crawl)
            unheard = Journal("evict", "evict", home.lake.free_bytes)
            with open_context(home, crawl, unheard) as context, suppress(StaleWriterError):
                compact(context)
