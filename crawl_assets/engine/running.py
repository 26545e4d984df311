"""Work that a command or a Python call starts: its journal, and its run in Dagster.

The work stays in the caller's process and the run gets one of its own, so no request waits for
Dagster to load.
"""

import json
import os
import queue
import subprocess
import threading
import uuid
from contextlib import suppress

from crawl_assets.engine.outbox.parting import send_alerts
from crawl_assets.processes import start_module
from crawl_assets.store.fleet import is_fleet
from crawl_assets.store.home import DAGSTER_FOLDER, Home
from crawl_assets.store.journal.events import Journal, Line
from crawl_assets.store.journal.keeper import open_journal
from crawl_assets.store.ledger.crawls import Crawl


class Run:
    def __init__(self, home: Home, pipeline: str, crawl: str | None) -> None:
        self._home, self._crawl = home, crawl or ""
        self._log = home.path / DAGSTER_FOLDER / "commands.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.SimpleQueue[Line | None] = queue.SimpleQueue()
        self._is_for_workers = pipeline == "crawl" and is_fleet(home)
        run_id = str(uuid.uuid4())
        if self._is_for_workers:  # whose own runs write the home's journal, and Dagster's
            self.journal = Journal(run_id, pipeline, home.lake.free_bytes, crawl=crawl)
        else:
            self.journal = open_journal(home, run_id, pipeline, crawl)
            self.journal.sinks.append(self._pass_on)

    def execute(self) -> Crawl:
        """Until the crawl ends or is stopped, here or on a fleet's workers."""
        # Imported only now, so that a Ctrl-C meanwhile pauses the crawl like any other.
        from crawl_assets.engine.fleet_wait import wait_for_workers
        from crawl_assets.engine.lifecycle import take_crawl
        from crawl_assets.engine.loop import run_crawl

        if self._is_for_workers:
            return wait_for_workers(self._home, self._crawl, self.journal)
        return run_crawl(self._home, take_crawl(self._home, self._crawl), self.journal)

    def _pass_on(self, line: Line) -> None:
        self._lines.put(line)
        if line["event"] != "start":
            return
        self._log.parent.mkdir(exist_ok=True)
        with self._log.open("ab") as log:
            self._process = process = start_module(
                "crawl_assets.defs.instance.command_run",
                line["run"],
                line["pipeline"],
                self._crawl,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | self._home.variables(),
            )
        threading.Thread(target=self._write, args=(process,), name="dagster", daemon=True).start()
        threading.Thread(target=self._obey, args=(process,), name="orders", daemon=True).start()

    def _obey(self, process: "subprocess.Popen[bytes]") -> None:
        """Terminating the run does what Ctrl-C does."""
        assert process.stdout
        if os.read(process.stdout.fileno(), 1):
            self.journal.progress.request_stop_once()
        process.stdout.close()

    def _write(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        with suppress(OSError), process.stdin as pipe:
            for line in iter(self._lines.get, None):
                pipe.write(json.dumps(line).encode() + b"\n")
                pipe.flush()

    def close(self) -> str | None:
        """Gives a warning if Dagster's run went wrong. After a stop, that run ends by itself."""
        self._lines.put(None)
        if self._crawl and not self.journal.progress.stop_requested:
            send_alerts(self._home, self._crawl)
        while self._process and not self.journal.progress.stop_requested:
            with suppress(subprocess.TimeoutExpired):
                if self._process.wait(0.1):
                    return f"Dagster's record of this run is incomplete: {self._log}"
                break
        return None
