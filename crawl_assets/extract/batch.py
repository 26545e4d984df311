"""Reading a batch of archived pages into Arrow tables."""

import signal
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
import pyarrow as pa

from crawl_assets.errors import CrawlError
from crawl_assets.extract.archived import Fetched, load_page
from crawl_assets.extract.census import take_census
from crawl_assets.extract.extracted import Extracted
from crawl_assets.extract.fill_counts import FillCounter
from crawl_assets.extract.fingerprints import fingerprint
from crawl_assets.extract.items.records import reject_text
from crawl_assets.extract.links.resolve import FoundLink
from crawl_assets.extract.links.roles import Roles
from crawl_assets.extract.page import Page
from crawl_assets.extract.reader import PageReader, Reading
from crawl_assets.jobs.model import Job
from crawl_assets.jobs.pipeline import split_steps
from crawl_assets.jobs.posts import redirected
from crawl_assets.jobs.records import record_schema
from crawl_assets.store.lake.interface import Lake
from crawl_assets.store.tables.columns import Table
from crawl_assets.store.tables.stored import (
    EXTRACTED,
    FILLS,
    FINGERPRINTS,
    LINKS,
    RECORD_HEAD,
    RECORD_TAIL,
    RECORDS_PREFIX,
)
from crawl_assets.web.stand_ins import STAND_INS

# Past this much CPU on one page the process is ended, since a parser cannot be interrupted.
PAGE_CPU_SECONDS = 60
_REWIND_SECONDS = 0.1  # setting the timer is a system call, which quick pages share
STEP_BYTES = 2**19  # of bodies that are loaded before any of them is read
Place = tuple[str, int, int]  # crawl, level, shard
_PageLinks = tuple[list[FoundLink], Roles]
_LINKS = pa.schema(
    one.with_type(pa.dictionary(pa.int32(), one.type)) if one.name in ("crawl", "src") else one
    for one in LINKS.arrow
)


class BatchReader:
    def __init__(self, job: Job, lake: Lake, topics: dict[str, str] | None = None) -> None:
        self._lake = lake
        self._has_items = bool(job.items)
        self._reader = PageReader(job, topics=topics)
        self._urls = job.url_rules()
        self._schemas = {name: table.arrow for name, table in EXTRACTED.items()}
        head, tail = (Table("", "", columns).arrow for columns in (RECORD_HEAD, RECORD_TAIL))
        for item in job.items:
            schema = pa.schema([*head, *record_schema(job, item), *tail])
            self._schemas[RECORDS_PREFIX + item] = schema
        self._rewind_at = 0.0
        self._steps = {}
        for item in (item for item in job.items if split_steps(job.items[item].pipeline)[0]):
            from crawl_assets.extract.pipeline.runner import PageSteps

            self._steps[RECORDS_PREFIX + item] = PageSteps(job, item)

    def _load(self, fetched: Fetched) -> Page | None:
        try:
            return load_page(self._lake, fetched) if fetched.has_content else None
        except (OSError, ValueError) as error:
            raise CrawlError(
                f"The archive {fetched.body_file} cannot be read at {fetched.body_offset}: "
                f"{error}. Put it back from a backup, or delete it and start a new crawl."
            ) from error

    def _readings(
        self, batch: Sequence[Fetched], counts: Counter[str]
    ) -> Iterator[tuple[Fetched, Reading, dict[str, Any] | None]]:
        """With its fingerprint.

        Each step is done for several pages in a row, while its code is in the CPU's cache.
        """
        waiting = deque(batch)
        while waiting:
            loaded: deque[tuple[Fetched, Page | None]] = deque()
            size = 0
            while waiting and size < STEP_BYTES:
                page = self._load(fetched := waiting.popleft())
                loaded.append((fetched, page))
                size += len(page.body) if page else 0
            for _, page in loaded:
                if page and page.content_type.startswith("text/html"):
                    with suppress(Exception):  # reading it meets the same fault, and reports it
                        page.census = take_census(page.markup)
            read = []
            try:
                while loaded:  # so that each page's tree is freed before the next is parsed
                    fetched, page = loaded.popleft()
                    read.append((fetched, self._read(fetched, page, counts)))
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
                self._rewind_at = 0
            yield from [(*one, _fingerprint_of(one[1])) for one in read]

    def _read(self, fetched: Fetched, page: Page | None, counts: Counter[str]) -> Reading:
        if page is None:
            kind = "redirect" if fetched.location else "robots"
            hrefs = [fetched.location] if fetched.location else fetched.sitemaps or []
            links = filter(None, map(self._urls.link, hrefs))
            asked = (redirected(link, fetched.status, fetched.key, fetched.post) for link in links)
            return Reading([(link, "", "", kind, 0, None, post, None) for link, post in asked])
        counts["pages"] += 1
        counts["html_bytes"] += len(page.body)
        if (now := time.monotonic()) >= self._rewind_at:
            signal.setitimer(signal.ITIMER_PROF, PAGE_CPU_SECONDS)
            self._rewind_at = now + _REWIND_SECONDS
        try:
            return self._reader.read(page, is_last=True)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"[:500]
            return Reading(problem="unreadable", error=cause.encode(errors="replace").decode())

    def read(self, place: Place, batch: Sequence[Fetched]) -> Extracted:
        result, began = Extracted(), time.perf_counter()
        rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        linked: list[_PageLinks] = []
        cell = dict(zip(("crawl", "level", "shard"), place, strict=True))
        fills = FillCounter(self._reader)
        for fetched, reading, marks in self._readings(batch, result.counts):
            result.counts["convert_us"] += int(reading.convert_seconds * 1e6)
            is_page = fetched.kind == "page" and reading.problem not in STAND_INS
            if self._has_items and is_page and fetched.has_content:
                fills.add(fetched.url, reading)
            linked.append((reading.links, reading.roles))
            page = cell | {"url": fetched.url, "fetched_at": fetched.finished_at}
            for item, record in reading.records:
                rows[RECORDS_PREFIX + item].append(record | page)
            for one in reading.rejects:
                reject = {"item": one.item, "reason": one.refusal, "record": reject_text(one.row)}
                rows["rejects"].append(page | reject)
            if reading.document:
                result.counts["md_bytes"] += len(reading.document["markdown"].encode())
                rows["documents"].append(reading.document | page)
                rows["chunks"] += (chunk | page for chunk in reading.chunks)
            for kind, own in reading.rows.items():
                rows[kind] += (row | page for row in own)
            if marks:
                rows[FINGERPRINTS.name].append({**cell, **marks, "key": fetched.key})
            if reading.problem:
                problem = {"key": fetched.key, "reason": reading.problem, "error": reading.error}
                rows["problems"].append(page | problem)
        for counted in fills.rows():
            rows[FILLS.name].append(cell | counted)
        for kind, own in rows.items():
            result.tables[kind] = pa.Table.from_pylist(own, self._schemas[kind])
        for kind in self._steps.keys() & rows.keys():
            result.tables[kind], rejects = self._steps[kind].run(result.tables[kind])
            if len(rejects):
                earlier = result.tables.get("rejects", rejects[:0])
                result.tables["rejects"] = pa.concat_tables([earlier, rejects])
        if any(links for links, _ in linked):
            result.tables[LINKS.name] = _links_table(place, batch, linked)
        result.counts["extract_us"] = int((time.perf_counter() - began) * 1e6)
        return result


