"""nginx serving one folder on many loopback hosts, for tests and benchmarks."""

import ipaddress
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.support.services import free_ports

CONFIG = """
{modules}
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections {connections}; }}
http {{
    types {{
        text/html html htm; text/css css; text/plain txt; text/javascript js;
        application/json json; application/xml xml; application/pdf pdf;
        image/png png; image/jpeg jpg jpeg; image/gif gif; image/svg+xml svg;
    }}
    default_type application/octet-stream;
    log_format brief '$server_addr $status $request_uri';
    access_log access.log brief;
    log_format wire '$request_uri $connection $server_protocol $ssl_session_reused $msec';
    client_body_temp_path scratch;
    proxy_temp_path scratch;
    fastcgi_temp_path scratch;
    uwsgi_temp_path scratch;
    scgi_temp_path scratch;
    sendfile on;
    keepalive_requests 100000;
    server {{
        {listen}
        root "{root}";
        {directives}
    }}
}}
"""
LOG_WIRE = "access_log wire.log wire;"


class Wire(NamedTuple):
    path: str
    connection: int
    protocol: str
    is_resumed: bool
    ended_at: float


@dataclass(frozen=True)
class Served:
    origins: list[str]
    log: Path

    def requests(self) -> list[tuple[str, int, str]]:
        """The host, status and target of each request so far."""
        lines = (line.split(" ", 2) for line in self.log.read_text().splitlines())
        return [(host, int(status), target) for host, status, target in lines]

    def wire(self) -> list[Wire]:
        """How each request came, if the directives hold `LOG_WIRE`."""
        lines = map(str.split, self.log.with_name("wire.log").read_text().splitlines())
        return [Wire(path, int(n), how, tls == "r", float(at)) for path, n, how, tls, at in lines]


def loopback_hosts(count: int) -> list[str]:
    """127.0.0.1 to 127.0.0.254, then 127.0.1.1 and so on."""
    first = ipaddress.IPv4Address("127.0.0.1")
    return [str(first + index // 254 * 256 + index % 254) for index in range(count)]


@contextmanager
def serve_folder(
    root: Path, hosts: int = 1, directives: str = "", modules: str = "", http2: bool = False
) -> Iterator[Served]:
    """Serve `root` on one free port of each host. `directives` go in the server block, and
    make it HTTPS if they name a certificate."""
    scheme, listen = ("https", " ssl") if "ssl_certificate" in directives else ("http", "")
    listen += " http2" * http2
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        raise RuntimeError("nginx is not installed; Debian has it as nginx-light")
    addresses = loopback_hosts(hosts)
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="nginx-") as scratch:
        folder = Path(scratch)
        connections = 4096 + 8 * hosts
        config = CONFIG.format(
            connections=connections,
            listen="\n".join(f"listen {address}:{port}{listen};" for address in addresses),
            modules=modules,
            root=root.resolve(),
            directives=directives,
        )
        (folder / "nginx.conf").write_text(config)
        command = [program, "-p", scratch, "-c", "nginx.conf", "-e", "error.log"]
        # Each host is a socket of its own, so that nothing listens beyond loopback. Only nginx
        # gets the higher limit on open files, and the crawler keeps its usual one.
        raised = ["sh", "-c", 'ulimit -n "$(ulimit -H -n)"; exec "$@"', "sh", *command]
        server = subprocess.Popen(raised, stderr=subprocess.DEVNULL)
        try:
            _wait_until_listening(server, folder)
            yield Served([f"{scheme}://{a}:{port}" for a in addresses], folder / "access.log")
        finally:
            server.terminate()
            server.wait()


def _wait_until_listening(server: subprocess.Popen, folder: Path) -> None:
    deadline = time.monotonic() + 30
    # nginx writes its process id once every socket is bound.
    while not (folder / "nginx.pid").exists():
        if server.poll() is not None or time.monotonic() > deadline:
            log = folder / "error.log"
            raise RuntimeError(f"nginx did not start: {log.exists() and log.read_text()}")
        time.sleep(0.01)
