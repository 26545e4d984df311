"""Reading any tool's WARC file as a stream of records, and noticing where it is damaged.

warcio is not used here because it reads a cut-off file as a whole one.
"""

import base64
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from crawl_assets.web.codings import GZIP_MAGIC

MAX_HEADER_BYTES = 2**20
_PIECE_BYTES = 64 * 2**10
_VERSION = re.compile(rb"WARC/(?:1\.[01]|0\.1[78])\s*")
_BLANK = (b"\r\n", b"\n")
_OTHER_FORMATS = {
    b"PK\x03\x04": "it is a zip or WACZ file. Unzip it, and import the WARC files inside",
    b"filedesc:": "it is an ARC file. Convert it first, as with `warcio recompress`",
    b"\x28\xb5\x2f\xfd": "it is compressed with zstd. Decompress it first",
    b"\x5d\x2a\x4d\x18": "it is compressed with zstd. Decompress it first",
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the file itself",
}


class Damage(Exception):
    """Nothing from this record on can be trusted."""


@dataclass(slots=True)
class Record:
    fields: dict[str, str]  # names in lower case. A repeated field's values are joined by spaces
    block: bytes  # only its start, if it is longer than the reader's limit
    length: int
    is_intact: bool  # False when the block contradicts its own digest

    @property
    def kind(self) -> str:
        return self.fields.get("warc-type", "").lower()

    def uri(self, name: str = "warc-target-uri") -> str:
        """The grammar of WARC 1.0 shows brackets, and some tools write them."""
        text = self.fields.get(name, "")
        return text[1:-1] if text[:1] == "<" and text[-1:] == ">" else text


class _Gunzip(io.RawIOBase):
    """One member at a time, so that a fault is met in the record that it spoils."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source
        self._input = b""
        self._member: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        while True:
            data = self._input or self._source.read(_PIECE_BYTES)
            if self._member is None:
                if not data:
                    return 0
                self._input = b""
                if not (data := data.lstrip(b"\0")):  # padding, as a tape or a crash leaves
                    continue
                self._member = zlib.decompressobj(31)
            try:
                piece = self._member.decompress(data, len(target))
            except zlib.error as error:
                raise Damage(f"its gzip data is corrupt ({error})") from error
            self._input = self._member.unconsumed_tail
            if self._member.eof:
                self._input, self._member = self._member.unused_data, None
            elif not data and not piece:
                raise Damage("the file is cut short")
            if piece:
                target[: len(piece)] = piece
                return len(piece)


def _stated_digest(field: str) -> tuple[str, bytes] | None:
    """None for an algorithm or a spelling that is not known, which the standard allows."""
    label, _, value = field.partition(":")
    name = label.lower().replace("-", "")
    if name not in ("md5", "sha1", "sha256", "sha512"):
        return None
    size, bare = hashlib.new(name).digest_size, value.strip().rstrip("=")
    try:
        if len(bare) == 2 * size:
            return name, bytes.fromhex(bare)
        raw = base64.b32decode(bare.upper() + "=" * (-len(bare) % 8))
    except ValueError:
        return None
    return (name, raw) if len(raw) == size else None


class WarcReader:
    """After a `Damage`, `place` says where it lies."""

    def __init__(self, file: io.BufferedReader, block_limit: int) -> None:
        is_gzip = file.peek(2).startswith(GZIP_MAGIC)
        self._stream = io.BufferedReader(_Gunzip(file), _PIECE_BYTES) if is_gzip else file
        self._block_limit = block_limit
        self._fields: dict[str, str] = {}
        self.number = 0
        self.has_started = False  # whether it has looked like a WARC file at all

    @property
    def place(self) -> str:
        uri = self._fields.get("warc-target-uri", "").strip("<>")[:200]
        return f"record {self.number:,}" + (f" ({uri})" if uri else "")

    def __iter__(self) -> Iterator[Record]:
        while True:
            self.number += 1
            self._fields = {}
            if not self._find_start():
                return
            self._read_fields()
            yield self._read_block()

    def _find_start(self) -> bool:
        while not (line := self._stream.readline(256)).strip(b"\r\n\0"):
            if not line:
                if not self.has_started:
                    raise Damage("it is empty")
                return False
        if _VERSION.fullmatch(line):
            self.has_started = True
            return True
        if self.number == 1:
            causes = (why for magic, why in _OTHER_FORMATS.items() if line.startswith(magic))
            raise Damage(next(causes, "it does not start with WARC/1.0 or WARC/1.1"))
        if b"WARC/1.0".startswith(line):
            raise Damage("the file is cut short")
        raise Damage("it does not start with WARC/1.0 or WARC/1.1")

    def _read_fields(self) -> None:
        fields, name, room = self._fields, "", MAX_HEADER_BYTES
        while (line := self._stream.readline(room)) not in _BLANK:
            room -= len(line)
            if not line.endswith(b"\n"):
                raise Damage("the file is cut short" if room else "its header passes 1 MiB")
            text = line.decode(errors="surrogateescape")
            # Bytes that are not UTF-8 can only be part of a URL, and keep their value as escapes.
            text = re.sub("[\udc80-\udcff]", lambda odd: f"%{ord(odd[0]) & 0xFF:02X}", text)
            if text[0] in " \t" and name:
                value = text
            elif ":" in text:
                name, _, value = text.partition(":")
                name = name.strip().lower()
            else:
                raise Damage(f"its header holds a line that is no field: {text.strip()[:60]!r}")
            fields[name] = f"{fields.get(name, '')} {value.strip()}".strip()

    def _read_block(self) -> Record:
        stated = self._fields.get("content-length", "")
        if not re.fullmatch("[0-9]{1,18}", stated):
            raise Damage("it has no valid Content-Length")
        length = left = int(stated)
        digest = _stated_digest(self._fields.get("warc-block-digest", ""))
        hashed = hashlib.new(digest[0]) if digest else None
        kept = io.BytesIO()
        while left:
            if not (piece := self._stream.read(min(left, 16 * _PIECE_BYTES))):
                raise Damage("the file is cut short")
            left -= len(piece)
            kept.write(piece[: self._block_limit - kept.tell()])
            if hashed:
                hashed.update(piece)
        if self._stream.readline(2) not in (*_BLANK, b"\r", b""):
            raise Damage("it does not end where its Content-Length says")
        is_intact = not (digest and hashed) or hashed.digest() == digest[1]
        return Record(self._fields, kept.getvalue(), length, is_intact)
