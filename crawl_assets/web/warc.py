"""WARC 1.1 records, each one gzip member so that it can be read by its offset."""

import hashlib
import random
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from isal import isal_zlib

Headers = list[tuple[str, str]]
REVISIT_PROFILES = {
    304: "http://netpreserve.org/warc/1.1/revisit/server-not-modified",
    200: "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest",
}
# What WARC-Truncated calls each reason for which a body is cut.
TRUNCATED = {"too_large": "length", "timeout": "time", "truncated": "disconnect"}
_GZIP = 31
_random = random.Random()


def record_id() -> str:
    # A version 4 UUID, without the uuid module's system call.
    x = f"{_random.getrandbits(128):032x}"
    return f"<urn:uuid:{x[:8]}-{x[8:12]}-4{x[13:16]}-a{x[17:20]}-{x[20:]}>"


def warc_date(moment: float) -> str:
    seconds, microseconds = divmod(int(moment * 1e6), 10**6)  # as the tables round it
    return f"{_whole_second(seconds)}.{microseconds:06}Z"


@lru_cache(maxsize=64)
def _whole_second(moment: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))


def http_head(first_line: str, headers: Iterable[tuple[str, str]]) -> bytes:
    lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
    return f"{first_line}\r\n{lines}\r\n".encode("latin-1", "replace")


def write_record(kind: str, fields: str, block: bytes) -> bytes:
    """`fields` are whole header lines, beside the type, block digest and length given here."""
    head = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\n{fields}"
        f"WARC-Block-Digest: sha256:{hashlib.sha256(block).hexdigest()}\r\n"
        f"Content-Length: {len(block)}\r\n\r\n"
    )
    # Level 0 has fixed codes, which a small record cannot repay building.
    level = 0 if len(block) < 1024 else 1
    return isal_zlib.compress(b"".join((head.encode(), block, b"\r\n\r\n")), level, _GZIP)


def warcinfo(file_name: str, moment: float, crawl: str, more: str = "") -> bytes:
    """The record that opens a file. `more` are whole lines of its block."""
    fields = (
        f"WARC-Record-ID: {record_id()}\r\nWARC-Date: {warc_date(moment)}\r\n"
        f"WARC-Filename: {file_name}\r\nContent-Type: application/warc-fields\r\n"
    )
    about = f"software: crawl-assets\r\nformat: WARC File Format 1.1\r\n{more}isPartOf: {crawl}\r\n"
    return write_record("warcinfo", fields, about.encode())


@dataclass(slots=True)
class Archived:
    status: int
    headers: Headers  # names in lower case
    payload: bytes  # still content-coded

    def header(self, name: str) -> str:
        return ", ".join([value for key, value in self.headers if key == name])


def read_record(member: bytes) -> bytes:
    try:
        return isal_zlib.decompress(member, _GZIP)
    except Exception as error:
        raise ValueError(f"the record is damaged ({error})") from error


def read_response(member: bytes) -> Archived:
    """The HTTP response in one response or revisit record."""
    record = read_record(member)
    block = record.index(b"\r\n\r\n") + 4
    payload = record.index(b"\r\n\r\n", block) + 4
    status_line, *lines = record[block : payload - 4].decode("latin-1").split("\r\n")
    return Archived(int(status_line.split()[1]), list(map(_header, lines)), record[payload:-4])


@lru_cache(maxsize=256)
def _header(line: str) -> tuple[str, str]:
    name, _, value = line.partition(":")
    return name.lower(), value.strip()
