"""Groups: the processes that share a crawl, each with the shards that it plans and fetches."""

from collections.abc import Collection
from dataclasses import dataclass

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Numbers, declare
from crawl_assets.store.ledger.owners import Owners


@dataclass(frozen=True)
class Group:
    crawl: str
    owner: str
    run: str
    shards: Numbers
    joined_at: float


groups = declare("groups", Group, key="crawl owner")


class Groups(Store):
    def _all(self, crawl: str) -> list[Group]:
        found = (Group(*row) for row in self.db.select(groups, crawl=crawl))
        return sorted(found, key=lambda group: (group.joined_at, group.owner))

    def of(self, crawl: str, living: Collection[str]) -> list[Group]:
        """Oldest first. The oldest leads: it reports the crawl, and finishes it."""
        return [group for group in self._all(crawl) if group.owner in living]

    def join(self, crawl: str, owner: str, run: str) -> None:
        with self.db.write():
            after = max([self.db.now(), *(one.joined_at + 1e-3 for one in self._all(crawl))])
            self.db.upsert(groups, [vars(Group(crawl, owner, run, frozenset(), after))])

    def hold(self, crawl: str, owner: str, shards: frozenset[int], living: Collection[str]) -> None:
        """Shuts out the lapsed owners of these shards, in case they are only frozen."""
        with self.db.write():
            for other in self._all(crawl):
                if other.owner not in living and other.owner != owner:
                    Owners(self.db).remove(other.owner)
                    self.leave(crawl, other.owner)
            self.db.update(groups, {"crawl": crawl, "owner": owner}, shards=shards)

    def leave(self, crawl: str, owner: str) -> None:
        self.db.delete(groups, crawl=crawl, owner=owner)
