"""One process's part in a crawl: the shards that it holds, and when it gives them up."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.engine.groups.deal import deal
from crawl_assets.engine.groups.seats import seats
from crawl_assets.errors import StaleWriterError
from crawl_assets.settings import MAX_SHARDS
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.ledger.crawl_options import Revision
from crawl_assets.store.liveness import HEARTBEAT_SECONDS, LEASE_SECONDS, LOST
from crawl_assets.store.tables.pending import Pending, pending

# A level that has run for this long is closed early, if shards are to change hands.
LOOK_SECONDS = 0.5
SEATS_SECONDS = 2.0
# A group that has had no work for this long ends, unless it leads.
LINGER_SECONDS = 60.0


class Turn(NamedTuple):
    shards: frozenset[int]  # those to hold now: what it has been dealt, less what others still hold
    work: Pending
    needs_all: bool  # the next plan is one of all shards
    is_ended: bool  # that plan has been made, and found nothing
    leads: bool
    is_surplus: bool
    living: set[str]
    revision: Revision


class Member:
    def __init__(self, context: CrawlContext) -> None:
        self._context, self._home, self._name = context, context.home, context.crawl.crawl
        self._owner = self._home.liveness.owner
        self.shards: frozenset[int] = frozenset()
        self._allowed, self._seats_at = MAX_SHARDS, 0.0
        self._looked_at = self._worked_at = time.time()
        self._trusts_until = 0.0

    @property
    def holds_all(self) -> bool:
        return len(self.shards) == self._home.shards

    def _living(self) -> set[str]:
        """After this machine has slept, the others get time to renew their leases too."""
        now = time.time()
        if now - self._looked_at > LEASE_SECONDS - HEARTBEAT_SECONDS:
            self._trusts_until = now + 2 * HEARTBEAT_SECONDS
        self._looked_at = now
        if now < self._trusts_until:
            return set(self._home.ledger.owners.beating_since(0))
        return self._home.liveness.living() | {self._owner}

    def _allowed_groups(self) -> int:
        if self._context.crawl.driver == "sensors" and time.time() - self._seats_at > SEATS_SECONDS:
            own = seats(self._home).get(self._name)
            self._allowed, self._seats_at = own.allowed if own else MAX_SHARDS, time.time()
        return self._allowed

    def _look(self) -> Turn:
        home, ledger, living = self._home, self._home.ledger, self._living()
        groups = ledger.groups.of(self._name, living)
        if self._owner not in (owners := [group.owner for group in groups]):
            raise StaleWriterError(LOST)
        rank, allowed = owners.index(self._owner), self._allowed_groups()
        last, work = ledger.crawls.last_level(self._name), pending(home, self._name)
        revision = ledger.crawls.get(self._name).options.revision
        needs_all = not last or last.revision < revision.number or not work.active
        seated = groups[: min(allowed, 1) if needs_all else allowed]
        hands = deal([one.shards for one in seated], home.shards, work.busy) if seated else []
        dealt = hands[rank] if rank < len(hands) else frozenset()
        shards = dealt.difference(*(one.shards for one in groups if one.owner != self._owner))
        if shards & work.active:
            self._worked_at = time.time()
        has_lingered = rank > 0 and time.time() - self._worked_at > LINGER_SECONDS
        is_ended = bool(last and last.is_last)
        is_surplus = rank >= allowed or has_lingered
        return Turn(shards, work, needs_all, is_ended, rank == 0, is_surplus, living, revision)

    def regroup(self, *, is_still_fetching: bool) -> Turn:
        """Call it only between a commit and the next piece of work.

        Requests that are under way would be repeated, so their level comes first.
        """
        ledger = self._home.ledger
        with ledger.read():
            turn = self._look()
        if is_still_fetching and self.shards & turn.work.busy and not turn.needs_all:
            return turn._replace(is_surplus=False)
        if turn.shards != self.shards:
            with ledger.write():
                turn = self._look()
                ledger.groups.hold(self._name, self._owner, turn.shards, turn.living)
                ledger.cells.release(self._owner, self._name)
            self.shards = turn.shards
            self._context.store.keep_to(turn.shards)
        return turn

    def is_due_to_regroup(self) -> bool:
        """Call it often during a level."""
        if time.time() - self._looked_at < LOOK_SECONDS:
            return False
        with self._home.ledger.read():
            turn = self._look()
        gained = (turn.shards - self.shards) & turn.work.active
        return bool(gained or self.shards - turn.shards)


@contextmanager
def joined(context: CrawlContext) -> Iterator[Member]:
    groups, name = context.home.ledger.groups, context.crawl.crawl
    groups.join(name, owner := context.home.liveness.owner, context.journal.run)
    try:
        yield Member(context)
    finally:
        with suppress(SQLAlchemyError), context.home.ledger.write():  # else its lease frees them
            context.home.ledger.cells.release(owner, name)
            groups.leave(name, owner)
