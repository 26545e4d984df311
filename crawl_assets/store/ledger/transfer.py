"""Moving a whole ledger into another, whichever databases hold them."""

import sqlalchemy as sa

from crawl_assets.store.ledger import Ledger
from crawl_assets.store.ledger.cells import cells
from crawl_assets.store.ledger.crawls import crawls, levels
from crawl_assets.store.ledger.database import BATCH
from crawl_assets.store.ledger.declare import metadata
from crawl_assets.store.ledger.files import files
from crawl_assets.store.ledger.hosts import hosts
from crawl_assets.store.ledger.receivers import received
from crawl_assets.store.ledger.settings import settings
from crawl_assets.store.ledger.shards import shards

# What belongs to running processes. Every other table is copied, so a new one cannot be forgotten.
_PASSING_TABLES = (
    *("owners", "nodes", "groups", "host_waiters", "journal_writers", "sessions"),
    *("generations", "offers", "answers"),
)
# A copy must not sign for the original, nor prune its checkpoints.
_PASSING_SETTINGS = (
    *("snapshot_lake", "launcher_started_at", "claims.key", "home.id"),
    *("checkpoint.taker", "checkpoint.schedule"),
)
# Merely opening or serving a home writes these.
_UNPROMPTED_TABLES = ("settings", "shards", "journal_lines", "journal_counters", "removed_crawls")


def _lasting() -> list[sa.Table]:
    return [table for table in metadata.sorted_tables if table.name not in _PASSING_TABLES]


def copy_ledger(source: Ledger, target: Ledger) -> None:
    """In one transaction on each side, and in place of what the target had."""
    with source.read() as reading, target.write() as writing:
        for table in _lasting():
            # JSON goes as text, which keeps its null apart from SQL's.
            kinds = {c.name: sa.Text() if isinstance(c.type, sa.JSON) else c.type for c in table.c}
            plain = sa.table(table.name, *(sa.column(name, kind) for name, kind in kinds.items()))
            columns = (
                sa.cast(c, sa.Text).label(c.name) if isinstance(c.type, sa.JSON) else c
                for c in table.c
            )
            writing.execute(table.delete())
            for rows in reading.execute(sa.select(*columns)).mappings().partitions(BATCH):
                writing.execute(plain.insert().inline(), [dict(row) for row in rows])
            counted = table.autoincrement_column
            if counted is not None and writing.dialect.name == "postgresql":
                sequence = sa.func.pg_get_serial_sequence(table.name, counted.name)
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(counted))))


def leave_behind(copy: Ledger) -> None:
    """Drops from a copy what only its original can use."""
    with copy.write() as connection:
        if connection.dialect.name == "sqlite":  # which would leave the bytes in a free page
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
        copy.change(files.delete().where(files.c.retired_at.is_not(None)))
        copy.change(settings.delete().where(settings.c.name.in_(_PASSING_SETTINGS)))


def advance(copy: Ledger) -> None:
    """Frees all work under new generations, and notes that Dagster has been told of none."""
    with copy.write():
        free = {"owner": None, "reported": "planned", "generation": cells.c.generation + 1}
        copy.change(cells.update().values(free))
        copy.change(crawls.update().values(owner=None, epoch=crawls.c.epoch + 1))
        copy.change(levels.update().values(reported=False))
        copy.change(shards.update().values(generation=shards.c.generation + 1))
        copy.change(files.update().values(writer=None))
        # Whoever held a host may have been asking it until now.
        held = hosts.update().where(hosts.c.owner.is_not(None))
        copy.change(held.values(owner=None, ended_at=copy.now()))


def committed_files(ledger: Ledger, *, damaged_too: bool = False) -> dict[str, int | None]:
    """Every path in the lake that the ledger relies on, with its length where that is recorded."""
    with ledger.read():
        files = (file for file in ledger.files.live() if damaged_too or not file.is_damaged)
        found: dict[str, int | None] = {file.path: file.bytes for file in files}
        return found | {row.path: None for row in ledger.rows(sa.select(received.c.path))}


def filled_tables(ledger: Ledger) -> list[str]:
    """Those that hold something of a user's."""
    return [
        table.name
        for table in _lasting()
        if table.name not in _UNPROMPTED_TABLES and ledger.rows(table.select().limit(1))
    ]
