"""What goes into the client and what comes out."""

import errno
from dataclasses import dataclass, field

# These say that this machine ran out of something, so they are never blamed on a site.
LOCAL_ERRNOS = frozenset({errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS})


@dataclass(frozen=True)
class ClientCertificate:
    file: str
    key_file: str | None = None  # None when `file` holds the key too
    passphrase: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Route:
    """How a site is reached. `proxy` is a URL, "none" for direct, or None for the variables."""

    ca_file: str | None = None
    proxy: str | None = field(default=None, repr=False)  # may hold a password
    certificate: ClientCertificate | None = None  # shown to any server on this route that asks
    http2: bool = False  # for a caller that asks again after a stale failure


@dataclass(slots=True)
class Request:
    """`url` is canonical and ASCII: its path and query are sent byte for byte."""

    url: str
    headers: list[tuple[str, str]]
    method: str = "GET"
    body: bytes = b""
    route: Route = field(default=Route())


@dataclass(slots=True)
class Response:
    status: int
    status_line: str
    headers: list[tuple[str, str]]  # as received, read as Latin-1, folded lines joined
    body: bytes  # de-chunked, still content-coded
    address: str  # the peer, which is the proxy when there is one
    cut: str | None  # None when whole, else too_large, timeout or truncated
    is_unconfirmed: bool = False  # it ended with its connection, and may have been cut
    is_http2: bool = False  # `status_line` is then made up, in the form of HTTP/1.1
    fields: dict[str, str] = field(init=False)  # lower-case name to first value

    def __post_init__(self) -> None:
        self.fields = {name.lower(): value for name, value in reversed(self.headers)}

    @property
    def coding(self) -> str:
        return ", ".join(self.all("content-encoding"))

    def all(self, name: str) -> list[str]:
        name = name.lower()
        if name not in self.fields:
            return []
        return [value for key, value in self.headers if key.lower() == name]


class HttpFailure(Exception):
    """No usable response head arrived.

    `reason` is dns, connection, tls, timeout, address, protocol, headers_too_large or proxy.
    `stale` blames a reused connection or HTTP/2, and the next attempt avoids the cause.
    The server may still have seen the request.
    """

    def __init__(self, reason: str, message: str = "", stale: bool = False) -> None:
        super().__init__(reason, message, stale)
        self.reason = reason
        self.message = message or reason
        self.stale = stale

    def __str__(self) -> str:
        return self.message
