import sys
import urllib.request

import pytest

from benchmarks.harness import CommandError, measure
from tests.support import needs
from tests.support.nginx import serve_folder

CHILD = """
import time
held = b"x" * 60_000_000
while time.process_time() < 0.3: pass
time.sleep(4)
"""
PARENT = f"""
import subprocess, sys
for child in [subprocess.Popen([sys.executable, "-c", {CHILD!r}]) for _ in range(2)]:
    child.wait()
"""


@pytest.mark.slow
def test_the_children_of_a_command_count_too():
    figures = measure([sys.executable, "-c", PARENT])
    assert figures.cpu_seconds >= 0.6
    assert figures.peak_bytes > 120_000_000


def test_a_failed_command_gives_no_figures():
    with pytest.raises(CommandError, match="broken"):
        measure([sys.executable, "-c", "raise SystemExit('broken')"])


@pytest.mark.services
def test_nginx_serves_more_hosts_than_one_octet_holds(tmp_path):
    needs.program("nginx")
    (tmp_path / "a.html").write_text("hello")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serve_folder(tmp_path, hosts=300) as server:
        for origin in (server.origins[-1], server.origins[0]):
            with direct.open(f"{origin}/a.html") as response:
                assert response.read() == b"hello"
        assert server.requests()[0] == ("127.0.1.46", 200, "/a.html")
