"""A shop has had one good crawl. No night that follows may spoil its dataset or exports."""

import csv

import pytest

import crawl_assets
from crawl_assets.engine.retention.evict import evict, policy_of
from crawl_assets.export.dataset import results
from crawl_assets.store.home import open_home
from tests.support.crawler import page
from tests.support.fetching import redirect
from tests.support.ledger import force_crawl
from tests.support.nights import BOT_CHECK, FOREIGN_WALL, NOT_FOUND, SIGN_IN, Shop
from tests.support.server import Reply

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(crawler, serve):
    shop = Shop(crawler, serve(), products=8)
    shop.good = shop.crawl()
    return shop


def reasons(shop, crawl):
    query = "SELECT reason, count(*) FROM urls WHERE crawl = ? AND reason NOT NULL GROUP BY 1"
    return dict(shop.crawler.sql(query, crawl.crawl))


def test_no_bad_night_takes_anything_from_the_dataset_or_its_exports(shop):
    whole, routes = shop.published(), shop.site.routes
    products = [path for path in routes if path.startswith("/p/")]
    to_sign_in = Reply(status=302, headers={"Location": "/account"})
    nights = [
        (list(routes), Reply(status=403), "failed", {}),
        (list(routes), to_sign_in, "failed", {"sign_in": 1}),
        (products, Reply(status=404), "done", {}),
        (products, BOT_CHECK, "done", {"challenge": 8}),
        (products, lambda hit: FOREIGN_WALL.format(hit.started), "done", {"challenge": 8}),
        (["/"], FOREIGN_WALL.format(1), "failed", {"empty": 1}),
    ]
    for paths, answer, state, why in nights:
        crawl = shop.crawl(
            dict.fromkeys(paths, answer) | {"/account": SIGN_IN}, retention={"crawls": 1}
        )
        assert (crawl.state, crawl.health) == (state, "unhealthy")
        assert reasons(shop, crawl) == why
        assert "so the dataset keeps" in crawl.summary["failed_checks"][0]
        assert results.published_rows(crawl).keys() <= {"documents"}
        assert shop.published() == whole
    assert shop.crawler.sql("SELECT count(*), count(price) FROM test.product_latest") == [(8, 8)]
    assert len(crawl_assets.open_crawl("test").items()) == len(crawl_assets.current("test")) == 8
    assert shop.crawler.sql("SELECT evicted FROM crawls WHERE health = 'healthy'") == [(None,)]
    assert shop.crawl().health == "healthy"
    assert shop.crawler.sql("FROM changes") == []


def test_a_real_loss_is_held_until_one_command_accepts_it(shop):
    for number in range(4):
        del shop.prices[number]
    shop.prices[7] = 70
    shop.write()
    said = shop.crawler.cli("run", "test.yaml", exits=3).stdout
    assert "removed on 127.0.0.1: 4 of 8 product records (50%) would go" in said
    assert "product: 1 changed" in said
    assert len(shop.published()["csv"]) == 8
    assert "4 missing" in shop.crawler.cli("accept", "test").stdout
    assert shop.published() == shop.expected(shop.prices)
    assert shop.crawler.sql("SELECT DISTINCT health FROM crawls") == [("healthy",)]
    assert "nothing to accept" in shop.crawler.cli("accept", "test", exits=2).stderr
    told = "SELECT kind, count(*) FROM changes WHERE item NOT NULL GROUP BY 1 ORDER BY 1"
    assert shop.crawler.sql(told) == [("changed", 1), ("missing", 4)]


def test_small_losses_pass_and_a_retyped_field_has_its_newest_type(shop):
    moved = Reply(status=301, headers={"Location": "/p/new"})
    night = {"/p/0": NOT_FOUND, "/p/1": moved, "/p/new": shop.product(1), "/p/2": Reply(status=500)}
    fields = {"name": "h1", "price": {"css": ".price"}}
    crawl = shop.crawl(night, items={"product": {"match": ["/p/*"], "fields": fields}})
    assert (crawl.health, reasons(shop, crawl)) == ("healthy", {"soft_404": 1, "status": 1})
    rows = dict(shop.crawler.sql("SELECT parse_filename(url), price FROM test.product_current"))
    assert rows == {"new": "11", **{str(n): str(10 + n) for n in range(2, 8)}}
    shop.prices[3] = 100
    shop.crawl({"/p/4": Reply(status=403)})
    for view in ("current", "latest"):
        assert shop.crawler.sql(f"SELECT max(price) FROM test.product_{view}") == [(100,)]


def test_a_job_sets_its_own_limits(shop):
    night = {"/p/0": Reply(status=403)}
    assert shop.crawl(night, checks={"max_unreadable": "0%"}).health == "unhealthy"
    shop.prices = {7: 17}
    assert shop.crawl(checks={"max_removed": "100%"}).health == "healthy"
    assert shop.published() == shop.expected({7: 17})


