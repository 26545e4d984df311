import asyncio
import time
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import pytest
import uvicorn


@pytest.fixture(autouse=True)
def skipped(monkeypatch):
    """Seconds by which the server's clock is ahead. uvloop's clock cannot be moved."""
    seconds = [0]
    monkeypatch.setattr(uvicorn, "Config", partial(uvicorn.Config, loop="asyncio"))
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda _: time.monotonic() + seconds[0])
    return seconds


def test_an_idle_connection_stays_open_for_two_minutes(api, skipped):
    def ask(connection):
        connection.request("GET", "/healthz")
        return connection.getresponse().read()

    def let_the_server_catch_up():
        with closing(HTTPConnection(address, timeout=120)) as other:
            ask(other)

    address = api.client.base_url.netloc.decode()
    with closing(HTTPConnection(address, timeout=120)) as idle:
        ask(idle)
        let_the_server_catch_up()
        skipped[0] += 120
        let_the_server_catch_up()
        assert b"ok" in ask(idle)

        let_the_server_catch_up()
        skipped[0] += 3600
        let_the_server_catch_up()
        assert idle.sock.recv(1) == b""
