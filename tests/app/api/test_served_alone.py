import httpx
import pytest

from crawl_assets.store.home import open_home
from crawl_assets.store.ledger.due import due_steps
from tests.support.applying import apply_job
from tests.support.crawler import page, wait_until
from tests.support.ledger import force_crawl
from tests.support.services import free_ports

pytestmark = pytest.mark.slow


def test_it_leaves_crawls_for_a_daemon_and_calls_back(crawler, serve):
    site, hook, (port,) = serve({"/": page()}), serve(fallback="ok"), free_ports(1)
    apply_job(crawler, site.url())
    server = crawler.start("serve", "--port", port)
    assert server.stderr.readline() == f"API: http://127.0.0.1:{port}\n"
    with open_home(crawler.home) as home:
        answer = httpx.post(
            f"http://127.0.0.1:{port}/api/crawls",
            json={"job": "test", "callback_url": hook.url()},
            headers={"Authorization": f"Bearer {home.ledger.tokens.create('test')}"},
            timeout=120,
        )
        (step,) = due_steps(home.ledger, home.liveness.living())
        assert (step.kind, step.crawl.crawl) == ("carry", answer.json()["crawl"])
        force_crawl(home.ledger, step.crawl.crawl, state="cancelled")
    assert b"crawl.cancelled" in wait_until(lambda: hook.hits)[0].body
    assert "cannot be used" in crawler.cli("serve", "--port", port, exits=2).stderr
    server.terminate()
    assert server.wait(60) == 0
