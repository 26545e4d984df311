"""The chain of hooks, in real crawls."""

import asyncio
import gzip
from itertools import pairwise

import pytest

from crawl_assets.jobs import plugins
from crawl_assets.plugins import Hook, Settings, Skip
from tests.support.crawler import page
from tests.support.server import Reply

TITLES = {"page": {"fields": {"title": "h1"}}}


@pytest.fixture
def hook(monkeypatch):
    def register(name, **methods):
        made = type(name, (Hook,), methods)
        monkeypatch.setitem(plugins.HOOKS.built_in, name, name)
        load = plugins._load
        monkeypatch.setattr(plugins, "_load", lambda point: made if point == name else load(point))

    return register


def test_requests_go_out_in_order_and_responses_come_back_in_reverse(crawler, serve, hook):
    class Options(Settings):
        mark: str

    async def request(self, request):
        await asyncio.sleep(0)
        request.headers["X-Trail"] = request.headers.get("x-trail", "") + self.options.mark

    def response(self, request, response):
        response.body = response.body.replace(b"</h1>", self.options.mark.encode() + b"</h1>")

    hook("mark", Options=Options, request=request, response=response)
    body = gzip.compress(page(title="t").encode())
    site = serve({"/": Reply(body, headers={"Content-Encoding": "gzip"})})
    hooks = [{"mark": {"mark": "a"}}, {"mark": {"mark": "b"}}]
    crawler.run(site.url("/"), fetch={"hooks": hooks}, items=TITLES)
    assert [hit.headers["x-trail"] for hit in site.hits] == ["ab", "ab"]
    assert crawler.sql("SELECT title FROM test.page") == [("tba",)]
    archive = b"".join(
        gzip.decompress(path.read_bytes()) for path in crawler.home.rglob("*.warc.gz")
    )
    assert b"X-Trail: [withheld]" in archive and b"X-Crawl-Changed-By: hooks" in archive


def test_a_hook_costs_only_the_url_that_it_skips_or_fails_on(crawler, serve, hook):
    def request(self, request):
        name = request.url.rpartition("/")[2]
        if name in ("skip", "robots.txt"):
            raise Skip("not wanted")
        if name == "url":
            request.url = request.url.replace("/url", "/private")
        if name in ("Host", "User-Agent"):
            request.headers[name] = "other"
        if name == "lines":
            request.headers["X-A"] = "1\r\nX-B: 2"

    hook("picky", request=request)
    refused = ["/url", "/Host", "/User-Agent", "/lines"]
    site = serve({"/": page("/skip", *refused, "/ok"), "/ok": page()})
    crawler.run(site.url("/"), fetch={"hooks": ["picky"]})
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/ok"]
    expected = {"/": "fetched", "/ok": "fetched", "/skip": "skipped:hook_skipped"}
    assert crawler.outcomes() == expected | dict.fromkeys(refused, "failed:hook")
    assert crawler.sql("SELECT error FROM urls WHERE url LIKE '%/skip'") == [("picky: not wanted",)]


def test_a_response_hook_cannot_lift_robots_or_a_rest(crawler, serve, hook):
    def response(self, request, response):
        response.headers.pop("retry-after", None)
        response.body = response.body.replace(b"Disallow", b"Allow")
        if response.status == 302:
            response.headers["Location"] = "/private"

    hook("lift", response=response)
    answers = [Reply(status=429, headers={"Retry-After": "1"}), page("/moved")]
    site = serve(
        {"/robots.txt": "User-agent: *\nDisallow: /private", "/": lambda _: answers.pop(0)}
    )
    site.routes["/moved"] = Reply(status=302, headers={"Location": "/"})
    crawler.run(site.url("/"), fetch={"hooks": ["lift"]})
    assert site.paths() == ["/", "/", "/moved"]
    assert site.hits[2].started - site.hits[1].finished >= 1
    assert crawler.outcomes()["/private"] == "skipped:robots"


def test_retry_if_asks_again_within_the_gap_and_the_retries(crawler, serve):
    answers = ["Too busy", page("/never", title="here")]
    site = serve({"/": lambda _: answers.pop(0), "/never": "Too busy"})
    fetch = {"hooks": [{"retry_if": {"contains": "Too busy"}}], "retries": 1, "delay": 0.3}
    crawler.run(site.url("/"), fetch=fetch, items=TITLES)
    assert site.paths() == ["/", "/", "/never", "/never"]
    assert all(b.started - a.finished >= 0.3 for a, b in pairwise(site.hits))
    assert crawler.outcomes() == {"/": "fetched", "/never": "failed:hook_retry"}
    assert crawler.sql("SELECT title FROM test.page") == [("here",)]
