"""Learning which shapes of URL are not worth asking, and losing no real page by it."""

import json
from urllib.parse import parse_qsl, urlencode

import duckdb
import pytest

from crawl_assets.frontier.waste.shapes import shapes_of
from tests.support.crawler import page
from tests.support.server import Reply

pytestmark = pytest.mark.slow
NOINDEX = "<meta name=robots content=noindex>"
NAMES = [a + b for a in ("oak", "elm", "ash", "fir") for b in ("wood", "dale", "ton", "ley", "by")]


def text(name, *hrefs, head=""):
    return head + page(*hrefs, title=name) + f"<p>{f'All that is known of {name}. ' * 8}</p>"


@pytest.mark.parametrize(
    ("via", "url", "shapes"),
    [
        ("/", "/about", {}),
        ("/", "/2020/05/news/", {"/#/#/*": False}),
        ("/wiki/Oak", "/edit/Oak", {"/edit/*": True}),
        ("/oak/", "/oak/feed/", {"/oak/*": False, "…/feed/": True}),
        ("/shop/", "/shop/?sort=price", {"/*?sort": False, "/*?sort=price": True}),
        ("/w/Old_oak", "/in.php?to=Old+oak", {"/in.php?to": True}),
        ("/list", "/show.php?id=5", {"/show.php?id": False}),
    ],
)
def test_shapes(via, url, shapes):
    rows = f"(SELECT 'http://a{url}' AS url, url AS key, 'a' AS host, 'http://a{via}' AS via)"
    assert dict(duckdb.sql(f"SELECT shape, derived FROM {shapes_of(rows)}").fetchall()) == shapes


def wiki(serve, more=None):
    routes = {"/": text("Home", *(f"/page/{name}" for name in NAMES))}
    for name in NAMES:
        tools = (f"/history/{name}", f"/page/{name}/print", f"/do?page={name}&action=source")
        routes[f"/page/{name}"] = text(name, *tools)
    return serve(routes | (more or {}), fallback=lambda hit: NOINDEX + text(hit.path))


def test_the_tools_of_each_page_are_sampled_then_skipped_and_remembered(crawler, serve):
    site = wiki(serve)
    crawler.run(site.url(), documents=True)
    outcomes = crawler.outcomes()
    assert all(outcomes[f"/page/{name}"] == "fetched" for name in NAMES)
    assert len(site.paths()) == 21 + 3 * 3
    skipped = next(path for path, what in outcomes.items() if what == "skipped:waste")
    (story,) = json.loads(crawler.cli("explain", site.url(skipped), "-f", "json").stdout)
    assert "none of 3 pages like" in story["rule"] and "(noindex)" in story["rule"]

    crawler.run(site.url(), documents=True)
    assert len(site.paths()) == 30 + 21 + 3
    assert crawler.sql("SELECT count(*) FROM documents_current") == [(21,)]
    assert crawler.sql("SELECT * FROM changes WHERE kind != 'added'") == []


def test_what_a_sitemap_or_an_item_names_is_never_skipped(crawler, serve):
    listed = "".join(f"<url><loc>/page/{name}/print</loc></url>" for name in NAMES)
    site = wiki(serve, {"/sitemap.xml": f"<urlset>{listed}</urlset>"})
    items = {"it": {"match": ["/history/*"], "fields": {"name": "h1"}}}
    crawler.run(site.url(), items=items, frontier={"sitemaps": True})
    assert sum(path.endswith("/print") for path in site.paths()) == 20
    assert crawler.sql("SELECT count(*) FROM test.it") == [(20,)]
    assert sum(path.startswith("/do") for path in site.paths()) == 3


def test_a_page_of_the_dataset_is_asked_when_its_shape_has_turned_to_waste(crawler, serve):
    site = wiki(serve, {f"/history/{name}": text(f"History of {name}") for name in NAMES})
    crawler.run(site.url(), documents=True)
    site.routes |= {f"/history/{name}": Reply(status=404) for name in NAMES[:-1]}
    crawler.run(site.url(), documents=True, checks={"max_removed": "100%"})
    kept = crawler.sql("SELECT url FROM documents_current WHERE url LIKE '%/history/%'")
    assert kept == [(site.url(f"/history/{NAMES[-1]}"),)]


