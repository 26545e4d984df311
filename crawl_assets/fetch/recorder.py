"""Turning exchanges into archived records and rows, which wait here to be sealed."""

import asyncio
import hashlib
from collections import deque

from crawl_assets.fetch.archive import Archive, pack
from crawl_assets.fetch.redaction import needs_redaction, redacted
from crawl_assets.fetch.sender import Exchange, RequestSpec, Send
from crawl_assets.fetch.task import Refusal, Row, Task, attempt_row, refusal_row, side_task
from crawl_assets.store.tables.captures import MEDIA_TYPES
from crawl_assets.web.codings import BodyError, decode_body
from crawl_assets.web.renderings import Rendering, write_capture

# Work on a larger body would delay every other host's turn, so a thread does it.
INLINE_BYTES = 256 * 2**10
_OF_THE_PAGE = ("outcome", "started_at", "finished_at")


def _decode(exchange: Exchange, row: Row) -> bytes:
    response = exchange.response
    assert response is not None
    body = response.body
    if "content-encoding" in response.fields:
        try:
            body = decode_body(body, response.coding, exchange.max_body)
        except BodyError as error:
            if row["outcome"] == "fetched":
                row.update(outcome="failed", reason=error.reason, error=str(error))
            return b""
    row["sha256"] = hashlib.sha256(body).hexdigest()
    return body


class Recorder:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.rows: deque[Row] = deque()

    @property
    def written(self) -> int:
        return self._archive.written

    async def judge(self, task: Task, exchange: Exchange) -> tuple[Row, bytes]:
        """The attempt's row, and its body with the content coding undone."""
        row, response = attempt_row(task, exchange), exchange.response
        if response is None or response.cut:
            return row, b""
        if exchange.rendering and exchange.rendering.unmet:
            row.update(reason="not_ready", error=exchange.rendering.unmet)
        if len(response.body) > INLINE_BYTES:
            return row, await asyncio.to_thread(_decode, exchange, row)
        return row, _decode(exchange, row)

    async def probe(self, task: Task, spec: RequestSpec, send: Send) -> tuple[Exchange, Row, bytes]:
        """Ask a page of the task's host again, as a test. It is recorded but never archived."""
        while True:
            exchange = await send(spec)
            row, body = await self.judge(side_task(task, "probe", spec.url, spec.host), exchange)
            self.rows.append(row | {"sha256": None})
            if not exchange.is_stale:
                return exchange, row, body

    async def archive(self, task: Task, exchange: Exchange, row: Row) -> None:
        if exchange.response is None:
            return
        is_large = len(exchange.response.body) > INLINE_BYTES
        if needs_redaction(exchange, row):
            exchange = await asyncio.to_thread(redacted, exchange, row)
        if is_large:
            records = await asyncio.to_thread(pack, exchange, row, task.capture)
        else:
            records = pack(exchange, row, task.capture)
        self._archive.append(*records, row)
        if exchange.rendering:
            await self._archive_rendering(task, exchange.rendering, row)

    async def _archive_rendering(self, task: Task, rendering: Rendering, page: Row) -> None:
        """Each format has a row of its own, and the page's row names its DOM."""
        url, at = page["url"], page["finished_at"] / 1e6
        for kind, data in rendering.formats.items():
            media_type, moved_to = MEDIA_TYPES[kind], rendering.moved_to
            record = await asyncio.to_thread(
                write_capture, f"urn:{kind}:{url}", media_type, data, at, moved_to
            )
            row = side_task(task, kind, url, page["host"]).target
            row.update({name: page[name] for name in _OF_THE_PAGE}, requested=False, final=False)
            row.update(content_type=media_type, bytes=len(data), scripts=rendering.scripts)
            row["sha256"] = hashlib.sha256(data).hexdigest()
            self._archive.append(b"", record, row)
            self.rows.append(row)
            if kind == "dom":
                page.update({f"dom_{n}": row[f"warc_{n}"] for n in ("file", "offset", "length")})

    def refuse(self, task: Task, refusal: Refusal) -> None:
        self.rows.append(refusal_row(task, refusal))
