import os
import signal

import psutil
import pytest

from tests.support.browsers import is_alive
from tests.support.crawler import page, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_children")]


def workers():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if "crawl_assets.extract.worker" in child.cmdline()]


@pytest.mark.parametrize(
    "victims", [slice(1, None), slice(1), slice(None)], ids=["workers", "parent", "all"]
)
def test_a_worker_or_their_parent_that_dies_costs_no_page(crawler, serve, victims):
    killed, seen = [], []

    def kill_workers(hit):
        seen.extend(workers())
        for worker in seen[victims]:
            os.kill(worker.pid, signal.SIGSEGV)
            killed.append(worker.pid)
        return page(title="second")

    site = serve({"/": page("/next", title="first"), "/next": kill_workers})
    crawler.run(site.url(), items={"page": {"fields": {"title": {"css": "h1"}}}})
    assert killed
    assert crawler.sql("SELECT title FROM test.page ORDER BY 1") == [("first",), ("second",)]
    assert workers() == []
    wait_until(lambda: not any(map(is_alive, seen)))


def test_a_page_that_kills_every_worker_costs_only_itself(crawler, serve, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, selectolax.lexbor as lexbor\n"
        "class Fragile(lexbor.LexborHTMLParser):\n"
        "    def __init__(self, text, **options):\n"
        "        os.abort() if 'poison' in str(text) else super().__init__(text, **options)\n"
        "lexbor.LexborHTMLParser = Fragile\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    site = serve({"/": page("/a", "/b", "/c"), "/a": page(), "/b": "<p>poison", "/c": page()})
    crawler.run(site.url(), items={"page": {"fields": {"title": {"css": "h1"}}}})
    assert crawler.outcomes()["/b"] == "fetched:unreadable"
    assert crawler.sql("SELECT count(*) FROM test.page") == [(3,)]
