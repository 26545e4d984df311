"""The one place that decides what is evicted, and in what order."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from crawl_assets.engine.retention.inventory import Inventory, Part, Victim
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
    by_value = [crawl for crawl in inventory.crawls if crawl.crawl not in spared]
    for crawl in by_value:
        if crawl.crawl in expired:
            yield from inventory.take(crawl, *expired[crawl.crawl])

    def take_above(share: float, part: Part, crawls: list[Crawl]) -> Iterator[Victim]:
        for crawl in crawls:
            if policy.budget and inventory.used > policy.budget * share:
                yield from inventory.take(crawl, part, "budget")

    # A crawl's value is the rank of the pages that it has the last copy of, then its recency.
    if policy.budget and inventory.used > policy.budget * EVICT_ABOVE:
        worth = policy.worth()
        by_value.sort(key=lambda crawl: worth.get(crawl.crawl, 0))
        yield from take_above(EVICT_ABOVE, "bodies", by_value)
        yield from take_above(LAST_RESORT_ABOVE, "bodies", _being_replaced(inventory))
        yield from take_above(LAST_RESORT_ABOVE, "tables", by_value)
    yield from inventory.take_history(policy.history)


def _grade(crawl: Crawl) -> int:
    if crawl.state != "done":
        return FAILED
    return UNHEALTHY if crawl.health != "healthy" else PARTIAL if crawl.partial else GOOD


def _successions(inventory: Inventory) -> Iterator[tuple[Crawl, Crawl]]:
    """Each done crawl, with each of its job that follows it before another is done."""
    for crawls in inventory.jobs.values():
        done = None
        for crawl in crawls:
            if crawl.state == "done":
                done = crawl
            elif done:
                yield done, crawl


def _spared(inventory: Inventory, *, keeps_newest: bool) -> set[str]:
    """Crawls at work, those that they will be compared with, and the newest of each grade."""
    spared = [done for done, later in _successions(inventory) if later.finished_at is None]
    if keeps_newest:
        for crawls, least in product(inventory.jobs.values(), (UNHEALTHY, PARTIAL, GOOD)):
            spared += [crawl for crawl in crawls if _grade(crawl) >= least][-1:]
    return inventory.busy | {crawl.crawl for crawl in spared}


def _being_replaced(inventory: Inventory) -> list[Crawl]:
    """A job's last crawl pins closed archives, whose pages its next crawl is storing again."""
    pairs = _successions(inventory)
    return [done for done, later in pairs if later.is_active and done.crawl not in inventory.busy]


def _expired(inventory: Inventory, policy: Policy) -> Iterator[tuple[str, Part, str]]:
    def is_past(crawl: Crawl, term: str | None) -> bool:
        return bool(term) and (crawl.finished_at or 0) < inventory.now - parse_seconds(term)

    for job, crawls in inventory.jobs.items():
        terms = policy.retention.get(job, Retention())
        keep, tables, bodies = terms.crawls, terms.tables or terms.age, terms.bodies
        if policy.keep is not None:
            keep, tables, bodies = policy.keep, None, None
        newer = [0] * (GOOD + 1)
        for crawl in reversed(crawls):
            if crawl.finished_at is None:
                continue
            if keep is not None and sum(newer[_grade(crawl) :]) >= keep:
                yield crawl.crawl, "tables", f"keep {keep}"
            elif is_past(crawl, tables):
                yield crawl.crawl, "tables", f"older than {tables}"
            elif is_past(crawl, bodies):
                yield crawl.crawl, "bodies", f"older than {bodies}"
            newer[_grade(crawl)] += 1