def test_only_the_content_counts_as_a_change_and_only_new_chunks_are_sent(shop):
    shop.menu = "Sale"
    shop.prices[2] = 99
    shop.crawl(exports=[{"table": "chunks", "to": "chunks.csv", "rows": "changed"}])
    query = "SELECT parse_filename(url), old_text, new_text FROM changes WHERE item IS NULL"
    assert shop.crawler.sql(query) == [("2", "12", "99")]
    with (shop.crawler.folder / "chunks.csv").open(encoding="utf-8-sig") as file:
        (chunk,) = csv.DictReader(file)
    assert "99" in chunk["text"]

    shop.menu = "New in"
    shop.prices[3] = 98
    crawl = shop.crawl(documents=False, exports=[])
    assert shop.crawler.sql(f"{query} AND crawl = ?", crawl.crawl) == [("3", "13", "98")]
    assert "(page)" not in shop.crawler.cli("diff", "test", "--records").stdout


def test_one_dead_host_among_many_holds_back_only_itself(crawler, serve):
    sites = [serve({"/": f"<h1>Site {n}</h1>"}, host=f"127.0.0.{n}") for n in range(1, 13)]
    job = {"items": {"site": {"fields": {"name": "h1"}}}}
    crawler.run(*(site.url() for site in sites), **job)
    sites[0].routes["/"] = Reply(status=403)
    crawl = crawler.run(*(site.url() for site in sites), **job)
    assert (crawl.health, len(crawl.summary["held_back"])) == ("healthy", 1)
    assert crawler.sql("SELECT host FROM checks WHERE NOT passed") == [("127.0.0.1",)]
    # A list of seeds that has been cut loses little on each host, and much in all.
    (message,) = crawler.run(sites[1].url(), **job).summary["failed_checks"]
    assert message.startswith("removed across hosts: 11 of 12")
    assert len(crawl_assets.current("test")) == 12


def test_bare_urls_of_one_host_add_to_its_dataset(crawler, serve):
    site = serve(
        {f"/{part}/{n}": f"<h1>{part} {n}</h1><p>Text." for part in "ab" for n in range(4)}
    )
    for part in "ab":
        urls = [site.url(f"/{part}/{n}") for n in range(4)]
        crawl = crawler.run(*urls, name="site_127_0_0_1", documents=True)
    assert (crawl.health, crawl.partial) == ("healthy", True)
    assert len(crawl_assets.current(crawl.job)) == 8


def test_bodies_and_tables_have_their_own_terms(shop):
    terms = {"retention": {"bodies": "7d", "tables": "2y"}}
    second, _ = shop.crawl(**terms), shop.crawl({"/p/0": Reply(status=403)}, **terms)
    with open_home(shop.crawler.home) as home:
        for crawl, days in ((shop.good, 800), (second, 8)):
            force_crawl(home.ledger, crawl.crawl, finished_at=home.ledger.now() - days * 86400)
        evict(home, policy_of(home), at_once=True)
        query = "SELECT evicted FROM crawls ORDER BY started_at"
        assert shop.crawler.sql(query) == [("tables",), ("bodies",), (None,)]
        evict(home, policy_of(home, keep=0), at_once=True)
    assert shop.published() == shop.expected(shop.prices)


def test_long_walls_hollow_pages_and_error_pages_take_nothing(crawler, serve):
    shop = Shop(crawler, serve(), products=8)
    plain = shop.product
    shop.product = lambda n: plain(n).replace("</main>", f"<p>{f'All about {n}. ' * 120}</main>")
    shop.crawl()
    whole, products = shop.published(), [f"/p/{n}" for n in range(8)]
    wall = f"<title>Gesperrt</title><p>{'Der Zugriff wurde gesperrt. ' * 60}<p>Nummer "
    error = {"/oops": shop.framed("Hoppla", "<p>Bitte später.")}
    hollow = {f"/p/{n}": shop.framed(f"Item {n}", "<p>Lädt nicht.") for n in range(8)}
    nights = [
        (dict.fromkeys(products, lambda hit: f"{wall}{hit.started}"), {"challenge": 8}),
        (hollow, {"empty": 8}),
        (dict.fromkeys(products, redirect("/oops", 302)) | error, {"maintenance": 1}),
    ]
    for night, why in nights:
        crawl = shop.crawl(night)
        assert (crawl.health, reasons(shop, crawl)) == ("unhealthy", why)
        assert shop.published() == whole


def test_a_first_crawl_knows_a_wall_in_any_language(crawler, serve):
    shop = Shop(crawler, serve(), products=12)
    wall = FOREIGN_WALL.format("odota muutama sekunti")
    crawl = shop.crawl({f"/p/{n}": wall for n in range(2, 12)})
    assert reasons(shop, crawl) == {"challenge": 10}
    assert shop.published() == shop.expected({0: 10, 1: 11})


def test_a_few_withdrawn_products_are_believed_in_the_end_and_a_bare_wall_is_not(crawler, serve):
    shop = Shop(crawler, serve(), products=50)
    shop.crawl()
    night = {f"/p/{n}": shop.framed("Withdrawn", "<p>See our others.") for n in (0, 1, 2)}
    night |= {f"/p/{n}": redirect("/sold", 302) for n in (3, 4, 5)}
    night |= {f"/p/{n}": FOREIGN_WALL.format(1) for n in (6, 7, 8)}
    night["/sold"] = shop.framed("Sold", "<p>It has found a new home.")
    priced = []
    for _ in range(4):
        assert shop.crawl(night).health == "healthy"
        priced += crawler.sql("SELECT count(price) FROM test.product_current")[0]
    assert priced == [50, 50, 50, 44]


