"""Whole crawls over HTTP/2 and TLS, most of them against nginx."""

import os

import httpx
import pytest
import trustme
from jh2.errors import ErrorCodes

from crawl_assets.web.http.http2 import WINDOW_BYTES
from tests.support import exporting, needs
from tests.support.certificates import issue
from tests.support.crawler import page
from tests.support.fetching import audit, gaps, lake_text, records
from tests.support.http2 import Http2Site
from tests.support.nginx import LOG_WIRE, serve_folder
from tests.support.proxy import SocksProxy
from tests.support.replay import pywb
from tests.support.server import ca_file

pytestmark = pytest.mark.slow

ROOT = issue("root")
MIDDLE = issue("middle", ROOT)
PAGES = [f"/{number}.html" for number in range(12)]


@pytest.fixture
def nginx(crawler):
    """Starts it on a folder of pages, with one certificate that the job's `ca_file` completes."""
    needs.program("nginx")
    site = crawler.folder / "site"
    site.mkdir()
    (site / "index.html").write_text(page(*PAGES))
    for path in PAGES:
        (site / path[1:]).write_text(page(title=path))
    (crawler.folder / "root.pem").write_bytes(ROOT.pem)

    def start(directives="", leaf=None, http2=True):
        own = (leaf or issue("127.0.0.1", ROOT)).save(crawler.folder / "server.pem")
        tls = f"ssl_certificate {own}; ssl_certificate_key {own}; {LOG_WIRE}"
        return serve_folder(site, 1, f"{tls} {directives}", http2=http2)

    return start


@pytest.mark.services
def test_http2_is_the_default_and_pywb_replays_it(crawler, nginx, tmp_path):
    large = os.urandom(WINDOW_BYTES + 2**20)
    (crawler.folder / "site/large.bin").write_bytes(large)
    with nginx("gzip on; add_trailer X-Late 1;") as server:
        origin = server.origins[0]
        fetch = {"ca_file": "root.pem", "per_host": 4, "max_body": "50MiB", "timeout": "5m"}
        crawl = crawler.run(origin, f"{origin}/large.bin", fetch=fetch)
        assert {hit.protocol for hit in server.wire()} == {"HTTP/2.0"}
    assert set(crawler.outcomes().values()) == {"fetched"}
    answers = {each.url: each for each in records(crawler) if each.kind == "response"}
    assert {each.fields["WARC-Protocol"] for each in answers.values()} == {"h2"}
    assert answers[f"{origin}/large.bin"].payload == large
    exporting.export(crawler, crawl, crawler.folder / "site.wacz")
    (tmp_path / "replay").mkdir()
    with pywb(crawler.folder / "site.wacz", tmp_path / "replay") as archive:
        replayed = httpx.get(f"{archive}/2999id_/{origin}{PAGES[0]}", timeout=60)
    assert (replayed.status_code, replayed.text) == (200, page(title=PAGES[0]))


@pytest.mark.services
@pytest.mark.parametrize("per_host", [1, 4])
def test_a_server_that_ends_connections_loses_nothing_and_serves_nothing_twice(
    crawler, nginx, per_host
):
    with nginx("keepalive_requests 3; ssl_protocols TLSv1.3;") as server:
        fetch = {"ca_file": "root.pem", "per_host": per_host, "retries": 0}
        crawler.run(server.origins[0], fetch=fetch)
        hits = server.wire()
    assert crawler.outcomes() == dict.fromkeys(["/", *PAGES], "fetched")
    assert sorted(hit.path for hit in hits) == sorted(["/", "/robots.txt", *PAGES])
    assert any(hit.is_resumed for hit in hits)


@pytest.mark.services
def test_http2_can_be_turned_off_and_sessions_are_still_resumed(crawler, nginx):
    with nginx("keepalive_timeout 0; ssl_protocols TLSv1.2;") as server:
        crawler.run(server.origins[0], fetch={"ca_file": "root.pem", "http2": False})
        first, *later = server.wire()
    assert {(hit.protocol, hit.is_resumed) for hit in later} == {("HTTP/1.1", True)}
    assert not first.is_resumed and "WARC-Protocol" not in lake_text(crawler)


@pytest.mark.services
def test_a_site_with_no_intermediate_certificate_is_read_through_socks(crawler, nginx, serve):
    leaf = issue("127.0.0.1", MIDDLE, serve({"/middle": MIDDLE.der}).url("/middle"))
    with nginx(leaf=leaf) as server, SocksProxy("ann:proxy-secret") as proxy:
        fetch = {"ca_file": "root.pem", "proxy": proxy.url("ann:proxy-secret")}
        crawler.run(server.origins[0], fetch=fetch)
    assert crawler.outcomes() == dict.fromkeys(["/", *PAGES], "fetched")
    assert len({hit.path for hit in proxy.hits}) == 2
    assert "proxy-secret" not in lake_text(crawler)


@pytest.mark.services
@pytest.mark.parametrize("place", ["job", "site"])
def test_a_client_certificate_goes_to_its_own_origin_alone(crawler, nginx, place):
    own = issue("127.0.0.7", ROOT)
    (crawler.folder / "own.pem").write_bytes(own.pem)
    (crawler.folder / "own.key").write_bytes(own.key_pem("open-sesame"))
    given = {"client_cert": {"file": "own.pem", "key_file": "own.key", "passphrase": "open-sesame"}}
    keys = {"fetch": {"ca_file": "root.pem"} | (given if place == "job" else {})}
    if place == "site":
        keys["sites"] = {"127.0.0.1": {"fetch": given}}
    demand = f"ssl_verify_client on; ssl_client_certificate {crawler.folder}/root.pem;"
    with nginx(demand) as meant, nginx(demand) as other:
        (crawler.folder / "site/index.html").write_text(page(f"{other.origins[0]}/0.html"))
        crawler.run(meant.origins[0], **keys)
    statuses = dict(crawler.sql("SELECT url, status FROM urls"))
    assert statuses == {f"{meant.origins[0]}/": 200, f"{other.origins[0]}/0.html": 400}
    for secret in ("open-sesame", "PRIVATE KEY"):
        assert secret not in lake_text(crawler)


def test_what_http2_fails_is_asked_again_for_free_and_after_the_gap(crawler):
    authority, delay = trustme.CA(), 0.05
    scripts = {
        "/": lambda s: [s.ok(page("/refused").encode())],
        "/refused": lambda s: [
            s.ok(page("/old").encode()) if s.number == 1 else s.reset(ErrorCodes.REFUSED_STREAM)
        ],
        "/old": lambda s: [s.reset(ErrorCodes.HTTP_1_1_REQUIRED)],
    }
    with Http2Site(authority, scripts) as site:
        fetch = {"ca_file": ca_file(authority, crawler.folder), "delay": delay, "retries": 0}
        crawler.run(site.url(), fetch=fetch)
    assert crawler.outcomes() == dict.fromkeys(scripts, "fetched")
    assert [":path" in hit.headers for hit in site.hits if hit.path == "/old"] == [True, False]
    assert min(gaps(site.hits)) >= delay and not audit(crawler)
