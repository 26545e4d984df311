import sqlite3
from contextlib import closing

import duckdb
import pytest

from crawl_assets.errors import InputError
from tests.support import exporting


@pytest.mark.parametrize(
    ("suffix", "connect"), [("db", sqlite3.connect), ("duckdb", duckdb.connect)]
)
def test_a_database_with_a_table_of_the_users_is_not_replaced(crawled, tmp_path, suffix, connect):
    path = tmp_path / f"shop.{suffix}"
    exporting.export(*crawled, path, item="product")
    exporting.export(*crawled, path, table="pages")
    with closing(connect(path)) as db:
        db.execute("CREATE TABLE notes AS SELECT 'mine' AS text")
        with pytest.raises(InputError, match="it holds notes, which no export of"):
            exporting.export(*crawled, path, table="pages")
    with closing(connect(path)) as db:
        assert db.execute("SELECT text FROM notes").fetchall() == [("mine",)]
