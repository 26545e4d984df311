"""The cut: how many of each host's queued URLs enter a level, fairly and within the budgets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from crawl_assets.jobs.model import Job
from crawl_assets.web.urls import domain_of

# An order other than breadth learns from each level, so its levels are this share of the crawl.
STEERED_SHARE = 0.05


@dataclass(slots=True)
class Demand:
    host: str
    carried: int  # left from the last level, and always taken
    exempt: int  # seeds, redirects, assets and sitemaps, which no page budget stops
    pages: int
    spent: int  # pages already charged to the host
    take_exempt: int = 0
    take_pages: int = 0
    stopped_by: str | None = None  # the budget that has run out for it


def fair_shares(wants: Sequence[int], total: int) -> list[int]:
    """Split `total` evenly, passing on what those that want less leave."""
    if sum(wants) <= total:
        return list(wants)
    shares = [0] * len(wants)
    left = max(total, 0)
    for done, index in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        shares[index] = min(wants[index], left // (len(wants) - done))
        left -= shares[index]
    return shares


def _domains_of(host: str, budgets: Mapping[str, int]) -> Iterator[str]:
    while host:
        if host in budgets:
            yield host
        host = host.partition(".")[2]


def _limit(demands: Sequence[Demand], left: int, name: str) -> None:
    _share_out(demands, left)
    # A carried URL may yet be refused by robots.txt, and give its place back.
    spent = left <= 0 and not any(demand.carried for demand in demands)
    for demand in demands:
        if spent and demand.pages:
            demand.stopped_by = demand.stopped_by or name


def _share_out(demands: Sequence[Demand], total: int) -> None:
    shares = fair_shares([demand.take_pages for demand in demands], total)
    for demand, share in zip(demands, shares, strict=True):
        demand.take_pages = share


def cut(
    demands: Sequence[Demand],
    job: Job,
    budgets: Mapping[str, int],
    spent: int,
    sharers: int | None = None,
) -> None:
    """Fill in each demand's takes. Hosts with nothing queued count towards their domain.

    A group is one of `sharers` of what is left of the crawl's budget.
    """
    frontier = job.frontier
    for demand in demands:
        demand.take_pages = demand.pages
        if frontier.max_pages_per_host:
            _limit([demand], frontier.max_pages_per_host - demand.spent, "max_pages_per_host")
    members: dict[str, list[Demand]] = defaultdict(list)
    for demand in demands if budgets else ():
        for domain in _domains_of(demand.host, budgets):
            members[domain].append(demand)
    for domain in sorted(members, key=len, reverse=True):
        left = budgets[domain] - sum(demand.spent for demand in members[domain])
        # A budget for a suffix such as gov.uk spans shards, so only a plan of them all spends it.
        if sharers and any(len(domain_of(one.host)) > len(domain) for one in members[domain]):
            _share_out(members[domain], 0)
        else:
            _limit(members[domain], left, "domain_budget")
    if frontier.order != "breadth" or frontier.topic:
        busy = sum(1 for demand in demands if demand.take_pages) or 1
        step = max(job.fetch.per_host, int(spent * STEERED_SHARE / busy))
        for demand in demands:
            demand.take_pages = min(demand.take_pages, max(step - demand.carried, 0))
    if frontier.max_pages and sharers:
        left = frontier.max_pages - spent
        _share_out(demands, max(left // sharers, min(left, 1)))
    elif frontier.max_pages:
        _limit(demands, frontier.max_pages - spent, "max_pages")
    wants = [demand.carried + demand.exempt + demand.take_pages for demand in demands]
    for demand, share in zip(demands, fair_shares(wants, frontier.level_size), strict=True):
        room = max(share - demand.carried, 0)
        demand.take_exempt = min(demand.exempt, room)
        demand.take_pages = min(demand.take_pages, room - demand.take_exempt)
