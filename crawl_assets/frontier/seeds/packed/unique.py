"""Dropping repeated ids from more jobs than memory holds.

Lines wait in a temporary file. Their ids' digests go to another in sorted runs, so that one
range of digests at a time can be read back from all runs and compared.
"""

import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import compress, islice, pairwise
from pathlib import Path
from typing import IO

import numpy as np
import zstandard
from numpy.typing import NDArray

from crawl_assets.errors import InputError
from crawl_assets.frontier.seeds.packed.format import (
    MAX_LINES,
    SourceJob,
    canonical,
    decode,
    job_from,
    write_lines,
)

RUN_JOBS = 200_000
_RANGES = np.arange(256, dtype=np.uint64) << np.uint64(56)
# 128 bits of the id's digest, 64 of what must not differ under one id, and the job's position.
_RECORD = np.dtype([("high", "<u8"), ("low", "<u8"), ("content", "<u8"), ("position", "<u8")])

# A file's name, a line's number, that line as it is to be written, and its job.
Entry = tuple[str, int, bytes, SourceJob]
Records = NDArray[np.void]


def _content(job: SourceJob) -> tuple[str, str, str]:
    return job.type, job.url, canonical(job.attr)


class FirstJobs:
    """The lines of the first job with each id, in their order."""

    def __init__(self, entries: Iterable[Entry], spool: IO[bytes], digests: IO[bytes]) -> None:
        self._spool, self._digests = spool, digests
        self._names: dict[str, int] = {}
        self._runs: list[list[int]] = []
        self._is_first = bytearray()
        self._conflict: tuple[int, int] | None = None
        write_lines(spool, self._noting(entries))
        self._compare_runs()
        if self._conflict:
            raise self._conflict_error(*self._conflict)
        self.count = self._is_first.count(1)
        self.repeats = len(self._is_first) - self.count

    def lines(self) -> Iterator[bytes]:
        return (line.partition(b" ")[2] for line in compress(self._spooled(), self._is_first))

    def _spooled(self) -> Iterator[bytes]:
        self._spool.seek(0)
        return io.BufferedReader(
            zstandard.ZstdDecompressor().stream_reader(self._spool, closefd=False)
        )

    def _noting(self, entries: Iterable[Entry]) -> Iterator[bytes]:
        names, run = self._names, bytearray()
        for position, (name, number, line, job) in enumerate(entries):
            if position == MAX_LINES:
                raise InputError(f"The inputs hold more than {MAX_LINES:,} jobs. Split the work.")
            run += blake2b(job.id.encode(), digest_size=16).digest()
            run += blake2b(repr(_content(job)).encode(), digest_size=8).digest()
            run += position.to_bytes(8, "little")
            yield b"%d:%d %b" % (names.setdefault(name, len(names)), number, line)
            if len(run) == RUN_JOBS * _RECORD.itemsize:
                self._write_run(run)
                run = bytearray()
                if self._conflict:
                    return
        self._write_run(run)

    def _write_run(self, run: bytearray) -> None:
        """A run's own repeats are dropped at once, so one common id cannot swell a range."""
        self._is_first += b"\1" * (len(run) // _RECORD.itemsize)
        records = self._firsts(np.frombuffer(run, _RECORD))
        bounds = [*np.searchsorted(records["high"], _RANGES).tolist(), len(records)]
        self._runs.append([self._digests.tell() + at * _RECORD.itemsize for at in bounds])
        self._digests.write(records.tobytes())

    def _compare_runs(self) -> None:
        for spans in zip(*map(pairwise, self._runs), strict=True):
            records = bytearray()
            for start, end in spans:
                self._digests.seek(start)
                records += self._digests.read(end - start)
            self._firsts(np.frombuffer(records, _RECORD))

    def _firsts(self, records: Records) -> Records:
        """Sorts by id, notes the repeats and conflicts, and gives the rest."""
        records = records[np.lexsort((records["low"], records["high"]))]  # a stable sort
        earlier, later = records[:-1], records[1:]
        repeats = (earlier["high"] == later["high"]) & (earlier["low"] == later["low"])
        np.frombuffer(self._is_first, np.uint8)[later["position"][repeats]] = 0
        differing = np.flatnonzero(repeats & (earlier["content"] != later["content"]))
        if len(differing) and not self._conflict:
            at = differing[later["position"][differing].argmin()]
            self._conflict = int(earlier["position"][at]), int(later["position"][at])
        return np.delete(records, np.flatnonzero(repeats) + 1)

    def _conflict_error(self, *positions: int) -> InputError:
        places, jobs = [], []
        for position in positions:
            place, _, line = next(islice(self._spooled(), position, None)).partition(b" ")
            file, number = map(int, place.split(b":"))
            places.append(f"{list(self._names)[file]}:{number}")
            jobs.append(job_from(decode(line)))
        pairs = zip(("type", "url", "attr"), *map(_content, jobs), strict=True)
        keys = " and ".join(key for key, first, second in pairs if first != second)
        return InputError(
            f"{places[1]}: the id {jobs[0].id} has another {keys} at {places[0]}. "
            "Nothing was written."
        )


@contextmanager
def first_jobs(entries: Iterable[Entry], folder: Path) -> Iterator[FirstJobs]:
    """The temporary files go in `folder`, since the usual place for them may be in memory."""
    with tempfile.TemporaryFile(dir=folder) as spool, tempfile.TemporaryFile(dir=folder) as digests:
        yield FirstJobs(entries, spool, digests)
