import signal
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from crawl_assets import dagster_definitions
from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.engine.backfill import choose_crawl, run_backfill
from crawl_assets.export.derived.registry import DERIVED
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from tests.export.search.pages import article, filler, found
from tests.support import forkserver

ROOT = Path(__file__).parents[3]


@pytest.fixture
def site(serve):
    return serve({"/": article("Home", filler(0), "/a"), "/a": article("A", f"buoy {filler(1)}")})


@pytest.fixture
def instance(crawler):
    with dg.DagsterInstance.from_config(str(prepare_dagster_home(crawler.home))) as opened:
        yield opened


def reported_rows(instance, asset):
    records = instance.fetch_materializations(dg.AssetKey(asset), 10).records
    return [one.asset_materialization.metadata["dagster/row_count"].value for one in records]


def extract_again(crawler, site, **keys):
    job = load_job(crawler.job_file(site.url(), **keys))
    with open_home() as home:
        journal = Journal("test", "extract", home.lake.free_bytes)
        return run_backfill(home, choose_crawl(home, job, None), journal)


@pytest.mark.slow
def test_a_job_that_uses_none_loads_and_writes_nothing(crawler, site):
    script = f"""
import sys
from tests.support.crawler import Crawler
crawl = Crawler({str(crawler.folder)!r}).run({site.url()!r})
assert crawl.state == "done" and "derived" not in crawl.summary
loaded = {{name.removeprefix("crawl_assets.") for name in sys.modules}}
unused = {{"export.entities", "export.ranks", "export.search.update", "extract.topics"}}
assert not loaded & {{"tantivy", "torch", *unused}}
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
    assert not (crawler.home / "search").exists()
    with open_home() as home:
        kinds = {file.kind for file in home.ledger.files.live()}
    theirs = {"events", "leads", "topic_scores", *(kind for one in DERIVED for kind in one.tables)}
    assert kinds and not kinds & theirs


@pytest.mark.slow
def test_extracting_again_builds_and_drops_them_with_the_job(crawler, site):
    crawler.run(site.url())
    assert extract_again(crawler, site, search=True).summary["derived"].keys() == {
        "link_graph",
        "search_index",
    }
    assert found(crawler, "buoy") == ["/a"]
    assert extract_again(crawler, site).summary["derived"].keys() == {"link_graph"}
    assert found(crawler, "buoy") == []
    assert crawler.sql("SELECT count(*) FROM ranks") == [(2,)]


@pytest.mark.slow
def test_dagster_is_told_of_them_and_can_build_each_alone(crawler, site, instance):
    def materialise(asset, crawl):
        instance.add_dynamic_partitions("crawl", [crawl.crawl])
        dagster_definitions().resolve_implicit_global_asset_job_def().execute_in_process(
            instance=instance, partition_key=crawl.crawl, asset_selection=[dg.AssetKey(asset)]
        )
        return reported_rows(instance, "link_graph"), reported_rows(instance, "search_index")

    plain = crawler.run(site.url(), name="plain")
    assert materialise("exports", plain) == ([], [])
    assert materialise("link_graph", plain) == ([2], [])
    assert materialise("search_index", plain) == ([2], [0])
    searched = crawler.run(site.url(), search=True)
    assert materialise("exports", searched) == ([2, 2], [2, 0])
    assert materialise("search_index", searched) == ([2, 2], [2, 2, 0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("phase", "step"),
    [("entity_graph", 2), ("link_graph", 3), ("search_index", 1), ("search_index", 8)],
)
def test_a_kill_while_building_is_made_good_by_resume(crawler, site, instance, phase, step):
    items = {"page": {"fields": {"who": {"css": "title", "type": "entity", "entity": "person"}}}}
    job = crawler.job_file(site.url(), search=True, items=items)
    assert forkserver.run_module("tests.support.dying", job, phase, step) == -signal.SIGKILL
    crawler.cli("resume")
    assert crawler.sql("SELECT count(*), round(sum(pagerank), 6) FROM ranks") == [(2, 1)]
    assert found(crawler, "buoy") == ["/a"]
    assert crawler.sql("SELECT surface FROM mentions ORDER BY 1") == [("A",), ("Home",)]
    assert [reported_rows(instance, name) for name in ("link_graph", "search_index")] == [[2], [2]]
