"""Pages that misbehave cost only themselves, and browsers do not outlive their crawl."""

import errno
import signal
from contextlib import closing, suppress

import psutil
import pytest

from crawl_assets.fetch.archive import Archive
from tests.support.browsers import descendants, is_alive, rendering
from tests.support.crawler import Crawler, page, wait_until
from tests.support.fetching import hits_of, in_turn
from tests.support.server import Reply, Site

pytestmark = pytest.mark.browser

MORE = """<ul></ul><button onclick="
    list = document.querySelector('ul'); list.append(document.createElement('li'))
    h.textContent = list.children.length; this.hidden = list.children.length == 3
">more</button><h1 id=h>0</h1>"""


def scripted(code):
    return (
        f"{page(title='plain')}<script>document.querySelector('h1').append('+js'); {code}</script>"
    )


def crash_the_tab(hit):
    for renderer in descendants("--type=renderer"):
        with suppress(psutil.Error):
            renderer.kill()
    return Reply(delay=600)


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    crashing = scripted("") + "<script src=/crash.js></script>"
    routes = {
        "/dialogs": scripted("alert(1); confirm(2); prompt(3); onbeforeunload = () => 'stay'"),
        "/popup": scripted("open('/opened')"),
        "/download": scripted("location = '/file.zip'"),
        "/crashes": crashing,
        "/crashes-once": in_turn(crashing, scripted("")),
        "/moves": scripted("location.replace('/target')"),
        "/moves-to-private": scripted("onload = () => location = '/private'"),
        "/reloads": lambda hit: scripted(
            ""
            if "passed" in hit.headers.get("cookie", "")
            else "document.body.remove(); document.cookie = 'passed=1'; location.reload()"
        ),
        "/more-button": MORE,
        "/huge": scripted("document.body.append('x'.repeat(200000))"),
        "/missing": Reply(scripted(""), 404),
    }
    others = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/file.zip": Reply(b"PK", headers={"Content-Type": "application/zip"}),
        "/crash.js": crash_the_tab,
    }
    with (
        Site(routes | others, fallback=scripted("")) as site,
        closing(Crawler(tmp_path_factory.mktemp("troubles"))) as crawler,
    ):
        crawler.run(
            *map(site.url, routes),
            browser={"count": 1, "recycle_after": 8},
            fetch=rendering(click="button", quiet=0.6) | {"retries": 0, "max_body": 100_000},
            items={"page": {"fields": {"heading": "h1"}}},
        )
    rows = crawler.sql("SELECT url, heading FROM test.page")
    return site, crawler.outcomes(), {url.removeprefix(site.origin): text for url, text in rows}


def test_dialogs_popups_and_downloads_leave_their_page_whole(troubled):
    site, outcomes, headings = troubled
    assert [headings[path] for path in ("/dialogs", "/popup", "/download")] == ["plain+js"] * 3
    assert not hits_of(site, "/opened")
    assert outcomes["/file.zip"] == "fetched" and len(hits_of(site, "/file.zip")) == 1


def test_a_crash_is_tried_once_more_and_costs_no_other_page(troubled):
    site, outcomes, headings = troubled
    assert [len(hits_of(site, path)) for path in ("/crashes", "/crashes-once")] == [2, 2]
    assert headings["/crashes-once"] == "plain+js" and "/crashes" not in headings
    assert {path: outcome for path, outcome in outcomes.items() if outcome != "fetched"} == {
        "/crashes": "failed:render",
        "/huge": "failed:too_large",
        "/private": "skipped:robots",
    }


def test_a_scripts_redirect_goes_through_the_frontier_and_a_reload_stays(troubled):
    site, _, headings = troubled
    assert headings["/target"] == headings["/reloads"] == "plain+js"
    assert len(hits_of(site, "/target")) == 1 and not hits_of(site, "/private")


def test_more_is_clicked_for_as_long_as_it_is_shown(troubled):
    assert troubled[2]["/more-button"] == "3"


