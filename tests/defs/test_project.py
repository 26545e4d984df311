"""Other Dagster projects: the example under a real daemon, the manual's, and this checkout."""

import json
import os
import runpy
import shutil
import signal
import subprocess
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import dagster as dg
import httpx
import pytest
from dagster._core.definitions.reconstruct import ReconstructableRepository
from hatchling.builders.wheel import WheelBuilder

import crawl_assets
from crawl_assets.defs import definitions
from tests.support import needs
from tests.support.applying import apply_job
from tests.support.crawler import page
from tests.support.server import Reply
from tests.support.unattended import DagsterClient, eventually, free_ports

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "examples/demo/site"
ITEMS = {"article": {"fields": {"title": "h1"}}}


def test_the_checkout_wires_up_all_that_crawl_up_does(crawler):
    apply_job(crawler, "https://a.example/", schedule={"cron": "@daily"})

    def names(load):
        found = load().get_repository_def()
        parts = (found.sensor_defs, found.schedule_defs, found.get_all_jobs())
        return {one.name for part in parts for one in part}

    checkout = runpy.run_path(str(ROOT / "definitions.py"))["defs"]
    assert names(checkout) == names(definitions.defs) > {"due_work", "crawl_test_schedule"}


def test_crawl_ups_definitions_load_while_the_ledger_cannot_be_opened(crawler):
    crawler.home.mkdir()
    (crawler.home / "ledger.sqlite").write_text("not a database" * 100)
    assert definitions.defs().get_repository_def().has_job("crawl")


PROJECT = """
import dagster as dg, crawl_assets

@dg.asset(deps=[["web", "test", "article"]])
def below(): ...

defs = dg.Definitions.merge(
    crawl_assets.job_definitions({job!r}, key_prefix="web"),
    crawl_assets.dagster_definitions(),
    dg.Definitions(
        assets=[below],
        jobs=[dg.define_asset_job("nightly_load", "+below")],
        executor=dg.in_process_executor,
    ),
)
"""


@pytest.mark.slow
def test_a_projects_own_run_stays_its_own_and_a_backfill_reads_the_file_as_it_is_now(
    crawler, serve, stored_instance
):
    site = serve({"/": page(title="Home")})
    file = crawler.folder / "their_project.py"
    file.write_text(PROJECT.format(job=str(crawler.job_file(site.url(), items=ITEMS))))

    def execute(name, **tags):
        job = ReconstructableRepository.for_file(str(file), "defs").get_reconstructable_job(name)
        with dg.execute_job(job, stored_instance, tags=tags, raise_on_error=True) as result:
            return stored_instance.get_run_by_id(result.run_id)

    theirs = execute("nightly_load", crawl="weekly")
    assert theirs.tags["crawl"] == "weekly" and "crawl/home" not in theirs.tags

    upper = {"article": {"fields": {"title": {"css": "h1", "transform": "upper"}}}}
    crawler.job_file(site.url(), items=upper)
    ((crawl, shard),) = crawler.sql("SELECT crawl, shard FROM pages")
    cell = {"level": f"{crawl}.L000", "shard": f"s{shard:02}"}
    tags = {f"dagster/partition/{name}": key for name, key in cell.items()}
    execute("crawl_cell", **tags, **{"dagster/partition": "|".join(cell.values())})
    assert crawler.sql("SELECT title FROM test.article") == [("HOME",)]
    assert site.paths() == ["/"]

    # A run that is not the job's own still tells the job's assets, under their prefix.
    rebuilt = execute("finish_crawl", **{"dagster/partition": crawl})
    last = stored_instance.get_latest_materialization_event(dg.AssetKey(["web", "test", "article"]))
    assert (
        last.run_id == rebuilt.run_id
        and "HOME" in last.asset_materialization.metadata["sample"].value
    )


@pytest.mark.slow
def test_a_project_with_no_resource_builds_on_exports(crawler, serve, instance):
    @dg.asset(deps=["exports"], partitions_def=crawl_assets.crawl_partitions())
    def article_count(context: dg.AssetExecutionContext) -> int:
        return len(crawl_assets.open_crawl(context.partition_key).items("article"))

    own = dg.Definitions(assets=[article_count], executor=dg.multiprocess_executor)
    defs = dg.Definitions.merge(crawl_assets.dagster_definitions(), own)
    job = crawler.job_file(serve({"/": page("/a"), "/a": page(title="a")}).url(), items=ITEMS)
    config = {"ops": {"carry_levels": {"config": {"job": str(job)}}}}
    defs.resolve_job_def("crawl").execute_in_process(config, instance=instance)

    (key,) = instance.get_materialized_partitions(dg.AssetKey("exports"))
    result = dg.materialize([article_count], instance=instance, partition_key=key)
    assert result.output_for_node("article_count") == 2


