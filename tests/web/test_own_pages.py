import asyncio

import httpx
import pytest
from starlette.responses import PlainTextResponse

from crawl_assets.errors import InputError
from crawl_assets.store.journal.metrics import Numbers, serving_metrics
from crawl_assets.web.own_pages import OwnPagesOnly
from tests.support.services import free_ports

LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


def status_of(request, headers, **options):
    transport = httpx.ASGITransport(OwnPagesOnly(PlainTextResponse("ok"), **options))
    client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:3000")
    return asyncio.run(client.request(*request.split(), headers=headers)).status_code


@pytest.mark.parametrize(
    ("asked", "headers", "status"),
    [
        ("POST /graphql", {}, 200),
        ("POST /graphql", {"Origin": "http://127.0.0.1:3000"}, 200),
        ("POST /graphql", {"Origin": "null", "Sec-Fetch-Site": "same-origin"}, 200),
        ("POST /graphql", {"Origin": "http://127.0.0.1:3002"}, 403),
        ("POST /graphql", {"Origin": "null"}, 403),
        ("POST /runs", LINK, 403),
        ("GET /runs", LINK, 200),
        ("GET /runs", LINK | {"Sec-Fetch-Dest": "iframe"}, 403),
        ("GET /runs", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403),
        ("GET /graphql?query={version}", {}, 200),
        ("GET /graphql?query={version}", LINK, 403),
        ("GET /graph%71l?query=%6Dutation{x}", {}, 403),
        *(("GET /", {"Host": h}, 200) for h in ("LOCALHOST:9", "[::1]:9", "ui.localhost.")),
        *(("GET /", {"Host": h}, 403) for h in ("a.example", "127.0.0.1.example", "", "a@[::1]")),
        ("GET /", {"Host": "localhost.example", "X-Forwarded-Proto": "https"}, 403),
    ],
)
def test_who_is_answered(asked, headers, status):
    assert status_of(asked, headers) == status


def test_a_name_is_allowed_by_the_variable_or_by_a_proxy_before_a_login(monkeypatch):
    named = {"Host": "crawl.example:8443"}
    assert status_of("GET /", named, has_login=True) == 403
    assert status_of("GET /", named | {"X-Forwarded-Proto": "https"}, has_login=True) == 200
    monkeypatch.setenv("CRAWL_ALLOWED_HOSTS", "other.example, Crawl.Example")
    assert status_of("GET /", named) == 200
    monkeypatch.setenv("CRAWL_ALLOWED_HOSTS", "https://crawl.example")
    with pytest.raises(InputError, match="CRAWL_ALLOWED_HOSTS"):
        status_of("GET /", named)


def test_metrics_on_loopback_are_not_served_under_another_name():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with serving_metrics(address, lambda: Numbers({}, [], None)), httpx.Client() as client:
        assert client.get(f"http://{address}").status_code == 200
        assert client.get(f"http://{address}", headers={"Host": "a.example"}).status_code == 403
