"""What each crawl holds in the lake, and what evicting a part of it would free."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

from crawl_assets.store.home import Home
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.sources import source
from crawl_assets.store.tables.stored import ATTEMPTS

# No crawl can rebuild these, so they outlive eviction and reset unless they are named.
HISTORY_KINDS = ("changes", "events")
WARC = "warc"
# An archive that stays only while it is pinned. No new revisit record may point into it.
CLOSED_WARC = "warc.closed"
BODY_KINDS = (WARC, CLOSED_WARC)
# A pinned archive is closed once less than this share is in use, which bounds the waste.
MIN_USED_SHARE = 0.5

Part = Literal["bodies", "tables"]  # the tables never go before the bodies


@dataclass(frozen=True)
class Victim:
    crawl: str
    part: Part | Literal["leftovers", "history"]
    reason: str
    files: list[File]
    closing: list[str] = field(default_factory=list)

    @property
    def bytes(self) -> int:
        return sum(file.bytes for file in self.files)


class References:
    """The bytes of each archive that a crawl's bodies lie in. Files never change, so it caches."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._known: dict[tuple[str, ...], dict[str, int]] = {}

    def of(self, attempts: dict[str, list[File]]) -> dict[str, dict[str, int]]:
        keys = {crawl: tuple(file.path for file in files) for crawl, files in attempts.items()}
        unread = {crawl: key for crawl, key in keys.items() if key and key not in self._known}
        if unread:
            files = [file for crawl in unread for file in attempts[crawl]]
            with self._home.duckdb() as db:
                rows = db.execute(f"""
                    SELECT crawl, body_file, sum(body_length)
                    FROM {source(self._home.lake, ATTEMPTS, files)}
                    WHERE body_file IS DISTINCT FROM warc_file AND body_file NOT NULL
                    GROUP BY ALL""").fetchall()
            self._known |= {key: {} for key in unread.values()}
            for crawl, path, size in rows:
                self._known[unread[crawl]][path] = size
        return {crawl: self._known.get(key, {}) for crawl, key in keys.items()}


class Inventory:
    """One reading of the ledger. `take` changes only this copy."""

    def __init__(self, home: Home, references: References) -> None:
        ledger = home.ledger
        self._references = references
        self._files: dict[str, list[File]] = defaultdict(list)
        with ledger.read():
            self.now = ledger.now()
            self.crawls = ledger.crawls.all()[::-1]  # oldest first
            self.busy = ledger.space.busy_crawls(home.liveness.living())
            self._chosen = ledger.space.pins()
            for file in ledger.files.live():
                self._files[file.crawl].append(file)
        self.busy |= {crawl.crawl for crawl in self.crawls if crawl.finished_at is None}
        self._evicted = {crawl.crawl: crawl.evicted for crawl in self.crawls}
        self.used = sum(file.bytes for files in self._files.values() for file in files)
        self.expired: set[str] = set()  # past their retention, so their archives are closed
        self.jobs: dict[str, list[Crawl]] = defaultdict(list)
        for crawl in self.crawls:
            self.jobs[crawl.job].append(crawl)
        self._holders: dict[str, dict[str, dict[str, int]]] = {}

    def _holders_in(self, job: str) -> dict[str, dict[str, int]]:
        """For each archive, the kept crawls that point into it, and at how many bytes."""
        if job not in self._holders:
            holders = self._holders[job] = defaultdict(dict)
            ended = {
                crawl.crawl: [f for f in self._files[crawl.crawl] if f.kind == ATTEMPTS.name]
                for crawl in self.jobs[job]
                if crawl.finished_at is not None and not self._evicted[crawl.crawl]
            }
            # A crawl at work may yet point into any archive that it took validators from.
            for name in self.busy.intersection(crawl.crawl for crawl in self.jobs[job]):
                for path in self._chosen.get(name, ()):
                    holders[path][name] = -1
            for name, sizes in self._references.of(ended).items():
                for path, size in sizes.items():
                    holders[path][name] = size
        return self._holders[job]

    def _release(self, job: str) -> tuple[list[File], list[str]]:
        """The archives of the job's evicted crawls that can go, and those to be closed."""
        free, closing = [], []
        for name in (crawl.crawl for crawl in self.jobs[job]):
            files = self._files[name] if self._evicted[name] else []
            for file in [file for file in files if file.kind in BODY_KINDS]:
                sizes = self._holders_in(job)[file.path].values()
                if not sizes:
                    free.append(file)
                    files.remove(file)
                elif file.kind == WARC and (
                    name in self.expired or 0 <= max(sizes) < file.bytes * MIN_USED_SHARE
                ):
                    closing.append(file.path)
                    files[files.index(file)] = replace(file, kind=CLOSED_WARC)
        return free, closing

    def _counted(self, victim: Victim) -> Victim:
        self.used -= victim.bytes
        return victim

    def take(self, crawl: Crawl, part: Part, reason: str) -> list[Victim]:
        """Unless that part has gone. With it go the older archives that it was the last to pin."""
        name, tables = crawl.crawl, []
        if self._evicted[name] in (part, "tables"):
            return []
        for holders in self._holders_in(crawl.job).values():
            holders.pop(name, None)
        self._evicted[name] = part
        if part == "tables":
            staying = (*BODY_KINDS, *HISTORY_KINDS)
            tables = [file for file in self._files[name] if file.kind not in staying]
            self._files[name] = [file for file in self._files[name] if file.kind in staying]
        free, closing = self._release(crawl.job)
        return [self._counted(Victim(name, part, reason, tables + free, closing))]

    def take_leftovers(self, job: str) -> list[Victim]:
        """Archives that were pinned when their crawl was evicted."""
        free, closing = self._release(job)
        victims = [Victim(file.crawl, "leftovers", "unpinned", [file]) for file in free]
        victims += [Victim("", "leftovers", "closed", [], closing)] if closing else []
        return list(map(self._counted, victims))

    def take_history(self, kinds: tuple[str, ...]) -> list[Victim]:
        """Of the crawls whose tables have gone, or that have left the ledger."""
        victims = []
        for name, files in self._files.items():
            named = [file for file in files if file.kind in kinds]
            if named and self._evicted.get(name, "tables") == "tables":
                victims.append(self._counted(Victim(name, "history", "named", named)))
        return victims
