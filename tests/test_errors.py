import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawl_assets.errors import DiskFullError, for_user

FULL = "/dev/full"


def fill_sqlite():
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("PRAGMA max_page_count = 3; CREATE TABLE t AS SELECT zeroblob(99999)")


@pytest.mark.skipif(not Path(FULL).exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "write",
    [
        lambda: Path(FULL).write_text("x"),
        lambda: duckdb.connect().execute(f"COPY (SELECT 1) TO '{FULL}' (USE_TMP_FILE false)"),
        lambda: pq.write_table(pa.table({"a": [1]}), pa.OSFile(FULL, "w")),
        lambda: pl.DataFrame({"a": [1]}).write_csv(FULL),
        fill_sqlite,
    ],
    ids=["python", "duckdb", "arrow", "polars", "sqlite"],
)
def test_a_full_disk_is_known_whoever_meets_it(write):
    with pytest.raises((OSError, duckdb.Error, sqlite3.Error)) as raised:
        write()
    assert isinstance(for_user(raised.value), DiskFullError)


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("429: API quota exceeded"),
        OSError("s3://lake/a: File too large"),
        duckdb.ConversionException("Could not convert 'No space left on device' to INT32"),
    ],
)
def test_other_errors_with_its_words_are_not_a_full_disk(error):
    assert not isinstance(for_user(error), DiskFullError)
    assert str(error) in str(for_user(error))
