import asyncio
import os
import socket

import pytest
import uvloop

from tests.support.calling import AUTHORITY, Caller
from tests.support.server import Site, ca_file


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(params=[asyncio.SelectorEventLoop, uvloop.new_event_loop], ids=["stock", "uvloop"])
def caller(request):
    loop_errors = []
    with asyncio.Runner(loop_factory=request.param) as runner:
        runner.get_loop().set_exception_handler(lambda _, context: loop_errors.append(context))
        caller = Caller(runner)
        yield caller
        runner.run(caller.client.close())
    assert not loop_errors


@pytest.fixture
def site():
    with Site({"/": "home"}) as site:
        yield site


@pytest.fixture
def secure_site():
    with Site({"/": "home"}, tls=AUTHORITY) as site:
        yield site


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return ca_file(AUTHORITY, tmp_path_factory.mktemp("ca"))


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]
