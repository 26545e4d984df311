"""What the engine and Dagster both go by: asset names, partition keys and run tags."""

from crawl_assets.errors import InputError

FRONTIER_LEVEL = "frontier_level"
FETCHED_BODIES = "fetched_bodies"
EXTRACTED_RECORDS = "extracted_records"
EXPORTS = "exports"
POLITE = "polite"
NO_DRIFT = "no_drift"
CRAWL_JOB = "crawl"
CRAWL_OP = "carry_levels"
GROUP_JOB = "crawl_group"
GROUP_OP = "carry_shards"
CRAWL_TAG = "crawl"
GUEST_TAG = "crawl/of."  # with a job's name, in its place on a run that holds other steps too
HOME_TAG = "crawl/home"  # the id of the home whose run it is
JOB_TAG = "crawl/job"
JOB_RUN_TAG = "crawl/assets"  # on every run of a job's own asset job
COMMAND_TAG = "crawl/command"  # on the run of a command or a Python call
OWNER_TAG = "crawl/owner"
RUNNER_TAG = "crawl/runner"  # the lease of the worker's process that took the run
NODE_TAG = "crawl/node"  # that worker
GROUP_TAG = "crawl/group"  # the number of a group's run among its crawl's
QUEUE_TAG = "dagster-celery/queue"  # that of the worker which a group's run is meant for
QUEUED_TAG = "crawl/queued"  # when it was last known to be waiting for a worker
STEP_TAG = "crawl/step"  # the step that a sensor launched the run for
PROGRESS_TAG = "crawl/progress"  # that step, and how far it had got
CRAWL_PARTITIONS = "crawl"
LEVEL_PARTITIONS = "level"
SHARD_PARTITIONS = "crawl_shard"
# A ledger setting: when `crawl up` last started the process that launches runs.
LAUNCHER_STARTED = "launcher_started_at"


def job_op(job: str) -> str:
    return f"{job.replace('-', '_')}__crawl"


def level_key(crawl: str, level: int) -> str:
    return f"{crawl}.L{level:03}"


def shard_key(shard: int) -> str:
    return f"s{shard:02}"


def cell_key(crawl: str, level: int, shard: int) -> str:
    return f"{level_key(crawl, level)}|{shard_key(shard)}"


def parse_level_key(key: str) -> tuple[str, int]:
    crawl, _, level = key.rpartition(".L")
    if not crawl or not level.isdecimal():
        raise InputError(f"{key!r} is not a level. Levels look like news.20261225T040000Z.L003.")
    return crawl, int(level)


def parse_cell_key(key: str) -> tuple[str, int, int]:
    level, _, shard = key.partition("|s")
    return *parse_level_key(level), int(shard)
