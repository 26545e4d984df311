# The embedded instance. Its history lives in the crawl home (CRAWL_HOME), so `crawl run`,
# `crawl up` and a plain `dagster dev` all show the same runs and partitions.
storage:
  custom:
    module: resources.dagster_storage
    class: HomeStorage
    config: {}

telemetry:
  enabled: false

nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 8

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
