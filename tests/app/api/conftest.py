"""The real API on a socket, with its due steps done in this process instead of by Dagster."""

import socket

import httpx
import pytest

from crawl_assets.app.api.app import create_app, serving
from crawl_assets.app.api.callbacks import CallbackSender
from crawl_assets.app.api.middleware import RateLimit
from crawl_assets.engine.cells import fetch_cell
from crawl_assets.engine.lifecycle import take_crawl
from crawl_assets.engine.loop import run_crawl
from crawl_assets.export.finish import finish_crawl
from crawl_assets.extract.stage import extract_cells
from crawl_assets.frontier.plan import plan_level
from crawl_assets.store.context import open_context
from crawl_assets.store.home import open_home
from crawl_assets.store.journal.events import Journal
from crawl_assets.store.ledger.due import due_steps
from tests.support.applying import apply_job
from tests.support.crawler import wait_until


class Api:
    def __init__(self, crawler, home, client):
        self.crawler, self.home, self.client = crawler, home, client
        self.said = []

    def apply(self, *start, **keys):
        apply_job(self.crawler, *start, **keys)

    def post(self, path="", expect=202, headers=None, **body):
        answer = self.client.post(f"/api/crawls{path}", json=body, headers=headers)
        assert answer.status_code == expect, answer.text
        return answer.json()

    def get(self, path="", expect=200):
        answer = self.client.get(path if path.startswith("/api") else f"/api/crawls{path}")
        assert answer.status_code == expect, answer.text
        return answer.json()

    def work(self):
        with open_home(self.home.path) as home:
            while step := next(due_steps(home.ledger, home.liveness.living()), None):
                journal = Journal("test", "crawl", home.lake.free_bytes)
                if step.kind == "carry":
                    run_crawl(home, take_crawl(home, step.crawl.crawl), journal)
                    continue
                with open_context(home, step.crawl, journal) as work:
                    if step.kind == "plan":
                        plan_level(work.store, work.crawl, work.job, step.level)
                    elif step.kind == "cell":
                        extract_cells(work, [fetch_cell(work, work.cell(step.level, step.shard))])
                    else:
                        finish_crawl(work)

    def start_outbox_sender(self):
        return CallbackSender(self.home, self.said.append)

    def deliver_until(self, condition):
        """Each call is a restart."""
        outbox_sender = self.start_outbox_sender()
        return wait_until(lambda: outbox_sender.poll() or condition())


@pytest.fixture
def clock():
    """The rate limit's time, which stands still until a test moves it."""
    return [0.0]


@pytest.fixture
def api(crawler, clock):
    with open_home(crawler.home) as home, socket.create_server(("127.0.0.1", 0)) as listener:
        headers = {"Authorization": f"Bearer {home.ledger.tokens.create('test')}"}
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = create_app(home, print, lambda: True, RateLimit(lambda: clock[0]))
        with (
            serving(app, listener),
            httpx.Client(base_url=origin, headers=headers, timeout=120) as client,
        ):
            yield Api(crawler, home, client)
