"""A level that several groups plan, each its own part and at its own time.

A group's plan only does what is right whatever the others find. Whatever needs the whole picture
waits for a plan of all shards, which every crawl begins and ends with: giving up on URLs for the
crawl's budget or as waste, a change of job, and a scope that another group's seeds widened.
"""

from dataclasses import replace
from typing import Any

from crawl_assets.errors import ReplanError
from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.crawls import Level
from crawl_assets.store.tables.pending import pending
from crawl_assets.store.tables.store import CrawlStore

_ADDED = ("decided", "queued", "carried")
_CHARGED = ("pages", "extras")


def budget_sharers(store: CrawlStore) -> int | None:
    """This group and the others that are at work. None for a plan of all shards."""
    if store.shards is None:
        return None
    with store.ledger.read():
        groups = store.ledger.groups.of(store.crawl, store.home.liveness.living())
        others = pending(store.home, store.crawl).busy - store.shards
    return 1 + sum(1 for group in groups if group.shards & others)


def add_part(ledger: Ledger, part: Level, before: dict[str, int], max_pages: int | None) -> None:
    """Inside the plan's transaction. The crawl's totals are kept with its highest level.

    `before` are those that the plan began from. `max_pages` is given if it took any of the budget.
    """
    crawls, own = ledger.crawls, part.counts["totals"]
    last = crawls.last_level(part.crawl)
    assert last
    now: dict[str, int] = last.counts["totals"]
    totals = {name: max(now.get(name, 0), own.get(name, 0)) for name in {*now, *own}}
    totals |= {n: now.get(n, 0) + own.get(n, 0) - before.get(n, 0) for n in _CHARGED}
    if max_pages and totals["pages"] > max(max_pages, own["pages"]):
        raise ReplanError(f"Other groups have spent the budget of {part.crawl} meanwhile.")
    counts: dict[str, Any] = part.counts | {"in_parts": True, "totals": totals}
    if old := crawls.level(part.crawl, part.level):
        counts |= {name: old.counts[name] + counts[name] for name in _ADDED}
        counts["limits"] = sorted({*old.counts["limits"], *counts["limits"]})
    crawls.put_level(
        Level(part.crawl, part.level, part.planned + (old.planned if old else 0), counts)
    )
    if last.level > part.level:
        crawls.put_level(replace(last, counts=last.counts | {"totals": totals}))
