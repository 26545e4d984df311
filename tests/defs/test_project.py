import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.crawler import page

EXAMPLE = Path(__file__).parents[2] / "examples" / "dagster_project"
SCRIPT = """
import json, sys
import dagster as dg
from analytics.definitions import defs, finished_crawls

def project_job():
    return defs.resolve_job_def("health_job")

if __name__ == "__main__":
    dg.Definitions.validate_loadable(defs)
    instance = dg.DagsterInstance.get()
    config = {"ops": {"carry_levels": {"config": {"job": sys.argv[1]}}}}
    defs.resolve_job_def("crawl").execute_in_process(config, instance=instance)
    context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=defs)
    (request,) = finished_crawls.evaluate_tick(context).run_requests
    job = dg.reconstructable(project_job)
    with dg.execute_job(job, instance, tags=request.tags, raise_on_error=True) as result:
        pids = {event.pid for event in result.all_events if event.pid}
    graph = defs.resolve_asset_graph()
    keys = ["exports", "site_health"]
    print(json.dumps({
        "crawl": request.partition_key,
        "processes": len(pids),
        "parents": [key.path for key in graph.get(dg.AssetKey("site_health")).parent_keys],
        "done": [list(instance.get_materialized_partitions(dg.AssetKey(key))) for key in keys],
    }))
"""


@pytest.mark.slow
def test_the_example_project_materialises_its_asset_from_a_real_crawl(crawler, serve):
    site = serve({"/": page("/a", "/lost"), "/a": page()})
    (script := crawler.folder / "drive.py").write_text(SCRIPT)
    (instance := crawler.folder / "their-dagster").mkdir()
    (instance / "dagster.yaml").write_text("telemetry: {enabled: false}")
    own = {"DAGSTER_HOME": instance, "PYTHONPATH": EXAMPLE, "SHELF": crawler.folder / "shelf"}
    done = subprocess.run(
        [sys.executable, script, crawler.job_file(site.url("/"))],
        env=crawler.env | {name: os.fspath(value) for name, value in own.items()},
        cwd=crawler.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["done"] == [[found["crawl"]]] * 2
    assert found["parents"] == [["exports"]]
    assert found["processes"] == 2  # the project's own executor ran the step
    written = crawler.folder / "shelf" / f"{found['crawl']}.csv"
    assert written.read_text() == "host,urls,broken\n127.0.0.1,3,1\n"
