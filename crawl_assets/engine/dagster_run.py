"""Giving a command its Dagster run, without making the work wait for Dagster."""

import json
import os
import queue
import subprocess
import threading
from contextlib import suppress

from crawl_assets.processes import start_module
from crawl_assets.store.home import DAGSTER_FOLDER, Home
from crawl_assets.store.journal.events import Line


class DagsterRun:
    """A journal sink that hands each line to the follower process, which the first one starts."""

    def __init__(self, home: Home) -> None:
        self.log_path = home.path / DAGSTER_FOLDER / "follower.log"
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.SimpleQueue[Line | None] = queue.SimpleQueue()

    def __call__(self, line: Line) -> None:
        self._lines.put(line)
        if line["event"] == "start":
            self._start(line["run"], line["pipeline"], line.get("crawl", ""))

    def _start(self, run_id: str, pipeline: str, crawl: str) -> None:
        self.log_path.parent.mkdir(exist_ok=True)
        with self.log_path.open("ab") as log:
            self._process = start_module(
                "crawl_assets.defs.instance.follower",
                run_id,
                pipeline,
                crawl,
                stdout=log,
                stderr=log,
                env=os.environ | {"CRAWL_HOME": str(self._home.path)},
            )
        threading.Thread(target=self._write, name="dagster", daemon=True).start()

    def _write(self) -> None:
        pipe = self._process and self._process.stdin
        assert pipe
        with suppress(OSError), pipe:
            for line in iter(self._lines.get, None):
                pipe.write(json.dumps(line).encode() + b"\n")
                pipe.flush()

    def end(self) -> None:
        self._lines.put(None)

    def wait(self, seconds: float) -> int | None:
        """The follower's exit status. If it is still at work, it will finish by itself."""
        try:
            return self._process.wait(seconds) if self._process else 0
        except subprocess.TimeoutExpired:
            return None
