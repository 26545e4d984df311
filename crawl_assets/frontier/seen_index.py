"""Looking URLs up in the large files of the seen table, which it would take too long to read.

Each such file gets a copy on the local disk, of 29 bytes a URL, sorted by the hash of the key. The
copies belong to one connection and go with it, so no stored data depends on DuckDB's hash.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.stored import SEEN

# Joins and groups work on 128 bits of a key's hash, which stay in memory where its text would not.
ID = "hash(key) AS id_a, hash('#' || key) AS id_b"
# A smaller file is read about as quickly as it is searched.
INDEXED_ROWS = 50_000
# A copy is cut into parts, and only one at a time is mapped into memory. DuckDB gives no batch as
# large as a part.
BATCH_ROWS, PART_BATCHES = 2**16, 16
_COLUMNS = f"{ID}, depth, reason, level"
_REASON = 3  # its place among them

Ids = NDArray[np.uint64]


class _Part:
    """Rows in the order of `id_a`, whose range is cut into as many equal buckets as there are rows.

    The column `end` says where each bucket ends. A binary search would take ten times the reads.
    """

    def __init__(self, path: Path, rows: pa.RecordBatch) -> None:
        ids = rows["id_a"].to_numpy()
        self.path, self._first, self._last = path, ids[0], ids[-1]
        self._width = (self._last - self._first) // len(ids) + 1
        ends = np.bincount(self._buckets(ids), minlength=len(ids)).cumsum(dtype=np.int32)
        reasons = rows["reason"].dictionary_encode().cast(pa.dictionary(pa.int8(), pa.string()))
        rows = rows.set_column(_REASON, "reason", reasons).append_column("end", pa.array(ends))
        with pa.ipc.new_file(str(path), rows.schema) as writer:
            writer.write_batch(rows)

    def _buckets(self, ids: Ids) -> NDArray[np.intp]:
        return ((ids - self._first) // self._width).astype(np.intp)

    def rows_of(self, ids: Ids) -> Iterator[pa.RecordBatch]:
        """`ids` are sorted and distinct. One of them may have several rows."""
        ids = ids[ids.searchsorted(self._first) : ids.searchsorted(self._last, "right")]
        if not len(ids):
            return
        with pa.memory_map(str(self.path)) as mapped:
            rows = pa.ipc.open_file(mapped).get_batch(0)
            buckets, ends = self._buckets(ids), rows["end"].to_numpy()
            counts = ends[buckets] - np.where(buckets, ends[buckets - 1], 0)
            places = np.repeat(ends[buckets] - counts.cumsum(), counts) + np.arange(counts.sum())
            places = places[rows["id_a"].to_numpy()[places] == np.repeat(ids, counts)]
            if len(places):
                found = rows.drop_columns("end").take(places)
                # The dictionary lies in the mapped file, and would keep it in memory.
                yield found.set_column(_REASON, "reason", found["reason"].dictionary_decode())


class SeenIndex:
    """One for each crawl in a process."""

    is_lasting = True

    def __init__(self, store: CrawlStore, level: int) -> None:
        self._store, self._db = store, store.db
        self._first_level = level
        self._parts: dict[str, list[_Part]] = {}  # by the path of a file in the lake

    def decisions(self, files: Sequence[File], keyed: str, level: int) -> str:
        """A query for at least those rows of `files` whose key is in `keyed`, until the next call.

        Sorting a file costs more than reading it, so a process that works on one level reads.
        """
        is_lasting = level != self._first_level
        large = [file for file in files if is_lasting and file.rows >= INDEXED_ROWS]
        small = [file for file in files if file not in large]
        for path in self._parts.keys() - {file.path for file in large}:
            shutil.rmtree(self._parts.pop(path)[0].path.parent)
        rows = f"SELECT {_COLUMNS} FROM {self._store.over(SEEN, small)}"
        if not large:
            return rows
        for file in large:
            if file.path not in self._parts:
                self._parts[file.path] = self._sort(file)
        self._db.execute(f"CREATE OR REPLACE TEMP TABLE looked_up AS {rows} LIMIT 0")
        wanted = f"SELECT DISTINCT hash(key) AS id FROM {keyed} ORDER BY id"
        ids = np.asarray(self._db.execute(wanted).fetchnumpy()["id"], np.uint64)
        for parts in self._parts.values():
            if found := [batch for part in parts for batch in part.rows_of(ids)]:
                self._db.from_arrow(pa.Table.from_batches(found)).insert_into("looked_up")
        return f"{rows} UNION ALL FROM looked_up"

    def _sort(self, file: File) -> list[_Part]:
        ((spill,),) = self._db.execute("SELECT current_setting('temp_directory')").fetchall()
        folder = Path(tempfile.mkdtemp(dir=spill))
        query = f"SELECT {_COLUMNS} FROM {self._store.over(SEEN, [file])} ORDER BY id_a"
        batches = self._db.sql(query).to_arrow_reader(BATCH_ROWS)
        parts: list[_Part] = []
        while some := list(islice(batches, PART_BATCHES)):
            parts.append(_Part(folder / f"{len(parts)}.arrow", pa.concat_batches(some)))
        return parts
