"""Alerts for a job's own conditions on what a crawl found changed."""

from typing import Any

import duckdb

from crawl_assets.errors import CrawlError
from crawl_assets.export.queries import plain_message
from crawl_assets.jobs.alerts import row_filter
from crawl_assets.store.home import Home
from crawl_assets.store.job_versions import load_version
from crawl_assets.store.ledger.crawls import Crawl
from crawl_assets.store.ledger.outbox import Message
from crawl_assets.store.tables.views import open_tables
from crawl_assets.store.warehouse import dict_rows

ROWS_SENT, ROWS_IN_TEXT = 100, 10
VALUE_SENT, VALUE_IN_TEXT = 1000, 120  # characters
_VALUES = ("old", "new", "old_text", "new_text")


def _brief(value: str | None) -> str:
    text = " ".join((value or "nothing").split())
    return text if len(text) <= VALUE_IN_TEXT else f"{text[:VALUE_IN_TEXT]}…"


def _line(row: dict[str, Any]) -> str:
    what = f"{row['kind']} {_brief(row['new'] or row['old'])}"
    if row["old_text"] or row["new_text"]:  # which say more than a page's two hashes
        what = f"{_brief(row['old_text'])} → {_brief(row['new_text'])}"
    elif row["field"]:
        what = f"{row['field']} {_brief(row['old'])} → {_brief(row['new'])}"
    return f"{what}  {row['url']}"


def _alert(home: Home, crawl: Crawl, name: str, condition: str) -> dict[str, Any] | None:
    values = ", ".join(f"{column}[:{VALUE_SENT}] AS {column}" for column in _VALUES)
    query = f"""
        SELECT item, key, url, kind, field, {values}, count(*) OVER () AS count
        FROM (FROM changes WHERE {row_filter(condition)})
        ORDER BY url, key, field LIMIT {ROWS_SENT}"""
    try:
        with open_tables(home, crawl.crawl, query="changes") as db:
            rows = dict_rows(db, query)
    except (duckdb.Error, CrawlError) as error:  # a damaged file must not hold up other alerts
        text = f"{crawl.crawl} could not be checked for {name}: {plain_message(error)}"
        return {"event": "condition.failed", "text": text}
    if not rows:
        return None
    (count,) = {row.pop("count") for row in rows}
    lines = [f"{crawl.job}: {name} ({count:,})", *map(_line, rows[:ROWS_IN_TEXT])]
    if count > ROWS_IN_TEXT:
        lines.append(f"and {count - ROWS_IN_TEXT:,} more, in the table changes of {crawl.crawl}")
    return {"event": "changes.matched", "text": "\n".join(lines), "count": count, "changes": rows}


def queue_changes(home: Home, crawl: Crawl) -> None:
    """Each condition is asked once for a crawl, and gives one alert for all the rows it meets."""
    outbox, conditions = home.ledger.outbox, load_version(home.ledger, crawl.version).alerts.when
    asked = Message(f"conditions:{crawl.crawl}", "mark", crawl.crawl, {}, state="sent")
    if not conditions or outbox.has(asked.key):
        return
    found = {name: _alert(home, crawl, name, condition) for name, condition in conditions.items()}
    with home.ledger.write():
        for name, facts in found.items():
            if facts:
                key = f"{crawl.crawl}:{name}"
                outbox.alert(key, crawl=crawl.crawl, job=crawl.job, name=name, **facts)
        outbox.add(asked)
