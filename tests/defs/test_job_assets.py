"""A job's own assets, in a project that has its own instance."""

import json
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run

import crawl_assets
from crawl_assets.engine.lifecycle import gather_seeds, request_crawl
from crawl_assets.errors import InputError
from crawl_assets.jobs.load import job_for_urls, job_from_mapping
from crawl_assets.store.job_versions import record_job
from crawl_assets.store.ledger.crawl_options import CrawlOptions
from tests.support.applying import apply_job
from tests.support.crawler import page
from tests.support.server import Reply

PRODUCT = dg.AssetKey(["web", "shop", "product"])
DOCUMENTS = dg.AssetKey(["web", "shop", "documents"])
ITEMS = {"product": {"match": ["/p*"], "fields": {"name": "h1", "price": {"css": "b"}}}}


def stock(site, price="<b>9</b>"):
    site.routes["/"] = page(*(f"/p{n}" for n in range(12)))
    site.routes |= {f"/p{n}": page(title=f"Thing {n}") + price for n in range(12)}
    return site


def shop(url="https://a.example/", **keys):
    return {
        "name": "shop",
        "start": [url],
        "fetch": {"delay": 0, "retries": 0},
        "items": ITEMS,
    } | keys


def project(tmp_path, *parts, **settings):
    crawler = crawl_assets.CrawlResource(**{"home": str(tmp_path / "theirs")} | settings)
    own = dg.Definitions(resources={"crawler": crawler}, executor=dg.in_process_executor)
    return dg.Definitions.merge(*parts, own)


def crawl(defs, instance, job="crawl_shop", **options):
    found = defs.resolve_job_def(job)
    return found.execute_in_process(instance=instance, raise_on_error=False, **options)


def made(result):
    return {
        e.asset_key: e.materialization.metadata for e in result.get_asset_materialization_events()
    }


def failed_checks(result):
    return {check.check_name for check in result.get_asset_check_evaluations() if not check.passed}


def test_definitions_merge_carry_their_attributes_and_open_no_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAWL_LEDGER_URL", "postgresql://127.0.0.1:1/down")
    monkeypatch.setattr("crawl_assets.store.home.Home.__init__", None)
    policy = dg.FreshnessPolicy.cron("0 9 * * *", timedelta(hours=6))
    keys = {"documents": True, "schedule": {"cron": "0 4 * * *", "timezone": "Asia/Tokyo"}}
    one = crawl_assets.job_definitions(
        shop(exports=[{"item": "product", "to": "p.csv"}], **keys),
        key_prefix="web",
        group_name="market",
        pool="crawls",
        freshness_policy=policy,
    )
    others = [crawl_assets.job_definitions(shop(name=n)) for n in ("cell", "cell_job", "my-shop")]
    for shared in ([], [crawl_assets.dagster_definitions()]):
        dg.Definitions.validate_loadable(defs := project(tmp_path, one, *others, *shared))
    graph = defs.resolve_asset_graph()
    product = graph.get(PRODUCT)
    assert (product.group_name, product.pools, product.freshness_policy) == (
        "market",
        {"crawls"},
        policy,
    )
    assert product.partitions_def is None and product.code_version
    assert "price" in [column.name for column in product.metadata["dagster/column_schema"].columns]
    assert (
        product.parent_keys
        == graph.get(DOCUMENTS).parent_keys
        == {dg.AssetKey("extracted_records")}
    )
    assert product.child_keys == {dg.AssetKey(["web", "shop", "exports", "product_csv"])}
    assert {key.path[0] for key in graph.get(dg.AssetKey("exports")).parent_keys} == {
        "extracted_records",
        "entity_graph",
        "link_graph",
    }
    schedule = defs.resolve_schedule_def("crawl_shop_schedule")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 4 * * *", "Asia/Tokyo")
    assert defs.resolve_job_def("crawl_my_shop")


@pytest.mark.slow
def test_an_item_may_be_named_like_anothers_check(serve, tmp_path, instance):
    items = dict.fromkeys(("ad", "ad_removed"), ITEMS["product"])
    own = crawl_assets.job_definitions(shop(stock(serve()).url(), items=items))
    result = crawl(project(tmp_path, own), instance)
    assert result.success and {key.path[-1] for key in made(result)} == set(items)
    assert len(result.get_asset_check_evaluations()) == 8


def test_a_homes_applied_jobs_merge_with_a_projects_own_after_those_have_run(crawler, home):
    apply_job(crawler, "https://a.example/")
    record_job(home.ledger, job_from_mapping(shop()))
    shared = crawl_assets.dagster_definitions(jobs_of=crawl_assets.CrawlResource())
    defs = dg.Definitions.merge(crawl_assets.job_definitions(shop()), shared)
    assert {"crawl_shop", "crawl_test"} <= {job.name for job in defs.resolve_all_job_defs()}


