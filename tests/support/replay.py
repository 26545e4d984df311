"""The tools that archivists use, from the environments that `.ci/run` installs them in."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import needs
from tests.support.crawler import wait_until
from tests.support.services import free_ports

TOOLS = Path(__file__).parents[2] / ".venv-replay"
# With no suffix list to download, and no proxy.
ENV = {"PATH": os.environ["PATH"], "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}


def tool(package, name):
    needs.require_tier(name)
    path = TOOLS / package / "bin" / name
    return path if path.exists() else needs.missing(f"{package} is not in {TOOLS}; see .ci/run")


@contextmanager
def pywb(wacz, folder):
    """Gives the URL of a collection that holds the WACZ."""
    for arguments in (["init", "c"], ["add", "--unpack-wacz", "c", wacz]):
        subprocess.run([tool("pywb", "wb-manager"), *arguments], cwd=folder, env=ENV, check=True)
    (port,) = free_ports(1)

    def is_listening():
        assert server.poll() is None
        with socket.socket() as peer:
            return peer.connect_ex(("127.0.0.1", port)) == 0

    command = [tool("pywb", "wayback"), "-b", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, cwd=folder, env=ENV) as server:
        try:
            wait_until(is_listening)
            yield f"http://127.0.0.1:{port}/c"
        finally:
            server.kill()
