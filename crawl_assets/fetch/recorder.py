"""Turning exchanges into archived records and rows, which wait here to be sealed."""

import asyncio
import hashlib
import time
from collections import deque

from crawl_assets.fetch.archive import Archive, pack
from crawl_assets.fetch.sender import Exchange
from crawl_assets.fetch.task import Refusal, Row, Task, attempt_row, refusal_row
from crawl_assets.web.codings import BodyError, decode_body

# Work on a larger body would delay every other host's turn, so a thread does it.
INLINE_BYTES = 256 * 2**10


def _decode(exchange: Exchange, row: Row, limit: int) -> bytes:
    response = exchange.response
    assert response is not None
    body = response.body
    if "content-encoding" in response.fields:
        try:
            body = decode_body(body, ", ".join(response.all("content-encoding")), limit)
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
        limit = exchange.max_body
        if len(response.body) > INLINE_BYTES:
            return row, await asyncio.to_thread(_decode, exchange, row, limit)
        return row, _decode(exchange, row, limit)

    async def archive(self, task: Task, exchange: Exchange, row: Row) -> None:
        if exchange.response is None:
            return
        if len(exchange.response.body) > INLINE_BYTES:
            records = await asyncio.to_thread(pack, exchange, row, task.capture)
        else:
            records = pack(exchange, row, task.capture)
        self._archive.append(*records, row)

    def refuse(self, task: Task, refusal: Refusal) -> None:
        self.rows.append(refusal_row(task, refusal, time.time()))
