"""The HTTP answer in a record, put into the form in which the fetcher stores one."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass

from crawl_assets.web import warc
from crawl_assets.web.codings import BodyError, decode_body

MAX_HEAD_BYTES = 256 * 2**10
_STATUS_LINE = re.compile(r"HTTP/[0-9.]+ +([1-9][0-9]{2})(?: +(.*))?", re.IGNORECASE)
_HEAD_END = re.compile(rb"\r?\n\r?\n")
_CHUNK = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\n]*)?\r?\n")
_LINE_END = re.compile(rb"\r?\n")
_PLAIN_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?\s*[<{\[]")
_NOT_STORED = frozenset(
    ("transfer-encoding", "content-length", "set-cookie", "set-cookie2", "authentication-info")
)


@dataclass(slots=True)
class Answer:
    status: int
    phrase: str
    headers: warc.Headers
    body: bytes  # still content-coded

    def values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name]

    def first(self, name: str) -> str | None:
        return next(iter(self.values(name)), None)

    def drop(self, name: str) -> None:
        self.headers = [pair for pair in self.headers if pair[0].lower() != name]

    def head(self, length: int | None) -> bytes:
        """Without cookies, and with framing that agrees with a body of `length`."""
        headers = [pair for pair in self.headers if pair[0].lower() not in _NOT_STORED]
        headers += [] if length is None else [("Content-Length", str(length))]
        return warc.http_head(f"HTTP/1.1 {self.status} {self.phrase}", headers)


def split_message(block: bytes) -> tuple[str, warc.Headers, bytes]:
    """The first line, headers and body of a request or a response."""
    end = _HEAD_END.search(block, 0, MAX_HEAD_BYTES)
    if end is None and len(block) > MAX_HEAD_BYTES:
        raise BodyError("headers_too_large", "the headers pass 256 KiB")
    head, body = (block[: end.start()], block[end.end() :]) if end else (block, b"")
    first, *lines = (line.replace("\r", "") for line in head.decode("latin-1").split("\n"))
    headers: warc.Headers = []
    for line in lines:
        name, colon, value = line.partition(":")
        if line[:1] in (" ", "\t") and headers:
            headers[-1] = (headers[-1][0], f"{headers[-1][1]} {line.strip()}")
        elif colon and name.strip():
            headers.append((name.strip(), value.strip(" \t")))
    return first, headers, body


def parse_answer(block: bytes) -> Answer:
    for _ in range(100):
        first, headers, block = split_message(block)
        line = _STATUS_LINE.fullmatch(first.strip())
        if line is None:
            break
        # An interim answer, such as 100 Continue, comes before the real one.
        if int(line[1]) >= 200:
            return Answer(int(line[1]), line[2] or "", headers, block)
    raise BodyError("protocol", "the record holds no HTTP answer")


def _unchunk(answer: Answer) -> bool:
    """Whether the chunks were whole."""
    data, at, body = answer.body, 0, bytearray()
    while (size := _CHUNK.match(data, at)) and (length := int(size[1], 16)):
        at = size.end() + length
        body += data[size.end() : at]
        if not (end := _LINE_END.match(data, min(at, len(data)))):
            size = None
            break
        at = end.end()
    answer.body = bytes(body)
    return size is not None


def settle_body(answer: Answer, limit: int) -> str:
    """Undo the transfer coding. Gives the decoded body's SHA-256, or raises BodyError.

    Many tools store a body already unchunked or decoded, under the headers that it came with.
    """
    is_short = False
    if "chunked" in ",".join(answer.values("transfer-encoding")).lower():
        if _CHUNK.match(answer.body) and not _unchunk(answer):
            raise BodyError("truncated", "the archived chunks stop before the last one")
    elif answer.status not in (204, 304):
        with suppress(ValueError):
            is_short = len(answer.body) < int(answer.first("content-length") or 0)
    if len(answer.body) > limit:
        raise BodyError("too_large", f"the body passes max_body, {limit:,} bytes")
    try:
        body = decode_body(answer.body, ", ".join(answer.values("content-encoding")), limit)
    except BodyError as error:
        if error.reason == "too_large" or not _PLAIN_TEXT.match(answer.body):
            raise
        answer.drop("content-encoding")
        body, is_short = answer.body, False
    # Many crawlers do not read the body of a redirect or an error, and nothing is taken from it.
    if is_short and answer.status < 300:
        raise BodyError("truncated", "the archived body is shorter than its Content-Length")
    return hashlib.sha256(body).hexdigest()
