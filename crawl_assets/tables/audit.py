"""The `audit` table, whose rows are all in the ledger."""

import json

from crawl_assets.tables.columns import BIGINT, DOUBLE, TEXT, TIME, Column, Table
from resources.ledger import Ledger
from resources.warehouse import literal

AUDIT = Table(
    "audit",
    "A change that somebody made by hand, such as draining a shard.",
    (
        Column("id", BIGINT, "Rises with each change."),
        Column("ts", TIME, "When, by the ledger's clock."),
        Column("actor", TEXT, "Who. From the command line, `cli:` and the user's login name."),
        Column("action", TEXT, "What was done, such as `shard.drain`."),
        Column("subject", TEXT, "What it was done to, such as `s03`."),
        Column("reason", TEXT, "Why, in their words."),
        Column("details", TEXT, "A JSON object, such as the state before and after."),
    ),
)


def audit_rows(ledger: Ledger) -> str:
    """One long literal, since DuckDB takes far longer over a list of values."""
    entries = reversed(ledger.audit.entries())
    rows = json.dumps([vars(entry) | {"details": json.dumps(entry.details)} for entry in entries])
    types = json.dumps([AUDIT.types | {"ts": DOUBLE}])
    known = f"SELECT unnest(from_json({literal(rows)}, {literal(types)}), recursive := true)"
    return f"(SELECT * REPLACE (to_timestamp(ts) AS ts) FROM ({known}))"
