"""Forward proxies that record what they are asked and only ever connect to loopback."""

import base64
import ipaddress
import select
import socket
import ssl
from urllib.parse import urlsplit

from tests.support.server import Hit, LoopbackServer, Reply, read_request


class Proxy(LoopbackServer):
    """`credentials` is "user:password". `names` maps host names to loopback addresses."""

    def __init__(self, credentials=None, names=None, host="127.0.0.1", tls=None):
        super().__init__(host, tls)
        self.names = {"localhost": "127.0.0.1", **(names or {})}
        self._expected = credentials and "Basic " + base64.b64encode(credentials.encode()).decode()

    def url(self, credentials=None):
        return self.origin.replace("://", f"://{credentials}@") if credentials else self.origin

    def serve(self, peer, stream, number):
        hit = read_request(stream)
        if hit is None:
            return
        hit.connection = number
        self.hits.append(hit)
        if self._expected and hit.headers.get("proxy-authorization") != self._expected:
            peer.sendall(Reply(status=407).encode(hit.method))
            return
        target = urlsplit(f"//{hit.path}" if hit.method == "CONNECT" else hit.path)
        upstream = self._connect(target.hostname, target.port or 80)
        if upstream is None:
            peer.sendall(Reply(status=502).encode(hit.method))
            return
        with upstream:
            if hit.method == "CONNECT":
                peer.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                _relay(peer, upstream)
            else:
                _forward(hit, peer, upstream)

    def _connect(self, host, port):
        try:
            address = ipaddress.ip_address(self.names.get(host, host))
            return socket.create_connection((str(address), port)) if address.is_loopback else None
        except (ValueError, OSError):
            return None


class SocksProxy(Proxy):
    """Each hit's path is the host and port that were asked for. It answers a byte at a time."""

    def __init__(self, credentials=None, names=None):
        super().__init__(names=names)
        self._credentials = credentials

    def url(self, credentials=None, scheme="socks5"):
        return super().url(credentials).replace("http", scheme, 1)

    def serve(self, peer, stream, number):
        def sized():
            return stream.read(int.from_bytes(stream.read(1)))

        def say(*values):
            for value in values:
                peer.sendall(bytes([value]))

        method = 2 if self._credentials else 0
        if stream.read(1) != b"\5" or method not in sized():
            return say(5, 255)
        say(5, method)
        if self._credentials:
            version, login = stream.read(1), sized() + b":" + sized()
            if (version, login.decode()) != (b"\1", self._credentials):
                return say(1, 1)
            say(1, 0)
        size = {b"\5\1\0\1": 4, b"\5\1\0\4": 16}.get(stream.read(4))
        host = str(ipaddress.ip_address(stream.read(size))) if size else sized().decode()
        port = int.from_bytes(stream.read(2))
        self.hits.append(Hit("CONNECT", f"{host}:{port}", {}, b"", 0, connection=number))
        if (upstream := self._connect(host, port)) is None:
            return say(5, 5, 0, 1, 0, 0, 0, 0, 0, 0)
        with upstream:
            say(5, 0, 0, 3, 5, *b"proxy", 0, 1)
            return _relay(peer, upstream)


def _forward(hit, peer, upstream):
    headers = {**hit.headers, "connection": "close"}
    headers.pop("proxy-authorization", None)
    lines = [f"{hit.method} /{hit.path.split('/', 3)[3]} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    upstream.sendall("\r\n".join([*lines, "", ""]).encode("latin-1") + hit.body)
    with upstream.makefile("rb") as answer:
        peer.sendall(answer.readline() + b"Connection: close\r\n")
        while data := answer.read1():
            peer.sendall(data)


def _relay(peer, upstream):
    while True:
        is_buffered = isinstance(peer, ssl.SSLSocket) and peer.pending()
        for source in [peer] if is_buffered else select.select([peer, upstream], [], [])[0]:
            data = source.recv(65536)
            if not data:
                return
            (upstream if source is peer else peer).sendall(data)
