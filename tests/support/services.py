"""Real servers on free loopback ports, for tests and benchmarks.

`postgres()`, `s3()`, `gcs()` and `redis()` start theirs on first use and keep it until the process
ends. A test asks for a fresh place in it, and may `stop()` it and `start()` it again with its data:

    env = postgres().fresh() | s3().fresh()      # CRAWL_LEDGER_URL, CRAWL_LAKE_URL and AWS_*
    with s3().down():
        ...
"""

import atexit
import http.client
import itertools
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest

from tests.support.needs import program, require_tier, service_program

START_SECONDS = 240
_numbers = itertools.count(1)


def free_ports(count):
    """Below those that the kernel hands out, so none is given away while its server is down."""
    held = []
    with ExitStack() as stack:
        while len(held) < count:
            with suppress(OSError):
                address = ("127.0.0.1", 10_000 + secrets.randbelow(22_000))
                held.append(stack.enter_context(socket.create_server(address)).getsockname()[1])
    return held


def _status(port, method, path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json"})
        return connection.getresponse().status


class Service:
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="crawl-service-"))
        (self.port,) = free_ports(1)
        self.process = None
        self.options = {}
        atexit.register(self.close)

    def start(self):
        """Does nothing if it is running."""
        require_tier(type(self).__name__)
        if self.process is not None:
            return self
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                **self.options,
            )
        # Ends the server if this process is killed, which closes the pipe.
        ending = f"read _; kill -{self.stop_signal.value} {self.process.pid}"
        self._guard = subprocess.Popen(
            ["sh", "-c", ending], stdin=subprocess.PIPE, start_new_session=True
        )
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{type(self).__name__}: {log.read_text()[-2000:]}")
            time.sleep(0.1)
        return self

    def _answers(self):
        try:
            return self.is_ready()
        except (OSError, http.client.HTTPException):
            return False

    def stop(self):
        if self.process is not None:
            self._guard.kill()
            self._guard.communicate()
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Service):
    stop_signal = signal.SIGINT  # a fast shutdown, which cuts every connection

    def __init__(self):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self._programs = (installed[-1] if installed else Path(program("initdb")).resolve()).parent
        super().__init__()
        self._data = self.folder / "data"
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            user = pwd.getpwnam("postgres")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self.options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        settings = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run(
            [self._programs / "initdb", "-D", self._data, *settings],
            check=True,
            capture_output=True,
            cwd=self.folder,
            **self.options,
        )

    def command(self):
        place = ["-D", self._data, "-h", "127.0.0.1", "-p", self.port, "-k", self.folder]
        return [self._programs / "postgres", *place, "-N", 300]

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        import psycopg2

        with closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement)

    def is_ready(self):
        import psycopg2

        try:
            self.execute("SELECT 1")
        except psycopg2.OperationalError:
            return False
        return True

    def ask_password_of(self, user):
        rules = self._data / "pg_hba.conf"
        rules.write_text(f"host all {user} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        self.stop()
        self.start()

    def database(self):
        """The URL of a new, empty database."""
        name = f"test{next(_numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def fresh(self):
        return {"CRAWL_LEDGER_URL": self.database()}


class PgBouncer(Service):
    """In front of `postgres()`. `settings` are lines of its configuration."""

    def __init__(self, *settings):
        self._program, server = program("pgbouncer"), postgres()
        super().__init__()
        self.options = server.options
        self.folder.chmod(0o755)
        (self.folder / "users").write_text('"postgres" "sesame"')
        lines = ["[databases]", f"* = host=127.0.0.1 port={server.port}", "[pgbouncer]"]
        lines += ["listen_addr = 127.0.0.1", f"listen_port = {self.port}", "unix_socket_dir ="]
        lines += ["auth_file = users", "auth_type = scram-sha-256", *settings]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines))

    def command(self):
        return [self._program, "pgbouncer.ini"]

    def is_ready(self):
        socket.create_connection(("127.0.0.1", self.port), timeout=10).close()
        return True

    def fresh(self):
        name = postgres().database().rpartition("/")[2]
        return {"CRAWL_LEDGER_URL": f"postgresql://postgres:sesame@127.0.0.1:{self.port}/{name}"}


class SeaweedFS(Service):
    def __init__(self):
        self._program = service_program("seaweedfs", "weed")
        super().__init__()
        self.port, *self._ports = free_ports(8)
        self.env = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "testsecret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
        }
        # Without this, each bucket takes seven volumes.
        self.options = {"env": self.env | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}}

    def command(self):
        parts = ("master", "volume", "filer")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = zip([*names, "s3.port.grpc"], self._ports, strict=True)
        return [
            *(self._program, "server", f"-dir={self.folder}", "-ip=127.0.0.1"),
            *("-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=1000", "-volume.minFreeSpace=0"),
            *("-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0"),
            *(f"-{name}={port}" for name, port in ports),
        ]

    def is_ready(self):
        return _status(self.port, "GET", "/healthz") == 200

    def client(self):
        import boto3

        return boto3.client(
            "s3",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.env["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.env["AWS_SECRET_ACCESS_KEY"],
            region_name=self.env["AWS_DEFAULT_REGION"],
        )

    def bucket(self):
        """The URL of a new, empty bucket."""
        name = f"test{next(_numbers)}"
        self.client().create_bucket(Bucket=name)
        return f"s3://{name}"

    def fresh(self):
        return self.env | {"CRAWL_LAKE_URL": f"{self.bucket()}/lake"}


class GcsEmulator(Service):
    """Holds its objects in memory, so they do not outlast `stop()`."""

    def __init__(self):
        self._program = service_program("gcs", "gcp-storage-emulator")
        super().__init__()
        # With this set, Google's client is anonymous and looks for no credentials.
        self.env = {"STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{self.port}"}

    def command(self):
        return [self._program, "start", "-H", "127.0.0.1", "--port", self.port, "--in-memory"]

    def is_ready(self):
        return _status(self.port, "GET", "/") == 200

    def bucket(self):
        name = f"test{next(_numbers)}"
        made = _status(self.port, "POST", "/storage/v1/b?project=test", json.dumps({"name": name}))
        assert made == 200
        return f"gs://{name}"

    def fresh(self):
        return self.env | {"CRAWL_LAKE_URL": f"{self.bucket()}/lake"}


class Redis(Service):
    """Keeps nothing on disk, so a restart loses whatever was queued."""

    def __init__(self):
        self._program = program("redis-server")
        super().__init__()

    def command(self):
        place = ["--bind", "127.0.0.1", "--port", self.port]
        return [self._program, *place, "--save", "", "--databases", 1000]

    def is_ready(self):
        with socket.create_connection(("127.0.0.1", self.port), timeout=10) as connection:
            connection.sendall(b"PING\r\n")
            return connection.recv(16).startswith(b"+PONG")

    def database(self):
        """The URL of a database that nobody has used."""
        return f"redis://127.0.0.1:{self.port}/{next(_numbers) % 1000}"


@cache
def _made(kind):
    return kind()


def postgres():
    return _made(Postgres).start()


def s3():
    return _made(SeaweedFS).start()


def gcs():
    return _made(GcsEmulator).start()


def redis():
    return _made(Redis).start()


def tiered(*values):
    """Parameters of a test that make it start a server."""
    return [pytest.param(value, marks=pytest.mark.services) for value in values]


def use(monkeypatch, env, crawler=None):
    """Points this process, and the commands that `crawler` starts, at these stores."""
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    if crawler is not None:
        crawler.env |= env
