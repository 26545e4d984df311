"""Dagster's default launcher, which can also terminate the run of a command."""

import dagster as dg

from crawl_assets.engine import names


def stop_command(instance: dg.DagsterInstance, run_id: str) -> bool:
    """No launcher started such a run. It watches its own status, and stops its command."""
    run = instance.get_run_by_id(run_id)
    if run is None or run.is_finished or run.job_code_origin or names.COMMAND_TAG not in run.tags:
        return False
    instance.report_run_canceling(run)
    return True


class LocalLauncher(dg.DefaultRunLauncher):
    def terminate(self, run_id: str) -> bool:
        return stop_command(self._instance, run_id) or bool(super().terminate(run_id))
