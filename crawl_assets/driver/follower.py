"""The process that holds the Dagster run of a crawl started from the command line."""

import os
import sys
import warnings

from crawl_assets.instance.files import prepare_dagster_home
from resources.home import home_path


def main(name: str, run_id: str) -> None:
    warnings.simplefilter("ignore")
    os.environ["DAGSTER_HOME"] = str(prepare_dagster_home(home_path()))
    import dagster as dg

    from crawl_assets.driver.ops import crawl_job

    config = {
        "ops": {"carry_levels": {"config": {"crawl": name}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    with dg.DagsterInstance.get() as instance:
        crawl_job(sys.stdin.buffer).execute_in_process(
            config, instance=instance, run_id=run_id, raise_on_error=False
        )
    os._exit(0)  # nothing is left to save, and Python's own exit takes a third of a second


if __name__ == "__main__":
    main(*sys.argv[1:])
