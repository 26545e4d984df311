"""One response from a stream of bytes (RFC 9112), as forgiving as a browser. No I/O."""

import re
from io import BytesIO

from crawl_assets.web.http.messages import HttpFailure, Response

MAX_HEAD_BYTES = 256 * 1024  # also for a chunk's size line, and for the trailers

_HEAD_END = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(r"HTTP/([0-9](?:\.[0-9])?)[ \t]+([1-9][0-9][0-9])(?![0-9])", re.I)
_CHUNK_LINE = re.compile(rb"\r?\n?[ \t]*([0-9A-Fa-f]+)[ \t]*(?:;[^\n]*)?\r?\n")
_COMPRESSIONS = frozenset({"gzip", "x-gzip", "deflate", "compress", "br", "zstd"})

# What the next byte belongs to.
_HEAD, _SIZED_BODY, _BODY_UNTIL_CLOSE, _CHUNK_SIZE, _CHUNK, _TRAILERS = range(6)


class ResponseReader:
    """`feed` it until that returns True, or until the stream stops; then call `finish`."""

    def __init__(self, method: str, max_body: int, address: str) -> None:
        self._method = method
        self._max_body = max_body
        self._address = address
        self._state = _HEAD
        self._pending = bytearray()  # an unfinished head, size line or trailer section
        self._allowance = MAX_HEAD_BYTES  # shared with interim heads, so that they cannot go on
        self._remaining = 0
        self._body = BytesIO()
        self._is_done = False
        self.response: Response | None = None
        self.has_bytes = False  # whether anything that looks like a response came
        self.is_reusable = False

    def feed(self, data: bytes) -> bool:
        """Whether the response has ended. Raises HttpFailure if its head is unusable."""
        at = 0
        while at < len(data) and not self._is_done:
            state = self._state
            if state == _HEAD:
                at = self._read_head(data, at)
            elif state == _CHUNK_SIZE:
                at = self._read_chunk_size(data, at)
            elif state == _TRAILERS:
                at = self._read_trailers(data, at)
            else:
                at = self._read_body(data, at)
        if at < len(data):
            self.is_reusable = False  # surplus must never be read as the next response
        return self._is_done

    def finish(self, cut: str | None = None, *, lacks_alert: bool = False) -> Response:
        """The response so far. `cut` says why the stream stopped; None is a close.

        `lacks_alert` is for TLS that closed with no closure alert (RFC 9112 9.8).
        """
        response = self.response
        assert response is not None
        if not self._is_done:
            self.is_reusable = False
            if self._state == _BODY_UNTIL_CLOSE:
                length = response.fields.get("content-length")
                response.cut = cut or self._cut_by_bad_length(length)
                response.is_unconfirmed = not response.cut and (lacks_alert or length is not None)
            elif self._state != _TRAILERS:  # after the last chunk, the body is whole
                response.cut = cut or "truncated"
        response.body = self._body.getvalue()
        return response

    def _cut_by_bad_length(self, length: str | None) -> str | None:
        """RFC 9112 6.3. Some servers write -1 for a length that they do not know."""
        if length in (None, "", "-1"):
            return None
        number = re.match(r"\+?0*(\d+)", length or "")
        return None if number and number[1] == str(self._body.tell()) else "truncated"

    def _stop(self, cut: str | None) -> None:
        assert self.response is not None
        self.response.cut = cut
        self.is_reusable = False
        self._is_done = True

    def _read_head(self, data: bytes, at: int) -> int:
        pending = self._pending
        held = len(pending)
        if not held and data[at] in b"\r\n \t\0":  # padding left after an earlier response
            after = len(data) - len(data[at:].lstrip(b"\r\n \t\0"))
            self._spend(after - at)
            return after
        # Offsets are into `source`, which is `data` itself when the head came in one piece.
        source: bytes | bytearray = data
        start = at
        if held:
            pending += data[at:]
            source, start = pending, 0
        if not b"HTTP/".startswith(source[start : start + 5].upper()):
            self.has_bytes = self.has_bytes and not held
            sample = source[start : start + 40].decode("latin-1")
            raise HttpFailure("protocol", f"the answer is not HTTP: {sample!a}")
        self.has_bytes = True
        end = _HEAD_END.search(source, max(start, held - 2))
        if end is None:
            self._spend(len(data) - at)
            if not held:
                pending += data[at:]
            return len(data)
        used = end.end() - start - held
        self._spend(used)
        head = source[start : end.start()].decode("latin-1")
        pending.clear()
        self._start_response(head)
        return at + used

    def _spend(self, count: int) -> None:
        self._allowance -= count
        if self._allowance < 0:
            limit = MAX_HEAD_BYTES // 1024
            raise HttpFailure("headers_too_large", f"the response headers are over {limit} KiB")

    def _start_response(self, head: str) -> None:
        # A stray CR or NUL becomes a space (RFC 9110 5.5), so that stored headers stay one line.
        head = head.removesuffix("\r").replace("\r\n", "\n").replace("\r", " ").replace("\0", " ")
        status_line, *lines = head.split("\n")
        parts = _STATUS_LINE.match(status_line)
        if parts is None:
            raise HttpFailure("protocol", f"the status line is not valid: {status_line[:40]!a}")
        status = int(parts[2])
        if status < 200 and status != 101:
            return
        response = Response(status, status_line, _parse_headers(lines), b"", self._address, None)
        fields, repeats = response.fields, len(response.fields) < len(response.headers)
        connection = ",".join(response.all("connection")) if repeats else fields.get("connection")
        connection = connection.lower() if connection else ""
        self.is_reusable = "close" not in connection and (
            parts[1] == "1.1" or "keep-alive" in connection
        )
        self._choose_framing(response, repeats)
        self.response = response

    def _choose_framing(self, response: Response, repeats: bool) -> None:
        status, fields = response.status, response.fields
        length = fields.get("content-length")
        is_coded = "transfer-encoding" in fields
        if self._method in ("HEAD", "CONNECT") or status in (101, 204, 304):
            self._is_done = True
            if status == 101 or (status == 204 and (is_coded or length not in (None, "0"))):
                self.is_reusable = False
        elif is_coded and _is_chunked(response):
            self._state = _CHUNK_SIZE
            if length is not None:
                self.is_reusable = False
        else:
            if length is not None and (repeats or "," in length):
                length = _agreed_length(response)
            if length is not None and length.isdecimal() and len(length) < 100:
                self._state = _SIZED_BODY
                self._remaining = int(length)
                self._is_done = not self._remaining
            else:
                self._state = _BODY_UNTIL_CLOSE
                self.is_reusable = False

    def _read_body(self, data: bytes, at: int) -> int:
        state = self._state
        count = len(data) - at
        if state != _BODY_UNTIL_CLOSE and count > self._remaining:
            count = self._remaining
        room = self._max_body - self._body.tell()
        self._body.write(memoryview(data)[at : at + min(count, room)])
        self._remaining -= count
        if count > room or (count == room and self._remaining > 0):
            self._stop("too_large")
        elif not self._remaining:
            if state == _CHUNK:
                self._state = _CHUNK_SIZE
            else:
                self._is_done = True
        return at + count

    def _read_chunk_size(self, data: bytes, at: int) -> int:
        """Read the line end that follows a chunk together with the next chunk's size line."""
        pending = self._pending
        line = None if pending else _CHUNK_LINE.match(data, at)
        if line:
            after = line.end()
        else:
            after = data.find(b"\n", at) + 1 or len(data)
            pending += data[at:after]
            if len(pending) > MAX_HEAD_BYTES:
                self._stop("truncated")
                return after
            if pending[-1:] != b"\n" or pending in (b"\r\n", b"\n"):
                return after
            line = _CHUNK_LINE.fullmatch(bytes(pending))
            pending.clear()
        # Without that line end, the last size was wrong and this "size" is part of the page.
        if line is None or (self._body.tell() and line[0][0] not in b"\r\n"):
            self._stop("truncated")
            return after
        self._remaining = int(line[1], 16)
        self._state = _CHUNK if self._remaining else _TRAILERS
        if not self._remaining:
            pending += b"\n"  # so that empty trailers end with a blank line too
        return after

    def _read_trailers(self, data: bytes, at: int) -> int:
        pending = self._pending
        held = len(pending)
        pending += data[at:]
        end = _HEAD_END.search(pending, max(0, held - 2))
        if end:
            self._is_done = True
            return at + end.end() - held
        if len(pending) > MAX_HEAD_BYTES:
            self._stop(None)
        return len(data)


