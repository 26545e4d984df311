"""Pages that load in unusual ways are kept whole, with no wait for what will never come."""

import codecs
from contextlib import closing

import pytest

from crawl_assets.fetch.browser.archived import newest_capture
from crawl_assets.store.home import open_home
from tests.support.browsers import rendering
from tests.support.crawler import Crawler
from tests.support.fetching import hits_of
from tests.support.server import Reply, Site

pytestmark = pytest.mark.browser

HEAD = "<!doctype html><h1>kept</h1>"
# None of these has a DOMContentLoaded or a load event.
CUT_SHORT = {
    "/stops": "stop()",
    "/mails": "location = 'mailto:a@b.example'",
    "/posts": "document.forms[0].submit()",
    "/reloads-for-ever": "location.reload()",
}
ON_SIGHT = """<!doctype html><h1>0</h1><div id=list style="height: 2000px"></div>
<div id=end style="height: 50px"></div><footer style="height: 2000px"></footer><script>
const count = document.querySelector('h1')
new IntersectionObserver(([seen]) => {
  if (!seen.isIntersecting || count.textContent == 3) return
  list.insertAdjacentHTML('afterend', '<div style="height: 1000px"></div>')
  count.textContent++
}).observe(end)</script>"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    routes = {
        path: f"{HEAD}<form method=post action=/posted></form><script>{code}</script>"
        for path, code in CUT_SHORT.items()
    }
    routes |= {
        "/sandboxed": Reply(HEAD, headers={"Content-Security-Policy": "sandbox"}),
        "/cyrillic": Reply("<meta charset=windows-1251><h1>Привет</h1>".encode("cp1251")),
        "/lazy": f"{HEAD}<div style='height: 20000px'></div><img loading=lazy src=/far>",
        "/listens": f"{HEAD}<script>new EventSource('/events')</script>",
    }
    with (
        Site(routes | {"/events": Reply(delay=600)}) as site,
        Site({"/on-sight": ON_SIGHT}, "127.0.0.2") as feed,
        closing(Crawler(tmp_path_factory.mktemp("loading"))) as crawler,
    ):
        crawler.run(
            *map(site.url, routes),
            feed.url("/on-sight"),
            browser={"count": 1},
            # Waiting for the event stream would outlast the capture.
            fetch=rendering(timeout=100, patience=200) | {"timeout": 200},
            sites={feed.host: {"fetch": {"capture": {"scroll": 10}}}},
            items={"page": {"fields": {"heading": "h1"}}},
        )
    rows = crawler.sql(
        "SELECT url, heading FROM test.page JOIN urls USING (url) WHERE reason IS NULL"
    )
    return crawler, site, {"/" + url.rpartition("/")[2]: text for url, text in rows}


@pytest.mark.parametrize("path", [*CUT_SHORT, "/sandboxed", "/listens"])
def test_a_page_is_kept_though_an_event_never_comes(loaded, path):
    _, site, headings = loaded
    assert headings[path] == "kept" and not hits_of(site, "/posted")


def test_scrolling_shows_the_lists_end_above_a_tall_footer(loaded):
    assert loaded[2]["/on-sight"] == "3"


def test_a_lazy_image_is_asked_for_without_scrolling(loaded):
    assert len(hits_of(loaded[1], "/far")) == 1


def test_a_saved_dom_overrules_the_encoding_that_its_page_names(loaded):
    crawler, site, headings = loaded
    with open_home(crawler.home) as home:
        data = newest_capture(home, site.url("/cyrillic"), "dom")
    assert data.startswith(codecs.BOM_UTF8) and headings["/cyrillic"] == "Привет"
    assert "Привет" in data.decode()


def test_a_page_whose_script_never_arrives_is_kept_as_not_ready(crawler, serve, monkeypatch):
    monkeypatch.setattr("crawl_assets.fetch.browser.capture.STEPS_SHARE", 0.01)
    site = serve({"/": f"{HEAD}<script src=/late.js></script>", "/late.js": Reply(delay=600)})
    crawler.run(site.url(), fetch=rendering() | {"timeout": 600})
    assert crawler.outcomes() == {"/": "fetched:not_ready"}
