"""Host leases, timed at the server."""

import threading
from collections import Counter

import pytest

from crawl_assets.fetch.politeness.spacing import Spacing
from tests.support.crawler import page, wait_until
from tests.support.fetching import audit, gaps, job_of, records, while_both_run
from tests.support.server import Reply


@pytest.mark.slow
@pytest.mark.parametrize("delays", [(0.1, 0.1), (0.15, 0)], ids=["equal", "different"])
def test_two_processes_share_a_host_evenly_at_the_strictest_gap(crawler, serve, delays):
    def answer(hit):
        counts = Counter(map(job_of, site.hits))
        if len(counts) == 2 and min(counts.values()) >= 25:
            enough.set()
        return Reply("ok", delay=0.01)

    enough = threading.Event()
    # Both have work until they are stopped, however long either takes to start.
    site = serve({"/robots.txt": "", "/": page(*map(str, range(9000)))}, fallback=answer)
    processes = []
    for name, delay in zip("ab", delays, strict=True):
        fetch = {"delay": delay, "user_agent": name, "per_host": 1 if delay else 4}
        processes.append(crawler.start("run", crawler.job_file(site.url(), name=name, fetch=fetch)))
        wait_until(lambda: len(site.hits) > 2)
    assert enough.wait(300)
    shared = while_both_run([hit for hit in site.hits if hit.finished])
    crawler.close()
    assert min(gaps(shared)) >= max(delays)
    # The share is taken once the later job has planned its long level.
    shared = while_both_run([hit for hit in shared if hit.path != "/"])
    assert 0.4 <= [job_of(hit) for hit in shared].count("a") / len(shared) <= 0.6
    assert audit(crawler) == []


@pytest.mark.slow
def test_the_stricter_gap_holds_while_its_job_is_between_levels(crawler, serve):
    def chain(hit):
        number = hit.path.removeprefix("/chain/")
        return page(f"/chain/{int(number) + 1}") if number != hit.path else "ok"

    site = serve({"/": page(*map(str, range(9000)))}, fallback=chain)
    fetch = {"delay": 0.02, "user_agent": "eager"}
    crawler.start("run", crawler.job_file(site.url(), name="eager", fetch=fetch))
    wait_until(lambda: len(site.hits) > 2)
    fetch = {"delay": 0.06, "user_agent": "strict"}
    crawler.run(site.url("/chain/0"), fetch=fetch)
    shared = while_both_run([hit for hit in site.hits if hit.finished])
    assert [job_of(hit) for hit in shared].count("strict") == 11
    assert min(gaps(shared)) >= 0.06


@pytest.mark.slow
def test_the_gap_holds_across_levels_crawls_jobs_and_ports(crawler, serve):
    site, twin = serve({"/": page("/a")}), serve({"/": "ok"})
    crawler.run(site.url(), fetch={"delay": 1.5})
    crawler.run(twin.url(), name="hasty")
    assert min(gaps([*site.hits, twin.hits[0]])) >= 1.5
    assert audit(crawler) == []


@pytest.mark.slow
def test_after_a_kill_the_gap_holds_and_every_archive_reads_whole(crawler, serve):
    rules = "User-agent: *\nCrawl-delay: 0.4"
    site = serve({"/robots.txt": rules, "/": page(*map(str, range(9)))}, fallback="ok")
    process = crawler.start("run", crawler.job_file(site.url()))
    wait_until(lambda: len(site.hits) >= 9)
    process.kill()
    process.wait()
    for path in crawler.home.rglob("*.warc.gz"):
        with path.open("ab") as file:
            file.write(b"\x1f\x8b\x08 half a record")
    # Another job, with no delay and no robots.txt of its own, starts sooner than a resume could.
    twin = serve({"/": "ok"})
    before = list(site.hits)
    crawler.run(twin.url(), name="hasty")
    assert min(gaps([*before, twin.hits[0]])) >= 0.4
    crawler.cli("resume")
    assert min(gaps(site.hits)) >= 0.4
    assert crawler.sql("SELECT outcome, count(*) FROM urls GROUP BY ALL") == [("fetched", 11)]
    archived = {record.url for record in records(crawler) if record.kind == "response"}
    assert archived >= {site.url(f"/{n}") for n in range(9)}


def test_slots_are_used_and_each_keeps_the_gap(crawler, serve):
    together = threading.Barrier(3, timeout=60)

    def answer(hit):
        if hit.path != "/robots.txt":
            together.wait()
        return "ok"

    site = serve(fallback=answer)
    crawler.run(*(site.url(f"/{n}") for n in range(12)), fetch={"delay": 0.1, "per_host": 3})
    hits = site.hits
    assert max(sum(h.started <= o.started < h.finished + 0.1 for h in hits) for o in hits) == 3
    assert audit(crawler) == []


def test_the_audit_finds_a_gap_that_was_too_short(crawler, serve, monkeypatch):
    site = serve({"/": page("/a")})
    monkeypatch.setattr(Spacing, "ready_at", lambda self: 0)
    crawler.run(site.url(), fetch={"delay": 600})
    crawler.run(site.url("/b"), name="other")
    assert {short["url"] for short in audit(crawler)} == {site.url(p) for p in ("/", "/a", "/b")}
