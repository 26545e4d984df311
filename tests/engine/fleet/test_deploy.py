"""The files under deploy/, as far as they can be checked with no Docker engine."""

import json
import ssl
from pathlib import Path

import httpx
import pytest
from cryptography.fernet import Fernet

from crawl_assets.settings import read_settings
from crawl_assets.store import fleet
from tests.support.deployed import copy_deploy, make_secrets, proxy, run
from tests.support.needs import service_program

pytestmark = pytest.mark.services


@pytest.fixture
def deploy(tmp_path):
    return copy_deploy(tmp_path)


@pytest.fixture
def password(deploy):
    return make_secrets(deploy)


def test_secrets_are_made_once(deploy, password):
    before = {path: path.read_bytes() for path in (deploy / "secrets").iterdir()}
    assert run(deploy / "make-secrets.sh").returncode == 0
    assert {path: path.read_bytes() for path in before} == before
    assert (deploy / "secrets").stat().st_mode & 0o077 == 0
    Fernet((deploy / "secrets/secret_key").read_bytes().strip())


def test_compose_file_is_whole_and_keeps_the_stores_private(deploy, password, monkeypatch):
    compose = service_program("docker-compose", "docker-compose")
    command = (compose, "-f", deploy / "compose.yaml", "config", "--format", "json")
    assert "CRAWL_LAKE_URL" in run(*command).stderr
    config = json.loads(run(*command, CRAWL_LAKE_URL="s3://bucket/lake").stdout)

    services = config["services"]
    assert config["networks"]["private"]["internal"]
    assert [list(services[name]["networks"]) for name in ("postgres", "redis")] == [["private"]] * 2
    ports = [(p["host_ip"], p["target"]) for one in services.values() for p in one.get("ports", ())]
    assert ports == [("127.0.0.1", 8443), ("127.0.0.1", 8444)]
    assert services["control"]["network_mode"] == "service:proxy"
    assert "volumes" not in services["worker"]
    assert all(Path(secret["file"]).is_file() for secret in config["secrets"].values())
    for name, value in services["worker"]["environment"].items():
        if value:
            monkeypatch.setenv(name, value.replace("/run/secrets", str(deploy / "secrets")))
    fleet.check_settings(read_settings())
    assert (deploy / "secrets/redis_password").read_text().strip() in fleet.broker_url(
        read_settings()
    )


def test_proxy_asks_for_a_login_over_tls(deploy, password, serve):
    ui, api = serve({"/": "the UI"}), serve({"/": "the API"})
    trust = ssl.create_default_context(cafile=deploy / "secrets/tls_certificate")
    with (
        proxy(deploy, ui.origin, api.origin) as (ui_port, api_port),
        httpx.Client(verify=trust, timeout=60) as client,
    ):
        origin, login = f"https://localhost:{ui_port}", ("admin", password)
        assert client.get(origin).status_code == 401
        assert client.get(origin, auth=("admin", "wrong")).status_code == 401
        foreign = {"Origin": "https://other.example"}
        assert client.post(origin, auth=login, headers=foreign).status_code == 403
        image = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}
        link = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}
        for method, path, headers in (
            ("GET", "/", image),
            ("GET", "/", link | {"Sec-Fetch-Dest": "iframe"}),
            ("POST", "/", link),
            ("GET", "/graphql", link),
            ("GET", "/graphql", foreign | {"Upgrade": "websocket"}),
            ("GET", "/graph%71l?query=%6dutation", {}),
        ):
            answer = client.request(method, origin + path, auth=login, headers=headers)
            assert answer.status_code == 403, (method, path, headers)
        assert not ui.hits
        linked = client.get(origin, auth=login, headers=link)
        assert (linked.text, linked.headers["x-frame-options"]) == ("the UI", "SAMEORIGIN")
        assert client.get(origin, auth=login).text == "the UI"
        assert client.post(origin, auth=login, headers={"Origin": origin}).text == "the UI"
        # The UI's own guard judges the name.
        client.get(origin, auth=login, headers={"Host": "other.example"})
        assert ui.hits[-1].headers["host"] == "other.example"
        token = {"Authorization": "Bearer token"}
        assert client.get(f"https://localhost:{api_port}", headers=token).text == "the API"
        assert api.hits[0].headers["authorization"] == "Bearer token"
