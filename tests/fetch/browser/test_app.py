"""One crawl of a client-rendered shop with infinite scroll: its tables, archive and replay."""

import hashlib
import json
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import pytest
from playwright.sync_api import sync_playwright

from tests.support import exporting, needs
from tests.support.browsers import FLAGS, descendants, rendering
from tests.support.crawler import Crawler
from tests.support.fetching import audit, hits_of, records, redirect
from tests.support.replay import pywb
from tests.support.server import Reply, Site

pytestmark = pytest.mark.browser

NAMES = [
    f"{kind} {thing}" for kind in ("Brass", "Enamel", "Oak") for thing in ("lamp", "mug", "oar")
]
DELAY = 0.3
SHELL = """<!doctype html><meta charset=utf-8><title>Shop</title>
<link rel=stylesheet href=/style.css><div id=root></div><script src=/app.js></script>"""
STYLE = """body {font: 18px sans-serif; margin: 0 24px} h1 {color: #134}
.card {display: inline-block; width: 30%; height: 170px; margin: 1%; background: #e6eef2;
text-align: center} .card > * {display: block; margin: 10px auto} #end {height: 1px}"""
APP = """
const root = document.getElementById('root'), get = async (...a) => (await fetch(...a)).json()
if (location.pathname.includes('/item/')) {
  const id = Number(location.pathname.split('/').pop())
  get('/api/item', {method: 'POST', headers: {'Content-Type': 'application/json'},
                    body: JSON.stringify({id})})
    .then(item => root.innerHTML = `<h1>${item.name}</h1><p id=early>${window.early}</p>`)
} else {
  root.innerHTML = '<h1>Harbour shop</h1><div id=list></div><div id=end></div>'
  let next = 0, busy = false
  const more = async () => {
    if (busy || next > 2) return
    busy = true
    for (const item of await get('/api/list?page=' + next++))
      list.insertAdjacentHTML('beforeend', `<div class=card><img src=/picture>
        <a href=/item/${item.id}>${item.name}</a><span>€${item.id + 5}</span></div>`)
    busy = false
  }
  more()
  addEventListener('scroll', () =>
    scrollY + innerHeight > document.body.scrollHeight - 30 && more())
}"""
PICTURE = """<svg xmlns="http://www.w3.org/2000/svg" width="70" height="70">
<circle cx="35" cy="35" r="34" fill="#d73"/></svg>"""
BEFORE, AFTER = "window.early = 'set'", "await null; document.title += ' (seen)' // a comment"


def typed(body, media_type):
    return Reply(body, headers={"Content-Type": media_type})


def listing(number):
    items = [{"id": n, "name": NAMES[n]} for n in range(number * 3, number * 3 + 3)]
    return typed(json.dumps(items), "application/json")


ROUTES = {
    "/": SHELL,
    "/robots.txt": "User-agent: *\nDisallow: /item/\nAllow: /item/0\nAllow: /item/8",
    "/item/0": SHELL,
    "/item/8": SHELL,
    "/style.css": typed(STYLE, "text/css"),
    "/app.js": typed(APP, "text/javascript; charset=utf-8"),
    "/picture": redirect("/picture.svg"),
    "/picture.svg": typed(PICTURE, "image/svg+xml"),
    "/api/item": lambda hit: json.dumps({"name": NAMES[json.loads(hit.body)["id"]]}),
} | {f"/api/list?page={number}": listing(number) for number in range(3)}


class Shop(NamedTuple):
    crawler: Crawler
    site: Site
    left_running: list


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Site(ROUTES) as site, closing(Crawler(tmp_path_factory.mktemp("shop"))) as crawler:
        (crawler.folder / "before.js").write_text(BEFORE, encoding="utf-16")
        (crawler.folder / "after.js").write_text(AFTER)
        steps = {
            "scroll": 10,
            "wait_for": ".card, #early",
            "height": 200,
            "width": 800,
            "quiet": 0.5,
        }
        kept = {
            "formats": ["screenshot", "pdf", "mhtml"],
            "before": "before.js",
            "after": "after.js",
        }
        card = {"match": "/", "each": ".card", "fields": {"name": "a", "price": "span"}}
        item = {"match": "/item/*", "fields": {"name": "h1", "early": "#early", "title": "title"}}
        crawl = crawler.run(
            site.url(),
            fetch=rendering(**steps, **kept) | {"delay": DELAY, "per_host": 4},
            items={"card": card, "item": item},
        )
        exporting.export(crawler, crawl, crawler.folder / "shop.wacz")
    return Shop(crawler, site, descendants("chromium") + descendants("playwright"))


