"""Keeping a Celery worker running."""

import signal
import time
from collections.abc import Callable

import psutil

from crawl_assets.app.up.supervisor import STOP_SECONDS, Service, service_env, wait_for
from crawl_assets.defs.instance.files import NODE_VARIABLE, READY_FILE, prepare_dagster_home
from crawl_assets.store.fleet import QUEUE, queue_of
from crawl_assets.store.home import Home
from crawl_assets.store.liveness import LEASE_SECONDS

# A worker that has not reached the ledger for this long takes no run until it does.
CUT_OFF_SECONDS = 2 * LEASE_SECONDS


class Worker:
    def __init__(self, home: Home, node: str, slots: int, say: Callable[[str], None]) -> None:
        self._say, self._liveness = say, home.liveness
        self._was_ready = False
        folder = prepare_dagster_home(home.path)
        self._ready_file = folder / READY_FILE
        self._ready_file.unlink(missing_ok=True)
        command = ["celery", "--quiet", "-A", "crawl_assets.defs.instance.celery_app", "worker"]
        # Groups may hold every slot for days, so there is one more process for shorter runs.
        command += ["--concurrency", str(slots + 1), "--hostname", f"{home.liveness.owner}@worker"]
        command += ["--queues", f"{QUEUE},{queue_of(home.liveness.owner)}"]
        command += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        env = service_env(home, folder) | {NODE_VARIABLE: node}
        self._service = Service("worker", command, home.path / "logs", env)

    @property
    def is_ready(self) -> bool:
        return self._ready_file.exists()

    def poll(self) -> None:
        """Start it if that is due. Call it often."""
        service = self._service
        self._was_ready |= self.is_ready
        if service.has_exited():
            self._ready_file.unlink(missing_ok=True)
            self._say(service.exit_message(self._was_ready))
        if time.time() - self._liveness.renewed_at > CUT_OFF_SECONDS:
            service.signal(signal.SIGKILL)
        elif service.process is None and time.monotonic() >= service.due_at:
            service.start()

    def close(self) -> None:
        """Its runs give up their leases, so other workers take their shards at once."""
        family = psutil.Process().children(recursive=True)
        self._service.signal(signal.SIGTERM)
        wait_for(family, STOP_SECONDS)
        self._service.kill()
        wait_for(family, STOP_SECONDS)
