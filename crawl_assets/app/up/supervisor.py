"""Keeping Dagster's code server, daemon and webserver running."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from crawl_assets.defs.instance.files import LOCATION, prepare_dagster_home
from crawl_assets.engine.names import LAUNCHER_STARTED
from crawl_assets.errors import CrawlError
from crawl_assets.processes import start_module
from crawl_assets.store.home import Home

LOOPBACK = "127.0.0.1"
# A service that has run this long is taken to work, and its count of quick exits starts again.
SETTLED_SECONDS = 60.0
MAX_EXITS_AT_START = 3
MAX_RESTART_SECONDS = 60.0
STOP_SECONDS = 10.0
MAX_LOG_BYTES = 10 * 2**20
# gRPC reads the path as part of a URI, and the system limits its length.
_SOCKET_PATH = re.compile(r"[\w/.-]{1,100}", re.ASCII)


def _accepts(family: int, address: str | tuple[str, int]) -> bool:
    with socket.socket(family) as probe:
        probe.settimeout(1)
        return probe.connect_ex(address) == 0


def _keep_log(output: IO[bytes], path: Path) -> None:
    """A log and the one before it are kept, so a month's output takes bounded room."""
    with output:
        for line in output:
            # The pipe must be drained even when the disk is full.
            with suppress(OSError):
                with path.open("ab") as log:
                    log.write(line)
                    is_full = log.tell() > MAX_LOG_BYTES
                if is_full:
                    path.replace(path.with_suffix(".log.1"))


class Service:
    def __init__(self, name: str, command: list[str], folder: Path, env: dict[str, str]) -> None:
        self.name = name
        self.log = folder / f"{name}.log"
        folder.mkdir(exist_ok=True)
        self.process: subprocess.Popen[bytes] | None = None
        self.quick_exits = 0
        self.due_at = 0.0
        self._command, self._env = command, env
        self._started_at = 0.0

    def start(self) -> None:
        self.process = start_module(
            "crawl_assets.app.up.service",
            *self._command,
            env=self._env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._started_at = time.monotonic()
        output = (self.process.stdout, self.log)
        threading.Thread(target=_keep_log, args=output, name=self.name, daemon=True).start()

    def signal(self, number: int) -> None:
        """Its whole process group, which for the code server holds the runs."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, number)

    def kill(self) -> None:
        if self.process:
            self.signal(signal.SIGKILL)
            self.process.wait()
            assert self.process.stdin
            self.process.stdin.close()
            self.process = None

    def has_exited(self) -> bool:
        """If so, clears up after it and sets when it is next due."""
        if self.process is None or self.process.poll() is None:
            return False
        self.kill()
        now = time.monotonic()
        self.quick_exits = self.quick_exits + 1 if now - self._started_at < SETTLED_SECONDS else 0
        self.due_at = now + min(2 ** min(self.quick_exits, 10) - 1, MAX_RESTART_SECONDS)
        return True

    def exit_message(self, has_worked: bool) -> str:
        """What to say of its exit. Raises if it has never worked, and keeps exiting."""
        if not has_worked and self.quick_exits >= MAX_EXITS_AT_START:
            raise CrawlError(f"Dagster's {self.name} does not start. See {self.log}.")
        return f"Dagster's {self.name} has stopped, and will be started again."


def service_env(home: Home, dagster_home: Path) -> dict[str, str]:
    # With Dagster's own minute, a very busy machine fails runs that were about to start.
    timeouts = {"DAGSTER_GRPC_TIMEOUT_SECONDS": "120"}
    return (
        timeouts
        | dict(os.environ)
        | {"CRAWL_HOME": str(home.path), "DAGSTER_HOME": str(dagster_home)}
    )


class Supervisor:
    """The daemon and the webserver share one code server, which launches the runs."""

    def __init__(self, home: Home, port: int, say: Callable[[str], None]) -> None:
        self._home, self._port, self._say = home, port, say
        self._was_ready = False
        self.is_ready = False
        folder = prepare_dagster_home(home.path)
        self._spare: tempfile.TemporaryDirectory[str] | None = None
        self._socket = folder / "code.sock"
        if not _SOCKET_PATH.fullmatch(str(self._socket)):
            self._spare = tempfile.TemporaryDirectory(prefix="crawl-")
            self._socket = Path(self._spare.name) / "code.sock"
        server = {"socket": str(self._socket), "location_name": LOCATION}
        workspace = folder / "workspace.yaml"
        workspace.write_text(json.dumps({"load_from": [{"grpc_server": server}]}))
        logs, env = home.path / "logs", service_env(home, folder)
        code = ["crawl_assets.defs.instance.code_server", "api", "grpc"]
        code += ["--socket", str(self._socket), "--max-workers", "16"]
        code += ["-m", "crawl_assets.defs.definitions", "--empty-working-directory"]
        code += ["--location-name", LOCATION, "--log-level", "warning"]
        daemon = ["dagster._daemon", "run", "-w", str(workspace), "--log-level", "warning"]
        web = ["crawl_assets.defs.instance.webserver", "-h", LOOPBACK, "-p", str(port)]
        web += ["-w", str(workspace)]
        self._code = Service("code-server", code, logs, env)
        self._daemon = Service("daemon", daemon, logs, env)
        self._services = [self._code, self._daemon, Service("webserver", web, logs, env)]

    def poll(self) -> None:
        """Start whatever is due. Call it often."""
        for service in self._services:
            if service.has_exited():
                self._on_exit(service)
        now = time.monotonic()
        if self._code.process is None and now >= self._code.due_at:
            self._socket.unlink(missing_ok=True)
            if not self._home.settings.broker_url:  # on a fleet, runs outlive it
                self._home.ledger.settings.put(LAUNCHER_STARTED, str(time.time()))
            self._code.start()
        if not self.is_ready and _accepts(socket.AF_UNIX, str(self._socket)):
            for service in self._services[1:]:
                if service.process is None and now >= service.due_at:
                    service.start()
            is_started = all(service.process for service in self._services)
            self.is_ready = is_started and _accepts(socket.AF_INET, (LOOPBACK, self._port))
            self._was_ready |= self.is_ready

    def _on_exit(self, service: Service) -> None:
        self.is_ready = False
        self._say(service.exit_message(self._was_ready))
        if service is self._code:
            # The daemon would take up to a minute to find the new code server.
            self._daemon.kill()

    def close(self) -> None:
        """Runs get some seconds to seal what they have. Their crawls go on at the next start."""
        family = psutil.Process().children(recursive=True)
        for service in self._services[1:]:
            service.kill()
        self._code.signal(signal.SIGTERM)
        runs = [process for process in family if _is_run(process)]
        wait_for(runs, STOP_SECONDS)
        self._code.kill()
        wait_for(family, STOP_SECONDS)
        self._socket.unlink(missing_ok=True)
        if self._spare:
            self._spare.cleanup()


def _is_run(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return "--multiprocessing-fork" in process.cmdline()
    return False


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_for(processes: list[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
