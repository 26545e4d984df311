import gc
import os
import re
import subprocess
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from crawl_assets.processes import tune_process
from tests.support import folders, forkserver, needs, shapes


def pytest_configure():
    tune_process()
    folders.keep_in_memory()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Large files go first, so that no worker is left to end the run alone.

    Those with a timeout of their own wait for minutes. They go early and apart, beside busy ones.
    """
    by_size = [path for path, _ in Counter(item.path for item in items).most_common()]
    waiting = {item.path for item in items if item.get_closest_marker("timeout")}
    places = {path: place for place, path in enumerate(by_size)}
    places |= {path: 8 * n - 0.5 for n, path in enumerate(p for p in by_size if p in waiting)}
    items.sort(key=lambda item: places[item.path])


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every test and every imported module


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


@pytest.fixture(autouse=True, scope="session")
def shared_shapes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        shapes.share(patch, tmp_path_factory.mktemp("shapes"))
        yield


@pytest.fixture(scope="module")
def _used_folders(request):
    used, failures = [], request.session.testsfailed
    yield used
    if request.session.testsfailed == failures:
        for folder in used:
            folders.empty(folder)


@pytest.fixture
def tmp_path(request, tmp_path_factory, _used_folders):
    """Emptied once its file has passed. pytest's own removal gives the name to the next test."""
    _used_folders.append(tmp_path_factory.mktemp(re.sub(r"\W", "_", request.node.name)[:30]))
    return _used_folders[-1]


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
