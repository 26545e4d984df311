"""Measures a whole command: wall time, and the CPU and peak memory of all its processes."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.5  # reading PSS takes milliseconds for each process


class CommandError(Exception):
    """The measured command failed, so its figures mean nothing."""


@dataclass(frozen=True)
class Measurement:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int  # PSS, summed over the processes, so what they share counts once
    output: str

    def __str__(self) -> str:
        seconds = f"{self.wall_seconds:.1f} s, {self.cpu_seconds:.1f} CPU s"
        return f"{seconds}, {self.peak_bytes / 1e6:.0f} MB"


class _Sampler(threading.Thread):
    """Watches the command's session, which also holds the processes whose parent has ended."""

    def __init__(self, leader: int) -> None:
        super().__init__(daemon=True)
        self.leader = leader
        self.stopped = threading.Event()
        self.peak_bytes = 0
        self.cpu_seconds = 0.0

    def run(self) -> None:
        while not self.stopped.wait(SAMPLE_SECONDS):
            self.sample()

    def members(self) -> list[psutil.Process]:
        found = {}
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == self.leader:
                    found[pid] = psutil.Process(pid)
        with suppress(psutil.Error):
            found |= {child.pid: child for child in psutil.Process(self.leader).children(True)}
        return list(found.values())

    def sample(self) -> None:
        resident, cpu = 0, 0.0
        for process in self.members():
            with suppress(psutil.Error), process.oneshot():
                resident += process.memory_full_info().pss
                cpu += sum(process.cpu_times()[:4])  # its own, and its ended children's
        self.peak_bytes = max(self.peak_bytes, resident)
        self.cpu_seconds = max(self.cpu_seconds, cpu)


def measure(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    good_exits: Sequence[int] = (0,),
) -> Measurement:
    """Run the command to its end, with `env` added to the environment.

    The kernel's count of CPU is exact, but leaves out processes that nobody waited for. The
    sampled one has those, but not their last moment. The higher is reported.
    """
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        sampler = _Sampler(process.pid)
        sampler.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
        finally:
            sampler.stopped.set()
            sampler.join()
            # What it left running must not take CPU from the next measurement.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        output = log.read()
    if process.returncode not in good_exits:
        raise CommandError(f"{command[0]} exited with {process.returncode}:\n{output[-3000:]}")
    cpu_seconds = max(usage.ru_utime + usage.ru_stime, sampler.cpu_seconds)
    return Measurement(wall_seconds, cpu_seconds, sampler.peak_bytes, output)


def hardware() -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = psutil.virtual_memory().total / 2**30
    return f"{cores} cores, {memory:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start"
