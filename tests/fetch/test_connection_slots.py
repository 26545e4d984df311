import asyncio

from crawl_assets.fetch.connection_slots import ConnectionSlots
from crawl_assets.web.http import client
from tests.support.fetching import audit


def test_hosts_keep_their_connections_when_there_are_too_few_for_all(crawler, serve, monkeypatch):
    monkeypatch.setattr(client, "default_max_connections", lambda: 2)
    pages = {f"/{n}": "<p>a page</p>" for n in range(20)}
    sites = [serve(pages, f"127.0.1.{n + 1}") for n in range(8)]
    crawler.run(*(site.url(path) for site in sites for path in pages), fetch={"delay": 0})
    assert all(sorted(site.paths()) == sorted(pages) for site in sites)
    # One for robots.txt and one for the pages. Taking turns would need 21.
    assert max(site.connections for site in sites) <= 3
    assert audit(crawler) == []


def test_the_first_page_comes_over_the_connection_of_robots_txt(crawler, serve, monkeypatch):
    monkeypatch.setattr(client, "default_max_connections", lambda: 1)
    sites = [serve({"/": "<p>a page</p>"}, f"127.0.1.{n + 1}") for n in range(8)]
    crawler.run(*(site.url() for site in sites), fetch={"delay": 0})
    # A stall can make a host's lease stale, and it then waits in line again.
    assert sum(site.connections for site in sites) < 2 * len(sites)


def test_a_cancelled_wait_loses_no_place():
    async def scenario():
        places = ConnectionSlots(1)
        await places.acquire("a")
        early, granted, last = (asyncio.create_task(places.acquire(host)) for host in "bcd")
        await asyncio.sleep(0)
        early.cancel()
        places.release("a")
        await asyncio.sleep(0)
        granted.cancel()  # it has been given the place, and has not run yet
        await asyncio.wait_for(last, 60)
        assert places.locked()
        places.release("d")
        assert not places.locked()

    asyncio.run(scenario())
