"""Whole crawls through workers."""

import gzip
import itertools
import signal
import socket
import threading
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from crawl_assets.engine.shards import list_shards
from crawl_assets.errors import InputError
from crawl_assets.sdk import Failure
from crawl_assets.store.ledger.claims import Claims, offers
from crawl_assets.store.ledger.shards import Shard
from tests.support import services
from tests.support.crawler import Crawler, page, wait_until
from tests.support.server import Raw, Reply
from tests.support.shop import PASSWORD, Shop
from tests.support.volunteering import VIA, open_project, result

pytestmark = pytest.mark.slow
ITEMS = {"heading": {"fields": {"title": {"css": "h1"}}}}
TABLES = (
    "SELECT url, title, _key FROM test.heading",
    "SELECT url, depth, outcome, reason, status FROM urls",
    "SELECT src, dst, text FROM links",
    "SELECT url, kind, attempt, status, outcome, reason, sha256, bytes, location FROM requests",
)


def tables(crawler):
    return [crawler.sql(f"{query} ORDER BY ALL") for query in TABLES]


def awkward_site(serve, other):
    tries = itertools.count()
    odd = {
        "/moved": Reply(status=301, headers={"Location": "/new"}),
        "/away": Reply(status=302, headers={"Location": other.url("/")}),
        "/flaky": lambda _: page(title="at last") if next(tries) % 2 else Reply(status=503),
        "/broken": Reply(status=500),
        "/zipped": Reply(gzip.compress(b"<h1>zip</h1>"), headers={"Content-Encoding": "gzip"}),
        "/chunked": Raw(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n"
            b"Connection: close\r\n\r\nb\r\n<h1>ch</h1>\r\n0\r\n\r\n"
        ),
        "/cut": Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<h1>"),
        "/garbage": Raw(b"no HTTP here\r\n\r\n"),
        "/large": "x" * 9000,
        "/cookie": lambda hit: page(title=hit.headers.get("cookie", "none")),
        "/private": "never asked",
    }
    home = Reply(page(*odd, "/missing"), headers={"Set-Cookie": "seen=1"})
    robots = "User-agent: *\nDisallow: /private\n"
    return serve({"/": home, "/new": page(title="new"), "/robots.txt": robots, **odd})


def compare_with_a_local_crawl(project, serve, tmp_path, monkeypatch):
    other = serve({"/": page(title="other")}, "127.0.0.2")
    site = awkward_site(serve, other)
    with socket.socket() as closed:
        closed.bind(("127.0.0.3", 0))
        seeds = [site.url(), other.url("/x"), f"http://127.0.0.3:{closed.getsockname()[1]}/"]
        keys = {"items": ITEMS, "fetch": {"retries": 1, "max_body": 8000}}
        project.start_worker("ann"), project.start_worker("bob")
        assert project.crawl(*seeds, **keys).state == "done"
        found = tables(project.crawler)
        workers = project.crawler.sql("SELECT DISTINCT worker FROM requests")
        for name in ("CRAWL_LEDGER_URL", "CRAWL_LAKE_URL"):
            monkeypatch.delenv(name, raising=False)
        local = Crawler(tmp_path / "local")
        local.run(*seeds, **keys)
    assert found == tables(local)
    assert {"at last", "zip", "ch", "seen=1", "new", "other"} <= {row[1] for row in found[0]}
    assert {"robots", "truncated", "protocol", "too_large", "connection"} < {r[3] for r in found[1]}
    assert set(workers) <= {("ann",), ("bob",)}
    assert list(project.home.lake.walk("uploads")) == []


def test_workers_give_the_tables_of_a_local_crawl(project, serve, tmp_path, monkeypatch):
    compare_with_a_local_crawl(project, serve, tmp_path, monkeypatch)


@pytest.mark.services
def test_the_same_on_postgresql_with_presigned_uploads(crawler, serve, tmp_path, monkeypatch):
    services.use(monkeypatch, services.postgres().fresh() | services.s3().fresh(), crawler)
    with open_project(crawler) as project:
        assert "Signature" in project.home.lake.upload_url("uploads/x", 60, 1)
        compare_with_a_local_crawl(project, serve, tmp_path, monkeypatch)


def test_a_host_s_gap_holds_across_workers_and_a_local_job(project, serve):
    paths = [f"/{n}" for n in range(8)]
    site = serve({"/": page(*paths)}, fallback=Reply("x", delay=0.02))
    for name in ("ann", "bob", "cy"):
        project.start_worker(name)
    remote = project.start_crawl(site.url(), fetch={"delay": 0.05})
    wait_until(lambda: site.hits)
    project.crawler.run(site.url(), name="local", fetch={"delay": 0.05})
    assert remote.result(300).state == "done"
    assert len(site.paths()) == 18
    assert min(b.started - a.finished for a, b in itertools.pairwise(site.hits)) >= 0.05


