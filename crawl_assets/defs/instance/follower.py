"""The process that holds the Dagster run of a command. The journal comes on its input."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.noop_compute_log_manager import NoOpComputeLogManager

from crawl_assets.defs.crawl_job import arriving, command_journal, crawl_job, fail_abandoned_runs
from crawl_assets.defs.instance.files import prepare_dagster_home
from crawl_assets.defs.ownership import OWN_OP, claim_run
from crawl_assets.defs.reports import Reporter
from crawl_assets.defs.stage_runs import log_line, plain_failures
from crawl_assets.errors import CrawlError
from crawl_assets.store import warehouse
from crawl_assets.store.home import Home, home_path, open_home
from crawl_assets.store.tables.store import CrawlStore


def _follow(context: dg.OpExecutionContext, home: Home, crawl: str) -> Iterator[Any]:
    with ExitStack() as stack:
        store = None
        end = {"status": "failed", "error": "The command's process was killed."}
        for lines in arriving(sys.stdin.buffer):
            for line in lines:
                log_line(context, line)
                end = line if line["event"] == "end" else end
                # An import makes its crawl only once it has read its files.
                if store is None and (name := crawl or line.get("crawl")):
                    db = stack.enter_context(warehouse.connect(home.liveness.scratch))
                    store = CrawlStore(home, name, db)
                    claim_run(context, home, home.ledger.crawls.find(name))
            # A new reporter each time, since the command may give the crawl another job version.
            if store and any(line["event"] in ("shard", "end") for line in lines):
                yield from Reporter(context, store).catch_up()
        if end["status"] != "ok":
            raise CrawlError(end["error"])
        if store and end.keys() & {"publish_s", "export_s"}:
            yield from Reporter(context, store).report_finish()


def _command_job(pipeline: str, crawl: str) -> dg.JobDefinition:
    @dg.op(out=dg.Out(dg.Nothing), tags=OWN_OP)
    def follow_command(context: dg.OpExecutionContext) -> Iterator[Any]:
        """Logs the command's journal, and reports the partitions that it changes."""
        with plain_failures(), open_home() as home:
            claim_run(context, home, home.ledger.crawls.find(crawl))
            fail_abandoned_runs(context, home)
            yield from _follow(context, home, crawl)
        yield dg.Output(None)

    # Dagster keeps some words for itself, `import` among them.
    @dg.job(name=f"crawl_{pipeline}", resource_defs={"io_manager": dg.mem_io_manager})
    def command() -> None:
        follow_command()

    return command


def main(run_id: str, pipeline: str, crawl: str) -> None:
    warnings.simplefilter("ignore")
    folder = os.environ["DAGSTER_HOME"] = str(prepare_dagster_home(home_path()))
    config: dict[str, Any] = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    if pipeline == "crawl":
        job: dg.JobDefinition = crawl_job
        command_journal.set(sys.stdin.buffer)
        config["ops"] = {"carry_levels": {"config": {"crawl": crawl}}}
    else:
        job = _command_job(pipeline, crawl)
    # Its output goes to a log file already, and capturing that would start four processes.
    uncaptured = {"module": NoOpComputeLogManager.__module__, "class": "NoOpComputeLogManager"}
    reference = InstanceRef.from_dir(folder, overrides={"compute_logs": uncaptured})
    with dg.DagsterInstance.from_ref(reference) as instance:
        job.execute_in_process(config, instance=instance, run_id=run_id, raise_on_error=False)
    os._exit(0)  # nothing is left to save, and Python's own exit takes a third of a second


if __name__ == "__main__":
    main(*sys.argv[1:])