def test_an_environment_variable_in_a_dict_job_is_refused():
    job = shop(fetch={"headers": {"X-Key": dg.EnvVar("KEY")}})
    with pytest.raises(InputError, match=r"fetch.headers.X-Key: .*EnvVar\('KEY'\).*!secret"):
        crawl_assets.job_definitions(job)


def test_a_condition_of_the_clock_does_not_wait_for_the_shared_assets(tmp_path, instance):
    condition = dg.AutomationCondition.on_cron("0 4 * * *")
    own = crawl_assets.job_definitions(shop(), automation_condition=condition)
    defs, cursor, requested = project(tmp_path, own, crawl_assets.dagster_definitions()), None, []
    for hour in (3, 5):
        result = dg.evaluate_automation_conditions(
            defs, instance, cursor=cursor, evaluation_time=datetime(2030, 1, 1, hour, tzinfo=UTC)
        )
        cursor = result.cursor
        requested.append(result.total_requested)
    assert requested == [0, 1]


@pytest.mark.slow
def test_only_a_good_crawl_of_its_own_job_starts_an_eager_asset(
    serve, tmp_path, instance, monkeypatch
):
    @dg.asset(deps=[PRODUCT], automation_condition=dg.AutomationCondition.eager())
    def prices(crawler: crawl_assets.CrawlResource) -> int:
        return len(crawler.current("shop", "product"))

    site = stock(serve())
    monkeypatch.setenv("SHOP_KEY", "s3cret-key")
    job = shop(site.url(), documents=True)
    job["fetch"]["headers"] = {"X-Key": "!secret key"}
    defs = project(
        tmp_path,
        crawl_assets.job_definitions(job, key_prefix="web"),
        crawl_assets.job_definitions(shop(site.url("/p1"), name="other")),
        dg.Definitions(assets=[prices], jobs=[dg.define_asset_job("prices_job", [prices])]),
        secrets={"key": dg.EnvVar("SHOP_KEY")},
    )
    cursor = None

    def follows():
        nonlocal cursor
        found = dg.evaluate_automation_conditions(defs, instance, cursor=cursor)
        cursor = found.cursor
        return found.total_requested and crawl(defs, instance, "prices_job").output_for_node(
            "prices"
        )

    assert not follows()
    good = crawl(defs, instance)
    assert good.success and not failed_checks(good)
    assert site.hits[-1].headers["x-key"] == "s3cret-key"
    assert b"s3cret" not in b"".join(f.read_bytes() for f in tmp_path.glob("theirs/ledger*"))
    assert {key: facts["dagster/row_count"].value for key, facts in made(good).items()} == {
        PRODUCT: 12,
        DOCUMENTS: 13,
    }
    assert "`Thing " in made(good)[PRODUCT]["sample"].value
    assert instance.get_dynamic_partitions("level") == []  # which this project may use itself
    assert follows() == 12

    stock(site, price="")
    drifted = crawl(defs, instance)
    assert (drifted.success, list(made(drifted))) == (False, [DOCUMENTS])
    failed = [
        one.asset_check_key for one in drifted.get_asset_check_evaluations() if not one.passed
    ]
    assert failed == [dg.AssetCheckKey(PRODUCT, "drift")]
    assert crawl(defs, instance, "crawl_other").success
    last = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(PRODUCT, "drift"))
    assert "product.price" in last.evaluation.description and not last.evaluation.passed
    assert not follows()

    stock(site).routes.update({f"/p{n}": Reply(status=503) for n in range(6)})
    half = crawl(defs, instance)
    assert (half.success, made(half), failed_checks(half)) == (False, {}, {"unreadable"})
    site.routes["/"] = Reply(status=503)
    down = crawl(defs, instance)
    assert (down.success, made(down)) == (False, {}) and "crawled" in failed_checks(down)
    assert not follows()

    stock(site)
    assert crawl(defs, instance).success
    assert follows() == 12


