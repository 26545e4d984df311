"""Dagster's Celery launcher, with the broker that the environment names."""

from collections.abc import Mapping
from typing import Any, Self

from dagster._serdes import ConfigurableClassData
from dagster_celery.launcher import CeleryRunLauncher
from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG

from crawl_assets.defs.instance.local_launcher import stop_command
from crawl_assets.settings import read_settings
from crawl_assets.store.fleet import QUEUE, broker_url


class Launcher(CeleryRunLauncher):
    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]
    ) -> Self:
        # No result backend: leases, not Celery's task states, tell whether a run is alive.
        return cls(QUEUE, broker_url(read_settings()), inst_data=inst_data)

    def terminate(self, run_id: str) -> bool:
        """The stock method leaves no mark, so the run would look killed and be launched again."""
        if stop_command(self._instance, run_id):
            return True
        run = self._instance.get_run_by_id(run_id)
        if run is None or run.is_finished or DAGSTER_CELERY_TASK_ID_TAG not in run.tags:
            return False
        self._instance.report_run_canceling(run)
        return super().terminate(run_id)
