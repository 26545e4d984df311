"""End to end, against the real daemon and webserver. The tests share one `crawl up`."""

import json
import signal
import socket
import threading
from collections import Counter
from contextlib import closing
from itertools import pairwise

import duckdb
import pytest

from crawl_assets.store.home import open_home
from tests.support.applying import apply_job
from tests.support.browsers import is_alive
from tests.support.crawler import Crawler, page
from tests.support.server import Reply, Site
from tests.support.unattended import Up, eventually, free_ports

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
WEBSERVER = "crawl_assets.defs.instance.webserver"
TITLES = {"page": {"fields": {"title": {"css": "h1"}}}}


@pytest.fixture(scope="module")
def alerts():
    with Site(fallback="ok") as site:
        yield site


@pytest.fixture(scope="module")
def up(tmp_path_factory, alerts):
    with closing(Crawler(tmp_path_factory.mktemp("up"))) as crawler:
        crawler.env = {
            name: value
            for name, value in crawler.env.items()
            if not (name.startswith(("CRAWL_", "DAGSTER_")) or name.lower().endswith("_proxy"))
        } | {"CRAWL_HOME": str(crawler.home)}
        made = Up(crawler, CRAWL_NIGHTLY_AT="* * * * *", CRAWL_ALERT_URL=alerts.url("/alerts"))
        yield made.start()


def apply(up, name, *start, fetch=(), **keys):
    # A page that a test holds back must not time out meanwhile.
    apply_job(up.crawler, *start, name=name, fetch={"timeout": "15m", **dict(fetch)}, **keys)
    eventually(lambda: f"crawl_{name}" in up.jobs())


def held_site(serve, pages=6):
    """A chain of pages, whose /3 does not answer until it is let go."""
    release = threading.Event()
    routes = {f"/{n}": page(f"/{n + 1}") for n in range(pages)} | {f"/{pages}": page()}
    routes["/3"] = lambda hit: release.wait(900) and page("/4")
    return serve(routes), release


def test_caller_drives_three_levels_and_the_hosts_gap_is_kept_between_them(up, serve):
    robots = Reply("User-agent: *\nDisallow: /private", headers={"Content-Type": "text/plain"})
    routes = {"/": page("/a", "/private", "/unwanted"), "/a": page("/b"), "/b": page()}
    site, hook = serve(routes | {"/robots.txt": robots}), serve(fallback="ok")
    # Longer than a level takes to start, so only the ledger can be keeping it.
    gap = 12
    apply(up, "caller", site.url(), fetch={"delay": gap})
    crawl = up.post("", job="caller", driver="caller", callback_url=hook.url("/hook"))["crawl"]
    reports = []
    for level, paths in enumerate([["/"], ["/a", "/private"], ["/b"]]):
        up.post(f"/{crawl}/levels", level=level, urls=[site.url(path) for path in paths])
        reports.append(up.reaching(f"/{crawl}/levels/{level}", "done"))
    up.post(f"/{crawl}/finish")

    assert up.reaching(f"/{crawl}", "done")["fetched"] == 3
    assert site.paths() == ["/", "/a", "/b"]
    assert min(b.started - a.finished for a, b in pairwise(site.hits)) >= gap
    assert reports[0]["links"] == [site.url(path) for path in ("/a", "/private", "/unwanted")]
    assert [(r["outcome"], r["status"], r["reason"]) for r in reports[1]["results"]] == [
        ("fetched", 200, None),
        ("skipped", None, "robots"),
    ]
    eventually(lambda: len(hook.hits) == 3)
    assert [json.loads(hit.body) for hit in hook.hits] == [
        {"event": "level.done", **report} for report in reports
    ]
    runs = up.settled_runs("crawl", crawl)
    assert [(run["jobName"], run["status"]) for run in runs] == [
        *[("crawl_cell", "SUCCESS")] * 3,
        ("finish_crawl", "SUCCESS"),
    ]
    stats = """query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode {
        partitionStats { numMaterialized numPartitions } } } }"""
    for asset, count in (("frontier_level", 3), ("extracted_records", 3), ("exports", 1)):
        found = up.graphql(stats, key={"path": [asset]})["partitionStats"]
        assert found["numMaterialized"] == found["numPartitions"] >= count


