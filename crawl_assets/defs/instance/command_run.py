"""The process that holds a command's run. The journal comes on its input, and a byte on its
output asks the command to stop."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from dagster._core.instance.ref import InstanceRef
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.storage.noop_compute_log_manager import NoOpComputeLogManager

from crawl_assets.defs.follow import Link, command_link, follow
from crawl_assets.defs.instance.files import LOCATION, prepare_dagster_home
from crawl_assets.defs.job_assets.definitions import recorded_definitions
from crawl_assets.defs.job_assets.specs import asset_job_name
from crawl_assets.defs.ownership import claim_run, run_tags
from crawl_assets.defs.partitions import CELLS
from crawl_assets.defs.resource import OpJob, home_of
from crawl_assets.defs.stage_runs import plain_failures
from crawl_assets.engine import names
from crawl_assets.engine.orders import PAUSE
from crawl_assets.settings import settings_read_once
from crawl_assets.store.home import open_home
from crawl_assets.store.job_versions import load_version


def _command_job(pipeline: str, crawl: str, link: Link) -> dg.JobDefinition:
    @dg.op(out=dg.Out(dg.Nothing))
    def follow_command(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Logs the command's journal, and reports the partitions that it changes."""
        with plain_failures(), home_of(context) as home:
            claim_run(context, home, home.ledger.crawls.find(crawl))
            yield from follow(context, home, crawl, link)
        yield dg.Output(None)

    # Dagster keeps some words for itself, `import` among them.
    return OpJob(f"crawl_{pipeline}", follow_command, f"The command `crawl {pipeline}`.")


def _link() -> Link:
    orders = os.dup(1)
    os.dup2(2, 1)

    def stop() -> None:
        with suppress(OSError):
            os.write(orders, PAUSE)

    return Link(sys.stdin.buffer, stop)


@settings_read_once()
def main(run_id: str, pipeline: str, crawl: str) -> None:
    warnings.simplefilter("ignore")
    command_link.set(link := _link())
    config: dict[str, Any] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    origin = None
    with open_home() as home:
        folder = os.environ["DAGSTER_HOME"] = str(prepare_dagster_home(home.path))
        tags = run_tags(home, found := home.ledger.crawls.find(crawl)) | {
            names.COMMAND_TAG: pipeline
        }
        if pipeline == "crawl" and found:
            # The job's own asset job, as `crawl up` has it, so that the UI can execute it again.
            own = recorded_definitions(load_version(home.ledger, found.version))
            # Its key stands for the shared assets, whose code would load the whole engine.
            cells = dg.AssetSpec(names.EXTRACTED_RECORDS, partitions_def=CELLS)
            shared = dg.Definitions(assets=[cells], executor=dg.in_process_executor)
            job = dg.Definitions.merge(own, shared).resolve_job_def(asset_job_name(found.job))
            config["ops"] = {names.job_op(found.job): {"config": {"crawl": crawl}}}
            location = RegisteredCodeLocationOrigin(LOCATION)
            origin = RemoteJobOrigin(RemoteRepositoryOrigin(location, "__repository__"), job.name)
        else:
            job = _command_job(pipeline, crawl, link)
    # Its output goes to a log file already, and capturing that would start four processes.
    uncaptured = {"module": NoOpComputeLogManager.__module__, "class": "NoOpComputeLogManager"}
    reference = InstanceRef.from_dir(folder, overrides={"compute_logs": uncaptured})
    with dg.DagsterInstance.from_ref(reference) as instance:
        run = instance.create_run_for_job(
            job,
            run_id=run_id,
            run_config=config,
            tags={**job.run_tags, **tags},
            remote_job_origin=origin,
        )
        execute_run(InMemoryJob(job), run, instance)
    os._exit(0)  # nothing is left to save, and Python's own exit takes a third of a second


if __name__ == "__main__":
    main(*sys.argv[1:])
