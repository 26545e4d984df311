"""Crawls, and the levels that have been planned for them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import Annotated, Any

from crawl_assets.errors import InputError, StaleWriterError
from crawl_assets.store.ledger.crawl_options import CrawlOptions, OptionsColumn
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Big, declare

UNFINISHED = ("running", "paused", "failed")

_FEW = 8


@dataclass(frozen=True)
class Crawl:
    crawl: str
    job: str
    version: str
    state: str
    driver: str  # "run": one run has it. "sensors": a run for each group. "caller": for each cell
    options: Annotated[CrawlOptions, OptionsColumn]
    started_at: float
    finished_at: float | None = None
    stopped_by: str | None = None
    error: str | None = None
    summary: dict[str, Any] | None = None
    owner: str | None = None
    epoch: int = 0
    evicted: str | None = None  # "bodies", or "tables" when those have gone as well

    @property
    def is_waiting_for_space(self) -> bool:
        """Paused by nobody's wish, so it goes on by itself."""
        return self.state == "paused" and self.stopped_by in ("disk", "lake_budget")

    @property
    def is_active(self) -> bool:
        return self.state == "running" or self.is_waiting_for_space

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED and self.finished_at is None

    @property
    def health(self) -> str | None:
        """None until it has finished or failed."""
        if self.state == "failed" or (self.summary or {}).get("failed_checks"):
            return "unhealthy"
        return "healthy" if self.state == "done" else None

    @property
    def is_narrowed(self) -> bool:
        """It was given other URLs, or another depth, than its job's."""
        options = self.options
        has_own = options.own_seeds or options.from_targets or options.max_depth is not None
        return has_own or self.driver in ("caller", "import")

    @property
    def partial(self) -> bool:
        """It was not asked to see the whole site, or was ended before it had."""
        is_cut = self.finished_at is not None and self.stopped_by not in (None, "max_depth")
        is_found_so = bool((self.summary or {}).get("partial"))
        return self.is_narrowed or is_cut or is_found_so

    @property
    def wanted_version(self) -> str:
        """The version that its records should have: one applied since it finished, or its own."""
        own, applied = self.options.superseded or (None, "")
        return applied if own == self.version else self.version

    def require_unfinished(self) -> None:
        if not self.is_unfinished:
            raise InputError(f"{self.crawl} has ended ({self.state}), so it cannot be continued.")

    def require_tables(self) -> None:
        if self.evicted == "tables":
            self.require_bodies()

    def require_bodies(self) -> None:
        if self.evicted:
            gone = "bodies" if self.evicted == "bodies" else "bodies and tables"
            raise InputError(
                f"The {gone} of {self.crawl} have been evicted, so this cannot be done. "
                "Nothing was changed. Use a newer crawl, or start one with `crawl run`."
            )


crawls = declare("crawls", Crawl, key="crawl", indexed=("job", "state"))


@dataclass(frozen=True)
class Level:
    crawl: str
    level: int
    planned: Big
    counts: dict[str, Any]
    reported: bool = False  # to Dagster

    @property
    def revision(self) -> int:
        """The number of the crawl's revision that the plan saw."""
        return int(self.counts.get("revision", 0))

    @property
    def is_in_parts(self) -> bool:
        """Groups planned it, each for its own shards."""
        return bool(self.counts.get("in_parts"))

    @property
    def is_last(self) -> bool:
        """A plan of all shards found nothing more to fetch."""
        return not self.planned and not self.is_in_parts


levels = declare("levels", Level, key="crawl level")


