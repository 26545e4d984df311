"""The `journal` table. Its newest lines are in the ledger, and the rest in a few Parquet files."""

import json
from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from crawl_assets.errors import StaleWriterError
from crawl_assets.store.home import Home
from crawl_assets.store.tables.columns import BIGINT, DOUBLE, INT, TEXT, TIME, Column, Table
from crawl_assets.store.tables.sources import source
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.store.tables.sweep import sweep_crawl
from crawl_assets.store.warehouse import literal

# The ledger files them as a crawl's, under a name that no crawl can have.
FILED_UNDER = "_journal"
# Lines in the ledger are spelled out in the view, so they move to the lake at this count.
MOVE_AT = 500
KILLED = "Its process was killed."

JOURNAL = Table(
    "journal",
    "A line of the journal: one thing that a run did.",
    (
        Column("ts", TIME, "When, to the millisecond."),
        Column("event", TEXT, "start, phase, shard, item, tick or end."),
        Column("run", TEXT, "The id of the Dagster run."),
        Column("pipeline", TEXT, "The command or asset: crawl, backfill, fetched_bodies…"),
        Column("crawl", TEXT, "The crawl."),
        Column("level", INT, "The level."),
        Column("shard", INT, "The shard."),
        Column("phase", TEXT, "plan, fetch, extract, publish or export; or read or load."),
        Column("name", TEXT, "What an item line is about: a table, a file, a limit or `seeds`."),
        Column("status", TEXT, "ok, failed or skipped."),
        Column("error", TEXT, "What went wrong, or why it was skipped."),
        Column("stopped_by", TEXT, "The limit that cut the crawl short."),
        Column("rows", BIGINT, "Records extracted, or rows exported."),
        Column("bytes", BIGINT, "Bodies as received, or the size of an export."),
        Column("warc_bytes", BIGINT, "Responses as archived."),
        Column("html_bytes", BIGINT, "Pages as read by extraction."),
        Column("md_bytes", BIGINT, "Markdown made."),
        Column("parquet_bytes", BIGINT, "Parquet written by extraction."),
        Column("plan_s", DOUBLE, "Seconds spent planning."),
        Column("fetch_s", DOUBLE, "Seconds spent fetching. For a shard: until its last answer."),
        Column("extract_s", DOUBLE, "Seconds spent extracting. For a shard: summed over cores."),
        Column("convert_s", DOUBLE, "Seconds spent making Markdown, summed over cores."),
        Column("export_s", DOUBLE, "Seconds spent writing exports."),
        Column("publish_s", DOUBLE, "Seconds spent compacting the crawl's tables."),
        Column("done", BIGINT, "URLs with a final outcome."),
        Column("total", BIGINT, "URLs admitted so far."),
        Column("committed", BIGINT, "Units of work (cells) that were committed."),
        Column("skipped", BIGINT, "Units of work that were left, as when the run was stopped."),
        Column("failed", BIGINT, "Units of work that failed. A dead host fails none."),
        Column("inflight", INT, "Requests in flight."),
        Column("fetch_failed", BIGINT, "URLs that failed."),
        Column("rate_per_hour", DOUBLE, "URLs an hour: of the run so far, or of the shard."),
        Column("eta_s", DOUBLE, "Seconds that the rest of `total` would take at that rate."),
        Column("elapsed_s", DOUBLE, "Seconds that the run, phase or shard has taken."),
        Column("free_disk_bytes", BIGINT, "Free space under the lake."),
        Column("rss_bytes", BIGINT, "Resident memory of the run's processes."),
        Column("number", BIGINT),
        Column("line", TEXT),  # as it was written, with any field that has no column
    ),
)


def _parsed(lines: Mapping[int, str]) -> str:
    """One long literal, since DuckDB takes far longer over a list of values."""
    text = "\n".join(f"{number} {line}" for number, line in lines.items())
    fields = json.dumps({column.name: column.type for column in JOURNAL.public})
    return f"""(
        SELECT unnest(from_json(line, {literal(fields)})), number, line FROM (
            SELECT split_part(entry, ' ', 1)::BIGINT AS number,
                substr(entry, strpos(entry, ' ') + 1) AS line
            FROM unnest(string_split({literal(text)}, chr(10))) AS newest(entry)
        )
    )"""


def journal_rows(home: Home) -> str:
    """SQL for every line so far."""
    with suppress(SQLAlchemyError):  # a full disk must not keep anybody from reading why
        end_killed_runs(home)
    with home.ledger.read():
        files = home.ledger.files.live(FILED_UNDER)
        newest = home.ledger.journal.lines()
    older = source(home.lake, JOURNAL, files)
    return f"({older} UNION ALL BY NAME {_parsed(newest)})" if newest else older


def end_killed_runs(home: Home) -> None:
    """Write the `end` line of each run that could not, from the last that it said."""
    tail = home.ledger.journal
    if not {writer.owner for writer in tail.writers()} - home.liveness.living():
        return
    with home.ledger.write():
        living = home.liveness.living()
        for writer, owner, state in tail.writers():
            if owner not in living:
                line = state | {"event": "end", "status": "failed", "error": KILLED}
                tail.append([json.dumps(line)])
                tail.count(state["pipeline"], {"runs failed": 1})
                tail.remove_writer(writer)


def move_to_lake(home: Home) -> None:
    ledger = home.ledger
    if ledger.journal.length() < MOVE_AT or not (lines := ledger.journal.lines()):
        return
    sweep_crawl(home, FILED_UNDER)
    with home.duckdb() as db, suppress(StaleWriterError):
        store = CrawlStore(home, FILED_UNDER, db)
        file = store.write_query(JOURNAL, f"FROM {_parsed(lines)}")
        with ledger.write():
            ledger.journal.remove(list(lines))
            ledger.files.add([file])
        store.merge_small(JOURNAL, store.files(JOURNAL))
