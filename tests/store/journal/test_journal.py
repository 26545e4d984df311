import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import pytest

from crawl_assets.engine.lifecycle import gather_seeds, request_crawl, take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal import events
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.tables import journal as table
from crawl_assets.store.tables.store import MERGE_AT
from tests.support import needs
from tests.support.crawler import CRAWL, page, wait_until
from tests.support.journal import dagster_runs
from tests.support.server import Reply

DOCS = (Path(__file__).parents[3] / "docs" / "operating.md").read_text()
ITEMS = {"page": {"fields": {"title": {"css": "h1"}}}}
PROMISED = """ts event run pipeline crawl level shard phase name status error rows bytes warc_bytes
    html_bytes md_bytes parquet_bytes fetch_s extract_s convert_s export_s publish_s done total
    committed skipped failed inflight fetch_failed rate_per_hour eta_s elapsed_s free_disk_bytes
    rss_bytes"""


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def crawl_in_process(crawler, *start, sink=None, **keys):
    job = load_job(crawler.job_file(*start, **keys))
    with open_home(crawler.home) as home:
        name = request_crawl(home, job, gather_seeds(job, print), owned=True).crawl
        journal, lines = open_journal(home, name, "crawl", name), []
        journal.sinks += [lines.append, sink or (lambda _: None)]
        run_crawl(home, take_crawl(home, name), journal)
    return lines


def in_snapshot(crawler, query):
    """Stock DuckDB, with none of this program."""
    if not (crawler.home / "crawl.duckdb").exists():
        return []
    with duckdb.connect(str(crawler.home / "crawl.duckdb"), read_only=True) as db:
        return db.sql(query).fetchall()


