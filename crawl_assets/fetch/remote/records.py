"""A response as it travels from a worker: one WARC record in one gzip member."""

import hashlib
import ipaddress
import re
import time
from collections.abc import Iterable
from functools import lru_cache

from isal import isal_zlib
from isal.igzip_lib import IsalError

from crawl_assets.web import warc
from crawl_assets.web.http import Response

# For the WARC and HTTP heads.
SLACK_BYTES = 2**20
_GZIP = 31
_CUTS = {None: None} | {word: cut for cut, word in warc.TRUNCATED.items()}
_STATUS = re.compile(r"HTTP/[0-9](?:\.[0-9])?[ \t]+([1-9][0-9]{2})(?![0-9])", re.IGNORECASE)


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def response_of(
    status: int, headers: Iterable[tuple[str, str]], body: bytes, address: str
) -> Response:
    """A whole response that another HTTP client received from the IP address `address`."""
    return Response(status, f"HTTP/1.1 {status} ", list(headers), body, address, None)


def write_record(url: str, response: Response) -> bytes:
    """The body goes as received: unchunked, but still in its content coding."""
    headers = [pair for pair in response.headers if pair[0].lower() != "transfer-encoding"]
    cut = f"WARC-Truncated: {warc.TRUNCATED[response.cut]}\r\n" if response.cut else ""
    fields = (
        f"WARC-Record-ID: {warc.record_id()}\r\nWARC-Date: {warc.warc_date(time.time())}\r\n"
        f"WARC-Target-URI: {url}\r\nWARC-IP-Address: {response.address}\r\n{cut}"
        f"WARC-Payload-Digest: {_digest(response.body)}\r\n"
        "Content-Type: application/http;msgtype=response\r\n"
    )
    head = warc.http_head(response.status_line, headers)
    return warc.write_record("response", fields, head + response.body)


def _inflate(member: bytes, limit: int) -> bytes:
    stream = isal_zlib.decompressobj(_GZIP)
    try:
        record = stream.decompress(member, limit + 1)
    except IsalError:  # type: ignore[misc]  # its stub declares an instance
        raise ValueError("it is not gzip, or is damaged") from None
    if len(record) > limit:
        raise ValueError("it is larger than the claim's max_body")
    if not stream.eof or stream.unused_data:
        raise ValueError("it is not exactly one gzip member")
    return record


def _split(data: bytes, what: str) -> tuple[str, list[tuple[str, str]], bytes]:
    head, blank, rest = data.partition(b"\r\n\r\n")
    first, *lines = head.decode("latin-1").split("\r\n")
    parts = [line.partition(":") for line in lines]
    is_framed = head.count(b"\n") == head.count(b"\r") == len(lines) and b"\0" not in head
    if not (blank and is_framed and len(head) < SLACK_BYTES // 2) or not all(
        colon for _, colon, _ in parts
    ):
        raise ValueError(f"its {what} head is malformed")
    return first, [(name, value.strip(" \t")) for name, _, value in parts], rest


@lru_cache(maxsize=4096)
def _address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text.partition("%")[0]))
    except ValueError:
        raise ValueError("its WARC-IP-Address is not an address") from None


def read_record(member: bytes, url: str, max_body: int) -> Response:
    """Trusts nothing. A ValueError says why this is no response to a request for `url`."""
    version, pairs, rest = _split(_inflate(member, max_body + SLACK_BYTES), "WARC")
    about = {name.lower(): value for name, value in pairs}
    if version not in ("WARC/1.0", "WARC/1.1") or about.get("warc-type") != "response":
        raise ValueError("it is not a WARC response record")
    if about.get("warc-target-uri") != url:
        raise ValueError("its WARC-Target-URI is not the URL that was claimed")
    block = rest[:-4]
    if about.get("content-length") != str(len(block)) or not rest.endswith(b"\r\n\r\n"):
        raise ValueError("its Content-Length is wrong")
    if about.get("warc-block-digest") != _digest(block):
        raise ValueError("its WARC-Block-Digest is not the block's sha256 in hex")
    status_line, headers, body = _split(block, "HTTP")
    if about.get("warc-payload-digest") != _digest(body):
        raise ValueError("its WARC-Payload-Digest is not the body's sha256 in hex")
    if not (status := _STATUS.match(status_line)):
        raise ValueError("it has no HTTP status")
    if about.get("warc-truncated") not in _CUTS:
        raise ValueError("its WARC-Truncated is not length, time or disconnect")
    cut = _CUTS[about.get("warc-truncated")]
    if len(body) > max_body:
        raise ValueError("it is larger than the claim's max_body")
    address = _address(about.get("warc-ip-address", "")[:100])
    return Response(int(status[1]), status_line, headers, body, address, cut)
