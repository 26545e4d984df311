"""One real fleet: PostgreSQL, SeaweedFS, Redis, a control node and workers with separate homes."""

import json
import random
import signal
import time
from contextlib import closing
from itertools import pairwise

import psutil
import pytest

from crawl_assets.store.home import open_home
from tests.support import services
from tests.support.cluster import Cluster, fleet_env
from tests.support.crawler import Crawler, page, wait_until
from tests.support.linked import ITEMS, tables_of
from tests.support.server import Reply
from tests.support.unattended import Up, eventually

pytestmark = [pytest.mark.fleet, pytest.mark.timeout(2400)]
HOSTS = [f"127.0.0.{number}" for number in range(1, 5)]  # one in each shard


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
            cluster.add_worker("a", 1)
            cluster.add_worker("b", 1)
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


def ended(fleet, name):
    crawls = fleet.home.ledger.crawls
    eventually(lambda: crawls.get(name).state != "running", 1200)
    return crawls.get(name)


def holders(fleet, crawl):
    """The node of each shard whose cell is being fetched."""
    ledger = fleet.home.ledger
    living = fleet.home.liveness.living()
    machines = ledger.owners.beating_since(0)
    names = {node.machine: node.node for node in ledger.nodes.live(living)}
    cells = ledger.cells.unfinished(crawl)
    return {
        cell.shard: names.get(machines.get(cell.owner)) for cell in cells if cell.owner in living
    }


def runs_on(fleet, crawl, node, status):
    runs = fleet.client.runs("crawl", crawl)
    return [
        r["runId"] for r in runs if (r["tags"].get("crawl/node"), r["status"]) == (node, status)
    ]


def wait_for_holders(fleet, crawl, web, *nodes):
    """Until just these nodes have all four shards, and every host has been asked anew."""
    eventually(lambda: len(now := holders(fleet, crawl)) == 4 and set(now.values()) == set(nodes))
    web.wait_for_requests()


def test_two_workers_give_the_embedded_tables_and_keep_the_gap(
    fleet, crawler, serve, tmp_path, monkeypatch
):
    web, gap = Web(serve, pages=60), 0.05
    web.delay = 4.0
    job = crawler.job_file(*web.seeds, items=ITEMS, fetch={"delay": gap})
    shown = json.loads(crawler.cli("nodes", "--format", "json").stdout)
    assert [(node["node"], node["slots"]) for node in shown] == [("control", 0), ("a", 1), ("b", 1)]

    crawler.cli("apply", job)
    asked = fleet.client.post("", job="test")["crawl"]
    wait_for_holders(fleet, asked, web, "a", "b")
    # A second crawl gets one of the two slots, and the workers take turns on the same hosts.
    command = crawler.start("run", job, "--progress", "none")
    (second,) = eventually(lambda: [c for c in fleet.home.ledger.crawls.all() if c.crawl != asked])
    eventually(lambda: holders(fleet, second.crawl))
    web.delay = 0
    out, err = command.communicate(timeout=1200)
    assert command.returncode == 0, err
    assert "244 pages" in out
    assert ended(fleet, asked).state == "done"

    assert web.shortest_gap() >= gap
    expected = web.embedded_tables(tmp_path / "laptop", fleet, monkeypatch)
    assert len(expected[0]) == 244
    for name in (asked, second.crawl):
        assert tables_of(crawler, name) == expected
        runs = fleet.client.settled_runs("crawl", name)
        assert {(run["jobName"], run["status"]) for run in runs} == {("crawl_group", "SUCCESS")}
        ledger = fleet.home.ledger
        assert not ledger.cells.unreported(name) + ledger.crawls.unreported_levels(name)
    assert fleet.client.materialisations("test/page")[0]["dagster/row_count"] == 244
    assert any(path.endswith(".err") for path in fleet.home.lake.walk("_dagster/storage"))


def test_crawl_outlasts_each_fault_with_nothing_lost_or_doubled(
    fleet, crawler, serve, tmp_path, monkeypatch
):
    web, gap, chance = Web(serve, pages=800), 0.01, random.Random(0)
    web.delay = 2.0
    crawler.cli("apply", crawler.job_file(*web.seeds, items=ITEMS, fetch={"delay": gap}))
    crawl = fleet.client.post("", job="test")["crawl"]
    wait_for_holders(fleet, crawl, web, "a", "b")

    def kill_at_random(node, number):
        """Some of its work has been committed by then, and some has not."""
        web.delay, asked = 0, len(web.sites[0].hits) + chance.randrange(20, 60)
        wait_until(lambda: len(web.sites[0].hits) > asked, 900)
        web.delay = 2.0
        time.sleep(chance.random())
        node.signal(number)

    kill_at_random(fleet.nodes.pop("a"), signal.SIGKILL)
    fleet.add_worker("c", 1)
    wait_for_holders(fleet, crawl, web, "b", "c")

    broken = fleet.add_worker("broken", 1, env={"CRAWL_MIN_FREE": "900TB"})
    eventually(lambda: len(runs_on(fleet, crawl, "broken", "FAILURE")) >= 2)
    assert "must stay free" in fleet.client.log_of(runs_on(fleet, crawl, "broken", "FAILURE")[0])
    wait_for_holders(fleet, crawl, web, "b", "c")
    fleet.nodes.pop(broken.name).close()

    frozen = fleet.nodes["b"]
    log = frozen.crawler.home / "logs/worker.log"
    failures = log.read_text().count("RUN_FAILURE")
    kill_at_random(frozen, signal.SIGSTOP)
    wait_for_holders(fleet, crawl, web, "c")
    frozen.signal(signal.SIGCONT)
    eventually(
        lambda: (
            log.read_text().count("RUN_FAILURE") > failures
            or "has stopped" in frozen.log.read_text()
        )
    )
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
