# The embedded instance. Its history lives in the crawl home (CRAWL_HOME), so `crawl run`,
# `crawl up` and a plain `dagster dev` all show the same runs and partitions.
storage:
  custom:
    module: crawl_assets.defs.instance.storage
    class: HomeStorage
    config: {}

telemetry:
  enabled: false

nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 8

run_launcher:
  module: crawl_assets.defs.instance.local_launcher
  class: LocalLauncher

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
    dequeue_use_threads: true
    dequeue_num_workers: 4

# `due_work` waits inside its tick for new work, and must not hold up the other sensors.
sensors:
  use_threads: true
  num_workers: 4

retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
