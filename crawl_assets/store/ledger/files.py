"""The lake's committed files. A file that is not named here does not exist for readers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa

from crawl_assets.errors import StaleWriterError
from crawl_assets.store.ledger.database import Store
from crawl_assets.store.ledger.declare import Big, Numbers, declare


@dataclass(frozen=True)
class File:
    path: str
    crawl: str
    kind: str  # "warc", or the name of the table whose rows it holds
    level: int | None  # None for a file that spans levels
    shard: int | None
    rows: Big
    bytes: Big  # for a WARC, its sealed length
    columns: str | None = None  # JSON, name to type, where the job decides them
    writer: str | None = None  # the owner that may still append to it
    created_at: float = 0
    retired_at: float | None = None
    shards: Numbers | None = None  # of a frontier's file: those whose plans read it. None is all

    @property
    def is_damaged(self) -> bool:
        return self.kind.startswith(DAMAGED_PREFIX)


_BY_PLACE = sa.Index("ix_files_place", "crawl", "kind", "level")
files = declare("files", File, _BY_PLACE, key="path", indexed=["retired_at"])

# Before the kind of a file that is cut or missing, which hides it from every reader.
DAMAGED_PREFIX = "damaged."
# Written as a function, so that the index of retired files is never chosen for it.
IS_LIVE = sa.func.coalesce(files.c.retired_at, 0) == 0
# Built once, since every step of every level asks it.
_COVERING = files.select().where(
    IS_LIVE,
    *(files.c[name] == sa.bindparam(name) for name in ("crawl", "kind")),
    *(
        files.c.level.is_(None)
        | sa.bindparam(name).is_(None)
        | (files.c[name] == sa.bindparam(name))
        for name in ("level", "shard")
    ),
)


@cache
def _live(names: tuple[str, ...], has_kinds: bool) -> sa.Executable:
    query = files.select().where(IS_LIVE, *(files.c[name] == sa.bindparam(name) for name in names))
    return query.where(files.c.kind.in_(sa.bindparam("kinds"))) if has_kinds else query


def _oldest_first(rows: Iterable[sa.Row[Any]]) -> list[File]:
    return sorted((File(*row) for row in rows), key=lambda file: (file.created_at, file.path))


class Files(Store):
    # Raises if this process's files may have been swept as a dead writer's. `Liveness` sets it.
    check_writer = staticmethod(lambda: None)

    def add(self, new: Iterable[File]) -> None:
        """Name new files, or the new length of a growing one."""
        if new := list(new):
            with self.db.write():
                self.check_writer()
                now = self.db.now()
                self.db.upsert(files, [vars(file) | {"created_at": now} for file in new])

    def _where(self, *conditions: Any) -> list[File]:
        return _oldest_first(self.db.rows(files.select().where(*conditions)))

    def find(self, path: str) -> File | None:
        return next(iter(self._where(files.c.path == path)), None)

    def damaged(self) -> list[File]:
        return self._where(IS_LIVE, files.c.kind.startswith(DAMAGED_PREFIX))

    def lengths(self) -> dict[str, int]:
        """Of each live file that nobody is writing. Far cheaper than `live` for a whole lake."""
        query = sa.select(files.c.path, files.c.bytes).where(IS_LIVE, files.c.writer.is_(None))
        return {row[0]: row[1] for row in self.db.rows(query)}

    def names_any(self) -> bool:
        return bool(self.db.rows(sa.select(files.c.path).limit(1)))

    def live(
        self,
        crawl: str | None = None,
        kinds: Collection[str] = (),
        level: int | None = None,
        shard: int | None = None,
    ) -> list[File]:
        """Oldest first. Each argument that is given narrows the list."""
        place = {"crawl": crawl, "level": level, "shard": shard}
        given = {name: value for name, value in place.items() if value is not None}
        query = _live(tuple(given), bool(kinds))
        return _oldest_first(self.db.rows(query, **given, kinds=list(kinds)))

    def of_job(self, job: str, kind: str) -> list[File]:
        """By the names of their crawls, whose rows they may outlive. The newest crawl's last."""
        own = (file for file in self.live(kinds=[kind]) if file.crawl.startswith(f"{job}."))
        return sorted(own, key=lambda file: file.crawl)

    def covering(self, crawl: str, kind: str, level: int | None, shard: int | None) -> list[File]:
        """The live files that may hold rows of a level and shard. None stands for any."""
        place = {"crawl": crawl, "kind": kind, "level": level, "shard": shard}
        return _oldest_first(self.db.rows(_COVERING, **place))

    def spanning(self, crawl: str, kind: str) -> list[File]:
        """The live files that belong to no one level, as compacted ones do."""
        place = (files.c.crawl == crawl, files.c.kind == kind, files.c.level.is_(None))
        return self._where(IS_LIVE, *place)

    def named(self, crawl: str) -> list[File]:
        """Live and retired files alike."""
        return self._where(files.c.crawl == crawl)

    def retire(self, old: Sequence[File]) -> None:
        """Hide files from new readers. Refused if somebody else has replaced one of them."""
        with self.db.write():
            statement = files.update().where(IS_LIVE).values(retired_at=self.db.now())
            if self.db.change_in(statement, files.c.path, [f.path for f in old]) != len(old):
                raise StaleWriterError(f"Another process has changed {old[0].crawl}'s files.")

    def replace(self, old: Sequence[File], new: Iterable[File]) -> None:
        with self.db.write():
            self.retire(old)
            self.add(new)

    def retired_before(self, moment: float) -> list[File]:
        return self._where(files.c.retired_at <= moment)

    def forget(self, gone: Sequence[File]) -> None:
        self.db.change_in(files.delete(), files.c.path, [file.path for file in gone])
