"""A shard's lifecycle: active <-> draining -> paused -> active."""

from collections import Counter
from typing import Literal, NamedTuple

from crawl_assets.engine.names import shard_key
from crawl_assets.errors import InputError
from crawl_assets.store.home import Home
from crawl_assets.store.ledger.audit import storable
from crawl_assets.store.ledger.shards import Shard

Change = Literal["drain", "pause", "resume"]
MAX_REASON_CHARACTERS = 1000
# The states that each change starts from, and the one that it leads to.
_CHANGES = {
    "drain": (("active",), "draining"),
    "pause": (("draining",), "paused"),
    "resume": (("draining", "paused"), "active"),
}


class ShardConflictError(InputError):
    """The shard is not as the caller expected."""


class ShardStatus(NamedTuple):
    shard: int
    state: str
    generation: int
    working: int  # unfinished cells that a live process holds
    waiting: int  # those of running crawls that none holds
    reason: str
    changed_at: float | None


def list_shards(home: Home) -> list[ShardStatus]:
    ledger = home.ledger
    with ledger.read():
        living = home.liveness.living()
        running = {crawl.crawl for crawl in ledger.crawls.all(states=["running"])}
        cells = ledger.cells.unfinished()
        shards = ledger.shards.all(home.shards)
        # Outside workers can claim nothing of a closed shard, so its cell would never end.
        at_rest = {p for p in ledger.claims.unattended() if shards[p[1]].state != "active"}
    held = [(cell.owner, cell.shard) for cell in cells if cell.owner in living]
    working = Counter(shard for owner, shard in held if (owner, shard) not in at_rest)
    waiting = Counter(c.shard for c in cells if c.owner not in living and c.crawl in running)
    return [
        ShardStatus(**vars(shard), working=working[shard.shard], waiting=waiting[shard.shard])
        for shard in shards
    ]


def _objection(found: ShardStatus, change: Change, expected: int) -> str | None:
    if found.generation != expected:
        return (
            f"is {found.state} at generation {found.generation}, not {expected}. "
            "Look at `crawl shard list` and try again."
        )
    if (change, found.state) == ("pause", "active"):
        return "is active. Drain it first."
    if found.state not in _CHANGES[change][0]:
        return f"is already {found.state}."
    if change == "pause" and found.working:
        return "is still working. Pause it when `crawl shard list` shows 0 under `working`."
    return None


def change_shard(
    home: Home, shard: int, change: Change, *, actor: str, reason: str, expected: int
) -> Shard:
    """`expected` is the generation that the caller last saw."""
    ledger = home.ledger
    reason = storable(reason.strip())
    if not 0 <= shard < home.shards:
        raise InputError(f"There is no shard {shard}. This home has 0 to {home.shards - 1}.")
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise InputError(f"Give a reason of 1 to {MAX_REASON_CHARACTERS:,} characters.")
    with ledger.write():
        found = list_shards(home)[shard]
        if objection := _objection(found, change, expected):
            raise ShardConflictError(f"Shard {shard} {objection}")
        new = Shard(shard, _CHANGES[change][1], expected + 1, reason, ledger.now())
        ledger.shards.put(new)
        details = {"from": found.state, "to": new.state, "generation": new.generation}
        ledger.audit.add(actor, f"shard.{change}", shard_key(shard), reason, details)
    return new


def held_up_by(home: Home, crawl: str) -> str:
    """Says so if all that is left of a crawl's level lies in shards that take no new work."""
    cells = home.ledger.cells.unfinished(crawl)
    if not cells or home.ledger.shards.admitted(cells):
        return ""
    numbers = ", ".join(map(str, sorted({cell.shard for cell in cells})))
    return f"Waiting for `crawl shard resume` of shard {numbers}."