def test_schedule_ticks_run_to_their_end_and_a_failed_crawl_fails_its_run(up, serve, alerts):
    target, own = serve({"/": page("/deeper"), "/off": page()}), serve({"/": page("/a"), "/a": "a"})
    closed = serve(fallback=Reply("down", status=503))
    apply(up, "minutely", own.url(), schedule={"cron": "* * * * *"})
    apply(up, "broken", closed.url(), fetch={"retries": 0})
    with open_home(up.crawler.home) as home, home.ledger.write():
        home.ledger.targets.add("targets", [target.url("/"), target.url("/off")])
        home.ledger.targets.set_enabled([target.url("/off")], None, False)
        home.ledger.targets.add("broken", [closed.url()])

    def first_crawl(job):
        return eventually(lambda: up.get(f"?job={job}")["crawls"])[-1]["crawl"]

    nightly, failing, minutely = map(first_crawl, ("targets", "broken", "minutely"))
    up.crawler.cli("target", "remove", target.url("/"), closed.url())
    apply(up, "minutely", own.url())

    (run,) = up.settled_runs("crawl", nightly)
    assert (run["status"], run["tags"]["dagster/schedule_name"]) == ("SUCCESS", "nightly")
    assert up.get(f"/{nightly}")["state"] == "done"
    assert set(target.paths()) == {"/"}
    (run,) = up.settled_runs("crawl", minutely)
    assert (run["status"], run["jobName"]) == ("SUCCESS", "crawl_minutely")
    assert run["tags"]["dagster/schedule_name"] == "crawl_minutely_schedule"
    assert up.get(f"/{minutely}")["fetched"] == 2
    assert [run["status"] for run in up.settled_runs("crawl", failing)] == ["FAILURE"]
    told = eventually(lambda: [hit for hit in alerts.hits if failing.encode() in hit.body])
    assert json.loads(told[0].body)["event"] == "crawl.failed"


def test_both_drivers_give_the_same_tables(up, serve):
    other = serve({"/": page(title="other")}, host="127.0.0.2")
    moved = Reply(status=301, headers={"Location": "/b"})
    site = serve({"/": page("/a", "/old", "/gone", other.url()), "/a": page("/"), "/old": moved})
    site.routes["/b"] = page(title="b")
    apply(up, "twice", site.url(), other.url(), items=TITLES, fetch={"revalidate": False})
    crawls = [up.post("", job="twice", driver=driver)["crawl"] for driver in ("run", "sensors")]
    for crawl in crawls:
        up.reaching(f"/{crawl}", "done")

    for rows in (
        "url, depth, outcome, reason FROM urls",
        "url, status, sha256 FROM pages",
        "src, dst, text FROM links",
        "url, title, _key FROM twice.page",
    ):
        one, two = (
            up.crawler.sql(f"SELECT {rows} WHERE crawl = ? ORDER BY ALL", c) for c in crawls
        )
        assert one == two != []
    jobs = [{run["jobName"] for run in up.settled_runs("crawl", crawl)} for crawl in crawls]
    assert jobs == [{"crawl_twice"}, {"crawl_group"}]


def test_backfill_of_one_shard_through_graphql_rebuilds_the_exports(up, serve):
    one, two = serve({"/": page(title="old one")}), serve({"/": page(title="old two")}, "127.0.0.2")
    exports = [{"item": "page", "format": "csv", "to": "titles.csv"}]
    apply(up, "shards", one.url(), two.url(), items=TITLES, exports=exports)
    crawl = up.post("", job="shards")["crawl"]
    up.reaching(f"/{crawl}", "done")
    up.settled_runs("crawl", crawl)
    shards = dict(up.crawler.sql("SELECT host, shard FROM pages WHERE crawl = ?", crawl))
    assert shards[one.host] != shards[two.host]
    one.routes["/"], two.routes["/"] = page(title="new one"), page(title="new two")

    launched = up.graphql(
        """mutation($params: LaunchBackfillParams!) {
            launchPartitionBackfill(backfillParams: $params) {
                ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }""",
        params={
            "assetSelection": [{"path": ["fetched_bodies"]}],
            "partitionNames": [f"{crawl}.L000|s{shards[one.host]:02}"],
            "runConfigData": {"ops": {"fetched_bodies": {"config": {"refetch": True}}}},
        },
    )

    runs = up.settled_runs("dagster/backfill", launched["backfillId"])
    assert [run["status"] for run in runs] == ["SUCCESS"]
    export = up.crawler.folder / "titles.csv"
    eventually(lambda: "new one" in export.read_text())
    assert "old two" in export.read_text()
    assert "old one" not in export.read_text()
    assert (one.paths(), two.paths()) == (["/", "/"], ["/"])


def test_paused_crawl_rests_until_it_is_resumed(up, serve):
    site, release = held_site(serve)
    apply(up, "pausing", site.url("/0"))
    crawl = up.post("", job="pausing")["crawl"]
    eventually(lambda: "/3" in site.paths())

    assert up.post(f"/{crawl}/pause", 200)["state"] == "paused"
    assert len(up.settled_runs("crawl", crawl)) == 1
    release.set()
    assert "/4" not in site.paths()
    up.post(f"/{crawl}/resume", 200)

    assert up.reaching(f"/{crawl}", "done")["fetched"] == 7


