import pytest

from tests.support.listing import NAMES, routes

pytestmark = pytest.mark.slow
PRICE = {"css": ".price", "type": "money"}
ITEMS = {
    "card": {
        "match": ["/shop*"],
        "each": ".card",
        "key": ["name"],
        "fields": {"name": ".name", "price": PRICE},
    },
    "product": {"match": ["/p/*"], "fields": {"name": "h1", "price": PRICE | {"required": True}}},
}


def test_a_redesign_is_repaired_with_no_request(crawler, serve):
    site = serve(routes())
    keys = {"items": ITEMS, "scope": {"exclude": ["/c/*", "/x/*", "*/review"]}}
    crawler.run(site.url("/shop"), **keys)
    site.routes |= routes(box="tile", name="label", price="amount")
    site.routes["/p/3"] = site.routes["/p/3"].replace("13.50", "9.00")
    broken = crawler.run(site.url("/shop"), **keys)
    asked, job = len(site.hits), crawler.folder / "test.yaml"
    offer = crawler.cli("repair", job).stdout
    assert 'items.card: {each: ".tile"}' in offer and '.price: {css: ".amount"}' in offer
    assert ".tile" not in job.read_text()

    assert crawler.cli("repair", job, "--accept").returncode == 0
    assert len(site.hits) == asked
    for item, changed in (("card", 13.5), ("product", 9)):
        query = f"SELECT name, price::DOUBLE FROM test.{item}_current WHERE crawl = ?"
        expected = {name: n + 10.5 for n, name in enumerate(NAMES)} | {NAMES[3]: changed}
        assert dict(crawler.sql(query, broken.crawl)) == expected
