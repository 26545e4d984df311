"""The second pass: the chosen captures go into the lake, as levels that are already fetched."""

import os
from collections.abc import Iterator
from contextlib import closing

import pyarrow as pa

from crawl_assets.engine.warc_import.answers import Answer, parse_answer
from crawl_assets.engine.warc_import.spool import BATCH_ROWS, Spool, record_fields, response_record
from crawl_assets.fetch.archive import Archive
from crawl_assets.fetch.counts import COUNTED, CellCounter
from crawl_assets.fetch.task import Row
from crawl_assets.frontier.admit import TARGET_COLUMNS
from crawl_assets.frontier.rules import BARE_HOST
from crawl_assets.store.journal.progress import Progress
from crawl_assets.store.ledger.cells import Cell
from crawl_assets.store.ledger.crawls import Crawl, Level
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import ATTEMPTS, PLANNED, SCOPE, SEEN
from crawl_assets.store.warehouse import literal, scalar
from crawl_assets.web import warc

_BODY = ("body_file", "body_offset", "body_length", "body_id", "body_date", "payload_digest")
_PLACE = ("warc_file", "warc_offset", "warc_length", "bytes", *_BODY)
# Where a capture lies in the lake.
_PLACED = pa.schema([("n", pa.int64()), *map(ATTEMPTS.arrow.field, _PLACE)])
_COPIED = (
    "c.n, c.id, c.url, c.address, c.status, c.spooled_at, c.spooled_bytes, c.bytes, c.body_id, "
    "c.body_date, c.payload_digest, epoch_us(c.started_at) AS started_at"
)


class Loader:
    def __init__(self, spool: Spool, store: CrawlStore, progress: Progress) -> None:
        self._spool, self._store, self._progress = spool, store, progress
        self._db = spool.db
        self._archive = Archive(store, obeyed_robots=False)

    def load(self, crawl: Crawl) -> None:
        """One transaction names everything, so no crawl ever holds a part of the files."""
        ledger = self._store.ledger
        with closing(self._archive):
            self._copy()
            archives = self._archive.seal()
            levels, cells, files = self._write_tables()
            self._progress.check()
            with ledger.write():
                ledger.crawls.require_epoch(crawl)
                for level in levels:
                    ledger.crawls.add_level(level)
                ledger.cells.add(cells)
                ledger.files.add([*archives, *files])
            self._archive.sealed(archives)

    def _batches(self, query: str) -> Iterator[list[Row]]:
        with self._db.cursor() as cursor:
            for batch in cursor.sql(query).to_arrow_reader(BATCH_ROWS):
                yield batch.to_pylist()

    def _spooled(self, offset: int, length: int) -> bytes:
        return os.pread(self._spool.file.fileno(), length, offset)

    def _copy(self) -> None:
        self._db.from_arrow(_PLACED.empty_table()).create("placed")
        bodies = f"""
            SELECT {_COPIED} FROM captures c
            WHERE NOT is_revisit AND spooled_at IS NOT NULL AND n IN (
                SELECT n FROM chosen UNION SELECT original FROM originals SEMI JOIN chosen USING (n)
            ) ORDER BY n"""
        revisits = f"""
            SELECT {_COPIED}, struct_pack(
                o.url, o.status, o.spooled_at, o.spooled_bytes, o.bytes,
                {", ".join(f"p.{name}" for name in _BODY)}
            ) AS original
            FROM chosen c JOIN originals USING (n) JOIN captures o ON o.n = originals.original
            JOIN placed p ON p.n = o.n ORDER BY c.n"""
        for query in (bodies, revisits):
            for rows in self._batches(query):
                for row in rows:
                    self._progress.check()
                    record = self._spooled(row["spooled_at"], row["spooled_bytes"])
                    if "original" in row:
                        record = self._revisit(row, record, row["original"])
                    self._archive.append(b"", record, row)
                    self._progress.counts["warc_bytes"] += len(record)
                self._db.from_arrow(pa.Table.from_pylist(rows, _PLACED)).insert_into("placed")

    def _revisit(self, row: Row, head: bytes, original: Row) -> bytes:
        """The stages know a revisit only as an unchanged 200. Any other becomes a response."""
        is_unchanged = original["status"] == 200 and row["status"] in (200, 304)
        if head and row["status"] == 304 and is_unchanged:
            block = head
        else:
            stored = warc.read_response(
                self._spooled(original["spooled_at"], original["spooled_bytes"])
            )
            answer = parse_answer(head) if head else Answer(stored.status, "", stored.headers, b"")
            answer.drop("content-encoding")
            answer.headers += [pair for pair in stored.headers if pair[0] == "content-encoding"]
            answer.body = stored.payload
            if not is_unchanged:
                return response_record(row, answer)
            block = answer.head(len(answer.body))
        fields = record_fields(row, original["payload_digest"]) + (
            f"WARC-Profile: {warc.REVISIT_PROFILES[row['status']]}\r\n"
            f"WARC-Refers-To: {original['body_id']}\r\n"
            f"WARC-Refers-To-Target-URI: {original['url']}\r\n"
            f"WARC-Refers-To-Date: {original['body_date']}\r\n"
        )
        row.update({name: original[name] for name in _BODY})
        row["bytes"] = 0 if row["status"] == 304 else original["bytes"]
        return warc.write_record("revisit", fields, block)

    def _write_tables(self) -> tuple[list[Level], list[Cell], list[File]]:
        store, db, crawl = self._store, self._db, literal(self._store.crawl)
        placed = ", ".join(f"p.{name} AS {name}" for name in _PLACE)
        db.execute(f"""
            CREATE TABLE attempts AS
            SELECT c.* REPLACE ({crawl} AS crawl, {placed})
            FROM chosen c LEFT JOIN placed p USING (n) ORDER BY level, shard, n""")
        hosts = f"SELECT DISTINCT {BARE_HOST} AS host, NULL AS folder FROM decided"
        files = [store.write_query(SCOPE, hosts, 0)]
        levels, cells = [], []
        for level in range(scalar(db, "SELECT max(level) FROM attempts") + 1):
            targets = f"FROM attempts WHERE level = {level} AND final AND kind != 'robots'"
            seen = f"SELECT {TARGET_COLUMNS}, NULL::VARCHAR AS reason {targets}"
            if level == 0:
                seen += f" UNION ALL SELECT {TARGET_COLUMNS}, reason FROM decided WHERE reason > ''"
            seen = f"SELECT {crawl} AS crawl, {level} AS level, * FROM ({seen})"
            files.append(decided := store.write_query(SEEN, seen, level))
            rows = f"SELECT *, 'seed' AS charge, NULL AS as_of {targets}"
            planned = store.write_query(PLANNED, rows, level)
            counts = {"limits": [], "decided": decided.rows, "queued": 0, "carried": 0}
            levels.append(Level(store.crawl, level, planned.rows, counts | {"totals": {}}))
            files.append(planned)
            sizes = f"""
                SELECT shard, count(*) FILTER (final AND kind != 'robots')
                FROM attempts WHERE level = {level} GROUP BY shard"""
            for shard, size in db.execute(sizes).fetchall():
                own = f"FROM attempts WHERE level = {level} AND shard = {shard}"
                files.append(store.write_query(ATTEMPTS, own, level, shard))
                counter = CellCounter()
                for batch in self._batches(f"SELECT {', '.join(COUNTED)} {own}"):
                    counter.add(batch)
                fetched = counter.counts(size)
                cells.append(Cell(store.crawl, level, shard, size, "fetched", fetch_counts=fetched))
        return levels, cells, files