def _parse_headers(lines: list[str]) -> list[tuple[str, str]]:
    headers: list[tuple[str, str]] = []
    folds: dict[int, list[str]] = {}
    for line in lines:
        if headers and line[0] in " \t":
            folds.setdefault(len(headers) - 1, []).append(line.strip(" \t"))
            continue
        name, colon, value = line.partition(":")
        name = name.strip(" \t")  # plain strip() would eat bytes 0x85 and 0xA0 of UTF-8
        if colon and name:
            headers.append((name, value.strip(" \t")))
    for index, rest in folds.items():
        name, value = headers[index]
        headers[index] = (name, " ".join(filter(None, [value, *rest])))
    return headers


def _list_items(response: Response, name: str) -> set[str]:
    return {item.strip().lower() for item in ",".join(response.all(name)).split(",")} - {""}


def _is_chunked(response: Response) -> bool:
    codings = _list_items(response, "transfer-encoding")
    if unasked := codings & _COMPRESSIONS:
        raise HttpFailure(
            "protocol", f"the body has a transfer coding not asked for: {min(unasked)}"
        )
    return "chunked" in codings


def _agreed_length(response: Response) -> str | None:
    lengths = {item.lstrip("0") or "0" for item in _list_items(response, "content-length")}
    if len(lengths) > 1:
        raise HttpFailure("protocol", "the response has conflicting Content-Length headers")
    return lengths.pop() if lengths else None
