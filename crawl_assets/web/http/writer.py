"""A request as bytes. Whatever could break out of its line is refused."""

import re
from functools import lru_cache
from typing import NamedTuple

from crawl_assets.web.http.messages import HttpFailure, Request

_URL = re.compile(r"(https?://[^/?#]++)([!\"$-~]*)(?:#.*)?")
_ORIGIN = re.compile(
    r"(https?)://(?:.*@)?((\[[0-9A-Fa-f:.]+\]|[!-.0-9;-?A-Z^-~]+)(?::([0-9]{1,5}))?)"
)
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_LINE_BREAK = re.compile(r"[\r\n\0]")
_METHODS_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})
# They describe a connection of HTTP/1.1, and a server must refuse them (RFC 9113 8.2.2).
_NOT_IN_HTTP2 = frozenset({b"connection", b"keep-alive", b"proxy-connection", b"te", b"upgrade"})


class Origin(NamedTuple):
    is_tls: bool
    host: str  # IPv6 without brackets
    port: int
    authority: str  # as in the Host header


def split_url(url: str) -> tuple[Origin, str]:
    """A URL's origin, and its path and query."""
    parts = _URL.fullmatch(url)
    if parts is None:
        raise HttpFailure("protocol", "the URL is not a canonical http or https URL")
    origin, target = parts.groups()
    return _parse_origin(origin), target if target[:1] == "/" else "/" + target


def write_request(
    request: Request, origin: Origin, target: str, proxy_authorization: bytes | None
) -> bytes:
    """`proxy_authorization` is None unless the reader is a proxy, which needs the whole URL."""
    method, body = request.method, request.body
    if method != "GET" and not _TOKEN.fullmatch(method):
        raise HttpFailure("protocol", f"{method!r} is not an HTTP method")
    host, lines = _header_lines(tuple(request.headers))
    if proxy_authorization is not None:
        target = f"http://{origin.authority}{target}"
        lines += proxy_authorization
    if body or method in _METHODS_WITH_BODY:
        lines += b"Content-Length: %d\r\n" % len(body)
    start = f"{method} {target} HTTP/1.1\r\nHost: {host or origin.authority}\r\n"
    return b"".join((start.encode(errors="replace"), lines, b"\r\n", body))


def http2_head(request: Request, origin: Origin, target: str) -> list[tuple[bytes, bytes]]:
    """For a request that `write_request` has accepted."""
    host, fields = _header_fields(tuple(request.headers))
    head = [
        (b":method", request.method.encode()),
        (b":scheme", b"https"),
        (b":authority", (host or origin.authority).encode(errors="replace")),
        (b":path", target.encode()),
        *fields,
    ]
    if request.body or request.method in _METHODS_WITH_BODY:
        head.append((b"content-length", b"%d" % len(request.body)))
    return head


def write_connect(origin: Origin, proxy_authorization: bytes) -> bytes:
    host = f"[{origin.host}]" if ":" in origin.host else origin.host
    place = f"{host}:{origin.port}".encode()
    return b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (place, place, proxy_authorization)


@lru_cache(maxsize=8192)
def _parse_origin(text: str) -> Origin:
    parts = _ORIGIN.fullmatch(text)
    if parts is None or int(parts[4] or 0) > 65535:
        raise HttpFailure("protocol", "the URL has no valid host and port")
    scheme, authority, host, port = parts.groups()
    is_tls = scheme == "https"
    return Origin(is_tls, host.strip("[]").lower(), int(port or (443 if is_tls else 80)), authority)


@lru_cache(maxsize=256)
def _header_lines(headers: tuple[tuple[str, str], ...]) -> tuple[str | None, bytes]:
    """The caller's own Host, if any, and the other header lines."""
    host = None
    lines = []
    for name, value in headers:
        if not _TOKEN.fullmatch(name):
            raise HttpFailure("protocol", f"{name[:40]!r} is not a valid header name")
        if _LINE_BREAK.search(value):
            raise HttpFailure("protocol", f"the {name} header holds a line break or a NUL")
        key = name.lower()
        if key == "host":
            host = value
        elif key not in ("content-length", "transfer-encoding"):  # framing is the client's job
            lines.append(_encode(f"{name}: {value}\r\n"))
    return host, b"".join(lines)


@lru_cache(maxsize=256)
def _header_fields(
    headers: tuple[tuple[str, str], ...],
) -> tuple[str | None, list[tuple[bytes, bytes]]]:
    host, lines = _header_lines(headers)
    parts = (line.partition(b":") for line in lines.splitlines())
    fields = ((name.lower(), value.strip(b" \t")) for name, _, value in parts)
    return host, [pair for pair in fields if pair[0] not in _NOT_IN_HTTP2]


def _encode(line: str) -> bytes:
    try:
        return line.encode("latin-1")  # so that a received cookie or ETag goes back unchanged
    except UnicodeEncodeError:
        return line.encode(errors="replace")