def demo_page(hit):
    file = DEMO / (hit.path.lstrip("/") + "index.html" * hit.path.endswith("/"))
    return file.read_text() if file.is_file() and file.suffix == ".html" else None


@pytest.fixture
def example(tmp_path, serve):
    """A copy of the example, with the wheel as it is now ahead of its environment's."""
    programs = Path(needs.service_program("dagster-project", "dg")).parent
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    ignored = shutil.ignore_patterns(".venv", "crawl-data")
    folder = shutil.copytree(
        ROOT / "examples/dagster_project", tmp_path / "project", ignore=ignored
    )
    site = serve(fallback=demo_page)
    for job in folder.glob("src/analytics/defs/*/*.yaml"):
        job.write_text(job.read_text().replace("http://127.0.0.1:8000", site.origin))
    (tmp_path / "dagster").mkdir()
    settings = "telemetry: {enabled: false}\ncode_servers: {local_startup_timeout: 900}"
    (tmp_path / "dagster/dagster.yaml").write_text(settings)
    (tmp_path / "dg.toml").write_text("[cli.telemetry]\nenabled = false\n")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env |= {
        "PATH": f"{programs}:{os.defpath}",
        "PYTHONPATH": f"{tmp_path / 'installed'}:{folder / 'src'}",
        "DAGSTER_HOME": str(tmp_path / "dagster"),
        "DG_CLI_CONFIG": str(tmp_path / "dg.toml"),
        "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0",
        "DAGSTER_GRPC_TIMEOUT_SECONDS": "600",
        "CRAWL_HOME": str(tmp_path / "home"),
        "WAREHOUSE": str(tmp_path / "warehouse.duckdb"),
    }
    return site, {"cwd": folder, "env": env, "text": True}


@pytest.mark.services
def test_dg_finds_the_component_and_scaffolds_one_that_loads(example):
    site, options = example
    shutil.rmtree(options["cwd"] / "src/analytics/defs/warehouse")
    scaffold = ["dg", "scaffold", "defs", "crawl_assets.CrawlJobComponent", "about"]
    subprocess.run([*scaffold, "--url", site.url("/about/")], check=True, **options)
    listed = json.loads(subprocess.check_output(["dg", "list", "defs", "--json"], **options))
    keys = {asset.get("asset_key") or asset["key"] for asset in listed["assets"]}
    assert keys >= {"about/page", "about/documents", "web/shop/product", "web/news/documents"}
    assert site.hits == [] and not Path(options["env"]["CRAWL_HOME"]).exists()


@pytest.mark.services
@pytest.mark.timeout(1800)
def test_the_example_refreshes_after_the_shops_healthy_crawl_and_after_nothing_else(
    example, tmp_path
):
    site, options = example
    (port,) = free_ports(1)
    client = DagsterClient(port)
    with (tmp_path / "dev.log").open("w") as log:
        command = ["dg", "dev", "--no-check-yaml", "--port", str(port)]
        dev = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)

    def is_loaded():
        assert dev.poll() is None, (tmp_path / "dev.log").read_text()
        with suppress(httpx.TransportError):
            return "crawl_shop" in client.jobs()

    def counts():
        return [len(client.materialisations(key)) for key in ("price_summary", "bargain")]

    try:
        eventually(is_loaded)
        sensor = client.start_sensor("default_automation_condition_sensor")
        eventually(lambda: client.last_tick(sensor))

        assert client.launch("crawl_shop") == "SUCCESS"
        eventually(lambda: counts() == [1, 1])
        assert client.materialisations("web/shop/product")[0]["dagster/row_count"] == 6

        site.routes |= {path: Reply(status=403) for path in site.paths() if "/items/" in path}
        assert [client.launch(job) for job in ("crawl_news", "crawl_shop")] == [
            "SUCCESS",
            "FAILURE",
        ]
        ended = time.time()
        eventually(lambda: client.last_tick(sensor) > ended)
        assert len(client.runs("dagster/auto_materialize", "true")) == 1
        assert counts() == [1, 1]
    finally:
        os.killpg(dev.pid, signal.SIGINT)
        try:
            dev.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(dev.pid, signal.SIGKILL)
