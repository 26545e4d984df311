"""Which pages go through a browser, and what is said when there is none."""

import re
from pathlib import Path

import pytest

from crawl_assets.errors import InputError
from crawl_assets.fetch.browser.need import (
    MAX_USELESS_RENDERS,
    RECHECK_EVERY,
    HostNeed,
    looks_unfinished,
)
from crawl_assets.jobs.load import load_job
from tests.support.browsers import rendering
from tests.support.crawler import page

pytestmark = pytest.mark.browser

DEMO = Path(__file__).parents[3] / "examples/demo/site"
PROSE = "<p>" + "A sentence that a server wrote. " * 30
SCRIPT = "<script>document.body.insertAdjacentHTML('beforeend', '<a href=%s>more</a>')</script>"


def rendered(crawler):
    return sorted(url.rpartition("/")[2] for (url,) in crawler.sql("SELECT url FROM captures"))


def test_auto_starts_no_browser_for_a_static_site_with_scripts(crawler, serve):
    browser = crawler.folder / "browser"
    browser.write_text('#!/bin/sh\ntouch "$0.started"')
    browser.chmod(0o755)
    counter = "<script src=/count.js></script><div class=clear></div>"
    pages = {f"/{path.relative_to(DEMO)}": path.read_text() for path in DEMO.rglob("*.html")}
    routes = {path: text + PROSE + counter for path, text in pages.items()}
    site = serve(routes | {"/": page(*routes) + "<script src=/count.js></script>"})
    keys = {"fetch": {"render": "auto"}, "browser": {"executable": "./browser"}}
    crawler.run(site.url(), **keys)
    assert set(routes) <= set(site.paths()) and not (crawler.folder / "browser.started").exists()
    site.routes["/"] = "<div id=root></div><script src=/app.js></script>"
    with pytest.raises(Exception, match="No browser can be reached"):
        crawler.run(site.url(), **keys)
    assert (crawler.folder / "browser.started").exists()


def test_auto_learns_that_a_hosts_full_looking_pages_need_it_too(crawler, serve):
    routes = {"/shell": "<div id=app></div>" + SCRIPT % "/full", "/full": PROSE + SCRIPT % "/plain"}
    app, static = serve(routes | {"/plain": PROSE}), serve({"/own": routes["/full"]}, "127.0.0.2")
    crawler.run(app.url("/shell"), static.url("/own"), fetch=rendering("auto"))
    assert rendered(crawler) == ["full", "shell"]
    assert (app.paths(), static.paths()) == (["/shell", "/full", "/plain"], ["/own"])


def test_globs_pick_pages_and_an_unchanged_page_is_rendered_anew(crawler, serve):
    site = serve({"/": page("/app/a"), "/app/a": "<body><script src=/data.js></script>"})
    for link in ("/old", "/new"):
        site.routes["/data.js"] = f"document.write('<a href={link}>x</a>')"
        crawler.run(site.url(), fetch=rendering("/app/*"))
        assert set(crawler.outcomes()) == {"/", "/app/a", link}
    assert rendered(crawler) == ["a", "a"]


@pytest.mark.parametrize(
    ("html", "is_unfinished"),
    [
        (f'{PROSE}<div id="__next"></div><script src=a></script>', True),
        ("<app-root>Loading...</app-root><script src=a></script>", True),
        ("<h1>Shop</h1><a href=/>Home</a><ul class=list>\n</ul><script>fill()</script>", True),
        ("<a href=/>Home</a><noscript>Enable JavaScript</noscript><script src=a></script>", True),
        ("<script>location = '/a'</script>", True),
        (f'<div id="root">{PROSE}</div><script src=a></script>', False),
        ("<div id=root></div>", False),
        ('<div></div><script type="application/ld+json">{}</script>', False),
    ],
)
def test_the_looks_of_a_page_that_leaves_its_content_to_scripts(html, is_unfinished):
    assert looks_unfinished(html.encode()) is is_unfinished


def test_a_host_whose_renders_add_nothing_is_only_sampled():
    need, shell, renders = HostNeed(), b"<div id=app></div><script></script>", 0
    for _ in range(MAX_USELESS_RENDERS + 2 * RECHECK_EVERY):
        if need.wants(shell):
            need.learn(gained=False)
            renders += 1
    assert renders == MAX_USELESS_RENDERS + 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"fetch": {"render": "auto"}}, "none is on PATH. Install one (`apt-get install chromium`"),
        ({"sites": {"a.example": {"fetch": {"render": "always"}}}}, "needs Chromium"),
        ({"fetch": {"render": "allways"}}, "did you mean 'always'?"),
        ({"fetch": {"render": ["app"]}}, "can never match"),
        ({"browser": {"endpoints": "browser:9222"}}, "must be a CDP address"),
        (
            {"fetch": rendering(after="gone.js"), "browser": {"endpoints": "http://a.example"}},
            "gone.js: cannot read",
        ),
    ],
)
def test_what_is_missing_is_said_before_any_work(crawler, serve, monkeypatch, keys, words):
    site = serve()
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("crawl_assets.fetch.browser.endpoints._PROGRAMS", ["chromium"])
    with pytest.raises(InputError, match=re.escape(words)):
        crawler.run(site.url(), **keys)
    assert not site.hits and not crawler.sql("FROM crawls")


def test_a_site_changes_only_the_capture_keys_that_it_names(crawler):
    sites = {"a.example": {"fetch": {"capture": {"scroll": 3}}}}
    job = load_job(crawler.job_file(fetch={"capture": {"wait_for": "h1"}}, sites=sites))
    capture = job.fetch_for("a.example").capture
    assert (capture.wait_for, capture.scroll) == ("h1", 3)