def _fingerprint_of(reading: Reading) -> dict[str, Any] | None:
    if reading.own_text is None:
        return None
    return fingerprint(reading.own_text) | {
        "links": len(reading.links),
        "noindex": reading.noindex,
        "canonical": reading.roles.canonical,
        "records": crc32("".join(reading.values()).encode()) if reading.records else None,
    }


def _links_table(place: Place, batch: Sequence[Fetched], linked: list[_PageLinks]) -> pa.Table:
    """Built by column, since links outnumber pages many times."""
    links = list(chain.from_iterable(own for own, _ in linked))
    sizes = np.array([len(own) for own, _ in linked])
    starts = sizes.cumsum() - sizes
    page_of = np.repeat(np.arange(len(batch), dtype=np.int32), sizes)
    positions = np.arange(len(links)) - np.repeat(starts, sizes)
    own_keys = [None if fetched.key == fetched.url else fetched.key for fetched in batch]
    # Encoded, since a cell's rows are held until they fill a file.
    sources = pa.DictionaryArray.from_arrays(page_of, [fetched.url for fetched in batch])
    source_keys = np.repeat(np.array(own_keys, object), sizes).tolist()
    targets, *rest = _columns_of(links)
    urls, keys, hosts, _ = _columns_of(targets)
    keys = [None if key == url else key for url, key in zip(urls, keys, strict=True)]
    fixed = [pa.repeat(pa.scalar(v, kind), len(links)) for v, kind in zip(place, _LINKS.types)]  # noqa: B905
    columns = [*fixed, sources, source_keys, urls, keys, hosts, positions, *rest]
    columns += _role_columns(len(links), starts.tolist(), linked)
    return pa.table(list(map(_array, columns, _LINKS.types)), schema=_LINKS)


def _columns_of(rows: list[Any]) -> list[list[Any]]:
    """`zip(*rows)` makes an iterator for each row, which takes several times as long."""
    values, width = list(chain.from_iterable(rows)), len(rows[0])
    return [values[at::width] for at in range(width)]


def _array(column: Any, kind: pa.DataType) -> Any:
    """Most columns of links hold one value throughout, which is then converted once."""
    if isinstance(column, list) and column == column[:1] * len(column):
        return pa.repeat(pa.scalar(column[0], kind), len(column))
    return column


def _role_columns(count: int, starts: list[int], linked: list[_PageLinks]) -> list[Any]:
    if not any(roles.of for _, roles in linked):
        return [pa.nulls(count, kind) for kind in LINKS.arrow.types[-3:]]
    columns: list[list[Any]] = [[None] * count for _ in range(3)]
    for start, (links, roles) in zip(starts, linked, strict=True):
        for at, (link, *_) in enumerate(links if roles.of else (), start):
            if role := roles.of.get(link.key):
                columns[0][at], columns[2][at] = role, roles.dates.get(link.key)
                columns[1][at] = roles.gist if role in ("next", "page") else None
    return columns
