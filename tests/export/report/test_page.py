import duckdb
import pytest
from selectolax.lexbor import LexborHTMLParser

from crawl_assets.engine.lifecycle import request_crawl
from crawl_assets.errors import InputError
from crawl_assets.export.report import facts
from crawl_assets.export.report.page import percent
from crawl_assets.export.report.write import report_html, write_report
from crawl_assets.jobs.load import load_job
from crawl_assets.store.home import open_home
from crawl_assets.store.tables.sources import given_rows, no_rows
from crawl_assets.store.tables.stored import LINKS, URLS
from tests.support import needs
from tests.support.archives import import_records, response
from tests.support.crawler import page
from tests.support.server import Reply

pytestmark = pytest.mark.slow

HOSTILE = "</td><script>alert(1)</script><img src=x>"
ESCAPED = HOSTILE.replace("<", "&lt;")
FIELDS = {"title": {"css": "h1"}, "tags": {"css": "em", "many": True}}
ITEMS = {"thing": {"fields": FIELDS}}


def html_of(crawler, crawl):
    with open_home(crawler.home) as home:
        return report_html(home, crawl)


def rows(tree, section):
    lines = tree.css(f"#{section} tbody tr")
    return [[cell.text().strip() for cell in line.css("td")] for line in lines]


@pytest.fixture
def reported(crawler, serve):
    site = serve(
        {
            "/": page("/a", "/old", "/busy", "/moved") + f'<a href="/lost?q=\'">{ESCAPED}</a>',
            "/a": page("/lost?q='", title="Before") + "<em>tag</em>",
            "/old": page(),
            "/busy": Reply("busy", 500),
            "/moved": Reply("", 301, {"Location": "/nowhere"}),
        }
    )
    crawler.run(site.url("/"), items=ITEMS, fetch={"retries": 0})
    site.routes["/a"] = page("/lost?q='", title=ESCAPED) + "<em>tag</em>"
    del site.routes["/old"]
    crawl = crawler.run(site.url("/"), items=ITEMS, fetch={"retries": 0})
    return html_of(crawler, crawl), site.origin.removeprefix("http://")


def test_each_section_says_what_the_tables_hold_and_page_text_stays_text(crawler, reported):
    html, site = reported
    tree = LexborHTMLParser(html)
    assert not tree.css("script, img, iframe, [src]")
    assert [row[:3] for row in rows(tree, "outcomes")] == [
        ["fetched", "", "6"],
        ["failed", "status", "1"],
    ]
    assert [row[2] for row in rows(tree, "failing-hosts")] == ["status 500"]
    assert [row[:2] for row in rows(tree, "slowest-hosts")] == [["127.0.0.1", "7"]]
    broken = {
        url.removeprefix(site): (answer, by) for answer, url, by in rows(tree, "broken-links")
    }
    assert broken == {
        "/lost?q=%27": ("404", f"{site}/ {HOSTILE}{site}/a /lost?q='"),
        "/busy": ("500", f"{site}/ /busy"),
        "/nowhere": ("404", f"{site}/ /moved"),
        "/old": ("404", f"{site}/ /old"),
    }
    assert rows(tree, "fill-rates") == [["title", "", "100%", "2"], ["tags", "", "50%", "1"]]
    assert ["thing", "0", "1", "1", "0"] in rows(tree, "changes")
    assert ["changed", "thing", f"{site}/a", f"title Before → {HOSTILE}"] in rows(tree, "changes")
    newest = "(SELECT arg_max(crawl, started_at) FROM crawls)"
    ((requests,),) = crawler.sql(f"SELECT count(*) FROM requests WHERE crawl = {newest}")
    assert sum(int(bar.attributes["height"]) for bar in tree.css("rect")) == requests


@pytest.mark.browser
def test_a_browser_shows_it_in_both_themes_with_no_request_and_no_overflow(reported, tmp_path):
    from playwright.sync_api import sync_playwright

    (path := tmp_path / "report.html").write_text(reported[0])
    flags = ["--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]
    program, asked, grounds = needs.program("chromium"), [], set()
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=program, args=flags).new_page()
        tab.set_default_timeout(300_000)
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(path.as_uri())
        for scheme, width in (("light", 1280), ("dark", 360)):
            tab.emulate_media(color_scheme=scheme)
            tab.set_viewport_size({"width": width, "height": 800})
            grounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert (asked, len(grounds)) == ([path.as_uri()], 2)


def test_a_crawl_with_nothing_in_it_has_every_section(crawler):
    with open_home(crawler.home) as home:
        crawl = request_crawl(home, load_job(crawler.job_file(items=ITEMS)), [])
        tree = LexborHTMLParser(write_report(home, crawl, crawler.folder).read_text())
        with pytest.raises(InputError, match="cannot be written"):
            write_report(home, crawl, crawler.folder / "test.yaml" / "report.html")
    assert "Not finished" in tree.text()
    assert [bool(section.css("p.note")) for section in tree.css("section")] == [True] * 7


def test_its_size_does_not_follow_the_crawl(crawler):
    lost = [f"http://h{n}.example/{'x' * 3000}" for n in range(400)]
    crawl = import_records(
        crawler,
        *(response(f"/{n}", page(*lost[n::2]), "1999-01-01T00:00:00Z") for n in range(8)),
        *(response(url, "", f"{1700 + n}-01-01T00:00:00Z", 503) for n, url in enumerate(lost)),
    )
    html = html_of(crawler, crawl)
    assert len(html) < 150_000
    assert "The first 100 of 400 broken URLs" in html
    assert "The first 10 of 400 hosts" in html


def test_a_share_is_never_rounded_to_all_or_none():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]


def test_a_fault_of_the_browser_or_of_a_worker_is_no_broken_link():
    reasons = ["timeout", "render", "script", "abandoned", "withdrawn"]
    failed = [{"key": r, "url": r, "outcome": "failed", "reason": r} for r in reasons]
    broken = duckdb.sql(facts._broken(given_rows(failed, URLS.types), no_rows(LINKS)))
    assert [url for url, *_ in broken.fetchall()] == ["timeout"]


def test_a_required_field_that_would_not_convert_is_named_and_counted(crawler, serve):
    site = serve({"/": "<b>5</b><a href=/a>a</a>", "/a": "<b>call us</b>"})
    price = {"css": "b", "type": "decimal", "required": True}
    crawl = crawler.run(site.url(), items={"thing": {"fields": {"price": price}}})
    filled, rejected = rows(LexborHTMLParser(html_of(crawler, crawl)), "fill-rates")
    assert filled == ["price", "", "50%", "1"]
    assert rejected[1].startswith("required: price read “call us” (no ")
