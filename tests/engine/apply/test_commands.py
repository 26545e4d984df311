"""`crawl plan`, `crawl apply` and `crawl job`, with what Dagster's UI is told."""

import json
import subprocess
import sys
import threading

import pytest

from crawl_assets.engine.apply import delete
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from tests.support.crawler import page, wait_until

OLD = {"page": {"fields": {"title": "h1"}}}
NEW = {"page": {"fields": {"title": {"css": "h1", "transform": "upper"}}}}

# The UI's own query, for each busy cell. With an argument, that level is materialised first.
ASK = """
import json, os, sys
from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.store.home import home_path, open_home
os.environ["DAGSTER_HOME"] = str(prepare_dagster_home(home_path()))
import dagster as dg
from dagster_graphql.test.utils import define_out_of_process_context, execute_dagster_graphql
from crawl_assets.defs import definitions
from crawl_assets.defs.assets.extract import extracted_records
from crawl_assets.defs.partitions import cell_partition
QUERY = '''query($p: String!) { assetNodeOrError(assetKey: {path: ["extracted_records"]}) {
    ... on AssetNode { staleStatus(partition: $p) staleCauses(partition: $p) { category } } } }'''
with open_home() as home, dg.DagsterInstance.get() as instance:
    cells = home.ledger.cells.of(home.ledger.crawls.all()[0].crawl)
    keys = [cell_partition(c.crawl, c.level, c.shard) for c in cells]
    with define_out_of_process_context(definitions.__file__, "defs", instance) as context:
        def ask():
            view = context.process_context.create_request_context()
            nodes = [execute_dagster_graphql(view, QUERY, {"p": str(k)}).data for k in keys]
            nodes = [node["assetNodeOrError"] for node in nodes]
            return [[n["staleStatus"], *(c["category"] for c in n["staleCauses"])] for n in nodes]
        answers = [ask()]
        for level in sys.argv[1:]:
            dg.materialize([extracted_records], instance=instance, partition_key=keys[int(level)])
            answers.append(ask())
print("answers", json.dumps(answers))
"""
FRESH, STALE = ["FRESH"], ["STALE", "CODE"]


def staleness(crawler, *levels):
    command = [sys.executable, "-c", ASK, *levels]
    done = subprocess.run(command, env=crawler.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.partition("answers ")[2].splitlines()[0])


@pytest.mark.slow
def test_partitions_are_stale_after_an_item_changes_and_fresh_once_extracted(crawler, serve):
    site = serve({"/": page("/a", title="home"), "/a": page(title="a")})
    crawler.cli("run", crawler.job_file(site.url("/"), items=OLD))
    crawler.cli("apply", crawler.job_file(site.url("/"), items=NEW))
    crawler.cli("apply", crawler.job_file(site.url("/"), items=OLD))
    assert staleness(crawler) == [[FRESH, FRESH]]
    job = crawler.job_file(site.url("/"), items=NEW)
    applied = crawler.cli("apply", job).stdout
    assert "costly  items.page.fields.title.transform" in applied
    assert "2 records of 1 finished crawl" in applied and "shows 2 partitions" in applied
    assert staleness(crawler, "1") == [[STALE, STALE], [STALE, FRESH]]
    assert crawler.sql("SELECT title FROM test.page ORDER BY url") == [("home",), ("A",)]
    crawler.cli("extract", job)
    assert staleness(crawler) == [[FRESH, FRESH]]
    assert site.paths() == ["/", "/a"]


@pytest.mark.slow
def test_a_real_crawl_is_planned_for_refused_and_then_changed(crawler, serve):
    gate = threading.Event()
    held = lambda _: gate.wait(300) and page("/a", "/b")  # noqa: E731
    site = serve({"/": page("/hub"), "/hub": held, "/a": page(), "/b": page()})
    keys = {"fetch": {"timeout": 600}, "items": OLD}
    running = crawler.start("run", crawler.job_file(site.url("/"), **keys))
    wait_until(lambda: "/hub" in site.paths())
    keys |= {"scope": {"exclude": ["/b"]}, "items": NEW, "frontier": {"max_pages": 50}}
    job = crawler.job_file(site.url("/"), **keys)
    try:
        planned = crawler.cli("plan", job).stdout
        assert "free    frontier.max_pages" in planned and "costly  scope.exclude" in planned
        assert "1 record of page: needs on_change.records" in planned
        assert "Nothing was changed" in crawler.cli("apply", job, exits=2).stderr
        with open_home() as home, pytest.raises(InputError, match="is running"):
            delete.delete_job(home, "test")
        keys["on_change"] = {"urls": "drop", "records": "extract"}
        crawler.cli("apply", crawler.job_file(site.url("/"), **keys))
    finally:
        gate.set()
    _, errors = running.communicate(timeout=300)
    assert running.returncode == 0 and "Warning" not in errors, errors
    assert site.paths() == ["/", "/hub", "/a"]
    assert crawler.sql("SELECT title, count(*) FROM test.page GROUP BY ALL") == [("PAGE", 3)]


@pytest.mark.slow
def test_deleting_a_job_takes_all_of_it_and_nothing_of_another(crawler, serve):
    url = serve({"/": page()}).url("/")
    crawler.cli("run", crawler.job_file(url, items=OLD))
    crawler.cli("apply", crawler.job_file(url, items=OLD, schedule={"cron": "0 4 * * *"}))
    kept = crawler.run(url, name="test2", items=OLD).crawl
    with open_home() as home:
        for job in ("test", "test2"):
            home.ledger.targets.add(job, [url])
    listed = json.loads(crawler.cli("job", "list", "--format", "json").stdout)
    assert [(j["job"], j["schedule"], j["versions"], j["crawls"]) for j in listed] == [
        ("test", "0 4 * * * UTC", 2, 1),
        ("test2", None, 1, 1),
    ]
    (shown := crawler.folder / "shown.yaml").write_text(crawler.cli("job", "show", "test").stdout)
    assert load_job(shown).schedule.cron == "0 4 * * *"
    assert "Not confirmed" in crawler.cli("job", "delete", "test", input="n\n", exits=2).stderr
    crawler.cli("job", "delete", "test", input="y\n")

    assert crawler.sql("SELECT crawl FROM crawls UNION SELECT crawl FROM test2.page") == [(kept,)]
    folders = {path.name for path in (crawler.home / "lake").glob("crawl=*")}
    assert folders == {f"crawl={kept}", "crawl=test2.current"}
    with open_home() as home:
        assert (home.ledger.jobs.applied(), home.ledger.targets.jobs()) == ({}, ["test2"])
        with pytest.raises(InputError, match="did you mean 'test2'"):
            delete.delete_job(home, "test")
    import dagster as dg

    with dg.DagsterInstance.from_config(str(crawler.home / "dagster")) as instance:
        assert [instance.get_dynamic_partitions(name) for name in ("crawl", "level")] == [[], []]


def test_a_deletion_that_is_cut_off_leaves_whole_tables_and_can_be_finished(
    crawler, serve, monkeypatch
):
    crawler.run(serve({"/": page()}).url("/"), items=OLD)
    with open_home() as home, monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(home.lake, "delete", sys.exit)
        delete.delete_job(home, "test")
    assert crawler.sql("FROM crawls") == crawler.sql("FROM pages") == []
    with open_home() as home:
        assert delete.delete_job(home, "test") > 0
    assert not list((crawler.home / "lake").glob("crawl=*"))
