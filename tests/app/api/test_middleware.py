import subprocess

import httpx
import pytest

from crawl_assets.app.api.rules import MAX_BODY_BYTES

BURST = 200


def test_every_route_but_healthz_needs_a_token(api):
    paths = api.client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert ("post", "/api/crawls/{crawl}/levels") in routes
    with httpx.Client(base_url=api.client.base_url) as stranger:
        for method, path in [*routes, ("get", "/openapi.json"), ("get", "/nowhere")]:
            status = stranger.request(method, path).status_code
            # An upload's URL is its own permission, and this one is not signed.
            assert status == {"/healthz": 200, "/api/uploads/{signed}": 403}.get(path, 401), path


@pytest.mark.parametrize("header", ["Bearer", "Bearer wrong", "Basic dTpw"])
def test_wrong_token_is_refused(api, header):
    answer = api.client.get("/api/crawls", headers={"Authorization": header})
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_token_is_printed_once_kept_hashed_and_refused_when_revoked(api, crawler):
    (token,) = crawler.cli("token", "create", "robot").stdout.splitlines()
    headers = {"Authorization": f"Bearer {token}"}
    assert api.client.get("/api/crawls", headers=headers).status_code == 200
    files = [path for path in crawler.home.rglob("*") if path.is_file()]
    # Read by another process: closing a ledger file here would drop this one's locks on it.
    assert subprocess.run(["grep", "-qF", token, *files]).returncode == 1
    assert "already" in crawler.cli("token", "create", "robot", exits=2).stderr
    assert "robot" in crawler.cli("token", "list").stdout

    crawler.cli("token", "revoke", "robot")

    assert api.client.get("/api/crawls", headers=headers).status_code == 401


def test_rate_is_limited_for_each_token(api, clock):
    answers = [api.client.get("/nowhere") for _ in range(BURST + 1)]
    assert [answer.status_code for answer in answers] == [404] * BURST + [429]
    assert answers[-1].headers["retry-after"] == "1"
    other = {"Authorization": f"Bearer {api.home.ledger.tokens.create('other')}"}
    assert api.client.get("/api/crawls", headers=other).status_code == 200
    clock[0] += 1
    assert api.client.get("/api/crawls").status_code == 200


@pytest.mark.parametrize("is_chunked", [False, True])
def test_body_past_the_limit_is_refused(api, is_chunked):
    body = b" " * (MAX_BODY_BYTES + 1)
    answer = api.client.post("/api/crawls", content=iter([body]) if is_chunked else body)
    assert answer.status_code == 413
    assert "16 MiB" in answer.json()["error"]
