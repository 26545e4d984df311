"""A threaded keep-alive web site on loopback that records what it is asked.

    with Site({"/": "<a href=/a>a</a>", "/a": Reply("gone", status=410)}) as site:
        crawl(site.url("/"))
    assert site.paths() == ["/", "/a"]

For HTTPS pass `tls=trustme.CA()`, and give the client `ca_file(authority, tmp_path)`.
"""

import contextlib
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.client import responses


@dataclass
class Reply:
    """A well-formed answer. Content-Type is HTML unless set; a header set to None is left out."""

    body: str | bytes = ""
    status: int = 200
    headers: dict | list = field(default_factory=dict)
    delay: float = 0.0

    def encode(self, method):
        is_text = isinstance(self.body, str)
        body = self.body.encode() if is_text else self.body
        headers = list(self.headers.items() if isinstance(self.headers, dict) else self.headers)
        given = {name.lower() for name, _ in headers}
        if "content-type" not in given:
            headers.append(("Content-Type", "text/html; charset=utf-8" if is_text else "text/html"))
        has_body = self.status not in (204, 304)
        if has_body and not given & {"content-length", "transfer-encoding"}:
            headers.append(("Content-Length", len(body)))
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in headers if value is not None]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        return head + body if has_body and method != "HEAD" else head


@dataclass
class Raw:
    """Bytes written as they are, `pause` seconds apart. Then the connection closes."""

    chunks: bytes | Iterable[bytes]
    pause: float = 0.0
    close: bool = True


@dataclass
class Hit:
    """One request. `finished` is taken just before the last write, and is None until then."""

    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    started: float
    finished: float | None = None
    connection: int = 0  # 1 for the site's first connection


def ca_file(authority, folder):
    path = folder / "ca.pem"
    authority.cert_pem.write_to_path(path)
    return str(path)


def read_request(stream):
    line = stream.readline()
    started = time.time()
    words = line.decode("latin-1").split()
    if len(words) != 3 or not words[2].startswith("HTTP/"):
        return None
    headers = {}
    while line := stream.readline().strip(b"\r\n"):
        name, _, value = line.decode("latin-1").partition(":")
        name, value = name.lower(), value.strip(" \t")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    body = stream.read(int(headers.get("content-length", 0)))
    return Hit(words[0], words[1], headers, body, started)


class LoopbackServer:
    """Calls `serve` in a thread for each connection. `tls` is a trustme.CA or an SSLContext."""

    def __init__(self, host="127.0.0.1", tls=None, port=0):
        address = ipaddress.ip_address(host)
        if not address.is_loopback:
            raise ValueError(f"{host} is not a loopback address")
        if tls is not None and not isinstance(tls, ssl.SSLContext):
            authority, tls = tls, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert(host, "localhost", "a.example", "b.example").configure_cert(tls)
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        self._listener = socket.create_server((host, port), family=family, backlog=4096)
        self._tls = tls
        self._sockets = set()
        self._errors = []
        self._stopping = threading.Event()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self.host = host
        self.port = self._listener.getsockname()[1]
        name = f"[{host}]" if address.version == 6 else host
        self.origin = f"{'https' if tls else 'http'}://{name}:{self.port}"
        self.hits = []
        self.connections = 0

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, kind, error, traceback):
        self._stopping.set()
        # Closing a listener does not wake accept() everywhere; a connection does.
        with contextlib.suppress(OSError):
            socket.create_connection((self.host, self.port), timeout=1).close()
        self._acceptor.join()
        self._listener.close()
        self.drop_connections()
        if self._errors and error is None:
            raise self._errors[0]

    @property
    def open_connections(self):
        return len(self._sockets)

    def drop_connections(self):
        for peer in list(self._sockets):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(peer, socket.SHUT_RDWR)

    def serve(self, peer, stream, number):
        raise NotImplementedError

    def _accept(self):
        while True:
            peer, _ = self._listener.accept()
            if self._stopping.is_set():
                peer.close()
                return
            self.connections += 1
            threading.Thread(target=self._run, args=(peer, self.connections), daemon=True).start()

    def _run(self, peer, number):
        try:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                peer = self._tls.wrap_socket(peer, server_side=True, do_handshake_on_connect=False)
            self._sockets.add(peer)
            if self._tls:
                peer.do_handshake()
            with peer.makefile("rb") as stream:
                if not self._stopping.is_set():
                    self.serve(peer, stream, number)
        except OSError:
            pass  # the client went away
        except Exception as error:  # a broken route fails the test when the server stops
            self._errors.append(error)
        finally:
            self._sockets.discard(peer)
            peer.close()


class Site(LoopbackServer):
    """`routes` maps path and query to a str, bytes, Reply, Raw, or a function of the Hit."""

    def __init__(self, routes=None, host="127.0.0.1", tls=None, *, port=0, fallback=None):
        super().__init__(host, tls, port)
        self.routes = {} if routes is None else routes
        self.fallback = fallback

    def url(self, path="/"):
        return self.origin + path

    def paths(self):
        return [hit.path for hit in self.hits if hit.path != "/robots.txt"]

    def serve(self, peer, stream, number):
        while hit := read_request(stream):
            hit.connection = number
            self.hits.append(hit)
            answer = self.routes.get(hit.path, self.fallback)
            if callable(answer):
                answer = answer(hit)
            if answer is None:
                answer = Reply("Not found", status=404)
            if isinstance(answer, str | bytes):
                answer = Reply(answer)
            if isinstance(answer, Raw):
                self._write_raw(peer, hit, answer)
                if answer.close:
                    return
                continue
            data = answer.encode(hit.method)
            if answer.delay and self._stopping.wait(answer.delay):
                hit.finished = time.time()
                return
            hit.finished = time.time()
            peer.sendall(data)
            if hit.headers.get("connection", "").lower() == "close":
                return

    def _write_raw(self, peer, hit, raw):
        hit.finished = time.time()
        for index, chunk in enumerate(
            [raw.chunks] if isinstance(raw.chunks, bytes) else raw.chunks
        ):
            if index and self._stopping.wait(raw.pause):
                return
            hit.finished = time.time()
            peer.sendall(chunk)
