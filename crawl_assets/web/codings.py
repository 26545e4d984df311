"""Undoes a response's Content-Encoding, under a limit on the decoded size."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from isal import isal_zlib

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
# These describe a body as it was sent, and are wrong once it is decoded.
CODING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
MAX_CODINGS = 5
MAX_MEMBERS = 10_000
GZIP_MAGIC = b"\x1f\x8b"

_INPUT_BYTES = 64 * 1024
_OUTPUT_BYTES = 256 * 1024
# zstandard cannot limit its output, but 4 bytes of input give at most 128 KiB.
_ZSTD_INPUT_BYTES = 128


class BodyError(Exception):
    """A body cannot be used. `reason` is the word recorded for its URL."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail or self.reason


def decode_body(raw: bytes, content_encoding: str, limit: int) -> bytes:
    """Return the decoded body, or raise BodyError: too_large, truncated or bad_encoding."""
    labels = [label.strip() for label in content_encoding.lower().split(",")]
    # Servers put charsets and "none" here too, and browsers ignore those.
    codings = [label for label in reversed(labels) if label in _DECODERS]
    if len(codings) > MAX_CODINGS:
        raise BodyError("bad_encoding", f"the body has more than {MAX_CODINGS} content codings")
    body = raw
    for coding in codings:
        if body:
            body = _gather(_decoded(body, coding), limit)
    if len(body) > limit:
        raise _too_large(limit)
    return body


def decode_start(raw: bytes, content_encoding: str, length: int) -> bytes:
    """The first `length` decoded bytes of a body that may be cut, or as many as can be read."""
    coding = content_encoding.strip().lower()
    if coding not in _DECODERS or not raw:
        return raw[:length]
    start = bytearray()
    with suppress(BodyError):
        for piece in _decoded(raw, coding):
            start += piece
            if len(start) >= length:
                break
    return bytes(start[:length])


def _gather(pieces: Iterator[bytes], limit: int) -> bytes:
    output = io.BytesIO()  # getvalue() shares its buffer, where a join would need a second one
    for piece in pieces:
        if output.tell() + len(piece) > limit:
            raise _too_large(limit)
        output.write(piece)
    return output.getvalue()


def _too_large(limit: int) -> BodyError:
    return BodyError("too_large", f"the decoded body is larger than {limit:,} bytes")


def _decoded(raw: bytes, coding: str) -> Iterator[bytes]:
    try:
        yield from _DECODERS[coding](raw)
    except EOFError:
        raise BodyError("truncated", f"the {coding} stream stops before its end") from None
    except (MemoryError, ImportError):
        raise  # no fault of the site's
    except Exception as error:  # each library has a class of its own
        raise BodyError("bad_encoding", f"the body is not valid {coding}: {error}") from error


def _gzip(raw: bytes) -> Iterator[bytes]:
    if not GZIP_MAGIC.startswith(raw[:2]):
        raise ValueError("it has no gzip header")
    source = io.BytesIO(raw)
    for _ in range(MAX_MEMBERS):
        yield from _inflate(isal_zlib.decompressobj(31), source)
        # Browsers ignore padding and stray output after the last member.
        if not raw.startswith(GZIP_MAGIC, source.tell()):
            return
    raise ValueError(f"it has more than {MAX_MEMBERS:,} members")


def _deflate(raw: bytes) -> Iterator[bytes]:
    if raw.startswith(GZIP_MAGIC):
        return _gzip(raw)
    has_zlib_header = raw[0] & 0x8F == 8 and int.from_bytes(raw[:2], "big") % 31 == 0
    return _inflate(zlib.decompressobj(15 if has_zlib_header else -15), io.BytesIO(raw))


def _inflate(stream: Any, source: io.BytesIO) -> Iterator[bytes]:
    """Yields one stream's output, and leaves `source` just past that stream."""
    while not stream.eof:
        data = stream.unconsumed_tail or source.read(_INPUT_BYTES)
        piece = stream.decompress(data, _OUTPUT_BYTES)
        if not (data or piece or stream.eof):
            raise EOFError
        yield piece
    source.seek(-len(stream.unused_data), io.SEEK_CUR)


def _brotli(raw: bytes) -> Iterator[bytes]:
    import brotli

    stream = brotli.Decompressor()
    yield stream.process(raw, output_buffer_limit=_OUTPUT_BYTES)
    while not stream.is_finished():
        piece = stream.process(b"", output_buffer_limit=_OUTPUT_BYTES)
        if not piece and not stream.is_finished():
            raise EOFError
        yield piece


def _zstd(raw: bytes) -> Iterator[bytes]:
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    source = io.BytesIO(raw)
    for _ in range(MAX_MEMBERS):
        frame = decompressor.decompressobj()
        while not frame.eof:
            data = source.read(_ZSTD_INPUT_BYTES)
            if not data:
                raise EOFError
            yield frame.decompress(data)
        if source.seek(-len(frame.unused_data), io.SEEK_CUR) == len(raw):
            return
    raise ValueError(f"it has more than {MAX_MEMBERS:,} frames")


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
