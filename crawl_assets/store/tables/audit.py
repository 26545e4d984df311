"""The `audit` table, whose rows are all in the ledger."""

import json

from crawl_assets.store.ledger import Ledger
from crawl_assets.store.tables.columns import BIGINT, TEXT, TIME, Column, Table
from crawl_assets.store.tables.sources import given_rows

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
    entries = reversed(ledger.audit.entries())
    rows = [vars(entry) | {"details": json.dumps(entry.details)} for entry in entries]
    return given_rows(rows, AUDIT.types)
