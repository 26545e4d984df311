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
    (tmp_path / "dagster/dagster.yaml").write_text("telemetry: {enabled: false}")
    (tmp_path / "dg.toml").write_text("[cli.telemetry]\nenabled = false\n")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env |= {
        "PATH": f"{programs}:{os.defpath}",
        "PYTHONPATH": f"{tmp_path / 'installed'}:{folder / 'src'}",
        "DAGSTER_HOME": str(tmp_path / "dagster"),
        "DG_CLI_CONFIG": str(tmp_path / "dg.toml"),
        "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0",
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
        command = ["dg", "dev", "--port", str(port)]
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
