"""An address that asks for TLS gets a verified server, or no password is sent."""

import subprocess
from contextlib import closing, contextmanager, suppress

import pytest
import trustme

from crawl_assets.errors import CrawlError
from crawl_assets.export.search.opensearch import OpenSearchIndex
from crawl_assets.settings import read_settings
from crawl_assets.store import fleet
from tests.support import services
from tests.support.crawler import wait_until
from tests.support.needs import program
from tests.support.server import ca_file


@contextmanager
def redis_with_tls(folder, certificate):
    (port,) = services.free_ports(1)
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := folder / "redis.pem")
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", ""]
    command += ["--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem]
    command += ["--tls-auth-clients", "no", "--requirepass", "sesame"]
    with subprocess.Popen([*command, "--logfile", log := folder / "log"]) as server:
        try:
            wait_until(lambda: log.exists() and "Ready to accept" in log.read_text())
            yield f"rediss://:sesame@127.0.0.1:{port}/0"
        finally:
            server.kill()


@pytest.mark.services
@pytest.mark.parametrize(
    ("name", "is_trusted", "connects"),
    [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("other.example", True, False)],
)
def test_the_broker(tmp_path, monkeypatch, name, is_trusted, connects):
    from dagster_celery.make_app import make_app
    from kombu.exceptions import OperationalError

    authority, reached = trustme.CA(), False
    with redis_with_tls(tmp_path, authority.issue_cert(name)) as url:
        trust = f"?ssl_ca_certs={ca_file(authority, tmp_path)}" if is_trusted else ""
        monkeypatch.setenv("CRAWL_BROKER_URL", url + trust)
        celery = make_app({"broker": fleet.broker_url(read_settings())})
        with suppress(OperationalError), celery.connection_for_write() as connection:
            reached = connection.ensure_connection(max_retries=0).default_channel.client.ping()
        assert (reached, fleet.broker_fault(read_settings()) is None) == (connects, connects)


def test_the_search_server(serve):
    server = serve(fallback="{}", tls=trustme.CA())
    url = server.url("/pages").replace("//", "//ann:sesame@")
    with closing(OpenSearchIndex(url)) as index, pytest.raises(CrawlError, match="CERTIFICATE"):
        index.exists()
    assert not server.hits
