"""Asking a SOCKS5 proxy for a tunnel (RFC 1928), with a user name and password (RFC 1929)."""

from ipaddress import ip_address

from crawl_assets.web.http.connection import Connection
from crawl_assets.web.http.messages import HttpFailure

_ANONYMOUS, _PASSWORD = 0, 2
_IPV4, _NAME, _IPV6 = 1, 3, 4
_REFUSALS = {
    1: "a general failure",
    2: "not allowed by its rules",
    3: "network unreachable",
    4: "host unreachable",
    5: "connection refused",
    6: "no answer in time",
    7: "command not supported",
    8: "address type not supported",
}


class TargetRefused(HttpFailure):
    """The proxy works, and another address of the same host may too."""


async def open_tunnel(
    connection: Connection, login: tuple[bytes, bytes] | None, host: str, port: int
) -> None:
    methods = bytes([_ANONYMOUS, _PASSWORD] if login else [_ANONYMOUS])
    version, method = await connection.converse(b"\5" + _sized(methods), 2)
    if version != 5:
        raise HttpFailure("proxy", "it does not speak SOCKS5")
    if method == _PASSWORD and login:
        _, status = await connection.converse(b"\1" + b"".join(map(_sized, login)), 2)
        if status:
            raise HttpFailure("proxy", "it refused the user name and password")
    elif method != _ANONYMOUS:
        wanted = "a kind of login other than a password" if login else "a user name and password"
        raise HttpFailure("proxy", f"it wants {wanted}")
    _, status = await connection.converse(b"\5\1\0" + _address(host) + port.to_bytes(2), 2)
    if status:
        cause = _REFUSALS.get(status, f"error {status}")
        raise TargetRefused("proxy", f'it answered "{cause}" when asked for {host} port {port}')
    # What is left is the proxy's own address and port.
    _, kind, first = await connection.converse(b"", 3)
    rest = {_IPV4: 3, _IPV6: 15, _NAME: first}.get(kind)
    if rest is None:
        raise HttpFailure("proxy", "it does not speak SOCKS5")
    await connection.converse(b"", rest + 2)


def _sized(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def _address(host: str) -> bytes:
    try:
        address = ip_address(host)
    except ValueError:
        if len(host) > 255:
            raise HttpFailure("proxy", "SOCKS5 cannot carry so long a host name") from None
        return bytes([_NAME]) + _sized(host.encode())
    return bytes([_IPV4 if address.version == 4 else _IPV6]) + address.packed