@pytest.mark.parametrize("way", ["command", "api"])
def test_terminate_pauses_and_re_execute_continues_and_then_starts_anew(up, serve, way):
    site, release = held_site(serve)
    apply(up, way, site.url("/0"), items=TITLES)
    command = up.crawler.start("run", f"{way}.yaml") if way == "command" else None
    command or up.post("", job=way)
    eventually(lambda: "/3" in site.paths())
    (first,) = eventually(
        lambda: [r for r in up.runs("crawl/job", way) if r["status"] == "STARTED"]
    )
    crawl = first["tags"]["crawl"]

    def again(run):
        query = """mutation($run: String!) { launchRunReexecution(
            reexecutionParams: {parentRunId: $run, strategy: ALL_STEPS}) { __typename } }"""
        assert up.graphql(query, run=run["runId"])["__typename"] == "LaunchRunSuccess"
        return up.settled_runs("crawl/job", way)[-1]

    stop = "mutation($run: String!) { terminateRun(runId: $run) { __typename } }"
    assert up.graphql(stop, run=first["runId"])["__typename"] == "TerminateRunSuccess"
    assert [run["status"] for run in up.settled_runs("crawl", crawl)] == ["CANCELED"]
    assert up.reaching(f"/{crawl}", "paused")
    assert command is None or command.wait(60) == 130
    assert f"crawl resume {crawl}" in up.log_of(first["runId"])
    release.set()
    assert "/4" not in site.paths()

    second = again(first)
    assert (second["status"], second["tags"]["crawl"]) == ("SUCCESS", crawl)
    assert Counter(site.paths()) == {f"/{n}": 1 for n in range(7)} | {"/3": 2}
    third = again(second)
    assert third["status"] == "SUCCESS" and third["tags"]["crawl"] != crawl
    assert {run["jobName"] for run in (first, second, third)} == {f"crawl_{way}"}


def test_daemon_and_webserver_killed_mid_crawl_are_restarted_and_nothing_is_doubled(up, serve):
    site, release = held_site(serve, pages=4)
    apply(up, "daemon", site.url("/2"))
    crawl = up.post("", job="daemon", driver="sensors")["crawl"]
    eventually(lambda: "/3" in site.paths())

    for service in [up.service("dagster._daemon"), up.service(WEBSERVER)]:
        service.kill()
    release.set()

    up.reaching(f"/{crawl}", "done")
    assert site.paths() == ["/2", "/3", "/4"]
    eventually(up.is_healthy)
    assert {run["status"] for run in up.settled_runs("crawl", crawl)} == {"SUCCESS"}


def test_metrics_and_the_snapshot_cover_all_runs(up, serve):
    site = serve({"/": page()})
    apply(up, "seen", site.url())
    crawl = up.post("", job="seen")["crawl"]

    def state_in_snapshot():
        with duckdb.connect(up.crawler.home / "crawl.duckdb", read_only=True) as db:
            return db.execute("SELECT state FROM crawls WHERE crawl = ?", [crawl]).fetchall()

    eventually(lambda: state_in_snapshot() == [("done",)])
    up.settled_runs("crawl", crawl)
    for url in ("/metrics", f"http://127.0.0.1:{up.metrics_port}/metrics"):
        assert 'crawl_shards_total{pipeline="crawl",status="ok"}' in up.api.get(url).text


def test_second_crawl_up_for_a_home_is_refused(up):
    port, api_port = free_ports(2)
    refused = up.crawler.cli("up", "--port", port, "--api-port", api_port, exits=2)
    assert "already running" in refused.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_stopped_mid_crawl_it_leaves_no_process_and_goes_on_when_restarted(up, serve, number):
    site, release = held_site(serve)
    apply(
        up, name := number.name.lower(), site.url("/0")
    )  # one job's pages would seem to have gone
    crawl = up.post("", job=name)["crawl"]
    eventually(lambda: "/3" in site.paths())
    family = up.family()

    up.process.send_signal(number)

    assert up.process.wait(120) == (-number if number == signal.SIGKILL else 0)
    eventually(lambda: not any(map(is_alive, family)), 30)
    release.set()
    # As a script's background job starts, which is how the next case finds it.
    up.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    assert up.reaching(f"/{crawl}", "done")["fetched"] == 7
    assert Counter(site.paths()) == {f"/{n}": 1 for n in range(7)} | {"/3": 2}
    assert [run["status"] for run in up.settled_runs("crawl", crawl)] == ["FAILURE", "SUCCESS"]


@pytest.mark.parametrize("option", ["--port", "--api-port", "--metrics-addr"])
def test_busy_port_is_refused_before_anything_starts(crawler, option):
    ports = dict(zip(("--port", "--api-port", "--metrics-addr"), free_ports(3), strict=True))
    with socket.create_server(("127.0.0.1", ports[option])):
        refused = crawler.cli("up", *(word for pair in ports.items() for word in pair), exits=2)
    assert str(ports[option]) in refused.stderr
    assert option in refused.stderr
    assert not (crawler.home / "logs").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("--nightly-at", "25:00"), "HH:MM"), (("--timezone", "Mars/Olympus"), "not a time zone")],
)
def test_bad_nightly_time_is_refused(crawler, arguments, cause):
    assert cause in crawler.cli("up", *arguments, exits=2).stderr
