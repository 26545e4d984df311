"""Writing exchanges to a crawl's WARC files, with credentials left out."""

import hashlib
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from crawl_assets.fetch.sender import Exchange
from crawl_assets.fetch.task import MAX_HEADER_KEPT, Capture, Row
from crawl_assets.store.lake.interface import Appender
from crawl_assets.store.ledger.files import File
from crawl_assets.store.tables.store import CrawlStore
from crawl_assets.web import warc
from crawl_assets.web.http import Response
from crawl_assets.web.urls import origin_of, target_of
from crawl_assets.web.withholding import WITHHELD

MAX_FILE_BYTES = 256 * 2**20
# In a bucket each seal ends a file, so it waits for this much time or this many bytes.
REMOTE_SEAL_SECONDS, REMOTE_SEAL_BYTES = 30.0, 64 * 2**20
_FRAMING = ("transfer-encoding", "content-length")
_PRIVATE_ANSWERS = ("set-cookie", "set-cookie2", "authentication-info")


def _request_record(exchange: Exchange, common: str, answer_id: str) -> bytes:
    request, private = exchange.request, exchange.site.private
    headers = [("Host", origin_of(request.url).partition("//")[2])]
    headers += [(n, WITHHELD if n.lower() in private else v) for n, v in request.headers]
    if request.method != "GET":
        headers.append(("Content-Length", str(len(request.body))))
    head = warc.http_head(f"{request.method} {target_of(request.url)} HTTP/1.1", headers)
    fields = (
        f"WARC-Record-ID: {warc.record_id()}\r\n{common}WARC-Concurrent-To: {answer_id}\r\n"
        "Content-Type: application/http;msgtype=request\r\n"
    )
    return warc.write_record("request", fields, head + request.body)


def _response_head(response: Response, private: frozenset[str]) -> bytes:
    """Framing headers are made to agree with the body as it is stored, whole and unchunked."""
    headers, fields = response.headers, response.fields
    length = str(len(response.body))
    is_framed = fields.get("content-length") == length and "transfer-encoding" not in fields
    if not is_framed and response.status != 304:
        headers = [pair for pair in headers if pair[0].lower() not in _FRAMING]
        headers.append(("Content-Length", length))
    if not fields.keys().isdisjoint(_PRIVATE_ANSWERS):
        headers = [pair for pair in headers if pair[0].lower() not in _PRIVATE_ANSWERS]
    if not private.isdisjoint(fields):  # some servers send a request's key back
        headers = [(n, WITHHELD if n.lower() in private else v) for n, v in headers]
    return warc.http_head(response.status_line, headers)


def pack(exchange: Exchange, row: Row, capture: Capture | None) -> tuple[bytes, bytes]:
    """The request's record and the answer's. What identifies the body goes into `row`."""
    response = exchange.response
    assert response is not None
    answer_id, date = warc.record_id(), warc.warc_date(exchange.started_at)
    url = exchange.request.url
    common = f"WARC-Date: {date}\r\nWARC-Target-URI: {url}\r\n"
    is_plain = "content-encoding" not in response.fields
    digest = (is_plain and row.get("sha256")) or hashlib.sha256(response.body).hexdigest()
    row.update(body_id=answer_id, body_date=date, payload_digest=f"sha256:{digest}")
    kind, block, extra = "response", _response_head(response, exchange.site.private), ""
    is_unchanged = capture is not None and (
        response.status == 304 or (response.status == 200 and row.get("sha256") == capture.sha256)
    )
    if capture and is_unchanged and row["outcome"] == "fetched":
        # The digest of the stored bytes, which replay tools look the original up by.
        row.update(capture._asdict(), content_type=row["content_type"] or capture.content_type)
        kind = "revisit"
        extra = (
            f"WARC-Profile: {warc.REVISIT_PROFILES[response.status]}\r\n"
            f"WARC-Refers-To: {capture.body_id}\r\nWARC-Refers-To-Target-URI: {url}\r\n"
            f"WARC-Refers-To-Date: {capture.body_date}\r\n"
        )
    else:
        block += response.body
        if response.cut:
            extra = f"WARC-Truncated: {warc.TRUNCATED[response.cut]}\r\n"
    if response.is_http2:  # its head is stored in the form of HTTP/1.1, which replay tools read
        extra += "WARC-Protocol: h2\r\n"
    for column, name in (("etag", "etag"), ("last_modified", "last-modified")):
        value = response.fields.get(name)
        if value and len(value) <= MAX_HEADER_KEPT:
            row[column] = value
    fields = (
        f"WARC-Record-ID: {answer_id}\r\n{common}WARC-IP-Address: {response.address}\r\n{extra}"
        f"WARC-Payload-Digest: {row['payload_digest']}\r\n"
        "Content-Type: application/http;msgtype=response\r\n"
    )
    return _request_record(exchange, common, answer_id), warc.write_record(kind, fields, block)


