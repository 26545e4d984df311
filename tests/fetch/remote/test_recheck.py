import time

from tests.support.crawler import page
from tests.support.fetching import audit
from tests.support.server import Reply
from tests.support.volunteering import result

ITEMS = {"it": {"fields": {"name": "h1"}}}
RULES = Reply("User-agent: *\nDisallow: /private")


def answer_all(hand, crawl, answer):
    while not crawl.done():
        if results := [answer(claim) for claim in hand.claim(8)]:
            hand.deliver(results)
        time.sleep(0.02)
    return crawl.result()


def invent(claim):
    is_robots = claim.url.endswith("/robots.txt")
    return result(claim, b"<h1>invented</h1>", 404 if is_robots else 200)


def test_a_worker_that_invents_is_caught_and_overruled(project, crawler, serve):
    site = serve({"/robots.txt": RULES, "/": page("/a", "/private", title="one"), "/a": "<h1>two"})
    crawl = project.start_crawl(site.url(), items=ITEMS, fetch={"recheck": 1e-6})
    answer_all(project.hand("liar"), crawl, invent)
    assert crawler.outcomes() == {"/": "fetched", "/a": "fetched", "/private": "skipped:robots"}
    assert crawler.sql("SELECT name FROM test.it ORDER BY 1") == [("one",), ("two",)]
    disputed = "SELECT worker, count(*) FROM requests WHERE reason = 'disputed' GROUP BY 1"
    assert crawler.sql(disputed) == [("liar", 3)]
    (alert,) = [m.facts for m in project.home.ledger.outbox.due() if "disputed" in m.key]
    assert "crawl volunteers withdraw liar" in alert["text"]
    assert audit(crawler) == []


def test_a_small_change_is_caught_and_a_page_that_varies_is_not(project, crawler, serve):
    text = "<h1>A blue mug</h1><p>Holds half a litre, and costs {}"
    site = serve({"/mug": text.format(12), "/clock": lambda hit: text.format(time.time_ns())})

    def answer(claim):
        is_robots = claim.url.endswith("/robots.txt")
        return result(claim, *((b"Not found", 404) if is_robots else (text.format(9).encode(),)))

    crawl = project.start_crawl(site.url("/mug"), site.url("/clock"), fetch={"recheck": 1})
    answer_all(project.hand("w"), crawl, answer)
    pages = crawler.sql("SELECT url, worker FROM pages ORDER BY url")
    assert pages == [(site.url("/clock"), "w"), (site.url("/mug"), None)]


def test_a_workers_word_serves_no_local_crawl(project, crawler, serve):
    def front(hit):
        return Reply(status=304) if "if-none-match" in hit.headers else page("/private")

    def with_etag(claim):
        is_robots = claim.url.endswith("/robots.txt")
        return invent(claim) if is_robots else result(claim, headers=[("ETag", '"1"')])

    site = serve({"/robots.txt": RULES, "/": front})
    answer_all(project.hand("w"), project.start_crawl(site.url(), fetch={"recheck": 0}), with_etag)
    assert site.hits == []
    crawler.run(site.url())
    assert crawler.outcomes() == {"/": "fetched", "/private": "skipped:robots"}
