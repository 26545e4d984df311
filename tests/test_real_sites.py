import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.nginx import serve_folder


@pytest.mark.services
@pytest.mark.parametrize("manual", ["postgresql-doc-15", "python3.11"])
def test_a_debian_manual_gives_the_same_pages_as_wget2(crawler, manual):
    folder = Path("/usr/share/doc") / manual / "html"
    wget2 = needs.program("wget2")
    needs.program("nginx")
    if not folder.is_dir():
        needs.missing(f"{folder} is not installed")

    def pages_served(fetch):
        with serve_folder(folder) as server:
            fetch(f"{server.origins[0]}/index.html")
            paths = ((status, target.partition("?")[0]) for _, status, target in server.requests())
            return {path for status, path in paths if status == 200 and path.endswith(".html")}

    theirs = pages_served(
        lambda url: subprocess.run([wget2, "-r", "-l", "0", "-q", url], cwd=crawler.folder)
    )
    assert len(theirs) > 500
    assert pages_served(lambda url: crawler.run(url, fetch={"per_host": 4})) == theirs
    check = [Path(sys.executable).with_name("warcio"), "check", *crawler.home.rglob("*.warc.gz")]
    assert subprocess.run(check).returncode == 0
