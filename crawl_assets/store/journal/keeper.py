"""Keeping a run's journal in the home, off the path of the work."""

import json
import secrets
import time
from contextlib import ExitStack, suppress

import duckdb
from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.store.home import Home
from crawl_assets.store.journal.events import Journal, Line
from crawl_assets.store.ledger.journal import Writer
from crawl_assets.store.tables.journal import move_to_lake
from crawl_assets.threads import repeating

# A kill loses the lines of this long at most.
WRITE_SECONDS = 0.5
# How old the live numbers may be that the metrics of a whole home show.
STATE_SECONDS = 2.0


def open_journal(home: Home, run: str, pipeline: str, crawl: str | None = None) -> Journal:
    """A journal whose lines reach the `journal` table."""
    journal = Journal(run, pipeline, home.lake.free_bytes, crawl=crawl)
    journal.sinks.append(_Keeper(home, journal, pipeline))
    if crawl:
        name_crawl(home, journal, crawl)
    return journal


def name_crawl(home: Home, journal: Journal, crawl: str) -> None:
    """Every line from now on belongs to this crawl."""
    journal.context["crawl"] = crawl
    journal.on_end.append(lambda: _report_result(home, journal, crawl))


def _report_result(home: Home, journal: Journal, name: str) -> Line:
    """A line for each of the job's items and failed checks, if this run finished the crawl."""
    if "publish" not in journal.progress.seconds:
        return {}
    crawl = home.ledger.crawls.get(name)
    summary = crawl.summary or {}
    for item, rows in summary.get("records", {}).items():
        journal.emit("item", phase="publish", name=item, status="ok", rows=rows)
    for check in summary.get("failed_checks", []):
        journal.emit("item", phase="publish", name="check", status="failed", error=str(check))
    # URLs that were queued, and then cut by a budget, are no longer waited for.
    return {"stopped_by": crawl.stopped_by, "total": journal.progress.done, "eta_s": 0}


class _Keeper:
    """Writes in batches between `start` and `end`, and at once otherwise."""

    def __init__(self, home: Home, journal: Journal, pipeline: str) -> None:
        self._home, self._journal, self._pipeline = home, journal, pipeline
        self._name = secrets.token_hex(8)
        self._waiting: list[str] = []
        self._counted: dict[str, float] = {}
        self._state: Line | None = None  # None outside the run
        self._stated_at = 0.0
        self._writer = ExitStack()

    def __call__(self, line: Line) -> None:
        self._waiting.append(json.dumps(line))
        if line["event"] == "start":
            self._state = line
            self._write()
            self._writer.enter_context(repeating(self._write_if_due, WRITE_SECONDS, "journal"))
        elif line["event"] == "end":
            self._writer.close()
            self._state = None
        if self._state is None:
            self._write()

    def _write_if_due(self) -> None:
        if self._waiting or time.monotonic() - self._stated_at > STATE_SECONDS:
            self._state, self._stated_at = self._journal.state(), time.monotonic()
            self._write()

    def _write(self) -> None:
        lines, counters = self._waiting[:], self._journal.counters()
        gains = {key: value - self._counted.get(key, 0) for key, value in counters.items()}
        ledger = self._home.ledger
        # The work itself meets and reports the same fault. The lines wait for the next try.
        with suppress(SQLAlchemyError, OSError, duckdb.Error):
            owner = self._home.liveness.owner
            with ledger.write():
                ledger.journal.append(lines)
                ledger.journal.count(self._pipeline, gains)
                if self._state:
                    ledger.journal.put_writer(Writer(self._name, owner, self._state))
                else:
                    ledger.journal.remove_writer(self._name)
            del self._waiting[: len(lines)]
            self._counted = counters
            move_to_lake(self._home)