def test_no_real_page_is_lost_behind_noindex_lists_or_after_dead_links(crawler, serve):
    routes = {f"/tag/{n}": NOINDEX + page(f"/year/{n}") for n in range(40)}
    routes |= {f"/year/{n}": NOINDEX + page(f"/post/{n}") for n in range(40)}
    real = [*(f"/post/{n}" for n in range(40)), *(f"/item?id={n}" for n in range(15, 40))]
    routes |= {path: text(path) for path in real}
    routes["/"] = page(*(f"/tag/{n}" for n in range(40)), *(f"/item?id={n}" for n in range(40)))
    site = serve(routes)
    crawler.run(site.url())
    assert set(real) <= set(site.paths())


def test_one_canonical_address_on_every_page_loses_none(crawler, serve):
    paths = [f"{form}{n}" for form in ("/p/", "/?id=") for n in range(40)]
    routes = {path: text(path, head="<link rel=canonical href=/>") for path in paths}
    site = serve(routes | {"/": text("Home", *paths)})
    crawler.run(site.url())
    assert len(site.paths()) == 81


@pytest.mark.parametrize("folders", [3, 12])
def test_one_body_for_every_unknown_path(crawler, serve, folders):
    home = page(*(f"{name}/" for name in NAMES[:folders]), "/hours")
    site = serve({"/hours": text("Hours")}, fallback=lambda hit: home)
    crawler.run(site.url(), frontier={"max_pages_per_host": 200})
    assert "/hours" in site.paths() and len(site.paths()) < 50
    assert "skipped:duplicate" in crawler.outcomes().values()


def test_equal_front_pages_of_two_folders_both_lead_on(crawler, serve):
    routes = {f"/{v}/": text("Manual", *NAMES) for v in ("old", "new")}
    routes |= {f"/{v}/{name}": text(f"{name} {v}") for v in ("old", "new") for name in NAMES}
    site = serve(routes | {"/": page("/old/", "/new/")})
    crawler.run(site.url())
    assert len(site.paths()) == 43


def test_filters_do_not_use_up_the_budget(crawler, serve):
    def shop(hit):
        if hit.path.startswith("/item/"):
            return text(hit.path)
        asked = dict(parse_qsl(hit.path.partition("?")[2]))
        number = int(asked.pop("page", 1))
        own = f"/shop/?page={number}" if number > 1 and not asked else "/shop/"
        filters = (
            "/shop/?" + urlencode(sorted((asked | {f"filter_{name}": value}).items()))
            for name in NAMES[:5]
            for value in "abcd"
        )
        items = (f"/item/{(1 if asked else number) * 4 + n}" for n in range(4))
        after = [f"/shop/?page={number + 1}"] if number < 5 else []
        return f"<link rel=canonical href='{own}'>" + page(*filters, *items, *after, title="Shop")

    site = serve({}, fallback=shop)
    crawl = crawler.run(site.url("/shop/"), frontier={"max_pages_per_host": 200})
    assert sum(path.startswith("/item/") for path in site.paths()) == 20
    assert crawl.stopped_by is None and len(site.paths()) < 70


def test_the_canonical_copy_stands_for_its_group(crawler, serve):
    kettle = text("Kettle", head="<link rel=canonical href=/products/kettle>")
    paths = ("/collections/kitchen/products/kettle", "/products/kettle")
    site = serve(dict.fromkeys(paths, kettle) | {"/": page(*paths)})
    crawler.run(site.url(), documents=True)
    copies = crawler.sql("SELECT url, near_duplicate_of FROM documents WHERE title = 'Kettle'")
    assert dict(copies) == {site.url(paths[0]): site.url(paths[1]), site.url(paths[1]): None}


def test_a_shape_is_not_judged_by_the_pages_that_link_to_it_earliest(crawler, serve):
    names = [f"{name}{letter}" for name in NAMES for letter in "abcdefghij"]
    routes = {"/": text("Home", *(f"/p/{name}" for name in names))}
    for number, name in enumerate(names):
        is_new = number < 3  # so it has neither a badge nor a review
        routes[f"/p/{name}"] = text(name, *([] if is_new else ["/"]), f"/p/{name}/reviews")
        routes[f"/p/{name}/reviews"] = text(f"Of {name}", head=NOINDEX if is_new else "")
    site = serve(routes)
    crawler.run(site.url())
    assert set(site.paths()) == set(routes)
