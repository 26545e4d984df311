import dagster as dg
import pytest

from crawl_assets import dagster_definitions
from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.engine import names
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.server import Reply

JOB = {
    "items": {"page": {"fields": {"title": {"css": "h1"}}}},
    "exports": [{"item": "page", "to": "pages.jsonl"}],
}


@pytest.fixture
def instance(crawler):
    with dg.DagsterInstance.from_config(str(prepare_dagster_home(crawler.home))) as opened:
        yield opened


@pytest.fixture
def site(serve):
    return serve({"/": page("/a"), "/a": page(title="a")})


def launch(instance, job, **options):
    definition = dagster_definitions().resolve_job_def(job)
    return definition.execute_in_process(instance=instance, raise_on_error=False, **options)


def failure_of(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.error.message


@pytest.mark.slow
def test_a_crawl_starts_from_the_launchpads_config(crawler, site, instance):
    def config(**values):
        return {"ops": {"carry_levels": {"config": values}}}

    job = crawler.job_file(site.url(), **JOB)
    assert launch(instance, "crawl", run_config=config(job=str(job))).success
    assert len((crawler.folder / "pages.jsonl").read_text().splitlines()) == 2
    assert len(instance.get_materialized_partitions(dg.AssetKey("frontier_level"))) == 2
    assert "Set one of" in failure_of(launch(instance, "crawl", run_config=config()))


@pytest.mark.slow
def test_each_partition_can_be_materialised_by_hand(crawler, site, instance):
    job = load_job(crawler.job_file(site.url(), **JOB))
    with open_home() as home:
        crawl = request_crawl(home, job, gather_seeds(job, print)).crawl
    instance.add_dynamic_partitions("crawl", [crawl])
    instance.add_dynamic_partitions("level", [names.level_key(crawl, n) for n in range(3)])

    def plan(level):
        return launch(instance, "plan_level", partition_key=names.level_key(crawl, level))

    def cell(level, **options):
        with open_home() as home:
            (own,) = home.ledger.cells.of(crawl, level)
        key = names.cell_key(crawl, level, own.shard)
        return launch(instance, "crawl_cell", partition_key=key, **options)

    assert plan(0).success
    assert "until level 0 has been fetched" in failure_of(plan(1))
    assert "levels left" in failure_of(launch(instance, "finish_crawl", partition_key=crawl))
    assert cell(0).success and plan(1).success
    result = cell(1)
    (shown,) = result.asset_materializations_for_node("extracted_records")
    assert shown.metadata["dagster/row_count"].value == 1
    assert "title" in [c.name for c in shown.metadata["dagster/column_schema"].value.columns]
    assert f"`{site.url('/a')}` | `a`" in shown.metadata["sample"].value
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True]
    assert plan(2).success and launch(instance, "finish_crawl", partition_key=crawl).success
    assert crawler.sql("SELECT state FROM crawls") == [("done",)]

    site.routes["/a"] = page(title="new")
    assert plan(1).success
    (shown,) = cell(1).asset_materializations_for_node("fetched_bodies")
    assert shown.metadata["requests"].value == 0 and "refetch" in shown.metadata["note"].value
    assert site.paths() == ["/", "/a"]
    assert cell(1, run_config={"ops": {"fetched_bodies": {"config": {"refetch": True}}}}).success
    assert crawler.sql("SELECT title FROM test.page ORDER BY 1") == [("new",), ("page",)]


@pytest.mark.slow
def test_a_cookie_passes_sealed_from_one_cells_run_to_the_next(crawler, site, instance):
    site.routes["/"] = Reply(page("/a"), headers={"Set-Cookie": "region=north-7f3a"})
    job = load_job(crawler.job_file(site.url()))
    with open_home() as home:
        crawl = request_crawl(home, job, gather_seeds(job, print)).crawl
        for level in range(3):
            key = names.level_key(crawl, level)
            instance.add_dynamic_partitions("level", [key])
            assert launch(instance, "plan_level", partition_key=key).success
            for cell in home.ledger.cells.of(crawl, level):
                key = names.cell_key(crawl, level, cell.shard)
                assert launch(instance, "crawl_cell", partition_key=key).success
        assert site.hits[-1].headers["cookie"] == "region=north-7f3a"
        assert "north" not in home.ledger.cookies.of(crawl)["127.0.0.1"]
        instance.add_dynamic_partitions("crawl", [crawl])
        assert launch(instance, "finish_crawl", partition_key=crawl).success
        assert home.ledger.cookies.of(crawl) == {}
