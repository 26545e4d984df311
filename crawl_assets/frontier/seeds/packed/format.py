"""Reading and writing `jobs-jsonl-zstd-v1`: Zstandard-compressed JSON Lines, a job a line."""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import zstandard
from pydantic_core import from_json, to_json

from crawl_assets.errors import InputError
from crawl_assets.frontier.seeds.files import head_of

FORMAT = "jobs-jsonl-zstd-v1"
SUFFIX = ".jobs.jsonl.zst"
TYPES = ("seed", "asset")
MAX_LINE_BYTES = 64 * 2**10
MAX_URL_BYTES = 8192
MAX_ATTR_BYTES = 8192
MAX_LINES = 100_000_000
_ID = re.compile(r"[A-Za-z0-9._:-]{1,128}")
_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
# Later versions of SavewebHQ write `value` for `url`.
_KEYS = frozenset({"id", "url", "value", "type", "via", "hops", "attr"})


class SourceJob(NamedTuple):
    id: str
    url: str
    type: str = "seed"
    via: str | None = None
    hops: int = 0
    attr: dict[str, Any] | None = None

    def line(self) -> bytes:
        """Keys are ordered and left out as SavewebHQ does it."""
        fields: dict[str, Any] = {"id": self.id, "url": self.url}
        if self.type != "seed":
            fields["type"] = self.type
        fields["via"] = self.via
        if self.hops:
            fields["hops"] = self.hops
        if self.attr:
            fields["attr"] = self.attr
        line = to_json(fields) + b"\n"
        if len(line) > MAX_LINE_BYTES:
            raise ValueError("is longer than 64 KiB when written as JSON")
        return line


def default_id(url: str, type: str = "seed") -> str:
    return "j1_" + hashlib.sha256(f"{type}\0{url}".encode()).hexdigest()


def canonical(attr: dict[str, Any] | None) -> str:
    if not attr:
        return ""
    return json.dumps(
        attr, ensure_ascii=False, allow_nan=False, sort_keys=True, separators=(",", ":")
    )


def _is_short_text(value: object) -> bool:
    return isinstance(value, str) and len(value.encode()) <= MAX_URL_BYTES


def job_from(fields: Any) -> SourceJob:
    """Checks a decoded line and fills in its defaults. ValueError names what is wrong."""
    if not isinstance(fields, dict):
        raise ValueError("is not a JSON object")
    if not _KEYS.issuperset(fields):
        raise ValueError(f"has the unknown key {min(fields.keys() - _KEYS)[:80]!r}")
    get = fields.get
    url, name, kind = get("url"), get("id"), get("type")
    via, hops, attr = get("via"), get("hops"), get("attr")
    if "value" in fields:
        if "url" in fields:
            raise ValueError("has both url and value, which mean the same")
        url = fields["value"]
    if not (url and _is_short_text(url)):
        raise ValueError(f"url must be text of 1 to {MAX_URL_BYTES:,} bytes")
    if kind is None or kind == "":
        kind = "seed"
    elif kind not in TYPES:
        raise ValueError("type must be seed or asset")
    if name is None or name == "":
        name = default_id(url, kind)
    elif not (isinstance(name, str) and _ID.fullmatch(name)):
        raise ValueError("id must be 1 to 128 ASCII letters, digits and ._:-")
    if via is not None and not _is_short_text(via):
        raise ValueError(f"via must be text of at most {MAX_URL_BYTES:,} bytes")
    if hops is not None and not (type(hops) is int and 0 <= hops < 2**63):
        raise ValueError("hops must be a whole number, 0 or more")
    if attr is not None and not (
        isinstance(attr, dict) and len(canonical(attr).encode()) <= MAX_ATTR_BYTES
    ):
        raise ValueError(f"attr must be an object of at most {MAX_ATTR_BYTES:,} bytes")
    return SourceJob(name, url, kind, via, hops or 0, attr or None)


def decode(line: bytes | str) -> Any:
    try:
        return from_json(line, allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        raise ValueError(f"is not JSON: {error}".replace(" at line 1 ", " at ")) from None


def is_compressed(head: bytes) -> bool:
    return bool(_MAGIC.match(head))


def source_lines(file: IO[bytes], name: str) -> Iterator[tuple[int, bytes, SourceJob]]:
    """Each job with its line and that line's number. Damage may show only at the end."""
    # zstandard's own reader takes a file that is cut short for a whole one. Arrow's does not, and
    # refuses a window of over 128 MiB.
    from pyarrow import CompressedInputStream

    def unreadable(cause: str) -> InputError:
        return InputError(f"{name}: cannot be read as {FORMAT}: {cause}")

    if not is_compressed(head := head_of(file)):
        advice = "it is not Zstandard data; `crawl source pack` makes a source"
        raise unreadable(advice if head else "it is empty")
    read_line = io.BufferedReader(CompressedInputStream(file, "zstd"), 2**17).readline
    number = 0
    try:
        while line := read_line(MAX_LINE_BYTES + 3):
            number += 1
            if number > MAX_LINES:
                raise ValueError(f"a source holds at most {MAX_LINES:,} lines")
            if len(line) > MAX_LINE_BYTES and len(line.rstrip(b"\r\n")) > MAX_LINE_BYTES:
                raise ValueError("is longer than 64 KiB")
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                yield number, line, job_from(decode(line))
    except ValueError as error:
        raise InputError(f"{name}:{number}: {error}") from None
    except OSError as error:
        cause = str(error).removeprefix("ZSTD decompress failed: ")
        raise unreadable("it is cut short" if "Truncated" in cause else cause) from None


def write_lines(file: IO[bytes], lines: Iterable[bytes]) -> None:
    compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
    with compressor.stream_writer(file, closefd=False) as stream:
        for line in lines:
            stream.write(line)
