import os
import subprocess
from contextlib import ExitStack, closing

import pytest

from crawl_assets.processes import tune_process
from tests.support import forkserver, needs


def pytest_configure():
    tune_process()


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path_factory):
    """No test reads the user's home or goes through the user's proxy."""
    for name in list(os.environ):
        if name.startswith(("CRAWL_", "DAGSTER_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CRAWL_HOME", str(tmp_path_factory.getbasetemp() / "unused-home"))


@pytest.fixture(autouse=True, scope="session")
def forked_helpers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crawl_assets.processes.subprocess", forkserver.FORKING)
        yield


@pytest.fixture
def real_children(monkeypatch):
    """For a test that looks for this process's helpers among its children."""
    monkeypatch.setattr("crawl_assets.processes.subprocess", subprocess)


@pytest.fixture
def crawler(tmp_path, monkeypatch, own_environment):
    from tests.support.crawler import Crawler

    with closing(Crawler(tmp_path)) as made:
        monkeypatch.setenv("CRAWL_HOME", str(made.home))
        yield made


@pytest.fixture
def serve():
    """Starts loopback sites, which stop when the test ends."""
    from tests.support.server import Site

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Site(*arguments, **options))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    needs.running[:] = [item]
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test that stands for a job's keys must set them, and the product must read them."""
    from tests.jobs.settings.cases import READ_IN_ANOTHER_PROCESS, SHOWN_ELSEWHERE
    from tests.support.settings import watch_reads

    here = item.nodeid.removeprefix("tests/").partition("[")[0]
    shown = (keys.split() for keys, test in SHOWN_ELSEWHERE.items() if "::".join(test) == here)
    owed = {key for keys in shown for key in keys} - READ_IN_ANOTHER_PROCESS
    with pytest.MonkeyPatch.context() as patch:
        read = watch_reads(patch) if owed else set()
        result = yield
    assert owed <= read, "the keys that this test stands for had no part in it"
    return result