class Crawls(Store):
    """`CrawlStates` adds the changes that a row may go through."""

    def free_name(self, job: str) -> str:
        """Call it inside the transaction that adds the crawl."""
        stem = f"{job}.{datetime.fromtimestamp(self.db.now(), UTC):%Y%m%dT%H%M%SZ}"
        name, number = stem, 1
        while self.find(name):
            number += 1
            name = f"{stem}-{number}"
        return name

    def add(self, crawl: Crawl) -> None:
        self.db.insert(crawls, [vars(crawl)])

    def find(self, crawl: str) -> Crawl | None:
        rows = self.db.select(crawls, crawl=crawl)
        return Crawl(**rows[0]._mapping) if rows else None

    def get(self, crawl: str) -> Crawl:
        if found := self.find(crawl):
            return found
        near = get_close_matches(crawl, [known.crawl for known in self.all()], n=1)
        hint = f"Did you mean {near[0]}?" if near else "`crawl status` lists them."
        raise InputError(f"There is no crawl named {crawl!r}. {hint}")

    def named_or_newest(self, name: str | None) -> Crawl:
        """The crawl of that name, or the newest of the job of that name, or the newest of all."""
        if name and "." in name:  # no job's name has a dot
            return self.get(name)
        if found := self.all(job=name, limit=1):
            return found[0]
        if name is None:
            raise InputError("There is no crawl yet. Start one with `crawl run`.")
        raise InputError(f"There is no crawl or job named {name!r}. `crawl status` lists them.")

    def recent(self, job: str, states: Collection[str] = ()) -> Iterator[Crawl]:
        """Newest first. A caller that stops among the first few does not pay for a long history."""
        first = self.all(job=job, states=states, limit=_FEW)
        yield from first
        if len(first) == _FEW:
            given = {crawl.crawl for crawl in first}
            yield from (one for one in self.all(job=job, states=states) if one.crawl not in given)

    def before(self, crawl: Crawl, states: Collection[str] = ()) -> Iterator[Crawl]:
        """Those of its job that started earlier, newest first."""
        return (one for one in self.recent(crawl.job, states) if one.started_at < crawl.started_at)

    def all(
        self, *, job: str | None = None, states: Collection[str] = (), limit: int | None = None
    ) -> list[Crawl]:
        """Newest first."""
        query = crawls.select().order_by(crawls.c.started_at.desc()).limit(limit)
        if job is not None:
            query = query.where(crawls.c.job == job)
        if states:
            query = query.where(crawls.c.state.in_(states))
        return [Crawl(**row._mapping) for row in self.db.rows(query)]

    def active_since(self, moment: float) -> list[Crawl]:
        recent = crawls.c.finished_at.is_(None) | (crawls.c.finished_at >= moment)
        return [Crawl(**row._mapping) for row in self.db.rows(crawls.select().where(recent))]

    def require_epoch(self, crawl: Crawl) -> Crawl:
        """The crawl as it is now, provided that nobody has taken it over."""
        current = self.get(crawl.crawl)
        if current.epoch != crawl.epoch:
            raise StaleWriterError(f"Another process has taken over {crawl.crawl}.")
        return current

    def add_level(self, level: Level) -> None:
        """Commit a plan, unless another planner got there first."""
        with self.db.write():
            if self.level(level.crawl, level.level):
                raise StaleWriterError(f"Level {level.level} of {level.crawl} is already planned.")
            self.db.insert(levels, [vars(level)])

    def put_level(self, level: Level) -> None:
        self.db.upsert(levels, [vars(level)])

    def _levels(self, **equal: Any) -> list[Level]:
        return [Level(**row._mapping) for row in self.db.select(levels, **equal)]

    def levels(self, crawl: str) -> list[Level]:
        return self._levels(crawl=crawl)

    def level(self, crawl: str, level: int) -> Level | None:
        return next(iter(self._levels(crawl=crawl, level=level)), None)

    def last_level(self, crawl: str) -> Level | None:
        query = levels.select().where(levels.c.crawl == crawl).order_by(levels.c.level.desc())
        return next((Level(**row._mapping) for row in self.db.rows(query.limit(1))), None)

    def unreported_levels(self, crawl: str) -> list[Level]:
        return self._levels(crawl=crawl, reported=False)

    def mark_reported(self, level: Level) -> None:
        as_told = {"crawl": level.crawl, "level": level.level, "planned": level.planned}
        self.db.update(levels, as_told, reported=True)
