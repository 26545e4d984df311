"""Requests that wait for outside workers, and what comes back.

Only requests whose turn has come are here, so the tables are as small as the work in flight.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Big, declare
from crawl_assets.store.ledger.settings import Settings
from crawl_assets.store.ledger.shards import shards

ENDED = 0  # as an offer's generation: nobody awaits it, but a worker may still be sending it
MAX_HELD_SECONDS = 3_600
_NEXT_NUMBER = "claims.next"

# One for each run of a fetch stage that uses workers.
generations = declare("generations", {"generation": Big, "owner": str}, key="generation")
# A row holds a whole batch.
answers = declare(
    "answers",
    {"generation": Big, "first_id": Big, "worker": str, "upload": str | None, "entries": str},
    key="generation first_id",
)

Key = tuple[int, int, int]  # id, attempt and generation


class Offer(NamedTuple):
    id: Big
    attempt: int
    generation: Big
    host: str
    shard: int
    gap: float
    request: str  # a JSON object: all that a worker is told
    avoid: str = ""  # the worker that could not do it last time
    avoid_until: float = 0


offers = declare(
    "offers",
    Offer,
    sa.Column("worker", sa.Text),
    sa.Column("claimed_at", sa.Double),
    sa.Column("lease_until", sa.Double, nullable=False),  # 0 until it is claimed
    sa.Index("ix_offers_lease_until", "lease_until", "id"),
    key="id",
    indexed=["generation"],
)


class Held(NamedTuple):
    claimed_at: float
    request: str


class Answer(NamedTuple):
    id: int
    worker: str
    claimed_at: float
    upload: str | None
    detail: Any


# The busiest statements are built once.
_NOW, _WORKER = sa.bindparam("now", type_=sa.Double), sa.bindparam("name", type_=sa.Text)
_NAMED = offers.c.id.in_(sa.bindparam("ids", expanding=True))
_open, _ended = offers.alias("open"), offers.alias("ended")
_AVAILABLE = (
    sa.select(_open.c.id)
    .where(
        # As a range, which PostgreSQL reads in the index's order even before it has statistics.
        _open.c.lease_until < 1,
        (_open.c.avoid != _WORKER) | (_open.c.avoid_until < _NOW),
        _open.c.shard.not_in(sa.select(shards.c.shard).where(shards.c.state != "active")),
        _open.c.host.not_in(sa.select(_ended.c.host).where(_ended.c.generation == ENDED)),
    )
    .order_by(_open.c.lease_until, _open.c.id)
    .limit(sa.bindparam("most", type_=sa.Integer))
)
_CLAIM = (
    offers.update()
    .where(offers.c.id.in_(_AVAILABLE))
    .values(worker=_WORKER, claimed_at=_NOW, lease_until=sa.bindparam("until"))
    .returning(offers.c.id, offers.c.attempt, offers.c.generation, offers.c.request)
)
_HELD = sa.select(
    *(offers.c[name] for name in ("id", "attempt", "generation", "lease_until", "claimed_at")),
    offers.c.request,
).where(_NAMED, offers.c.worker == _WORKER)
_DELETE = offers.delete().where(_NAMED)


class Claims(Store):
    # What the crawl does.

    def reserve(self, count: int) -> int:
        """The first of `count` numbers. They follow the clock, so a restored ledger reuses none."""
        settings = Settings(self.db)
        with self.db.write():
            first = max(int(settings.get(_NEXT_NUMBER) or 0), int(self.db.now() * 1e6))
            settings.put(_NEXT_NUMBER, str(first + count))
        return first

    def begin(self, owner: str) -> int:
        with self.db.write():
            generation = self.reserve(1)
            self.db.insert(generations, [{"generation": generation, "owner": owner}])
        return generation

    def offer(self, new: Sequence[Offer]) -> None:
        self.db.insert(offers, [offer._asdict() | {"lease_until": 0} for offer in new])

    def take_back(self, ids: Sequence[int]) -> list[int]:
        """Those that nobody had claimed."""
        unclaimed = offers.delete().where(offers.c.lease_until == 0).returning(offers.c.id)
        with self.db.write():
            return [row.id for row in self.db.rows_in(unclaimed, offers.c.id, ids)]

    def expire(self, generation: int) -> dict[int, str]:
        """Remove the claims whose lease has run out, and give each one's worker."""
        late = offers.c.generation == generation, offers.c.lease_until.between(1, self.db.now())
        if not self.db.rows(sa.select(offers.c.id).where(*late).limit(1)):
            return {}
        statement = offers.delete().where(*late).returning(offers.c.id, offers.c.worker)
        with self.db.write() as connection:
            return {row.id: row.worker for row in connection.execute(statement)}

    def collect(self, generation: int) -> list[Answer]:
        """Each answer is given once."""
        rows = self.db.select(answers, generation=generation)
        own = answers.delete().filter_by(generation=generation)
        self.db.change_in(own, answers.c.first_id, [row.first_id for row in rows])
        return [
            Answer(number, row.worker, claimed_at, row.upload, detail)
            for row in rows
            for number, claimed_at, detail in json.loads(row.entries)
        ]

    def end(self, generation: int) -> None:
        """From now on its attempts are stale. Their hosts rest until their workers are done."""
        with self.db.write():
            self.db.delete(offers, generation=generation, lease_until=0)
            self.db.update(offers, {"generation": generation}, generation=ENDED)
            for table in (answers, generations):
                self.db.delete(table, generation=generation)

    def owners(self) -> dict[int, str]:
        return {row.generation: row.owner for row in self.db.rows(generations.select())}

    def unattended(self) -> set[tuple[str, int]]:
        """Each owner and shard that has requests on offer, and none in a worker's hands."""
        place = (generations.c.owner, offers.c.shard)
        query = sa.select(*place).where(offers.c.generation == generations.c.generation)
        query = query.group_by(*place).having(sa.func.max(offers.c.lease_until) == 0)
        return {(row.owner, row.shard) for row in self.db.rows(query)}

    def free_rested_hosts(self) -> None:
        rested = (offers.c.generation == ENDED, offers.c.lease_until + offers.c.gap < self.db.now())
        if self.db.rows(sa.select(offers.c.id).where(*rested).limit(1)):
            self.db.change(offers.delete().where(*rested))

    # What workers do.

    def has_offers(self, worker: str) -> bool:
        return bool(self.db.rows(_AVAILABLE, name=worker, now=self.db.now(), most=1))

    def claim(self, worker: str, limit: int, lease: float) -> Sequence[sa.Row[Any]]:
        """The oldest offers, each as its key and its request."""
        with self.db.write() as connection:
            now = self.db.now()
            asked = {"name": worker, "now": now, "until": now + lease, "most": limit}
            return connection.execute(_CLAIM, asked).all()

    def held(self, worker: str, keys: Collection[Key], *, is_over: bool) -> dict[Key, Held]:
        """Those that are current. `is_over` says that the worker has stopped sending them."""
        wanted, now = set(keys), self.db.now()
        rows = self.db.rows(_HELD, name=worker, ids=[key[0] for key in wanted])
        if is_over and (ended := [r[0] for r in rows if r[2] == ENDED and r[3] > now]):
            self.db.change(offers.update().where(offers.c.id.in_(ended)).values(lease_until=now))
        return {
            key: Held(claimed_at, request)
            for number, attempt, generation, lease_until, claimed_at, request in rows
            if (key := (number, attempt, generation)) in wanted
            and lease_until > now
            and generation != ENDED
        }

    def extend(self, worker: str, keys: Collection[Key], lease: float) -> set[Key]:
        with self.db.write():
            until = self.db.now() + lease
            held = self.held(worker, keys, is_over=False)
            kept = {key for key, one in held.items() if until <= one.claimed_at + MAX_HELD_SECONDS}
            named = offers.c.id.in_([key[0] for key in kept])
            self.db.change(offers.update().where(named).values(lease_until=until))
        return kept

    def answer(self, worker: str, details: Mapping[Key, Any], upload: str | None) -> set[Key]:
        """End the attempts that are current, and give those. Each detail goes to its crawl."""
        with self.db.write() as connection:
            held = self.held(worker, details, is_over=True)
            entries: dict[int, list[tuple[int, float, Any]]] = defaultdict(list)
            for key, one in held.items():
                entries[key[2]].append((key[0], one.claimed_at, details[key]))
            if held:
                connection.execute(_DELETE, {"ids": [key[0] for key in held]})
            common = {"worker": worker, "upload": upload}
            rows = [
                common | {"generation": number, "first_id": own[0][0], "entries": json.dumps(own)}
                for number, own in entries.items()
            ]
            self.db.insert(answers, rows)
        return set(held)