def test_a_crawl_with_no_workers_does_not_keep_a_host_from_other_jobs(project, serve):
    site = serve({"/": page()})
    project.start_crawl(site.url())
    wait_until(lambda: project.home.ledger.claims.has_offers("anyone"))
    assert project.crawler.run(site.url(), name="local").state == "done"
    assert site.paths() == ["/"]


def test_three_workers_finish_though_one_is_killed_and_one_replays(project, serve, tmp_path):
    crawler, in_hand, released = project.crawler, threading.Event(), threading.Event()

    def answer(hit):
        if hit.path == "/trap" and not in_hand.is_set():
            in_hand.set()
            released.wait(300)
        deeper = [f"{hit.path.rstrip('/')}/{n}" for n in range(3) if len(hit.path) < 4]
        return page(*deeper, "/trap", title=hit.path)

    sites = [serve({"/robots.txt": ""}, f"127.0.0.{n}", fallback=answer) for n in range(1, 5)]
    seeds = [site.url() for site in sites]

    def start_worker(name):
        (token := tmp_path / name).touch(0o600)
        token.write_text(project.token(name))
        where = ("--server", project.url, "--token-file", token, "--allow-address", "127.0.0.0/8")
        return crawler.start("worker", *where, "--lease", 5)

    with ExitStack() as stack:
        stack.callback(released.set)
        replayer = project.hand("replayer")
        crawl = project.start_crawl(*seeds, items=ITEMS)
        # It completes one claim, lets another lapse, and holds on to what it had for both.
        first = result(replayer.next_claim(), b"")
        used, _ = replayer.upload([first])
        assert replayer.complete(used).accepted == 1
        while (claim := replayer.next_claim()).url.endswith("robots.txt"):
            replayer.deliver([result(claim, b"")])
        forged = result(claim, b"<h1>forged</h1>")
        lapsed, _ = replayer.upload([forged])
        replayer.extend([claim], lease=1)
        wait_until(lambda: project.home.ledger.workers.of("replayer").expired)

        killed = start_worker("killed")
        assert in_hand.wait(300)
        killed.kill()
        killed.wait()
        released.set()
        steady, replays = start_worker("steady"), 0
        while not crawl.done() or not replays:
            verdicts = [*map(replayer.complete, (used, lapsed)), replayer.deliver([first, forged])]
            assert [(v.accepted, len(v.stale)) for v in verdicts] == [(0, 1), (0, 1), (0, 2)]
            replays += 1
            threading.Event().wait(0.2)
    assert crawl.result().state == "done"
    steady.send_signal(signal.SIGINT)
    assert "stopped: 0 in hand" in steady.communicate(timeout=120)[1] and steady.returncode == 0
    assert project.home.ledger.workers.of("killed").expired >= 1
    assert sorted(crawler.sql("SELECT DISTINCT worker FROM pages")) == [("killed",), ("steady",)]
    local = Crawler(tmp_path / "local")
    local.run(*seeds, items=ITEMS)
    assert tables(crawler)[:3] == tables(local)[:3]
    assert len(tables(local)[0]) == 4 * 14


def test_a_request_that_no_worker_finishes_is_given_up(project, serve):
    site, ann = serve(), project.hand("ann")
    crawl = project.start_crawl(site.url())
    ann.deliver([result(ann.next_claim(), b"", 404)])
    claims = [ann.next_claim(lease=1)]
    for _ in range(4):
        claims.append(claim := ann.next_claim())
        assert ann.fail([Failure(**claim.named(), reason="released")]).accepted == 1
    crawl.result(300)
    assert [(claim.id, claim.attempt) for claim in claims] == [(claim.id, n) for n in range(1, 6)]
    assert project.crawler.outcomes() == {"/": "failed:abandoned"}


def test_a_worker_s_own_guard_decides_whatever_the_job_trusts(project, serve, monkeypatch):
    monkeypatch.setattr("crawl_assets.fetch.remote.sender.AVOID_SECONDS", 0)
    site, told, answer = serve({"/": page()}), [], Claims.answer

    def noting(self, worker, details, upload):
        told.extend(details.values())
        return answer(self, worker, details, upload)

    monkeypatch.setattr(Claims, "answer", noting)
    project.start_worker("careful", allowed=[], say=(said := []).append)
    project.crawl(site.url())
    assert project.crawler.outcomes() == {"/": "skipped:address"}
    assert site.connections == 0
    assert len(said) == 1 and site.host in said[0] and "--allow-address" in said[0]
    # What a name stands for on the volunteer's network is not the server's business.
    assert set(told) == {("address", "the worker's address guard refused it")}


