# The instance of a fleet. `crawl up --role` writes it into each node's home. It holds no address
# and no password: the classes below read the CRAWL_* variables. With a lake on S3, a `compute_logs`
# section is added, which keeps the runs' output under _dagster/ in the lake.

# dagster-postgres, in the schema `dagster` of the ledger's database.
storage:
  custom:
    module: crawl_assets.defs.instance.storage
    class: HomeStorage
    config: {}

# dagster-celery, with CRAWL_BROKER_URL.
run_launcher:
  module: crawl_assets.defs.instance.launcher
  class: Launcher

# Celery reports a dead worker's task as started for ever. The sensor `due_work` goes by leases.
run_monitoring:
  enabled: false

telemetry:
  enabled: false

nux:
  enabled: false

# Those that wait in the broker count too, so keep this above the sum of the workers' slots.
concurrency:
  runs:
    max_concurrent_runs: 128

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
    dequeue_use_threads: true
    dequeue_num_workers: 4

sensors:
  use_threads: true
  num_workers: 4

retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
