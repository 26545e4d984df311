"""A home's limits on space, and how near it is to them."""

import re
import shutil
from dataclasses import dataclass

from crawl_assets.errors import InputError, refusing
from crawl_assets.jobs.text import readable
from crawl_assets.jobs.values import parse_bytes
from crawl_assets.settings import variable
from crawl_assets.store.home import Home
from crawl_assets.store.lake.folder import FolderLake

UNSET_WORDS = ("none", "auto")
# By default an eighth of the volume stays free, and at most this much.
MAX_DEFAULT_MIN_FREE = 2**30
# Shares of the budget. What is left above the pause is for extraction and compaction.
EVICT_ABOVE, PAUSE_ABOVE = 0.8, 0.95


def parse_limit(text: str, name: str) -> int | None:
    """Data is deleted by it, so a number with no unit is not taken for bytes."""
    if text.strip().lower() in UNSET_WORDS:
        return None
    if re.fullmatch(r"\s*[\d.]*[1-9][\d.]*\s*", text):
        raise InputError(f"{name}: {text} needs a unit, as in {text}MB or {text}GiB.")
    with refusing(f"{name}: ", "."):
        size = parse_bytes(text)
    if not size and "budget" in name.lower():
        raise InputError(f"{name}: a budget of 0 leaves no room. For no budget, give `none`.")
    return size


def limit(home: Home, setting: str) -> int | None:
    """Its variable wins over the ledger's value."""
    if text := getattr(home.settings, setting):
        return parse_limit(text, variable(setting))
    stored = home.ledger.settings.get(setting)
    return int(stored) if stored else None


def set_limit(home: Home, setting: str, size: int | None) -> None:
    home.ledger.settings.put(setting, "" if size is None else str(size))


@dataclass(frozen=True)
class Room:
    """How much may still be written under one limit."""

    reason: str  # "disk" or "lake_budget", as in `crawls.stopped_by`
    left: int  # until the pause
    margin: int  # the crawl slows once less than this is left
    amount: int  # free on the disk, or used in the lake
    limit: int

    @property
    def share(self) -> float:
        """1 or more at full speed, and 0 or less at the pause."""
        return self.left / max(self.margin, 1)

    def __str__(self) -> str:
        amount, bound = readable(self.amount), readable(self.limit)
        if self.reason == "disk":
            return f"the disk has {amount} free, and {bound} must stay free"
        return f"the lake holds {amount} of its budget of {bound}"


def disk_room(home: Home, min_free: int | None) -> Room:
    """On the fuller of the home's volume and the lake's."""
    lake = home.lake
    is_apart = isinstance(lake, FolderLake) and not lake.root.is_relative_to(home.path)
    rooms = []
    for folder in (home.path, lake.url) if is_apart else (home.path,):
        total, _, free = shutil.disk_usage(folder)
        usual = min(total // 8, MAX_DEFAULT_MIN_FREE)
        floor = usual if min_free is None else min_free
        rooms.append(Room("disk", free - floor, min(floor, usual), free, floor))
    return tightest(rooms)


def measure(home: Home, unsealed: int = 0) -> list[Room]:
    """The disk's room, and the budget's if there is one."""
    with home.ledger.read():
        min_free, budget = limit(home, "min_free"), limit(home, "lake_budget")
        used = home.ledger.space.used() + unsealed if budget else 0
    rooms = [disk_room(home, min_free)]
    if budget:
        left, margin = budget * PAUSE_ABOVE - used, budget * (PAUSE_ABOVE - EVICT_ABOVE)
        rooms.append(Room("lake_budget", int(left), int(margin), used, budget))
    return rooms


def tightest(rooms: list[Room]) -> Room:
    return min(rooms, key=lambda room: room.share)
