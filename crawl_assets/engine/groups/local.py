"""More groups on one machine: processes that help the one that owns a crawl."""

import json
import subprocess
import threading
from collections import Counter
from contextlib import suppress

from crawl_assets.engine.orders import HAND_ON, SEAL_SECONDS, send, start_engine
from crawl_assets.extract.pool import worker_count
from crawl_assets.store.context import CrawlContext
from crawl_assets.store.journal.events import Line

# One thread can fetch about as fast as this many cores extract.
CORES_A_GROUP = 4
# Unless the user gives a number, a smaller level does not repay starting a process.
LARGE_LEVEL = 2_000
_STAMPS = ("ts", "event", "run", "pipeline", "crawl")


class LocalGroups:
    """Their lines and counts join the owner's journal. If one fails, the others take its shards."""

    def __init__(self, context: CrawlContext) -> None:
        self._context = context
        self._running: dict[subprocess.Popen[bytes], threading.Thread] = {}
        self._asked = context.home.settings.count("processes")
        self._most = self._asked or worker_count() // CORES_A_GROUP
        # Each process would start a browser of its own, and outside workers need no more threads.
        ways = map(context.job.fetch_for, ("", *context.job.sites))
        is_plain = all((fetch.render, fetch.via) == ("never", "local") for fetch in ways)
        if context.home.client or context.crawl.driver == "import" or not (is_plain or self._asked):
            self._most = 1

    def start_for(self, busy_shards: int, urls: int) -> None:
        wanted = min(self._most, busy_shards) if self._asked or urls >= LARGE_LEVEL else 1
        while 1 + sum(thread.is_alive() for thread in self._running.values()) < wanted:
            self._start()
            wanted = min(wanted, self._most)

    def _start(self) -> None:
        context = self._context
        words = ("help", context.crawl.crawl, context.journal.run, str(self._most))
        process = start_engine(context.home, *words, stderr=subprocess.DEVNULL)
        thread = threading.Thread(target=self._follow, args=(process,), name="group", daemon=True)
        self._running[process] = thread
        thread.start()

    def _follow(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        journal, end = self._context.journal, {"status": "failed", "error": "It was killed."}
        told: Counter[str] = Counter()
        with process.stdout:
            for text in process.stdout:
                with suppress(ValueError):  # a line cut short by a kill
                    line: Line = json.loads(text)
                    if line["event"] == "counts":
                        journal.progress.absorb(told, told := Counter(line["counts"]))
                    elif line["event"] == "end":
                        end = line
                    elif line["event"] in ("shard", "item", "phase"):
                        facts = {name: one for name, one in line.items() if name not in _STAMPS}
                        journal.emit(line["event"], **facts)
        journal.progress.absorb(told, Counter(dict(told, left=0, inflight=0)))
        if end["status"] == "failed" and self._most:
            self._most = 1
            journal.warn("group", f"A helping process ended, and others go on. {end['error']}")

    def close(self) -> None:
        self._most = 0
        for process in self._running:
            send(process, HAND_ON)
        for process, thread in self._running.items():
            thread.join(SEAL_SECONDS)
            process.kill()
            process.wait()
            thread.join()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()
        self._running = {}