@pytest.mark.slow
def test_stderr_the_file_the_command_the_table_and_dagster_hold_the_same_lines(crawler, serve):
    site = serve({"/": page("/a", "/b"), "/a": page(), "/b": page()})
    (crawler.folder / "seeds.txt").write_text(f"{site.url()}\nnot a url\n")
    (file := crawler.folder / "journal.jsonl").write_text('{"cut": "sh')
    job = crawler.job_file(
        site.url(),
        start_file="seeds.txt",
        items=ITEMS,
        documents=True,
        frontier={"max_pages": 2},
        exports=[{"item": "page", "format": "csv", "to": "out.csv"}],
    )
    lines = parsed(crawler.cli("run", job, "--journal", file, "--progress", "json").stderr)

    start, end = lines[0], lines[-1]
    assert parsed(file.read_text().partition("\n")[2]) == lines
    assert parsed(crawler.cli("journal", start["crawl"]).stdout) == lines
    assert dagster_runs(crawler.home)[start["run"]].lines == lines
    assert in_snapshot(crawler, "SELECT count(*) FROM journal") == [(len(lines),)]
    assert set(PROMISED.split()) <= {field for line in lines for field in line}
    assert set(PROMISED.split()) <= {row[0] for row in crawler.sql("DESCRIBE journal")}
    assert all(re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", line["ts"]) for line in lines)
    assert (start["event"], end["event"], end["stopped_by"]) == ("start", "end", "max_pages")
    assert (end["done"], end["rows"], end["committed"], end["status"]) == (2, 2, 2, "ok")
    assert 0 < end["convert_s"] <= sum(x["extract_s"] for x in lines if x["event"] == "shard")
    items = {Path(line["name"]).name: line for line in lines if line["event"] == "item"}
    assert "seeds.txt:2" in items["seeds"]["error"]
    assert items["page"]["rows"] == items["out.csv"]["rows"] == 2
    assert "no crawl or job named" in crawler.cli("journal", "unknown", exits=2).stderr


@pytest.mark.slow
def test_a_run_is_in_the_table_while_it_works_and_is_ended_there_once_killed(crawler, serve):
    site = serve({"/": page("/slow"), "/slow": Reply(page(), delay=600)})
    job = crawler.job_file(site.url(), fetch={"timeout": 600})
    process = crawler.start("run", job, "--progress", "none")
    wait_until(lambda: "/slow" in site.paths())
    wait_until(lambda: in_snapshot(crawler, "SELECT 1 FROM journal WHERE event = 'shard'"))
    ends = "SELECT status, error, done FROM journal WHERE event = 'end'"
    assert crawler.sql(ends) == []
    process.send_signal(signal.SIGKILL)
    assert process.communicate() == ("", "")
    assert crawler.sql(ends) == crawler.sql(ends) == [("failed", table.KILLED, 1)]


def test_a_dead_host_fails_urls_and_no_shard(crawler, serve):
    site = serve({"/": page("/broken"), "/broken": Reply(status=500)})
    end = crawl_in_process(crawler, site.url(), fetch={"retries": 0})[-1]
    assert (end["fetch_failed"], end["failed"], end["committed"]) == (1, 0, 2)


def test_ticks_come_while_a_request_is_out_and_the_slow_shard_stands_out(
    crawler, serve, monkeypatch
):
    monkeypatch.setattr(events, "TICK_SECONDS", 0.05)
    released = threading.Event()
    quick = serve({"/": page()}, host="127.0.0.1")
    slow = serve({"/": lambda _: released.wait(120) and Reply(page(), delay=0.3)}, host="127.0.0.2")

    def release(line):
        if line["event"] == "tick" and (line["done"], line["inflight"]) == (1, 1):
            released.set()

    keys = {"frontier": {"max_depth": 0}, "fetch": {"timeout": 600}}
    lines = crawl_in_process(crawler, quick.url(), slow.url(), sink=release, **keys)
    assert released.is_set() and lines[-1]["event"] == "end"
    hosts = crawler.sql(
        "SELECT host, fetch_s FROM journal JOIN pages USING (level, shard) ORDER BY host"
    )
    assert hosts[1][1] - hosts[0][1] > 0.25


def test_many_lines_from_two_writers_end_in_few_files_with_none_lost_or_doubled(
    crawler, monkeypatch
):
    monkeypatch.setattr(table, "MOVE_AT", 2)

    def write(run):
        with open_home(crawler.home) as home:
            journal = open_journal(home, run, "test")
            for number in range(40):
                journal.emit("item", rows=number)

    writers = [threading.Thread(target=write, args=(run,)) for run in "ab"]
    for step in (threading.Thread.start, threading.Thread.join):
        for writer in writers:
            step(writer)
    found = crawler.sql("SELECT run, rows FROM journal ORDER BY ALL")
    assert found == [(run, number) for run in "ab" for number in range(40)]
    with open_home(crawler.home) as home:
        assert 0 < len(home.ledger.files.live()) <= MERGE_AT
        assert home.ledger.journal.length() < 4


@pytest.mark.parametrize("move_at", [1, 500])
def test_any_text_stays_text(crawler, monkeypatch, move_at):
    monkeypatch.setattr(table, "MOVE_AT", move_at)
    text = "it's \"'); DROP VIEW journal; --\n\\ \x00 \u2028 é 🕸"
    with open_home(crawler.home) as home:
        journal = open_journal(home, "run", "test")
        for error in (text, "\udcff", "x" * 9999):
            journal.emit("item", error=error, rows="many", unknown=[1])
    errors = {error for (error,) in crawler.sql("SELECT error FROM journal")}
    assert errors == {text, "\\udcff", "x" * events.MAX_TEXT_CHARACTERS}


@pytest.mark.services
def test_the_recipes_in_the_docs_find_the_failed_and_the_slow_shard(crawler):
    needs.program("jq")
    with open_home(crawler.home) as home:
        for night, rate in enumerate([900, 1000, 1100, 100, None]):
            journal = open_journal(home, f"run{night}", "crawl", f"news.{night}")
            with journal.running():
                journal.emit("shard", level=0, shard=1, status="ok", rate_per_hour=50, fetch_s=2)
                facts = {"status": "ok", "fetch_s": 1000 / rate} if rate else {"status": "failed"}
                journal.emit("shard", level=0, shard=2, rate_per_hour=rate, **facts)
    which, times = map(crawler.sql, re.findall(r"```sql\n(.*?)```", DOCS, re.DOTALL))
    assert [row[1:5] for row in which] == [("news.3", 0, 2, "ok"), ("news.4", 0, 2, "failed")]
    assert len(times) == 5

    def shell(command):
        env = crawler.env | {"PATH": f"{Path(CRAWL).parent}:{os.environ['PATH']}"}
        return parsed(subprocess.check_output(command, shell=True, env=env, text=True))

    (failed,) = map(shell, re.findall(r"(?m)^crawl journal .*", DOCS))
    assert [(line["crawl"], line["shard"]) for line in failed] == [("news.4", 2)]


def test_the_table_is_served_without_dagster(crawler):
    with open_home(crawler.home) as home, open_journal(home, "run", "test").running():
        pass
    script = "import sys; sys.modules['dagster'] = None;"
    script += "from crawl_assets.app.cli.main import main; main()"
    command = [sys.executable, "-c", script, "sql", "SELECT event FROM journal", "-f", "csv"]
    printed = subprocess.check_output(command, env=crawler.env, text=True)
    assert printed.split() == ["event", "start", "end"]


def test_an_assets_own_run_is_in_the_snapshot_even_when_it_fails(crawler, serve):
    import dagster as dg

    from crawl_assets.defs.assets.extract import extracted_records
    from crawl_assets.defs.partitions import LEVELS, SHARDS, cell_partition

    crawl = crawler.run(serve({"/": page()}).url()).crawl
    ((shard,),) = crawler.sql("SELECT shard FROM pages")
    next(crawler.home.rglob("*.warc.gz")).unlink()
    instance = dg.DagsterInstance.ephemeral()
    instance.add_dynamic_partitions(LEVELS.name, [f"{crawl}.L000"])
    instance.add_dynamic_partitions(SHARDS.name, [f"s{shard:02}"])
    run = dg.materialize(
        [extracted_records],
        partition_key=cell_partition(crawl, 0, shard),
        instance=instance,
        raise_on_error=False,
    )
    query = "SELECT run, pipeline, shard, status FROM journal WHERE event = 'shard' ORDER BY ts"
    crawled, extracted = in_snapshot(crawler, query)
    assert crawled[1:] == ("crawl", shard, "ok")
    assert extracted == (run.run_id, "extracted_records", shard, "failed")
