"""Several processes on one crawl, by the real command."""

import random
import threading
import time
from dataclasses import replace
from itertools import pairwise

import psutil
import pytest

from crawl_assets.store.home import open_home
from tests.support.crawler import wait_until
from tests.support.linked import ITEMS, LinkedSites, tables_of

pytestmark = pytest.mark.slow
KEYS = {"items": ITEMS, "frontier": {"max_depth": 500}}
GAP = 0.02
SLOW = 3.0  # an answer's seconds, so that the crawl lasts until its helpers have joined


def start(crawler, web, *command):
    crawler.env["CRAWL_PROCESSES"] = "3"
    job = crawler.job_file(*web.seeds, fetch={"delay": GAP, "revalidate": False}, **KEYS)
    return crawler.start(*command or ("run", job), "--progress", "none")


def sharing(crawler, count):
    """The crawl's groups, once so many hold shards."""

    def holders():
        if (crawler.home / "lake/FORMAT").exists():
            with open_home(crawler.home) as home:
                for crawl in home.ledger.crawls.all():
                    groups = home.ledger.groups.of(crawl.crawl, home.liveness.living())
                    return sum(bool(group.shards) for group in groups) >= count and groups
        return None

    return wait_until(holders)


def helpers(command):
    children = psutil.Process(command.pid).children()
    return [child for child in children if child.status() != "zombie" and "help" in child.cmdline()]


def check_against_one_process(crawler, web, name, gap_from="finished"):
    pairs = (pair for site in web.sites for pair in pairwise(site.hits))
    assert min(b.started - getattr(a, gap_from) for a, b in pairs) >= GAP
    alone = crawler.run(*web.seeds, fetch={"revalidate": False}, **KEYS)
    assert tables_of(crawler, name) == tables_of(crawler, alone.crawl)


def test_they_ask_each_page_once_and_one_run_reports_them_all(crawler, serve):
    web = LinkedSites(serve, hosts=6, pages=30, links=8)
    web.delay = SLOW
    command = start(crawler, web)
    name = sharing(crawler, 3)[0].crawl
    web.delay = 0
    out, err = command.communicate(timeout=300)
    assert command.returncode == 0, err
    assert "180 pages" in out
    assert len(web.requests()) == 180
    ends = crawler.sql("SELECT done, rows FROM journal WHERE event = 'end'")
    assert ends == [(180, 180)]
    with open_home(crawler.home) as home:
        assert not home.ledger.cells.unreported(name) + home.ledger.crawls.unreported_levels(name)
    check_against_one_process(crawler, web, name)


def test_a_slow_host_is_not_asked_again_when_its_shard_changes_hands(crawler, serve):
    web = LinkedSites(serve, hosts=4, pages=60, links=8)
    is_shared = threading.Event()

    def slowly(hit):
        return replace(web.answer(hit), delay=0.1 if is_shared.is_set() else SLOW)

    web.sites[0].fallback = web.sites[1].fallback = slowly
    command = start(crawler, web)
    sharing(crawler, 2)
    is_shared.set()
    _, err = command.communicate(timeout=300)
    assert command.returncode == 0, err
    assert len(web.requests()) == len(set(web.requests())) == 240


def test_kills_at_random_moments_lose_and_double_nothing(crawler, serve):
    web, chance = LinkedSites(serve, hosts=6, pages=80, links=8), random.Random(0)
    command = ()
    for _ in range(2):
        web.delay = SLOW
        process = start(crawler, web, *command)
        name = sharing(crawler, 3)[0].crawl
        for victim in (chance.choice(helpers(process)), process):
            web.delay, asked = 0, len(web.requests()) + chance.randrange(20, 70)
            wait_until(lambda asked=asked: len(web.requests()) >= asked)
            web.delay = SLOW
            time.sleep(chance.random() * 0.2)
            left = helpers(process)
            victim.kill()
        process.communicate()
        psutil.wait_procs(left, timeout=2)
        command = ("resume", name)
    web.delay = 0
    process = start(crawler, web, *command)
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    assert "480 pages" in out
    # The site goes on answering a request whose process has been killed.
    check_against_one_process(crawler, web, name, gap_from="started")


def test_a_change_of_job_reaches_every_group(crawler, serve):
    web = LinkedSites(serve, hosts=4, pages=40, links=8)
    web.delay = SLOW
    command = start(crawler, web)
    sharing(crawler, 3)
    items = {"page": {"fields": {"title": {"css": "h1"}, "link": {"css": "a"}}}}
    changed = KEYS | {"items": items, "on_change": {"records": "extract"}}
    crawler.cli("apply", crawler.job_file(*web.seeds, fetch={"delay": GAP}, **changed))
    web.delay = 0
    _, err = command.communicate(timeout=300)
    assert command.returncode == 0, err
    assert crawler.sql("SELECT count(*), count(link) FROM test.page") == [(160, 160)]
