"""What this program writes for DuckDB opens in a real DuckDB 1.4."""

import json
import subprocess
import sys

import pytest

from crawl_assets.store.home import open_home
from crawl_assets.store.tables.snapshot import publish_snapshot
from tests.compat.make_home import HOMES, command, unpack
from tests.support.needs import SERVICES, missing

pytestmark = pytest.mark.services

READ_ALL = """
import duckdb, json, sys
db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute(f"SET TimeZone = 'UTC'; ATTACH '{sys.argv[1]}' AS lake (READ_ONLY)")
found = {}
for schema, name in db.sql(
    "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'lake'"
).fetchall():
    try:
        rows = db.sql(f'SELECT COLUMNS(*)::VARCHAR FROM lake."{schema}"."{name}"').fetchall()
        found[f"{schema}.{name}"] = sorted(map(repr, rows))
    except duckdb.Error as error:
        sys.exit(f"{schema}.{name}: {error}")
print(json.dumps([duckdb.__version__, found]))
"""


def read_with(python, path):
    done = subprocess.run([python, "-c", READ_ALL, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def read_by_both(path):
    python = SERVICES / "duckdb/bin/python"
    if not python.exists():
        missing("DuckDB 1.4 is not installed")
    version, tables = read_with(python, path)
    assert version.startswith("1.4.")
    assert tables == read_with(sys.executable, path)[1]
    return tables


def test_every_view_and_an_export_give_the_same_rows_in_the_oldest_duckdb(crawler):
    # This home has rows in most tables, and a paused crawl, whose views are the most involved.
    unpack(HOMES / "0.1.0.tar.xz", crawler.folder)
    with open_home(crawler.home) as home:
        publish_snapshot(home)
    views = read_by_both(crawler.home / "crawl.duckdb")
    for name in ("main.urls", "main.entities", "main.changes", "shop.product_latest"):
        assert views[name], name

    target = crawler.folder / "out.duckdb"
    command("export", "--query", "FROM shop.product", "--to", target)
    (rows,) = read_by_both(target).values()
    assert len(rows) == len(views["shop.product"])