def test_records_and_links_come_from_the_page_scrolled_to_its_end(shop):
    cards = shop.crawler.sql("SELECT name, price FROM test.card ORDER BY name")
    assert cards == [(name, f"€{n + 5}") for n, name in enumerate(NAMES)]
    outcomes = {f"/item/{n}": "skipped:robots" for n in range(1, 8)}
    assert shop.crawler.outcomes() == outcomes | dict.fromkeys(
        ["/", "/item/0", "/item/8"], "fetched"
    )
    assert not shop.left_running


def test_the_jobs_scripts_ran_and_their_hashes_are_kept(shop):
    items = shop.crawler.sql("SELECT name, early, title FROM test.item ORDER BY name")
    assert items == [(NAMES[n], "set", "Shop (seen)") for n in (0, 8)]
    files = (shop.crawler.folder / name for name in ("before.js", "after.js"))
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    assert shop.crawler.sql("SELECT DISTINCT scripts FROM captures") == [(hashes,)]


def test_the_archive_has_the_original_every_resource_and_each_format(shop):
    found = {(r.kind, r.url): r.payload for r in records(shop.crawler)}
    assert found["response", shop.site.url()] == SHELL.encode()
    assert {url for kind, url in found if kind == "response"} == set(map(shop.site.url, ROUTES))
    starts = {
        "dom": b"<!DOCTYPE html>",
        "screenshot": b"\x89PNG",
        "pdf": b"%PDF",
        "mhtml": b"From:",
    }
    rows = shop.crawler.sql("SELECT url, format, sha256 FROM captures")
    assert len(rows) == 3 * len(starts)
    for url, kind, sha256 in rows:
        data = found["resource", f"urn:{kind}:{url}"]
        assert data.startswith(starts[kind]) and hashlib.sha256(data).hexdigest() == sha256


def test_a_script_that_every_page_loads_is_asked_for_once(shop):
    assert len(hits_of(shop.site, "/app.js")) == 1
    query = "SELECT count(DISTINCT page), count(DISTINCT body_offset) FROM resources WHERE type = ?"
    assert shop.crawler.sql(query, "script") == [(3, 1)]


def test_one_page_at_a_time_with_the_gap_after_its_capture(shop):
    ended = dict(shop.crawler.sql("SELECT url, epoch(captured_at) FROM captures"))
    pages = [hit for hit in shop.site.hits if shop.site.url(hit.path) in ended]
    assert len(pages) == 3 and not audit(shop.crawler)
    for page, following in pairwise(pages):
        own = [hit for hit in shop.site.hits if hit.started < following.started]
        assert own[-1].finished < ended[shop.site.url(page.path)] <= following.started - DELAY


def test_the_command_writes_a_capture_out(shop):
    shop.crawler.cli("capture", shop.site.url(), "--to", "shop.png")
    assert (shop.crawler.folder / "shop.png").read_bytes().startswith(b"\x89PNG")
    refused = shop.crawler.cli("capture", shop.site.url("/item/1"), "--to", "none.pdf", exits=2)
    assert "no pdf" in refused.stderr and not (shop.crawler.folder / "none.pdf").exists()


def test_pywb_replays_the_app_with_its_site_switched_off(shop, tmp_path):
    with pywb(shop.crawler.folder / "shop.wacz", tmp_path) as archive, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=needs.program("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 800, "height": 280})
        page.set_default_timeout(120_000)
        page.goto(f"{archive}/2999/{shop.site.url()}")
        app = page.frame_locator("iframe")
        for shown in (3, 6):
            app.locator(".card").nth(shown - 1).wait_for()
            app.locator("body").evaluate("() => scrollTo(0, 1e6)")
        app.locator(".card").nth(8).wait_for()
        assert app.locator(".card a").all_inner_texts() == NAMES
        assert app.locator("img").last.evaluate("i => i.decode().then(() => i.naturalWidth)") == 70
        page.set_viewport_size({"width": 800, "height": 760})
        page.screenshot(path=tmp_path / "replay.png")
        app.get_by_text(NAMES[8]).click()
        app.locator("h1", has_text=NAMES[8]).wait_for()
