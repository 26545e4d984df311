"""A real OpenSearch server, started once for the process."""

import itertools
import os
import pwd
import shutil
from functools import cache
from pathlib import Path

import httpx

from tests.support.needs import SERVICES, missing
from tests.support.services import Service, free_ports

_numbers = itertools.count(1)


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class OpenSearch(Service):
    """It refuses to run as root, and another user may be unable to enter the checkout.

    So it runs from a copy in a temporary folder, made of hard links where that can be.
    """

    def __init__(self):
        prefix = SERVICES / "opensearch"
        if not (prefix / "libexec/opensearch").is_dir():
            missing("OpenSearch is not installed")
        super().__init__()
        (self._transport_port,) = free_ports(1)
        self._home, java = self.folder / "opensearch", self.folder / "prefix"
        shutil.copytree(prefix / "lib", java / "lib", symlinks=True, copy_function=_link_or_copy)
        # Of the modules, the server needs only its transport, and each other slows its start.
        modules = prefix / "libexec/opensearch/modules"
        shutil.copytree(
            modules.parent,
            self._home,
            ignore=lambda at, names: (
                set(names) - {"transport-netty4"} if Path(at) == modules else ()
            ),
            copy_function=_link_or_copy,
        )
        self.options = {
            "env": {
                "PATH": os.defpath,
                "OPENSEARCH_JAVA_HOME": str(java / "lib/jvm"),
                "OPENSEARCH_JAVA_OPTS": "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1",
                "OPENSEARCH_TMPDIR": str(self.folder),
            }
        }
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            # Only the folders: a linked file is also the installation's own.
            for folder, _, _ in os.walk(self.folder):
                os.chown(folder, user.pw_uid, user.pw_gid)
            self.options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    def command(self):
        return [
            self._home / "bin/opensearch",
            *("-Ediscovery.type=single-node", "-Enetwork.host=127.0.0.1"),
            *(f"-Ehttp.port={self.port}", f"-Etransport.port={self._transport_port}"),
            "-Ecluster.routing.allocation.disk.threshold_enabled=false",
        ]

    def is_ready(self):
        url = f"http://127.0.0.1:{self.port}/_cluster/health?wait_for_status=yellow"
        try:
            return httpx.get(url, trust_env=False).is_success
        except httpx.HTTPError:
            return False

    def fresh(self):
        return {"CRAWL_SEARCH_URL": f"http://127.0.0.1:{self.port}/test{next(_numbers)}"}


@cache
def opensearch():
    return OpenSearch().start()
