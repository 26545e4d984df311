"""The one place that decides what is evicted, and in what order."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from crawl_assets.engine.retention.inventory import Inventory, Victim
from crawl_assets.engine.retention.limits import EVICT_ABOVE
from crawl_assets.jobs.retention import Retention
from crawl_assets.jobs.values import parse_seconds
from crawl_assets.store.ledger.crawls import Crawl

# Above this share of the budget, more is given up so that no crawl has to pause.
LAST_RESORT_ABOVE = 0.9
# A crawl is pushed out only by newer ones that are at least as good.
FAILED, UNHEALTHY, PARTIAL, GOOD = range(4)


@dataclass(frozen=True)
class Policy:
    retention: Mapping[str, Retention] = field(default_factory=dict)  # by job
    budget: int | None = None
    keep: int | None = None  # stands in for every job's retention
    history: tuple[str, ...] = ()  # the kinds of history that were named
    # By crawl: the link rank that would be lost with it. It reads files, so it is asked for late.
    worth: Callable[[], Mapping[str, float]] = dict


def choose_victims(inventory: Inventory, policy: Policy) -> Iterator[Victim]:
    """Least valuable first. Each is safe to evict once those before it have been."""
    spared = _spared(inventory, keeps_newest=policy.keep != 0)
    expired = {
        name: (part, why) for name, part, why in _expired(inventory, policy) if name not in spared
    }
    inventory.expired = set(expired)
    for job in inventory.jobs:
        yield from inventory.take_leftovers(job)
    by_value = [name for name in inventory.crawls if name not in spared]
    for name in by_value:
        if name in expired and inventory.crawls[name].evicted not in (expired[name][0], "tables"):
            yield inventory.take(inventory.crawls[name], *expired[name])
    # A crawl's value is the rank of the pages that it has the last copy of, then its recency.
    if policy.budget and inventory.used > policy.budget * EVICT_ABOVE:
        worth = policy.worth()
        by_value.sort(key=lambda name: worth.get(name, 0))
    steps: list[tuple[Literal["bodies", "tables"], list[str], float]] = [
        ("bodies", by_value, EVICT_ABOVE),
        ("bodies", list(_being_replaced(inventory)), LAST_RESORT_ABOVE),
        ("tables", by_value, LAST_RESORT_ABOVE),
    ]
    for part, names, share in steps:
        for name in names:
            is_over = policy.budget and inventory.used > policy.budget * share
            if is_over and inventory.crawls[name].evicted not in (part, "tables"):
                yield inventory.take(inventory.crawls[name], part, "budget")
    yield from inventory.take_history(policy.history)


def _grade(crawl: Crawl) -> int:
    if crawl.state != "done":
        return FAILED
    return UNHEALTHY if crawl.health != "healthy" else PARTIAL if crawl.partial else GOOD


def _spared(inventory: Inventory, *, keeps_newest: bool) -> set[str]:
    """Crawls at work, those that they will be compared with, and the newest of each grade."""
    spared = set(inventory.busy)
    for names in inventory.jobs.values():
        last_done = ""
        for name in names:
            if inventory.crawls[name].finished_at is None:
                spared.add(last_done)
            if inventory.crawls[name].state == "done":
                last_done = name
        if keeps_newest:
            grades = [(_grade(inventory.crawls[name]), name) for name in reversed(names)]
            for least in (UNHEALTHY, PARTIAL, GOOD):
                spared.add(next((name for grade, name in grades if grade >= least), ""))
    return spared


def _being_replaced(inventory: Inventory) -> Iterator[str]:
    """A job's last crawl pins closed archives, whose pages its next crawl is storing again."""
    for names in inventory.jobs.values():
        last_done = ""
        for crawl in (inventory.crawls[name] for name in names):
            if crawl.state == "done":
                last_done = "" if crawl.crawl in inventory.busy else crawl.crawl
            elif last_done and (crawl.is_active):
                yield last_done


def _expired(
    inventory: Inventory, policy: Policy
) -> Iterator[tuple[str, Literal["bodies", "tables"], str]]:
    def is_past(crawl: Crawl, term: str | None) -> bool:
        return bool(term) and (crawl.finished_at or 0) < inventory.now - parse_seconds(term)

    for job, names in inventory.jobs.items():
        terms = policy.retention.get(job, Retention())
        keep, tables, bodies = terms.crawls, terms.tables or terms.age, terms.bodies
        if policy.keep is not None:
            keep, tables, bodies = policy.keep, None, None
        newer = [0] * (GOOD + 1)
        for crawl in (inventory.crawls[name] for name in reversed(names)):
            if crawl.finished_at is None:
                continue
            if keep is not None and sum(newer[_grade(crawl) :]) >= keep:
                yield crawl.crawl, "tables", f"keep {keep}"
            elif is_past(crawl, tables):
                yield crawl.crawl, "tables", f"older than {tables}"
            elif is_past(crawl, bodies):
                yield crawl.crawl, "bodies", f"older than {bodies}"
            newer[_grade(crawl)] += 1