@pytest.mark.slow
def test_a_one_site_crawl_leaves_a_small_history_with_no_gap(serve, tmp_path, instance):
    one, two = stock(serve()), serve({"/": page()}, host="127.0.0.2")
    defs = project(
        tmp_path,
        crawl_assets.job_definitions(shop(one.url())),
        crawl_assets.dagster_definitions(),
    )

    def missing():
        cells = defs.resolve_asset_graph().get(dg.AssetKey("fetched_bodies")).partitions_def
        keys = set(cells.get_partition_keys(dynamic_partitions_store=instance))
        shown = [
            instance.get_materialized_partitions(dg.AssetKey(asset))
            for asset in ("fetched_bodies", "extracted_records")
        ]
        return len(keys), keys - (shown[0] & shown[1])

    result = crawl(defs, instance)
    logged = instance.all_logs(result.run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
    assert len(logged) == 2 * 3 + 2  # three for each level, then `exports` and the item
    assert missing() == (2, set())
    assert all(c.target_materialization_data for c in result.get_asset_check_evaluations())

    config = {"ops": {"carry_levels": {"config": {"urls": [two.url()]}}}}
    assert crawl(defs, instance, "crawl", run_config=config).success
    assert missing() == (6, set())
    for asset in ("extracted_records", "exports"):
        facts = instance.get_latest_materialization_event(dg.AssetKey(asset)).asset_materialization
        assert facts.metadata["dagster/row_count"].value == 1, asset
        assert facts.metadata["job"].value == job_for_urls([two.url()]).name
        assert two.url() in facts.metadata["sample"].value

    # One that fails has no partition of `exports`, whose gap would hold back eager assets.
    before = instance.get_dynamic_partitions("crawl")
    one.routes["/"] = Reply(status=503)
    assert not crawl(defs, instance).success
    assert instance.get_dynamic_partitions("crawl") == before


@pytest.mark.slow
def test_re_executing_continues_a_paused_crawl_and_repeats_an_ended_one_under_the_present_job(
    crawler, home, serve, stored_instance
):
    site = serve({"/p1": page(title="one"), "/": page()})
    job = job_from_mapping(shop(site.url()))
    seeds = gather_seeds(job, print, [site.url("/p1")])
    name = request_crawl(home, job, seeds, options=CrawlOptions(own_seeds=True)).crawl
    home.ledger.crawls.pause(name, "interrupt")
    tags = {"crawl": name, "crawl/owner": "gone", "crawl/step": f"carry {name}"}
    config = {"ops": {"shop__crawl": {"config": {"crawl": name}}}}
    mended = {"product": {"fields": {"name": {"css": "h1", "transform": "upper"}}}}
    own = crawl_assets.job_definitions(shop(site.url(), items=mended))
    runnable = project(crawler.folder, own, home=str(crawler.home)).resolve_job_def("crawl_shop")

    def again(parent):
        lineage = {"parent_run_id": parent.run_id, "root_run_id": parent.run_id}
        run = stored_instance.create_run_for_job(
            runnable, run_config=config, tags=parent.tags, **lineage
        )
        assert execute_run(InMemoryJob(runnable), run, stored_instance).success
        return stored_instance.get_run_by_id(run.run_id)

    second = again(stored_instance.create_run_for_job(runnable, run_config=config, tags=tags))
    assert second.tags["crawl"] == name
    assert again(second).tags["crawl"] != name
    assert site.paths() == ["/p1", "/p1"]
    assert crawler.sql("SELECT name FROM shop.product_current") == [("ONE",)]


@pytest.mark.slow
def test_a_held_loss_is_told_with_no_sensor_and_accepted_with_no_terminal(
    serve, tmp_path, instance
):
    site, hook = stock(serve()), serve(fallback="ok")
    job = shop(site.url(), alerts={"to": [hook.url()]})
    defs = project(tmp_path, crawl_assets.job_definitions(job, key_prefix="web"))
    assert crawl(defs, instance).success
    site.routes["/"] = page("/p0", "/p1")
    held = crawl(defs, instance)
    assert (made(held), failed_checks(held)) == ({}, {"removed"})
    assert [json.loads(hit.body)["event"] for hit in hook.hits] == ["check.failed"]

    asked, config = len(site.hits), {"ops": {"shop__crawl": {"config": {"accept": True}}}}
    accepted = crawl(defs, instance, run_config=config)
    assert accepted.success and not failed_checks(accepted)
    assert made(accepted)[PRODUCT]["dagster/row_count"].value == 2
    assert not crawl(defs, instance, run_config=config).success  # nothing is left to accept
    assert len(site.hits) == asked


@pytest.mark.slow
def test_a_drifted_items_export_is_not_materialised(serve, tmp_path, instance, monkeypatch):
    site, exports = stock(serve()), [{"item": "product", "to": str(tmp_path / "p.csv")}]
    job = shop(site.url(), documents=True, exports=exports)
    defs = project(tmp_path, crawl_assets.job_definitions(job))
    # A run in this process has no code location, in which to find the exports' assets.
    location = defs.get_repository_def()
    monkeypatch.setattr("crawl_assets.defs.job_assets.specs.repository_of", lambda _: location)
    assert {key.path[-1] for key in made(crawl(defs, instance))} == {
        "product",
        "documents",
        "product_csv",
    }
    stock(site, price="")
    assert [key.path[-1] for key in made(crawl(defs, instance))] == ["documents"]
