import pytest

from tests.support.fetching import resolve_only


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Host names and their loopback addresses. Any other name does not resolve."""
    known = {}
    resolve_only(monkeypatch, known)
    return known


@pytest.fixture
def no_back_off(monkeypatch):
    """For tests of what is asked, rather than of when."""
    monkeypatch.setattr("crawl_assets.fetch.sender.FIRST_PENALTY_SECONDS", 0)
    monkeypatch.setattr("crawl_assets.fetch.host_queue.FIRST_RETRY_SECONDS", 0)
    monkeypatch.setattr("crawl_assets.fetch.politeness.robots_cache.FIRST_BACKOFF_SECONDS", 0)