def test_a_hung_page_a_missing_selector_and_a_failing_script_are_told_apart(crawler, serve):
    (crawler.folder / "after.js").write_text("missing()")
    own = {
        "127.0.0.2": {"timeout": 2},
        "127.0.0.3": {"wait_for": "#never", "patience": 0.5},
        "127.0.0.4": {"after": "after.js"},
    }
    hung = serve({"/": scripted("while (true) {}")}, "127.0.0.2")
    sites = [hung, *(serve({"/": scripted("")}, host) for host in ("127.0.0.3", "127.0.0.4"))]
    crawler.run(
        *(site.url() for site in sites),
        browser={"count": 1},
        fetch=rendering(),
        sites={host: {"fetch": {"capture": capture}} for host, capture in own.items()},
    )
    assert crawler.sql("SELECT outcome, reason, error FROM urls ORDER BY host") == [
        ("failed", "render", "the capture took over 2 s"),
        ("fetched", "not_ready", "nothing matched #never in 0.5 s"),
        ("failed", "script", "after.js: ReferenceError: missing is not defined"),
    ]
    assert [len(site.paths()) for site in sites] == [2, 1, 1]


def test_a_failure_to_store_stops_the_crawl_with_no_second_try(crawler, serve, monkeypatch):
    site = serve({"/": "<img src=/picture>"}, fallback="")
    append = Archive.append

    def failing(self, request, answer, row):
        if row["kind"] == "resource":
            raise OSError(errno.ENOSPC, "No space left on device")
        append(self, request, answer, row)

    monkeypatch.setattr(Archive, "append", failing)
    with pytest.raises(Exception, match="The disk is full"):
        crawler.run(site.url(), fetch=rendering())
    assert site.paths() == ["/", "/picture"] and not descendants("chromium")


def test_a_tab_is_replaced_after_its_share_of_pages_and_cookies_stay(crawler, serve, monkeypatch):
    monkeypatch.setattr("crawl_assets.fetch.browser.chromium.PAGES_A_TAB", 2)
    counting = """<h1></h1><script>sessionStorage.seen = (sessionStorage.seen ?? '') + 'x'
        document.cookie = (document.cookie || 'seen=') + 'x'
        document.querySelector('h1').append(`${sessionStorage.seen} ${document.cookie}`)</script>"""
    site = serve({f"/{n}": counting for n in range(3)})
    items = {"page": {"fields": {"heading": "h1"}}}
    crawler.run(*map(site.url, site.routes), fetch=rendering(), items=items)
    headings = crawler.sql("SELECT heading FROM test.page ORDER BY fetched_at")
    assert headings == [("x seen=x",), ("xx seen=xx",), ("x seen=xxx",)]


def test_a_browser_is_replaced_after_its_share_of_pages(crawler, serve):
    seen = []

    def note(hit):
        seen.append(min(process.pid for process in descendants("--remote-debugging-pipe")))
        return ""

    site = serve({f"/{n}": f"<script src=/{n}.js></script>" for n in range(3)}, fallback=note)
    site.routes["/robots.txt"] = ""
    crawler.run(
        *(site.url(f"/{n}") for n in range(3)), fetch=rendering(), browser={"recycle_after": 2}
    )
    assert seen[0] == seen[1] != seen[2]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_no_browser_outlives_a_crawl_that_is_killed_in_a_hung_page(crawler, serve, signal_number):
    site = serve({"/": scripted("fetch('/hanging'); setTimeout(() => { while (true) {} }, 50)")})
    process = crawler.start("run", crawler.job_file(site.url(), fetch=rendering(wait_for="#never")))
    wait_until(lambda: hits_of(site, "/hanging"))
    started = descendants("chromium", process.pid) + descendants("playwright", process.pid)
    process.send_signal(signal_number)
    assert "Traceback" not in process.communicate(timeout=120)[1] and len(started) > 3
    wait_until(lambda: not any(map(is_alive, started)))
