"""How many groups each of a fleet's crawls should have."""

from typing import NamedTuple

from crawl_assets.frontier.shares import fair_shares
from crawl_assets.settings import MAX_SHARDS
from crawl_assets.store.fleet import live_nodes
from crawl_assets.store.home import Home
from crawl_assets.store.tables.pending import pending


class Seats(NamedTuple):
    wanted: int
    taken: int
    allowed: int  # a group past this many leaves, to free its slot for another crawl


def seats(home: Home) -> dict[str, Seats]:
    """A group for each busy shard, while the workers' slots last. Crawls share those evenly.

    With more crawls than slots, the newer ones wait.
    """
    ledger = home.ledger
    with ledger.read():
        living, nodes = home.liveness.living(), live_nodes(home)
        # While the broker is down no worker is ready, and the groups that are running go on.
        slots = sum(n.slots for n in nodes if not n.fault) or sum(n.slots for n in nodes)
        running = reversed(ledger.crawls.all(states=["running"]))
        names = [
            one.crawl for one in running if one.driver == "sensors" and one.owner not in living
        ]
        most = home.settings.count("groups") or slots or 1
        wanted = [min(len(pending(home, name).busy) or 1, most) for name in names]
        taken = [len(ledger.groups.of(name, living)) for name in names]
    allowed = [MAX_SHARDS] * len(names)
    if slots and len(names) > 1 and sum(map(max, wanted, taken)) > slots:
        wanted = allowed = fair_shares(wanted[:slots], slots) + [0] * (len(names) - slots)
    return dict(zip(names, map(Seats, wanted, taken, allowed), strict=True))