def test_what_may_have_moved_to_a_failing_page_of_a_listing_stays_a_while(crawler, serve):
    def listing(numbers, after=""):
        cards = "".join(f"<li><a href=/p/{n}>Item {n}</a>" for n in numbers)
        return f"<h1>Shop</h1><ul>{cards}</ul>{after}"

    site = serve({f"/p/{n}": f"<h1>Item {n}</h1>" for n in range(22)} | {"/": listing(range(20))})
    items = {"card": {"each": "li", "key": ["name"], "fields": {"name": "a"}}}
    job = {"documents": True, "items": items, "fetch": {"retries": 0}}
    crawler.run(site.url(), **job)
    site.routes["/"] = listing(range(2, 22), "<a rel=next href=/?page=2>Next</a>")
    site.routes["/?page=2"] = Reply(status=503)
    counts = []
    for _ in range(4):
        crawler.run(site.url(), **job)
        counts += crawler.sql("""SELECT
            (SELECT count(*) FROM test.card_current), (SELECT count(*) FROM documents_current)""")
    assert counts == [(22, 23), (22, 23), (22, 23), (20, 21)]


def test_rows_that_damage_has_cost_fail_a_check_once(shop):
    night, keys = {"/p/0": Reply(status=403)}, {"retention": {"crawls": 1}}
    shop.crawl(night, **keys)
    for file in shop.crawler.home.glob("lake/crawl=test.current/records.product/*"):
        file.unlink()
    said = shop.crawler.cli("run", "test.yaml", exits=3)
    assert "is cut short or missing" in said.stderr
    assert "cost the dataset 1 row that" in said.stdout
    assert shop.crawl(night, **keys).health == "healthy"


def test_an_export_of_bare_urls_holds_only_what_its_flags_ask_for(crawler, serve):
    pages = {f"/{part}/{n}": f"<h1>{part} {n}</h1><p>Text." for part in "ab" for n in range(3)}
    site = serve(pages | {"/": page(*pages)})
    crawler.cli("run", site.url(), "--delay", "0")
    flags = ("--include", "/b/*", "--exclude", "/b/0", "--to", "b.csv")
    crawler.cli("run", site.url(), "--delay", "0", *flags)
    with (crawler.folder / "b.csv").open(encoding="utf-8-sig") as file:
        urls = sorted(row["url"] for row in csv.DictReader(file))
    assert urls == [site.url(path) for path in ("/", "/b/1", "/b/2")]


def test_bare_urls_export_their_own_folder_and_a_wider_crawl_is_whole(crawler, serve):
    def exported(path, *flags):
        crawler.cli("run", site.url(path), "--delay", "0", "--to", "out.csv", *flags)
        with (crawler.folder / "out.csv").open(encoding="utf-8-sig") as file:
            return sorted(row["url"].removeprefix(site.origin) for row in csv.DictReader(file))

    routes = {f"/{part}/{n}": f"<h1>{part} {n}</h1><p>Text." for part in "ab" for n in (1, 2)}
    routes |= {"/a/": page("1", "2"), "/b/": page("1", "2"), "/old/": redirect("/b/")}
    site = serve(routes)
    assert exported("/a/", "--exclude", "*.zip") == ["/a/", "/a/1", "/a/2"]
    site.routes["/a/"] = page("1")
    assert exported("/a/") == ["/a/", "/a/1"]
    assert exported("/old/") == ["/b/", "/b/1", "/b/2"]


def test_pages_that_move_to_where_they_give_no_record_take_none_away(shop):
    whole = shop.published()["csv"]
    for place, price in (("/products/{}", "price"), ("/p/item-{}", "cost")):
        night = {f"/p/{n}": redirect(place.format(n)) for n in range(8)}
        night |= {place.format(n): shop.product(n).replace("price", price) for n in range(8)}
        for _ in range(2):
            assert shop.crawl(night).health == "unhealthy"
            assert shop.crawler.sql("SELECT count(price) FROM test.product_current") == [(8,)]
    assert shop.crawl(checks={"max_removed": "100%"}).health == "healthy"
    assert shop.published()["csv"] == whole


def test_a_few_pages_may_shrink_and_a_budget_does_not_make_doubt_last(crawler, serve):
    shop = Shop(crawler, serve(), products=30)
    plain, budget = shop.product, {"frontier": {"max_pages": 25}}
    shop.product = lambda n: plain(n).replace("</main>", f"<p>{f'All about {n}. ' * 120}</main>")
    shop.crawl(**budget)
    night = {f"/p/{n}": plain(n) for n in (1, 2, 3)}
    night["/p/0"] = shop.framed("Item 0 (sold out)", "<p class=price>0")
    found = [reasons(shop, shop.crawl(night, **budget)).get("empty") for _ in range(4)]
    assert found == [1, 1, 1, None]
