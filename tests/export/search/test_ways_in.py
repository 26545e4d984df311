import json
import shutil
import socket
from contextlib import contextmanager

import httpx
import pytest

from crawl_assets.app.api.app import create_app, serving
from crawl_assets.errors import CrawlError, InputError
from crawl_assets.export.search.update import update_jobs
from crawl_assets.store.home import open_home
from tests.export.search.pages import article, filler, found
from tests.support.server import Reply
from tests.support.services import Postgres, use


def crawl(crawler, serve):
    text = f"Use rm -rf with care: &lt;b&gt;\x1b[2J. {filler(1, 400)}"
    site = serve({"/": article("Home", filler(0), "/rm", "/rm?print=1")})
    site.routes |= dict.fromkeys(["/rm", "/rm?print=1"], article("Removing", text))
    crawler.run(site.url(), search=True)
    return site


@contextmanager
def api_client(crawler):
    with open_home(crawler.home) as home, socket.create_server(("127.0.0.1", 0)) as listener:
        headers = {"Authorization": f"Bearer {home.ledger.tokens.create('test')}"}
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with (
            serving(create_app(home, print, lambda: True), listener),
            httpx.Client(base_url=origin, headers=headers, timeout=120) as client,
        ):
            yield client


@pytest.mark.slow
def test_the_command_answers_without_a_ledger(crawler, serve):
    assert "search: true" in crawler.cli("search", "care", exits=2).stderr
    assert not crawler.home.exists()
    site = crawl(crawler, serve)
    (crawler.home / "ledger.sqlite").write_bytes(b"not a database" * 1000)
    (result,) = json.loads(crawler.cli("search", "-rf", "--format", "json").stdout)
    assert (result["url"], result["title"]) == (site.url("/rm"), "Removing")
    assert "rm -rf with care: <b>" in result["snippet"] and result["score"] > 0
    shown = crawler.cli("search", "with", "care").stdout
    assert site.url("/rm") in shown and "\x1b" not in shown
    assert "It has those of: test" in crawler.cli("search", "a", "--job", "tset", exits=2).stderr


@pytest.mark.slow
def test_the_route_checks_its_input(crawler, serve):
    with api_client(crawler) as client:
        assert client.get("/api/search?q=care").json() == {"results": []}
        site = crawl(crawler, serve)
        (result,) = client.get("/api/search?q=%22care%00%ff(").json()["results"]
        assert result.keys() == {"url", "title", "snippet", "score", "job"}
        assert result["url"] == site.url("/rm")
        assert client.get("/api/search?q=care&job=other").json() == {"results": []}
        assert client.get("/api/search?q=care&limit=0").json()["field"] == "limit"
        assert client.get("/api/search?q=care", headers={"Authorization": ""}).status_code == 401


@pytest.mark.services
def test_the_route_answers_while_postgresql_is_down(crawler, serve, monkeypatch):
    server = Postgres().start()
    try:
        use(monkeypatch, server.fresh(), crawler)
        crawl(crawler, serve)
        with api_client(crawler) as client:
            before = client.get("/api/search?q=care").json()
            with server.down():
                assert client.get("/api/search?q=care").json() == before != {"results": []}
    finally:
        server.close()


def test_a_damaged_index_says_how_to_build_it_again(crawler, serve):
    crawl(crawler, serve)
    (crawler.home / "search/meta.json").write_text("{")
    with pytest.raises(CrawlError, match="crawl reindex"):
        found(crawler, "care")
    shutil.rmtree(crawler.home / "search")
    assert json.loads(crawler.cli("reindex", "--format", "json").stdout)[0]["written"] == 3
    assert found(crawler, "care") == ["/rm"]


def test_a_failing_server_holds_up_no_export_and_is_made_up_for(crawler, serve, monkeypatch):
    site = serve({"/": article("Home", "anchor")})
    broken = serve(fallback=Reply("broken", status=500))  # a 503 would be waited out
    monkeypatch.setenv("CRAWL_SEARCH_URL", broken.url("/pages").replace("//", "//me:hunter2@"))
    with pytest.raises(CrawlError, match="answered 500") as raised:
        crawler.run(site.url(), search=True, exports=[{"table": "urls", "to": "urls.csv"}])
    assert "hunter2" not in str(raised.value) and "authorization" in broken.hits[0].headers
    assert (crawler.folder / "urls.csv").exists()
    monkeypatch.delenv("CRAWL_SEARCH_URL")
    with open_home() as home:
        update_jobs(home)
    assert found(crawler, "anchor") == ["/"]


@pytest.mark.parametrize("url", ["localhost:9200", "http://", "http://h/Bad*", "http://h:port"])
def test_a_bad_address_is_refused(crawler, monkeypatch, url):
    monkeypatch.setenv("CRAWL_SEARCH_URL", url)
    with pytest.raises(InputError, match="CRAWL_SEARCH_URL"):
        found(crawler, "care")
