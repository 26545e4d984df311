"""`make cluster`: a fleet's servers and roles as processes of this machine, until Ctrl-C.

It is for trying a fleet out. Its servers listen on loopback, and its data goes when it stops.
"""

import argparse
import os
import shlex
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from crawl_assets.store.home import open_home
from tests.support import services
from tests.support.cluster import Cluster, fleet_env


def _stores(folder: Path) -> dict[str, str]:
    try:
        services.postgres(), services.redis()
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        sys.exit(f"Error: {missing}. A cluster needs PostgreSQL's and Redis's servers.")
    try:
        return fleet_env(folder)
    except (pytest.skip.Exception, pytest.fail.Exception):
        print("SeaweedFS (`weed`) is not installed, so the lake is a folder that the nodes share.")
        return fleet_env(folder, folder / "lake")


def run(folder: Path, options: argparse.Namespace) -> None:
    env = _stores(folder) | {"CRAWL_HOME": str(folder / "client")}
    os.environ.update(env)
    settings = folder / "env"
    settings.write_text("".join(f"export {name}={shlex.quote(env[name])}\n" for name in env))
    with ExitStack() as stack:
        home = stack.enter_context(open_home())
        shared = {name: value for name, value in env.items() if name != "CRAWL_HOME"}
        ports = (options.port, options.api_port)
        cluster = stack.enter_context(closing(Cluster(folder, shared, ports)))
        cluster.add_control()
        for number in range(1, options.workers + 1):
            cluster.add_worker(f"worker{number}", options.slots)
        try:
            cluster.wait_until_ready(home)
        except AssertionError as log:
            sys.exit(str(log))
        print(
            f"UI:  http://127.0.0.1:{options.port}\nAPI: http://127.0.0.1:{options.api_port}\n"
            f"In another terminal: . {settings}; {Path(sys.executable).with_name('crawl')} nodes\n"
            "Ctrl-C stops the cluster and deletes its data.",
            flush=True,
        )
        while True:
            time.sleep(60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("workers", 2), ("slots", 2), ("port", 3000), ("api-port", 3001)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="crawl-cluster-") as name, suppress(KeyboardInterrupt):
        run(Path(name), options)


if __name__ == "__main__":
    main()
