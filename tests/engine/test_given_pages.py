import socket

import dagster as dg
import pytest

import crawl_assets

JOB = {
    "name": "shop",
    "start": ["https://shop.example/"],
    "fetch": {"delay": "1h", "render": "always", "headers": {"X-Key": "!secret unset"}},
    "sites": {"shop.example": {"login": {"basic": {"username": "a", "password": "!secret b"}}}},
    "follow": [{"css": "a.product"}],
    "items": {
        "product": {
            "match": ["/p/*"],
            "fields": {"name": "h1", "price": {"css": "b", "type": "decimal"}},
        }
    },
    "exports": [{"item": "product", "to": "products.csv"}],
}
SHOP = {
    "https://shop.example": "<a class=product href=/p/1>1</a><a href=/p/2>2</a>",
    "https://shop.example/p/1": "<h1>Théière</h1><b>10</b>",
    "https://shop.example/p/2": "<h1>Not followed</h1><b>1</b>",
}


@pytest.fixture(autouse=True)
def no_network(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("crawl_assets.web.http.dialer.Dialer.dial", None)
    monkeypatch.setattr(socket, "getaddrinfo", None)


def test_a_job_and_an_asset_below_it_are_tested_over_two_nights(tmp_path):
    first = crawl_assets.crawl_pages(JOB, SHOP, home=tmp_path / "home")
    assert first.items().select("name", "price").rows() == [("Théière", 10)]
    cheaper = SHOP | {"https://shop.example/p/1": "<h1>Théière</h1><b>9</b>"}
    second = crawl_assets.crawl_pages(JOB, cheaper, home=tmp_path / "home")
    assert second.sql("SELECT old, new FROM changes WHERE field = 'price'").rows() == [("10", "9")]
    assert not (tmp_path / "products.csv").exists()

    @dg.asset
    def cheapest(crawler: crawl_assets.CrawlResource):
        return crawler.current("shop", "product")["price"].min()

    assert cheapest(crawl_assets.CrawlResource(home=str(second.home))) == 9


def test_without_the_jobs_seed_every_page_is_one(tmp_path):
    (saved := tmp_path / "saved.html").write_bytes(b"<meta charset=latin1><h1>Caf\xe9</h1>")
    pages = {"https://shop.example/p/a.php?id=1": saved, "https://shop.example/p/b": 503}
    crawl = crawl_assets.crawl_pages(JOB, pages, home=tmp_path / "home")
    assert crawl.items()["name"].to_list() == ["Café"]
    assert sorted(crawl.table("pages")["status"]) == [200, 503]


def test_a_shared_store_and_a_bad_page_are_refused(tmp_path, monkeypatch):
    with pytest.raises(crawl_assets.InputError, match=r"absent\.html"):
        crawl_assets.crawl_pages(JOB, {"https://a.example": tmp_path / "absent.html"}, home="home")
    monkeypatch.setenv("CRAWL_LAKE_URL", str(tmp_path / "lake"))
    with pytest.raises(crawl_assets.InputError, match="Unset CRAWL_LAKE_URL"):
        crawl_assets.crawl_pages(JOB, SHOP, home="home")
    assert not (tmp_path / "lake").exists()
