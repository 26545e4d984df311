"""Chromium for tests: as a CDP endpoint, and the processes that a crawl has started."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from tests.support import needs
from tests.support.crawler import wait_until

# It makes no connection but to the tests' own two addresses.
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 127.0.0.2",
]


class Endpoint(NamedTuple):
    url: str
    process: subprocess.Popen

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@contextmanager
def endpoint(profile):
    command = [needs.program("chromium"), "--headless", "--no-sandbox", *FLAGS]
    command += [f"--user-data-dir={profile}", "--remote-debugging-port=0", "about:blank"]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
    note = profile / "DevToolsActivePort"
    try:
        wait_until(lambda: note.exists() and "\n" in note.read_text())
        yield Endpoint(f"http://127.0.0.1:{note.read_text().split()[0]}", process)
    finally:
        Endpoint("", process).kill()


def descendants(word, pid=None):
    """Those of this process, or of `pid`, whose command line has the word."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if word in " ".join(child.cmdline()):
                found.append(child)
    return found


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def rendering(render="always", **capture):
    """A job's `fetch`, with waits that hold on a slow machine."""
    return {"render": render, "capture": {"quiet": 0.2, "patience": 60, "timeout": 300, **capture}}
