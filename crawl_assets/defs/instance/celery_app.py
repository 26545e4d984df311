"""A worker's Celery application: dagster-celery's task, under a lease while it runs."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dagster as dg
from celery import signals
from dagster._core.definitions.reconstruct import ReconstructableJob
from dagster._grpc.types import ExecuteRunArgs
from dagster._serdes import unpack_value
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_execute_job_task

from crawl_assets.defs.instance.files import NODE_VARIABLE, READY_FILE
from crawl_assets.engine.names import NODE_TAG, RUNNER_TAG
from crawl_assets.settings import read_settings
from crawl_assets.store.fleet import QUEUE, broker_url
from crawl_assets.store.home import open_home

# A process that has grown past this is replaced after its run.
MAX_KIBIBYTES = 2**20

app = make_app({"broker": broker_url(read_settings()), "task_default_queue": QUEUE})
app.conf.update(
    task_ignore_result=True,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_keepalive": True, "socket_connect_timeout": 10},
    # A run that a busy worker has reserved would wait while other workers are idle.
    worker_prefetch_multiplier=1,
    worker_disable_prefetch=True,
    worker_enable_prefetch_count_reduction=False,
    worker_max_memory_per_child=MAX_KIBIBYTES,
    worker_proc_alive_timeout=60,
    worker_redirect_stdouts=False,  # Dagster captures them
)
execute_job = create_execute_job_task(app)
_lease = ExitStack()


@signals.worker_ready.connect
def _say_ready(**_: Any) -> None:
    (Path(os.environ["DAGSTER_HOME"]) / READY_FILE).touch()


@signals.task_prerun.connect
def _take_lease(kwargs: dict[str, Any], **_: Any) -> None:
    # Dagster keeps the last job that it loaded, but a job's assets change with the ledger.
    ReconstructableJob.get_definition.cache_clear()
    ReconstructableJob.get_repository_definition.cache_clear()
    owner = _lease.enter_context(open_home()).liveness.owner
    run = unpack_value(kwargs["execute_job_args_packed"], ExecuteRunArgs).run_id
    with dg.DagsterInstance.get() as instance:
        instance.add_run_tags(run, {RUNNER_TAG: owner, NODE_TAG: os.environ[NODE_VARIABLE]})


@signals.task_postrun.connect
def _end_lease(**_: Any) -> None:
    _lease.close()
