"""The files under deploy/, as far as they can be checked with no container engine or cluster."""

import json
import ssl
from contextlib import closing
from pathlib import Path

import dagster as dg
import httpx
import psycopg2
import pytest
from cryptography.fernet import Fernet
from dagster_postgres import PostgresRunStorage
from dagster_postgres.utils import get_conn_string
from ruamel.yaml import YAML

from crawl_assets.defs.instance.postgres import SCHEMA, open_storages
from crawl_assets.settings import read_settings
from crawl_assets.store import fleet
from tests.support import services
from tests.support.deployed import DEPLOY, copy_deploy, make_secrets, proxy, run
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

    parts = config["services"]
    assert config["networks"]["private"]["internal"]
    assert [list(parts[name]["networks"]) for name in ("postgres", "redis")] == [["private"]] * 2
    ports = [(p["host_ip"], p["target"]) for one in parts.values() for p in one.get("ports", ())]
    assert ports == [("127.0.0.1", 8443), ("127.0.0.1", 8444)]
    assert parts["control"]["network_mode"] == "service:proxy"
    # The image has no entry point.
    assert [parts[name]["command"][:2] for name in ("control", "worker")] == [["crawl", "up"]] * 2
    assert "volumes" not in parts["worker"]
    assert all(Path(secret["file"]).is_file() for secret in config["secrets"].values())
    for name, value in parts["worker"]["environment"].items():
        if value:
            monkeypatch.setenv(name, value.replace("/run/secrets", str(deploy / "secrets")))
    fleet.check_settings(read_settings())
    assert (deploy / "secrets/redis_password").read_text().strip() in fleet.broker_url(
        read_settings()
    )


@pytest.mark.slow
def test_helm_values_keep_the_history_where_commands_look_for_it():
    values = YAML(typ="safe").load(DEPLOY / "helm-values.yaml")
    server = services.postgres()
    ledger_url = server.database()
    chart_url = get_conn_string(
        username="postgres",
        password="",
        hostname="127.0.0.1",
        db_name=ledger_url.rpartition("/")[2],
        port=str(server.port),
        params=values["postgresql"]["postgresqlParams"] | {"sslmode": "disable"},
    )
    with closing(psycopg2.connect(ledger_url)) as connection, connection:
        connection.cursor().execute(f"CREATE SCHEMA {SCHEMA}")
    made = PostgresRunStorage(chart_url).add_run(dg.DagsterRun(job_name="crawl"))
    runs, _, _ = open_storages(ledger_url)
    assert runs.get_run_ids() == [made.run_id]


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
