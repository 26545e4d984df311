import subprocess
from contextlib import closing

import pytest

from tests.support import exporting, needs
from tests.support.crawler import Crawler, wait_until
from tests.support.server import Site
from tests.support.services import free_ports


def crawl_shop(tmp_path_factory, items):
    with pytest.MonkeyPatch.context() as patch, Site(exporting.routes()) as site:
        for name in ("CRAWL_LEDGER_URL", "CRAWL_LAKE_URL", "http_proxy", "HTTP_PROXY"):
            patch.delenv(name, raising=False)
        crawler = Crawler(tmp_path_factory.mktemp("shop"))
        crawl = crawler.run(site.url(), items=items, documents=True)
    with closing(crawler):
        yield crawler, crawl


@pytest.fixture(scope="session")
def crawled(tmp_path_factory):
    """The shop's crawler and its one crawl, which tests only read."""
    yield from crawl_shop(tmp_path_factory, exporting.ITEMS)


@pytest.fixture(scope="session")
def crawled_graph(tmp_path_factory):
    """The same, with one relation for each product."""
    item = {
        "match": ["/p/*"],
        "fields": {"name": {"css": "h1", "type": "entity", "entity": "product"}},
        "relations": [{"subject": "url", "predicate": "sells", "object": "name"}],
    }
    yield from crawl_shop(tmp_path_factory, {"product": item})


@pytest.fixture
def nats_server(tmp_path):
    """Starts a server with these arguments, and gives its address."""
    started = []

    def start(*arguments):
        (port,) = free_ports(1)
        command = [needs.program("nats-server"), "-a", "127.0.0.1", "-p", str(port)]
        log = tmp_path / f"nats-{port}.log"
        started.append(subprocess.Popen([*command, "-sd", tmp_path, "-l", log, *arguments]))
        wait_until(lambda: log.exists() and "Server is ready" in log.read_text())
        return f"nats://127.0.0.1:{port}"

    yield start
    for server in started:
        server.kill()
        server.wait()
