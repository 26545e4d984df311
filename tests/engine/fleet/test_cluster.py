"""One real fleet: PostgreSQL, SeaweedFS, Redis, a control node and workers with separate homes."""

import json
import signal
import time
from contextlib import closing
from itertools import pairwise

import psutil
import pytest

from crawl_assets.store.home import open_home
from tests.support import services
from tests.support.cluster import Cluster, fleet_env
from tests.support.crawler import Crawler, page
from tests.support.server import Reply
from tests.support.unattended import Up, eventually

pytestmark = [pytest.mark.fleet, pytest.mark.timeout(2400)]
HOSTS = [f"127.0.0.{number}" for number in range(1, 5)]  # one in each shard
ITEMS = {"page": {"fields": {"title": {"css": "h1"}}}}
TABLES = (
    "SELECT url, title, _key, _spec FROM test.page",
    "SELECT url, depth, outcome, reason FROM urls",
    "SELECT url, status, sha256 FROM pages",
    "SELECT src, dst, text FROM links",
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with closing(Cluster(folder, fleet_env(folder) | {"CRAWL_SHARDS": "4"})) as made:
        yield made


@pytest.fixture
def fleet(cluster, crawler, monkeypatch):
    """The test's own home is a client, which has the stores and no broker."""
    env = {name: value for name, value in cluster.env.items() if name != "CRAWL_BROKER_URL"}
    services.use(monkeypatch, env, crawler)
    with open_home(crawler.home) as cluster.home:
        if not cluster.nodes:
            cluster.add_control()
            cluster.add_worker("a", 2)
            cluster.add_worker("b", 2)
            client = cluster.client = Up(crawler)
            client.port, client.api.base_url = cluster.port, f"http://127.0.0.1:{cluster.api_port}"
        cluster.wait_until_ready(cluster.home)
        yield cluster


class Web:
    """Hosts that each link to `pages` of their own, and answer as slowly as `delay` now says."""

    def __init__(self, serve, pages):
        self.delay = 0.0
        index = page(*(f"/{number}" for number in range(pages)))
        routes = {"/": index, "/robots.txt": None}
        self.sites = [serve(routes, host=host, fallback=self.answer) for host in HOSTS]
        self.seeds = [site.url() for site in self.sites]

    def answer(self, hit):
        return Reply(page("/", title=hit.headers["host"] + hit.path), delay=self.delay)

    def shortest_gap(self):
        return min(b.started - a.finished for s in self.sites for a, b in pairwise(s.hits))

    def wait_for_requests(self):
        """Until every host has been asked anew."""
        now = time.time()
        eventually(lambda: all(site.hits and site.hits[-1].started > now for site in self.sites))

    def embedded_tables(self, folder, cluster, monkeypatch):
        with monkeypatch.context() as patch, closing(Crawler(folder)) as laptop:
            for name in cluster.env:
                patch.delenv(name, raising=False)
            return tables_of(laptop, laptop.run(*self.seeds, items=ITEMS).crawl)


def tables_of(crawler, crawl):
    return [crawler.sql(f"{query} WHERE crawl = ? ORDER BY ALL", crawl) for query in TABLES]


def ended(fleet, name):
    crawls = fleet.home.ledger.crawls
    eventually(lambda: crawls.get(name).state != "running", 1200)
    return crawls.get(name)


def held_cells(fleet, crawl):
    """Each cell that is being fetched, by shard: its node and generation."""
    ledger = fleet.home.ledger
    living = fleet.home.liveness.living()
    machines = ledger.owners.beating_since(0)
    names = {node.machine: node.node for node in ledger.nodes.live(living)}
    return {
        cell.shard: (names.get(machines.get(cell.owner)), cell.generation)
        for cell in ledger.cells.of(crawl, 1)
        if cell.owner in living
    }


def wait_for_takeover(fleet, crawl, web, before, lost):
    def is_taken():
        now = held_cells(fleet, crawl)
        return len(now) == 4 and all(
            now[shard][0] not in (lost, None) and now[shard][1] > generation
            for shard, (node, generation) in before.items()
            if node == lost
        )

    assert lost in {node for node, _ in before.values()}
    began = time.monotonic()
    eventually(is_taken)
    web.wait_for_requests()
    print(f"The cells of {lost} were being fetched again after {time.monotonic() - began:.0f} s.")


def test_two_workers_give_the_embedded_tables_and_keep_the_gap(
    fleet, crawler, serve, tmp_path, monkeypatch
):
    web, gap = Web(serve, pages=25), 0.2
    job = crawler.job_file(*web.seeds, items=ITEMS, fetch={"delay": gap})
    shown = json.loads(crawler.cli("nodes", "--format", "json").stdout)
    assert [(node["node"], node["slots"]) for node in shown] == [("control", 0), ("a", 2), ("b", 2)]

    # Two crawls of the same hosts at once, so that the workers must take turns on them.
    crawler.cli("apply", job)
    command = crawler.start("run", job, "--progress", "none")
    asked = fleet.client.post("", job="test")["crawl"]
    out, err = command.communicate(timeout=1200)
    assert command.returncode == 0, err
    assert "104 pages in 2 levels" in out
    assert ended(fleet, asked).state == "done"

    assert web.shortest_gap() >= gap
    assert [len(site.paths()) for site in web.sites] == [2 * 26] * 4
    expected = web.embedded_tables(tmp_path / "laptop", fleet, monkeypatch)
    assert len(expected[0]) == 104
    runs = []
    for name in (asked, out.split()[0]):
        assert tables_of(crawler, name) == expected
        runs += fleet.client.settled_runs("crawl", name)
    cells = [run for run in runs if (run["jobName"], run["status"]) == ("crawl_cell", "SUCCESS")]
    assert {run["tags"]["crawl/node"] for run in cells} == {"a", "b"}
    assert any(path.endswith(".err") for path in fleet.home.lake.walk("_dagster/storage"))


def test_crawl_outlasts_each_fault_with_nothing_lost_or_doubled(
    fleet, crawler, serve, tmp_path, monkeypatch
):
    web, gap = Web(serve, pages=800), 0.01
    web.delay = 2.0
    crawler.cli("apply", crawler.job_file(*web.seeds, items=ITEMS, fetch={"delay": gap}))
    crawl = fleet.client.post("", job="test")["crawl"]
    before = eventually(lambda: len(held := held_cells(fleet, crawl)) == 4 and held)
    # So that the takeover has sealed work to keep, as well as a tail to repeat.
    eventually(
        lambda: len({f.shard for f in fleet.home.ledger.files.live(crawl, ["attempts"], 1)}) == 4
    )

    fleet.nodes.pop("a").signal(signal.SIGKILL)
    fleet.add_worker("c", 4)
    wait_for_takeover(fleet, crawl, web, before, "a")

    before, frozen = held_cells(fleet, crawl), fleet.nodes["b"]
    log = frozen.crawler.home / "logs/worker.log"
    failures = log.read_text().count("RUN_FAILURE") + [n for n, _ in before.values()].count("b")
    frozen.signal(signal.SIGSTOP)
    wait_for_takeover(fleet, crawl, web, before, "b")
    frozen.signal(signal.SIGCONT)
    eventually(lambda: log.read_text().count("RUN_FAILURE") >= failures)
    fleet.wait_until_ready(fleet.home)

    fleet.nodes["control"].signal(signal.SIGKILL)
    web.wait_for_requests()
    fleet.nodes["control"].start()
    fleet.wait_until_ready(fleet.home)

    for service, seconds in ((services.postgres(), 3), (services.redis(), 3), (services.s3(), 30)):
        with service.down():
            time.sleep(seconds)
        web.wait_for_requests()
    control = psutil.Process(fleet.nodes["control"].process.pid)
    next(p for p in control.children() if "dagster._daemon" in p.cmdline()).kill()

    assert fleet.home.ledger.crawls.get(crawl).state == "running"
    web.delay = 0
    assert ended(fleet, crawl).state == "done"
    assert web.shortest_gap() >= gap
    statuses = [run["status"] for run in fleet.client.settled_runs("crawl", crawl)]
    assert statuses.count("FAILURE") >= 4
    expected = web.embedded_tables(tmp_path / "laptop", fleet, monkeypatch)
    assert len(expected[0]) == 4 * 801
    assert tables_of(crawler, crawl) == expected