def test_a_paused_worker_and_a_closed_shard_take_nothing(project, serve):
    site, ledger = serve({"/": page()}), project.home.ledger
    worker = project.start_worker("ann")
    worker.tell("pause")
    crawl = project.start_crawl(site.url())
    wait_until(lambda: ledger.claims.has_offers("ann"))
    (cell,) = ledger.cells.of(ledger.crawls.all()[0].crawl)
    ledger.shards.put(Shard(cell.shard, "paused"))
    assert project.hand("bob").claim() == [] and site.hits == []
    assert list_shards(project.home)[cell.shard].working == 0  # so a drain can end
    ledger.shards.put(Shard(cell.shard))
    worker.tell("pause", False)
    assert crawl.result(300).state == "done"


def test_a_worker_extends_a_claim_that_is_half_over(project, serve):
    ledger, seen = project.home.ledger, []

    def slow(_):
        def lease():
            return ledger.rows(sa.select(offers.c.lease_until))[0][0]

        first = lease()
        for held in worker._held.values():
            held.good_until -= 200
        seen.append(wait_until(lambda: lease() > first))
        return page()

    worker = project.start_worker("ann")
    project.crawl(serve({"/": slow}).url(), fetch={"timeout": 200})
    assert seen == [True] and ledger.workers.of("ann").expired == 0


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"fetch": {"headers": {"X-Api-Key": "k"}}}, "private header x-api-key"),
        ({"fetch": {"proxy": "http://127.0.0.1:9"}}, "a proxy"),
        ({"sites": {"a.example": {"fetch": {"headers": {"X-Team": "t"}}}}}, "x-team"),
        (
            {"sites": {"a.example": {"login": {"basic": {"username": "u", "password": "p"}}}}},
            "a login",
        ),
    ],
)
def test_a_job_that_would_tell_workers_a_secret_is_refused(crawler, serve, keys, named):
    with pytest.raises(InputError, match=named):
        crawler.run(serve().url(), **keys | {"fetch": VIA | keys.get("fetch", {})})


def test_a_login_on_a_workers_host_stays_with_the_crawl(project, serve, monkeypatch):
    shop, told = Shop(1), []
    site = serve(fallback=shop)
    # The form is on another host, which the job also crawls through workers.
    portal = serve({"/open": page(title="open")}, "127.0.0.2", fallback=shop)
    sites = {site.host: shop.login(portal)[portal.host] | {"fetch": {"via": "local"}}}
    offer = Claims.offer
    monkeypatch.setattr(Claims, "offer", lambda self, new: (told.extend(new), offer(self, new)))
    site.routes["/"] = page(portal.url("/open"))
    project.start_worker("ann")
    project.crawl(site.url(), portal.url("/start"), sites=sites)
    assert shop.posts and "/open" in portal.paths()
    assert {offer.host for offer in told} == {portal.host}
    assert PASSWORD not in str(told) and "session=" not in str(told)
    by_host = "SELECT DISTINCT host, worker FROM pages ORDER BY host"
    assert project.crawler.sql(by_host) == [(site.host, None), (portal.host, "ann")]


def test_a_crawl_that_slept_with_a_claim_out_offers_it_anew(project, serve, monkeypatch):
    monkeypatch.setattr("crawl_assets.fetch.remote.sender.STAND_ASIDE_SECONDS", 0)
    ann, claims = project.hand("ann"), project.home.ledger.claims
    crawl = project.start_crawl(serve().url())
    old = ann.next_claim()
    claims.end(old.generation)  # as the API does when it has heard no heartbeat
    wait_until(lambda: crawl.done() or len(project.home.ledger.rows(offers.select())) == 2)
    assert not crawl.done(), crawl.result()
    assert ann.deliver([result(old, b"", 404)]).accepted == 0
    ann.deliver([result(ann.next_claim(), b"", 404)])
    ann.deliver([result(ann.next_claim())])
    assert crawl.result(300).state == "done"


def test_a_worker_that_cannot_reach_a_host_leaves_its_retries_to_others(
    project, serve, monkeypatch
):
    monkeypatch.setattr("crawl_assets.fetch.remote.sender.AVOID_SECONDS", 600)
    blind, ann = project.hand("blind"), project.hand("ann")
    crawl = project.start_crawl(serve().url())
    blind.fail([Failure(**blind.next_claim().named(), reason="connection")])
    for body, status in ((b"", 404), (b"<h1>seen</h1>", 200)):
        wait_until(lambda: ann.wait_for_offers(1))
        assert blind.claim() == []
        ann.deliver([result(ann.next_claim(), body, status)])
    assert crawl.result(300).state == "done"
    assert project.crawler.outcomes() == {"/": "fetched"}
