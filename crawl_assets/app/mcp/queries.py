"""SQL from an assistant, which may read the tables and nothing else."""

import json
import threading
from typing import Any

from crawl_assets.errors import InputError
from crawl_assets.export.queries import blaming_query
from crawl_assets.export.values import as_json
from crawl_assets.store.home import Home
from crawl_assets.store.tables.views import open_tables
from crawl_assets.store.warehouse import literal_list

MAX_CHARACTERS = 100_000
QUERY_SECONDS = 60


def read_only(home: Home, query: str, limit: int) -> dict[str, Any]:
    with open_tables(home, query=query) as db, blaming_query():
        db.execute(f"""
            SET allowed_directories = {literal_list(_readable(home))};
            SET enable_external_access = false;
            SET autoload_known_extensions = false;
            SET lock_configuration = true""")
        statements = db.extract_statements(query)
        if [statement.type.name for statement in statements] != ["SELECT"]:
            raise InputError("Give one query that only reads: SELECT, DESCRIBE or SHOW.")
        timer = threading.Timer(QUERY_SECONDS, db.interrupt)
        timer.start()
        try:
            result = db.execute(statements[0])
            columns = [column[0] for column in result.description]
            found = result.fetchmany(limit + 1)
        finally:
            timer.cancel()
    rows, room = [], MAX_CHARACTERS
    for row in found[:limit]:
        if (room := room - len(text := as_json(list(row)))) < 0:
            break
        rows.append(json.loads(text))
    if found and not rows:
        raise InputError(f"One row passes {MAX_CHARACTERS:,} characters. Cut it with substr().")
    return {"columns": columns, "rows": rows, "has_more": len(rows) < len(found)}


def _readable(home: Home) -> list[str]:
    """The folders of the tables' own files: not the archive, the ledger or the secrets."""
    files = (file.path for file in home.ledger.files.live() if file.path.endswith(".parquet"))
    folders = {home.lake.sql_path(path).rpartition("/")[0] + "/" for path in files}
    return sorted(folders)
