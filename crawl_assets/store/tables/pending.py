"""What a crawl's frontier files say is still to be done, by shard."""

from typing import NamedTuple

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.stored import OFFERS, PLANNED


class Pending(NamedTuple):
    busy: frozenset[int]  # they have a level to fetch, or its results to plan from
    offered: frozenset[int]  # another group has left links for them
    open_level: int | None  # the first to which a plan may still add

    @property
    def active(self) -> frozenset[int]:
        return self.busy | self.offered


def shards_of(file: File, home: Home) -> frozenset[int]:
    return frozenset(range(home.shards)) if file.shards is None else file.shards


def pending(home: Home, crawl: str) -> Pending:
    files = home.ledger.files.live(crawl, [PLANNED.name, OFFERS.name])

    def shards(kind: str) -> frozenset[int]:
        return frozenset().union(*(shards_of(file, home) for file in files if file.kind == kind))

    levels = ((file.level or 0) + (file.kind == PLANNED.name) for file in files)
    return Pending(shards(PLANNED.name), shards(OFFERS.name), min(levels, default=None))
