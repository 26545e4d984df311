"""Driving the HTTP client from a plain test. Names go to a mock resolver."""

import asyncio
import socket
import time

import pytest
import trustme

from crawl_assets.web.http import AddressGuard, Client, HttpFailure, Request

AUTHORITY = trustme.CA()


class Caller:
    """A client on its own loop, driven from a plain test. The loop runs only during a call."""

    def __init__(self, runner):
        self.run = runner.run
        self.names = {"a.example": ["127.0.0.1"], "b.example": ["127.0.0.1"]}
        self.lookups = []
        self.client = None
        self.configure()

    def configure(self, guard=None, **options):
        if self.client:
            self.run(self.client.close())
        guard = guard or AddressGuard(["127.0.0.1", "a.example"])
        self.client = Client(guard, resolver=self.resolve, **options)

    async def resolve(self, host):
        self.lookups.append(host)
        if host == "slow.example":
            await asyncio.Event().wait()
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        return self.names[host]

    def send(self, url, headers=(), timeout=10, max_body=1000, **parts):
        request = Request(url, list(headers), **parts)
        return self.client.send(request, timeout=timeout, max_body=max_body)

    def get(self, url, **options):
        return self.run(self.send(url, **options))

    def failure(self, url, **options):
        with pytest.raises(HttpFailure) as caught:
            self.get(url, **options)
        return caught.value

    def together(self, urls, **options):
        async def gather():
            return await asyncio.gather(*(self.send(url, **options) for url in urls))

        return self.run(gather())

    def wait_until(self, condition):
        deadline = time.monotonic() + 5
        while not condition():
            assert time.monotonic() < deadline
            self.run(asyncio.sleep(0.01))


def named(site, host):
    return site.url().replace(site.host, host)
