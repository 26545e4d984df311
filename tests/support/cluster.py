"""A fleet of real processes on this machine. Each node has a home that no other can use."""

import signal
import subprocess
from contextlib import suppress

import psutil
from cryptography.fernet import Fernet

from tests.support import services
from tests.support.crawler import Crawler
from tests.support.unattended import eventually


def fleet_env(folder, lake=None):
    """New stores, in servers that this process starts."""
    folder.mkdir(parents=True, exist_ok=True)
    key = folder / "secret.key"
    key.touch(0o600)
    key.write_bytes(Fernet.generate_key())
    return {
        **services.postgres().fresh(),
        **({"CRAWL_LAKE_URL": str(lake)} if lake else services.s3().fresh()),
        "CRAWL_BROKER_URL": services.redis().database(),
        "CRAWL_SECRET_KEY_FILE": str(key),
    }


class Node:
    def __init__(self, folder, env, *arguments, open_files=None):
        self.name = folder.name
        self.crawler = Crawler(folder)
        self.crawler.env |= env
        self.log = folder / "up.log"
        self._open_files = open_files
        self._arguments = ("up", "--name", self.name, *arguments)

    def start(self):
        with self.log.open("a") as log:
            options = {"stdout": log, "stderr": subprocess.STDOUT, "process_group": 0}
            self.process = self.crawler.start(*self._arguments, **options)
        if self._open_files:  # long before it starts another process
            psutil.Process(self.process.pid).rlimit(psutil.RLIMIT_NOFILE, (self._open_files,) * 2)
        return self

    def family(self):
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(self.process.pid)
            return [root, *root.children(recursive=True)]
        return []

    def signal(self, number):
        """To all of its processes, as when its machine freezes, wakes or dies."""
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        if number == signal.SIGKILL:
            self.process.wait()

    def close(self):
        if self.process.poll() is None:
            self.signal(signal.SIGCONT)
        self.crawler.close()


class Cluster:
    def __init__(self, folder, env, ports=None):
        self.folder, self.env = folder, env
        self.port, self.api_port = ports or services.free_ports(2)
        self.nodes = {}

    def _add(self, name, *arguments, env=None, **options):
        node = Node(self.folder / name, self.env | (env or {}), *arguments, **options)
        self.nodes[name] = node.start()
        return node

    def add_control(self):
        ports = ("--port", self.port, "--api-port", self.api_port)
        return self._add("control", "--role", "control", *ports)

    def add_worker(self, name, slots, **options):
        return self._add(name, "--role", "worker", "--slots", slots, **options)

    def wait_until_ready(self, home):
        def is_ready():
            for node in self.nodes.values():
                assert node.process.poll() is None, node.log.read_text()
            live = home.ledger.nodes.live(home.liveness.living())
            ready = {(node.node, node.pid) for node in live if not node.fault}
            return ready >= {(name, node.process.pid) for name, node in self.nodes.items()}

        eventually(is_ready)

    def close(self):
        for node in self.nodes.values():
            node.process.terminate()
        for node in self.nodes.values():
            node.close()
