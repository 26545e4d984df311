"""The real API on a socket, with workers and crawls in threads of this process."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx

from crawl_assets.app.api.app import create_app, serving
from crawl_assets.engine.lifecycle import cancel_crawl
from crawl_assets.fetch.remote.worker import Worker
from crawl_assets.sdk import Result, Server, response_of, write_record
from crawl_assets.store.home import open_home
from crawl_assets.web.http import AddressGuard
from tests.support.crawler import wait_until

VIA = {"via": "workers"}
LOOPBACK = ["127.0.0.0/8"]


def result(claim, body=b"<h1>hello</h1>", status=200, url=None, headers=()):
    response = response_of(status, [("Content-Type", "text/html"), *headers], body, "127.0.0.1")
    return Result(claim, write_record(url or claim.url, response))


class Hand:
    """A worker that a test moves call by call. It has each method of the SDK's Server."""

    def __init__(self, url, token):
        self._url, self._token = url, token

    def __getattr__(self, name):
        async def call(*arguments, **options):
            async with Server(self._url, self._token, allow_addresses=LOOPBACK) as server:
                return await getattr(server, name)(*arguments, **options)

        return lambda *arguments, **options: asyncio.run(call(*arguments, **options))

    def post(self, path, **body):
        headers = {"Authorization": f"Bearer {self._token}"}
        return httpx.post(f"{self._url}/api/{path}", json=body, headers=headers, timeout=120)

    def next_claim(self, **options):
        return wait_until(lambda: self.wait_for_offers(1) and self.claim(1, **options))[0]


class Project:
    def __init__(self, crawler, home, url, stack):
        self.crawler, self.home, self.url, self._stack = crawler, home, url, stack
        self._threads = stack.enter_context(ThreadPoolExecutor(8))
        stack.callback(self._cancel_crawls)

    def _cancel_crawls(self):
        for crawl in self.home.ledger.crawls.all(states=["running"]):
            cancel_crawl(self.home, crawl.crawl)

    def token(self, name):
        return self.home.ledger.tokens.create(name, role="worker")

    def hand(self, name):
        return Hand(self.url, self.token(name))

    def start_crawl(self, *start, fetch=(), **keys):
        """Gives the future of the crawl's row. Only workers ask, unless `recheck` is given."""
        fetch = VIA | {"recheck": 0} | dict(fetch)
        return self._threads.submit(self.crawler.run, *start, fetch=fetch, **keys)

    def crawl(self, *start, **keys):
        return self.start_crawl(*start, **keys).result(300)

    def start_worker(self, name, allowed=LOOPBACK, **options):
        """Gives the worker, whose `tell("pause")` calls a method from this thread."""
        token, ready, made = self.token(name), threading.Event(), []

        async def work():
            async with Server(self.url, token, allow_addresses=LOOPBACK) as server:
                worker = Worker(server, AddressGuard((), allowed), **options)
                loop = asyncio.get_running_loop()
                worker.tell = lambda method, *more: loop.call_soon_threadsafe(
                    getattr(worker, method), *more
                )
                made.append(worker)
                ready.set()
                await worker.run()

        running = self._threads.submit(lambda: asyncio.run(work()))
        assert ready.wait(120)
        (worker,) = made
        worker.running = running

        def end():
            if not running.done():
                worker.tell("stop")
                running.result(120)

        worker.end = end
        self._stack.callback(end)
        return worker


@contextmanager
def open_project(crawler):
    with (
        open_home(crawler.home) as home,
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving(create_app(home, print, lambda: True), listener),
        ExitStack() as stack,
    ):
        yield Project(crawler, home, f"http://127.0.0.1:{listener.getsockname()[1]}", stack)