@dataclass
class _OpenFile:
    path: str
    appender: Appender
    records: int = 0
    sealed_bytes: int = 0
    is_ended: bool = False  # it takes no more records


class Archive:
    """One thread appends, and another flushes and seals."""

    def __init__(self, store: CrawlStore, *, obeyed_robots: bool = True) -> None:
        self._store = store
        self._robots = "robots: obey\r\n" if obeyed_robots else ""
        self._open: list[_OpenFile] = []
        self._lock = threading.Lock()
        self.written = 0  # bytes, in all of its files
        self._is_remote = store.home.lake.is_remote
        self._sealed_at = time.monotonic()

    def is_worth_sealing(self) -> bool:
        return (
            not self._is_remote
            or time.monotonic() - self._sealed_at >= REMOTE_SEAL_SECONDS
            or self.unsealed_bytes() >= REMOTE_SEAL_BYTES
        )

    def unsealed_bytes(self) -> int:
        with self._lock:
            return sum(file.appender.length - file.sealed_bytes for file in self._open)

    def _start_file(self, moment: float) -> None:
        path = self._store.new_path("warc", "warc.gz")
        appender = self._store.home.lake.appender(path)
        self._open.append(_OpenFile(path, appender))
        name = path.rpartition("/")[2]
        appender.append(warc.warcinfo(name, moment, self._store.crawl, self._robots))

    def append(self, request: bytes, answer: bytes, row: Row) -> None:
        with self._lock:
            if not self._open or self._open[-1].is_ended:
                self._start_file(row["started_at"] / 1e6)
            file = self._open[-1]
            offset = file.appender.length + len(request)
            file.appender.append(request + answer)
            file.records += 1
            file.is_ended = file.appender.length > MAX_FILE_BYTES
            self.written += len(request) + len(answer)
        row.update(warc_file=file.path, warc_offset=offset, warc_length=len(answer))
        if "body_file" not in row:
            row.update(body_file=file.path, body_offset=offset, body_length=len(answer))

    def flush(self) -> None:
        with self._lock:
            for file in self._open:
                file.appender.flush()

    def seal(self) -> list[File]:
        """Make what has been appended durable. The caller records these, and calls `sealed`."""
        crawl, owner = self._store.crawl, self._store.home.liveness.owner
        with self._lock:
            grown = []
            for file in self._open:
                file.appender.flush()
                file.is_ended |= self._is_remote
                if (length := file.appender.length) != file.sealed_bytes:
                    entry = File(file.path, crawl, "warc", None, None, file.records, length)
                    grown.append((file, replace(entry, writer=owner)))
        for file, _ in grown:
            file.appender.seal()
        self._sealed_at = time.monotonic()
        return [entry for _, entry in grown]

    def sealed(self, entries: list[File]) -> None:
        lengths = {entry.path: entry.bytes for entry in entries}
        with self._lock:
            for file in self._open:
                file.sealed_bytes = lengths.get(file.path, file.sealed_bytes)
            full = [f for f in self._open if f.is_ended and f.sealed_bytes == f.appender.length]
            self._open = [file for file in self._open if file not in full]
        self._close(full)

    def close(self) -> None:
        # What cannot be tidied now, as on a full disk, is swept once this process has gone.
        with suppress(Exception):
            self._close(self._open)

    def _close(self, files: list[_OpenFile]) -> None:
        lake, named = self._store.home.lake, self._store.ledger.files
        for file in files:
            with suppress(OSError):
                file.appender.close()
            # The ledger is asked, since a commit that seemed to fail may have taken effect.
            if (sealed := named.find(file.path)) is None:
                lake.delete(file.path)
            elif sealed.writer:
                lake.cut(file.path, sealed.bytes)
                named.add([replace(sealed, writer=None)])
